//! The commands that read runs: `status`, `record`, `account`, `export` and `verify`; and `purge`.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::place::{Place, Speaker, desk_for, existing_desk};
use super::show;
use crate::cli::{Exit, Failure, print};
use crate::event::{Fact, RunId, spelling};
use crate::record::{Head, quoted};
use crate::report::{json, printable};
use crate::runner::{Desk, Error, Flaw, LogEntry, Summary, Verified, verify_folder, wording};
use crate::store::{Filter, at};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct RunArgs {
    run: RunId,
    #[command(flatten)]
    place: Place,
}

impl RunArgs {
    fn inspect<T>(&self, look: impl FnOnce(&mut Desk) -> Result<T, Error>) -> Result<T, Failure> {
        desk_for(&self.place.workspace()?, self.run)?.inspect(look).map_err(failure)
    }
}

pub fn failure(error: Error) -> Failure {
    Failure::new(if matches!(error, Error::Broken { .. }) { Exit::Failed } else { Exit::Unusable }, error)
}

#[derive(clap::Args)]
pub struct StatusArgs {
    run: Option<RunId>,
    /// List only the runs that are open or queued
    #[arg(long, conflicts_with = "run")]
    open: bool,
    /// List at most this many runs, newest first
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
    #[arg(long)]
    json: bool,
    /// Accepted as it is by the other commands; anybody who can read the workspace sees the same status
    #[arg(long = "as", value_name = "NAME", hide = true)]
    _speaker: Option<String>,
    #[command(flatten)]
    place: Place,
}

pub fn status(args: &StatusArgs) -> Result<Exit, Failure> {
    let workspace = args.place.workspace()?;
    let Some(run) = args.run else { return list(args, &workspace) };
    let (mut status, _) =
        desk_for(&workspace, run)?.transact(Timestamp::now, |desk| desk.full_status(run)).map_err(failure)?;
    show::add_commands(&mut status, &workspace);
    print(if args.json { json::to_text(&status)? } else { wording::status(&status) })?;
    Ok(show::exit(&status))
}

fn list(args: &StatusArgs, workspace: &Workspace) -> Result<Exit, Failure> {
    let mut runs = match existing_desk(workspace)? {
        Some(mut desk) => desk.inspect(|desk| {
            desk.summaries(&Filter { most: args.limit.saturating_add(1), open_only: args.open, ..Filter::default() })
        })?,
        None => Vec::new(),
    };
    let more = runs.len() > args.limit as usize;
    runs.truncate(args.limit as usize);
    if args.json {
        return print(json::to_text(&json!({ "runs": runs, "more": more }))?).map(|()| Exit::Clean);
    }
    let width = runs.iter().map(|run| run.process.chars().count()).max().unwrap_or(0).min(60);
    let mut text = String::from(if runs.is_empty() { "no runs\n" } else { "" });
    for Summary { run, process, started, state, outcome, waiting, .. } in &runs {
        let waits = waiting.iter().map(|ask| {
            format!("; {} on {} for {}", ask.phase.as_deref().unwrap_or("the run"), ask.on, spelling(&ask.what))
        });
        let standing = outcome.as_ref().map_or_else(|| spelling(state), spelling) + &waits.collect::<String>();
        _ = writeln!(text, "{:>5}  {started:.0}  {:width$}  {}", run.0, printable(process), printable(&standing));
    }
    text.extend(more.then_some("older runs are left out; --limit shows more\n"));
    print(text).map(|()| Exit::Clean)
}

#[derive(clap::Args)]
pub struct RecordArgs {
    #[command(flatten)]
    run: RunArgs,
    #[arg(long)]
    json: bool,
}

pub fn record(RecordArgs { run: args, json }: &RecordArgs) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Whole<'a> {
        run: RunId,
        head: Head,
        events: Vec<&'a RawValue>,
        after_close: &'a [LogEntry],
    }
    let (audit, log) = args.inspect(|desk| Ok((desk.audit(args.run)?, desk.log_of(args.run)?)))?;
    if *json {
        let events = audit.record.lines.iter().map(|line| serde_json::from_slice(line)).collect::<Result<_, _>>()?;
        return print(json::to_text(&Whole { run: args.run, head: audit.record.head, events, after_close: &log })?)
            .map(|()| Exit::Clean);
    }
    let mut text = audit.text();
    for entry in &log {
        let line = match entry {
            LogEntry::Refused { at, refusal: Fact::Refused { by, message, reason } } => {
                format!("{at:.3}, {} said \"{message}\", which was refused: {reason}", by.name)
            }
            LogEntry::Refused { .. } => continue,
            LogEntry::Purged { at, by } => format!("{at:.3}, {} purged the pieces", by.name),
        };
        _ = writeln!(text, "after the close, outside the record: {}", quoted(&line));
    }
    print(text).map(|()| Exit::Clean)
}

