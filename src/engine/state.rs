//! Where a run stands. Its size follows the document's, never the length of the record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Out;
use crate::event::{
    Ask, AskKind, Call, CallWhen, Cast, Close, Content, Delivery, Detour, Failure, Fault, Job, JobId, Moment, NoteKind,
    Parent, RunId, Signature, Start,
};
use crate::money::Purse;
use crate::plan::Name;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub start: Arc<Start>,
    pub started: Timestamp,
    pub admitted: Option<Timestamp>,
    pub behind: Option<RunId>,
    pub close: Option<Arc<Close>>,
    pub phases: Vec<PhaseState>,
    /// An ask about the whole run: its goal, or the end of what repeats.
    pub ask: Option<OpenAsk>,
    pub asks: u32,
    pub gate_asked: bool,
    pub sends: u32,
    pub offers: u32,
    pub purse: Purse,
    /// How often each edge was taken.
    pub taken: Vec<u32>,
    pub detour: Option<Detour>,
    /// A failure was handed over or given up, a forward edge taken or a gate waived.
    pub irregular: bool,
    pub moments: BTreeMap<String, Moment>,
    /// What counterparties sent, by handoff.
    pub arrivals: BTreeMap<u32, Arc<Delivery>>,
    /// Each person's latest word, on each open matter that takes several people.
    pub votes: BTreeMap<String, Vec<Vote>>,
    /// Later triggers that were joined to this run in time for its holders to see them.
    pub joined: Vec<(Name, Content)>,
    pub joined_late: u32,
    /// Outer phases that wait on this run.
    pub parents: Vec<Parent>,
    pub bound: Deadline,
    /// A line for each inner run whose version is not the one that its phase cites.
    pub moved_versions: BTreeSet<String>,
    /// The phases whose last turn ended before a steer reached its holder.
    pub unsteered: BTreeSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub stance: String,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Deadline {
    #[default]
    Unknown,
    Due(Timestamp),
    Missed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenAsk {
    pub ask: Arc<Ask>,
    pub since: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Pending,
    /// Withdrawn until a detour ends.
    Parked,
    /// Entered, with its next step still to be decided. No turn ends on it.
    Ready,
    Held {
        until: Timestamp,
        why: String,
    },
    Asking(OpenAsk),
    /// It waits for the run's driver to ask for it.
    Offered {
        occasion: u32,
    },
    Working {
        job: Job,
        inner: Option<RunId>,
        out: Box<Out>,
    },
    HandedOver {
        taker: Name,
        now: bool,
    },
    Resting,
    Closed,
    NotEntered {
        passed_over: bool,
    },
    CutOff,
    GivenUp {
        taken_by: Option<Name>,
    },
    /// It was open when the run closed.
    Stopped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PhaseState {
    pub stage: Stage,
    /// When the stage began.
    pub since: Timestamp,
    /// All that lapses when the phase is withdrawn or reopened.
    pub pass: Pass,
    /// The holder's own latest delivery, or the person's.
    pub last: Option<Content>,
    pub draft: Option<Content>,
    /// What it last handed on. It counts only while [`PhaseState::has_delivered`].
    pub result: Option<Arc<Delivery>>,
    /// The holders last named for it by the owner and by the instructor, the later one last.
    pub casts: Vec<Cast>,
    /// Part of the idempotency key: it rises whenever the work asked for is new.
    pub round: u32,
    /// Its last job was priced or reached outside.
    pub costly: bool,
    /// How it was last called, which is how it is entered again.
    pub way_in: CallWhen,
    /// The kinds of ask that were withdrawn here, and not answered since.
    pub withdrawn_asks: Vec<AskKind>,
    /// The due time that it last missed.
    pub missed: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub call: Option<Call>,
    /// The owner has judged its condition.
    pub cleared: bool,
    pub entered: Option<Timestamp>,
    pub inputs: Vec<Handed>,
    pub notes: Vec<Note>,
    pub pause: Option<Pause>,
    /// Who made `last`, once it is ready to be approved or handed on.
    pub delivered_by: Option<Name>,
    pub drafted: bool,
    /// The driver has asked for its next send.
    pub requested: bool,
    /// The agent whose question ended the last turn, and the handle that it kept.
    pub earlier: Option<(Name, String)>,
    pub retries: u32,
    pub infrastructure_retries: u32,
    pub failure: Option<Failure>,
    /// Work was sent that is not safe to repeat, and nothing has said whether it was done.
    pub in_doubt: bool,
    /// The last try that may have done the work, while it is being retried.
    pub doubted: Option<Box<Doubted>>,
    /// The phases that have had its failure.
    pub offered: Vec<Name>,
    /// What each phase that took the failure delivered for it.
    pub stand_ins: Vec<Arc<Delivery>>,
    pub deadline: Deadline,
    /// Changes that a gate's person asked for, with no edge to bring them about.
    pub objection: Option<(Name, String)>,
    /// It settled in the record that this one follows.
    pub kept: bool,
    pub stale: bool,
    /// When a repeating phase first delivered.
    pub released: Option<Timestamp>,
    pub next_tick: Option<Timestamp>,
    pub reports: Vec<String>,
    pub ended: bool,
    pub closing: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubted {
    pub to: Name,
    pub key: String,
    pub costly: bool,
    pub fault: Fault,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handed {
    /// An index into the plan's handoffs. A gate with none is handed what it waits on.
    pub handoff: Option<u32>,
    pub delivery: Arc<Delivery>,
}

/// Something that the holder is told with its next turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub kind: NoteKind,
    pub content: Content,
    pub sent: bool,
}

/// Why an entered phase waits for the owner's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pause {
    Question { by: Name, conflict: bool, content: Content },
    Interrupted,
    Proposal { by: Name, edge: u32, content: Content },
}

impl PhaseState {
    pub fn is_open(&self) -> bool {
        use Stage::{Asking, HandedOver, Held, Offered, Ready, Resting, Working};
        matches!(
            self.stage,
            Ready | Held { .. } | Asking(_) | Offered { .. } | Working { .. } | HandedOver { .. } | Resting
        )
    }

    /// It will never deliver, and nothing that waits on it may start.
    pub fn is_lost(&self) -> bool {
        matches!(self.stage, Stage::CutOff | Stage::GivenUp { .. })
    }

    pub fn has_delivered(&self) -> bool {
        self.stage == Stage::Closed || (self.pass.released.is_some() && !self.is_lost())
    }

    /// What needs it has nothing more to wait for.
    pub fn is_resolved(&self) -> bool {
        self.has_delivered() || self.is_lost() || matches!(self.stage, Stage::NotEntered { .. })
    }

    /// It has settled or is lost. A repeating phase is resolved from its first delivery, but not over.
    pub(super) fn is_over(&self) -> bool {
        self.is_resolved() && !self.is_open()
    }

    /// When it stopped holding back what needs it.
    pub fn resolved_at(&self) -> Option<Timestamp> {
        self.is_resolved().then(|| self.pass.released.unwrap_or(self.since))
    }

    pub fn ask(&self) -> Option<&OpenAsk> {
        match &self.stage {
            Stage::Asking(open) => Some(open),
            Stage::Working { out, .. } => out.permission.as_ref(),
            _ => None,
        }
    }

    pub fn asks(&self, kind: AskKind) -> bool {
        self.ask().is_some_and(|open| open.ask.kind == kind)
    }

    /// The phase that has taken its failure.
    pub(super) fn taker(&self) -> Option<&Name> {
        match &self.stage {
            Stage::HandedOver { taker, now: true } | Stage::GivenUp { taken_by: Some(taker) } => Some(taker),
            _ => None,
        }
    }

    pub fn job(&self) -> Option<&Job> {
        if let Stage::Working { job, .. } = &self.stage { Some(job) } else { None }
    }

    /// That job, unless it has been answered or withdrawn since it was sent.
    pub fn still_out(&self, job: JobId) -> Option<&Job> {
        self.job().filter(|out| out.job == job)
    }

    /// When its stage ends by the clock alone.
    pub fn alarm(&self) -> Option<Timestamp> {
        match &self.stage {
            Stage::Held { until, .. } => Some(*until),
            Stage::Working { job, out, .. } => job.timeout.filter(|_| out.paused_since().is_none()),
            Stage::Resting => self.pass.next_tick,
            _ => None,
        }
    }

    /// Nothing has happened to it that would have to be undone.
    pub(super) fn is_untouched(&self) -> bool {
        let has_work = self.last.is_some() || self.draft.is_some();
        self.stage == Stage::Pending && self.pass.call.is_none() && !self.pass.cleared && !has_work
    }

    pub(super) fn wake(&self) -> Option<Timestamp> {
        self.alarm().into_iter().chain(self.pass.deadline.due().filter(|_| self.is_open())).min()
    }
}

impl Deadline {
    pub fn due(self) -> Option<Timestamp> {
        if let Self::Due(time) = self { Some(time) } else { None }
    }
}
