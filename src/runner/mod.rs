//! Runs processes: routes each input to its run, commits, and only then performs effects.
//!
//! [`Desk`] is the part that needs no async runtime: one transaction over any number of runs.
//! [`Runner`] puts a desk on tokio, gives its jobs to holders, and groups its commits.

mod audit;
mod begun;
mod coordinator;
mod desk;
mod export;
mod handle;
mod job;
mod listing;
mod platform;
mod progress;
mod purge;
mod requests;
mod rest;
mod scrub;
mod stats;
mod status;
mod supervisor;
mod views;
pub mod wording;

pub use audit::{Audit, LogEntry, Verified, pinned_process};
pub use begun::{Begun, Once};
pub use desk::{Committed, Desk, Touched};
pub use export::{require_empty, verify_folder};
pub use handle::{Observer, Runner, Setup};
pub use listing::InboxAsk;
pub use platform::Reading;
pub use progress::{Progress, ProgressHub};
pub use requests::{Opened, Receipt};
pub use stats::{EdgeStats, HolderStats, ProcessStats};
pub use views::{
    AskRef, ChoiceView, MaterialView, PhaseView, PieceView, RunState, Status, Summary, SummaryAsk, Waiting, WaitingFor,
    Working,
};

use crate::event::RunId;
use crate::record::Break;
use crate::store;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no run {0} in this workspace; `aproc status` lists its runs")]
    UnknownRun(RunId),
    #[error("run {0} was refused, and never started")]
    NeverStarted(RunId),
    #[error("the record of run {run} does not verify: {flaw}")]
    Broken { run: RunId, flaw: Flaw },
    #[error("{0}")]
    Unable(String),
    #[error("the runner has stopped: {0}")]
    Stopped(String),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// What is wrong with a record.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error(transparent)]
    Chain(#[from] Break),
    #[error("{0}")]
    Other(String),
}

impl Error {
    fn broken(run: RunId, what: impl std::fmt::Display) -> Self {
        Self::Broken { run, flaw: Flaw::Other(what.to_string()) }
    }
}
