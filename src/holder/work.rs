//! What a holder is given for one turn. It holds nothing of any phase that does not hand on to this one.

use std::sync::Arc;

use jiff::Timestamp;

use super::Line;
use crate::engine::{Handed, Note, Process, Run};
use crate::event::{Content, Job, Piece, RunId, Start};
use crate::money::Money;
use crate::plan::{Level, Name, Phase, PhaseId, Way};

#[derive(Clone, Debug)]
pub struct Work {
    pub run: RunId,
    pub process: Arc<Process>,
    pub phase_id: PhaseId,
    pub level: Level,
    pub job: Job,
    /// What the run was handed, who started it, and who pays.
    pub start: Arc<Start>,
    pub joined: Vec<(Name, Content)>,
    pub received: Vec<Handed>,
    /// Why the phase was entered, unless its turn simply came.
    pub why: Option<Content>,
    pub notes: Vec<Note>,
    /// The holder's own last delivery, when the work has come back.
    pub previous: Option<Content>,
    pub due: Option<Timestamp>,
    /// What is left of the budget once this job is paid for. `None` when the run has no budget.
    pub budget_left: Option<Money>,
    /// The named inputs that the document's `map` lines built.
    pub built: Vec<Built>,
    /// Set when the job is not the phase itself, but one conversion of what the phase is handed.
    pub errand: Option<Errand>,
    pub line: Line,
    /// The handle that this agent kept in the turn that ended on its question, so that the answer can go on from there.
    pub earlier: Option<String>,
    /// Set when the job is not to be done, but read back from this handle.
    pub read_back: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Built {
    pub name: String,
    pub title: Option<String>,
    pub way: Way,
    /// The value, the text or the address. `None` when the input is its files.
    pub value: Option<serde_json::Value>,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub struct Errand {
    pub wanted: String,
    /// The offering that a `via` step names.
    pub offering: Option<String>,
}

impl Work {
    /// The work of the job that is out at a phase.
    pub fn of(run: &Run, id: PhaseId, budget_left: Option<Money>) -> Option<Self> {
        let (state, level) = (&run[id], run.level(id));
        let (job, out) = (state.job()?, state.out()?);
        Some(Self {
            run: run.id,
            process: run.process.clone(),
            phase_id: id,
            level,
            job: job.clone(),
            start: run.state.start.clone(),
            joined: run.state.joined.clone(),
            received: state.pass.inputs.clone(),
            why: state.pass.call.as_ref().map(|call| call.why.clone()),
            // A steer that came in the same commit as the send, but after it, goes by the line.
            notes: state.pass.notes.iter().filter(|note| note.sent).cloned().collect(),
            previous: if level == Level::Assisted { state.draft.clone() } else { state.last.clone() },
            due: state.pass.deadline.due(),
            budget_left,
            built: Vec::new(),
            errand: None,
            line: Line::default(),
            earlier: state.pass.earlier.as_ref().filter(|(by, _)| *by == job.to).map(|(_, handle)| handle.clone()),
            read_back: out.handle.clone().filter(|_| out.reading_back.is_some()),
        })
    }

    /// Takes in what has changed while it waited. Its inputs stay as they were prepared.
    pub fn follow(&mut self, now: Self) {
        if self.errand.is_none() {
            (self.job, self.notes, self.due, self.budget_left) = (now.job, now.notes, now.due, now.budget_left);
        }
    }

    pub fn phase(&self) -> &Phase {
        &self.process.plan[self.phase_id]
    }
}
