//! What a test run waits on, in the order in which it is seen to.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::event::{Ask, JobId, RunId};
use crate::plan::PhaseId;

/// A task may have been overtaken by the time its turn comes, and is then dropped.
pub enum Task {
    Job { run: RunId, phase: PhaseId, job: JobId },
    Ask { run: RunId, phase: Option<PhaseId>, ask: Arc<Ask> },
    Wake { run: RunId, phase: PhaseId, until: Timestamp },
}

/// Earlier variants go first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Work,
    /// An arrival or a named moment.
    Assumed,
    /// By the answer's line.
    Answered(u32),
    /// The end of what repeats, or a goal that the case does not judge.
    Closing,
    Timer(Timestamp),
    /// It stops the test only once nothing else can withdraw it.
    Unanswered,
}

#[derive(Default)]
pub struct Agenda {
    tasks: BTreeMap<(Rank, u64), Task>,
    added: u64,
}

impl Agenda {
    pub fn add(&mut self, rank: Rank, task: Task) {
        self.added += 1;
        self.tasks.insert((rank, self.added), task);
    }

    pub fn has_work(&self) -> bool {
        self.tasks.keys().next().is_some_and(|(rank, _)| *rank == Rank::Work)
    }

    pub fn pop(&mut self) -> Option<Task> {
        self.tasks.pop_first().map(|(_, task)| task)
    }
}
