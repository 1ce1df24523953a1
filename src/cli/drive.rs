//! `aproc drive`.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::json;

use super::{Exit, Failure, print, print_error};
use crate::client::{Address, Client, SERVER};
use crate::driver::{Driver, Error, Ledger, Report};
use crate::event::{Outcome, RunId};
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// Runs that were started with this driver's name [default: those that it has driven, and last saw open]
    runs: Vec<RunId>,
    /// The platform's address [env: APROC_SERVER]; the driver's token is in APROC_TOKEN or APROC_TOKEN_FILE
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// Go on taking turns until the runs have closed
    #[arg(long)]
    wait: bool,
    /// Print what the driver has noted of the runs, and take no turn
    #[arg(long, conflicts_with = "wait")]
    notes: bool,
    /// Where the driver keeps its own record
    #[arg(long, value_name = "FOLDER", default_value = ".aproc-driver")]
    state: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let unnamed = || Failure::unusable(format!("name the platform with --server or {SERVER}"));
    let address = Address::chosen(args.server.as_deref())?.ok_or_else(unnamed)?;
    let ledger = Ledger::open(&args.state, address.to_string())?;
    let runs = if args.runs.is_empty() { ledger.runs(!args.notes)? } else { args.runs.clone() };
    if runs.is_empty() && ledger.runs(false)?.is_empty() {
        return Err(Failure::unusable(format!("name a run: this driver has driven none at {address}")));
    } else if args.notes {
        return show_notes(&ledger, &runs, args.json);
    }
    let mut driver = Driver::open(Client::from_environment(address)?, &args.state)?;
    let mut last_said = HashMap::new();
    let mut tell = |turn: Result<&Report, &Error>| {
        let (run, text) = match turn {
            Ok(report) => (Some(report.run), report.notes.iter().map(|note| format!("{note}\n")).collect()),
            Err(error) => (None, error.to_string()),
        };
        // The same refusal comes turn after turn.
        match (last_said.insert(run, text.clone()).as_ref() != Some(&text), turn) {
            (true, Ok(_)) if !args.json => _ = print(text),
            (true, Err(Error::Platform(error))) if args.wait && error.may_pass() => print_error(text),
            _ => {}
        }
    };
    let turns = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if args.wait {
            return driver.until_closed(&runs, tell).await;
        }
        let mut turns = Vec::new();
        for &run in &runs {
            let turn = driver.turn(run).await;
            tell(turn.as_ref());
            match turn {
                Err(error) if !error.declines() => return Err(error),
                turn => turns.push(turn),
            }
        }
        Ok(turns)
    })?;
    report(&turns, args.json)
}

fn show_notes(ledger: &Ledger, runs: &[RunId], as_json: bool) -> Result<Exit, Failure> {
    let notes = runs.iter().map(|&run| ledger.notes(run)).collect::<Result<Vec<_>, _>>()?.concat();
    match as_json {
        true => print(json::to_text(&json!({ "notes": notes }))?)?,
        false => print(notes.iter().map(|note| format!("{:.3} {note}\n", note.at)).collect::<String>())?,
    }
    Ok(Exit::Clean)
}

fn report(turns: &[Result<Report, Error>], as_json: bool) -> Result<Exit, Failure> {
    let reports: Vec<_> = turns.iter().flatten().collect();
    let declined: Vec<_> = turns.iter().filter_map(|turn| turn.as_ref().err().map(Error::to_string)).collect();
    if as_json {
        print(json::to_text(&json!({ "runs": reports, "declined": declined }))?)?;
    } else {
        print(reports.iter().map(|report| report.standing() + "\n").collect::<String>())?;
        declined.iter().for_each(print_error);
    }
    let has_failed = |report: &&Report| report.has_setback() || report.outcome == Some(Outcome::Abandoned);
    Ok(match reports.iter().all(|report| report.is_closed) {
        _ if !declined.is_empty() || reports.iter().any(has_failed) => Exit::Failed,
        true => Exit::Clean,
        false => Exit::Waiting,
    })
}
