//! What `run`, `send` and `continue` share: the request, and the report of what it came to.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use super::backend::Backend;
use super::place::Attachment;
use super::show;
use crate::cli::{Exit, Failure, print, print_error};
use crate::event::RunId;
use crate::money::Money;
use crate::plan::Name;
use crate::report::json;
use crate::runner::{AskRef, Begun, RunState, Status, wording};
use crate::workspace::Document;

#[derive(clap::Args)]
pub struct Manner {
    /// Print the run's status as JSON, and ask nothing
    #[arg(long)]
    pub json: bool,
    /// Stay for the run's timers: delays, embargoes, deadlines and ticks
    #[arg(long)]
    pub wait: bool,
}

pub enum Request {
    Start(Start),
    Send(RunId, Say),
    Continue(RunId),
}

pub enum Wanted {
    File(Arc<Document>),
    /// The version in effect of the library's document with this id.
    Id(String),
}

pub struct Start {
    pub process: Wanted,
    pub content: Given,
    pub carried: Vec<(String, Given)>,
    pub casts: Vec<(String, String)>,
    pub subject: Option<String>,
    pub budget: Option<Money>,
    pub account: Option<String>,
    pub driver: Option<Name>,
}

/// Words and files, as they were given on the command line.
#[derive(Default)]
pub struct Given {
    pub words: String,
    pub files: Vec<Attachment>,
}

pub struct Say {
    pub content: Given,
    pub phase: Option<String>,
    pub ask: Option<AskRef>,
    pub written: Timestamp,
}

pub fn carry(backend: &dyn Backend, request: Request, manner: &Manner) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        status: &'a Status,
        #[serde(flatten)]
        begun: &'a Begun,
    }
    let (begun, mut status) = backend.carry(request, manner)?;
    backend.commands().add_to(&mut status);
    match &begun.refused {
        _ if manner.json => print(json::to_text(&Both { status: &status, begun: &begun })?)?,
        Some(refusal) => print_error(format!("the message was refused: {refusal}")),
        None if status.state == RunState::Refused => print_error(wording::status(&status).trim_end()),
        None => print(wording::begun(&begun) + &wording::status(&status))?,
    }
    Ok(if begun.refused.is_some() { Exit::Failed } else { show::exit(&status) })
}

/// Whether `--wait` has a reason to stay.
pub fn is_due(status: &Status) -> bool {
    status.wake.is_some() || status.state == RunState::Queued
}

/// `None` if Ctrl-C or `SIGTERM` comes first.
pub async fn unless_interrupted<T>(work: impl Future<Output = T>) -> Result<Option<T>, Failure> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(tokio::select! {
        outcome = work => Some(outcome),
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    })
}
