//! `aproc verify`.

use std::path::Path;

use serde_json::json;

use super::backend::Venue;
use super::local::failure;
use super::place::Speaker;
use crate::cli::{Exit, Failure, print};
use crate::event::RunId;
use crate::report::{json, printable};
use crate::runner::{Error, Flaw, Verified, verify_folder};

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
    venue: Venue,
}

pub fn verify(args: &VerifyArgs) -> Result<Exit, Failure> {
    let verified = match args.target.parse::<RunId>() {
        Ok(run) => args.venue.open(&Speaker::default())?.verify(run, args.key.is_some())?.map(|run| vec![run]),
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
    let signed = signed_by.as_ref().map_or("not signed".into(), |key| format!("signed by {}", printable(key)));
    format!(
        "run {run} verifies: {standing}, {} events, {pieces} pieces{purged}\n  head {last}\n  {signed}\n{unchecked}",
        head.events
    )
}
