//! `aproc status` and `aproc inbox`.

use std::fmt::Write as _;

use serde_json::json;

use super::backend::{Backend, Venue};
use super::place::Speaker;
use super::show;
use crate::cli::{Exit, Failure, print};
use crate::event::{RunId, spelling};
use crate::record::quoted;
use crate::report::{json, printable};
use crate::runner::{InboxAsk, Summary, wording};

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
    speaker: Option<String>,
    #[command(flatten)]
    venue: Venue,
}

pub fn status(args: StatusArgs) -> Result<Exit, Failure> {
    let backend = args.venue.open(&Speaker { name: args.speaker.clone() })?;
    let Some(run) = args.run else { return list(&args, &*backend) };
    let mut status = backend.status(run)?;
    backend.commands().add_to(&mut status);
    print(if args.json { json::to_text(&status)? } else { wording::status(&status) })?;
    Ok(show::exit(&status))
}

/// At most `limit` of a list, and whether there are more.
fn first<T>(limit: u32, fetch: impl FnOnce(u32) -> Result<Vec<T>, Failure>) -> Result<(Vec<T>, bool), Failure> {
    let mut found = fetch(limit.saturating_add(1))?;
    let more = found.len() > limit as usize;
    found.truncate(limit as usize);
    Ok((found, more))
}

fn list(args: &StatusArgs, backend: &dyn Backend) -> Result<Exit, Failure> {
    let (runs, more) = first(args.limit, |most| backend.runs(most, args.open))?;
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
pub struct InboxArgs {
    /// List at most this many asks, the oldest run first
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    speaker: Speaker,
    #[command(flatten)]
    venue: Venue,
}

pub fn inbox(args: &InboxArgs) -> Result<Exit, Failure> {
    let backend = args.venue.open(&args.speaker)?;
    let (asks, more) = first(args.limit, |most| backend.inbox(most))?;
    if args.json {
        return print(json::to_text(&json!({ "asks": asks, "more": more }))?).map(|()| Exit::Clean);
    }
    let mut text = String::from(if asks.is_empty() { "nothing waits on you\n" } else { "" });
    let commands = backend.commands();
    for InboxAsk { ask, run, process, phase, what, since, question } in &asks {
        let (phase, what) = (phase.as_deref().unwrap_or("the run"), spelling(what));
        let heading = format!("run {run} · {process} · {phase} waits for {what} (ask {ask}), since {since:.0}");
        let command = commands.line(&["status", &run.to_string()]);
        _ = writeln!(text, "{}\n  {}\n  {}", printable(&heading), quoted(question), printable(&command));
    }
    text.extend(more.then_some("later asks are left out; --limit shows more\n"));
    print(text).map(|()| Exit::Clean)
}