pub fn account(args: &RunArgs) -> Result<Exit, Failure> {
    print(args.inspect(|desk| desk.audit(args.run).and_then(|audit| desk.account(&audit)))?).map(|()| Exit::Clean)
}

#[derive(clap::Args)]
pub struct ExportArgs {
    #[command(flatten)]
    run: RunArgs,
    /// A new or empty folder
    folder: PathBuf,
}

pub fn export(ExportArgs { run: args, folder }: &ExportArgs) -> Result<Exit, Failure> {
    args.inspect(|desk| desk.export(args.run, folder))?;
    print(format!("run {} is exported to {}\n", args.run, printable(&folder.to_string_lossy()))).map(|()| Exit::Clean)
}

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// A run's id, or an exported folder (write `./7` for a folder named like an id)
    #[arg(value_name = "RUN|FOLDER")]
    target: String,
    /// Fail unless the close is signed with this public key
    #[arg(long, value_name = "PUBLIC-KEY")]
    key: Option<String>,
    /// With --key, accept that pieces are missing where they are said to be purged; no signature covers a purge
    #[arg(long, requires = "key")]
    allow_purged: bool,
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

pub fn verify(args: &VerifyArgs) -> Result<Exit, Failure> {
    let verified = match args.target.parse::<RunId>() {
        Ok(run) => desk_for(&args.place.workspace()?, run)?.inspect(|desk| desk.verify(run)).map(|run| vec![run]),
        Err(_) if Path::new(&args.target).is_dir() => verify_folder(Path::new(&args.target)),
        Err(_) => {
            return Err(Failure::new(Exit::Unusable, format!("`{}` is neither a run's id nor a folder", args.target)));
        }
    };
    let signed_as_required = |runs: Vec<Verified>| match (runs.first(), &args.key) {
        (Some(first), Some(key)) if first.signed_by.as_deref() != Some(key.trim()) => {
            let why = first.signed_by.as_ref().map_or("it has no signed close".into(), |other| {
                format!("its close is signed by another key, {other}")
            });
            Err(Error::Broken { run: first.run, flaw: Flaw::Other(why) })
        }
        (Some(first), Some(_)) if !args.allow_purged && runs.iter().any(|run| run.purged > 0) => {
            let why = "pieces are missing and said to be purged, which nobody signed; --allow-purged accepts that";
            Err(Error::Broken { run: first.run, flaw: Flaw::Other(why.into()) })
        }
        _ => Ok(runs),
    };
    match verified.and_then(signed_as_required) {
        Ok(runs) if args.json => print(json::to_text(&json!({ "verified": true, "runs": runs }))?)?,
        Ok(runs) => print(runs.iter().map(verdict).collect::<String>())?,
        Err(Error::Broken { run, flaw }) if args.json => {
            print(json::to_text(&json!({ "verified": false, "run": run, "flaw": flaw.to_string() }))?)?;
            return Ok(Exit::Failed);
        }
        Err(error) => return Err(failure(error)),
    }
    Ok(Exit::Clean)
}

fn verdict(Verified { run, head, closed, pieces, purged, signed_by, text_unchecked }: &Verified) -> String {
    let purged = if *purged > 0 { format!(", and {purged} purged") } else { String::new() };
    let (standing, last) = (
        if *closed { "closed" } else { "still open" },
        head.digest.map(|digest| digest.to_string()).unwrap_or_default(),
    );
    let unchecked =
        "  another version of aproc wrote record.txt and words/, so they were not compared with record.jsonl\n";
    let unchecked = if *text_unchecked { unchecked } else { "" };
    let signed = signed_by.as_ref().map_or("not signed".into(), |key| format!("signed by {key}"));
    format!(
        "run {run} verifies: {standing}, {} events, {pieces} pieces{purged}\n  head {last}\n  {signed}\n{unchecked}",
        head.events
    )
}

#[derive(clap::Args)]
pub struct PurgeArgs {
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    speaker: Speaker,
}

pub fn purge(PurgeArgs { run: RunArgs { run, place }, speaker }: &PurgeArgs) -> Result<Exit, Failure> {
    let workspace = place.workspace()?;
    let me = speaker.sender(&workspace)?;
    let (files, _) =
        desk_for(&workspace, *run)?.transact(Timestamp::now, |desk| desk.purge(*run, me)).map_err(failure)?;
    files.iter().try_for_each(|file| std::fs::remove_file(file).map_err(at(file)))?;
    print(format!("run {run} is purged: {} files removed; any that another run also has are kept\n", files.len()))
        .map(|()| Exit::Clean)
}
