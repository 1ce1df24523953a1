//! Where a run stands. Its size follows the document's, never the length of the record.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effect, Process};
use crate::event::{
    Ask, AskId, AskKind, Call, Cast, Close, Content, Delivery, Detour, Failure, Job, Moment, Parent, RunId, Signature,
    Start,
};
use crate::money::Purse;
use crate::plan::{Form, Name, PhaseId};

pub struct Run {
    pub id: RunId,
    pub process: Arc<Process>,
    pub state: State,
    index: Lookups,
    pub(super) effects: Vec<Effect>,
}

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
    pub purse: Purse,
    /// How often each edge was taken.
    pub taken: Vec<u32>,
    pub detour: Option<Detour>,
    /// A failure was handed over or given up, a forward edge taken or a gate waived.
    pub irregular: bool,
    pub moments: BTreeMap<String, Moment>,
    /// What counterparties sent, by handoff.
    pub arrivals: BTreeMap<u32, Arc<Delivery>>,
    /// Who has agreed so far, on each matter that takes several people.
    pub votes: BTreeMap<String, Vec<Signature>>,
    /// Later triggers that were joined to this run in time for its holders to see them.
    pub joined: Vec<(Name, Content)>,
    pub joined_late: u32,
    /// Outer phases that wait on this run.
    pub parents: Vec<Parent>,
    pub bound: Deadline,
    /// A line for each inner run whose version is not the one that its phase cites.
    pub moved_versions: BTreeSet<String>,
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
    Working {
        job: Job,
        inner: Option<RunId>,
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
    pub cast: Option<Cast>,
    /// Part of the idempotency key: it rises whenever the work asked for is new.
    pub round: u32,
    /// Its last job was priced or reached outside.
    pub costly: bool,
    /// It was entered without waiting for all that comes before it.
    pub out_of_turn: bool,
    pub withdrawn_ask: Option<AskKind>,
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
    pub retries: u32,
    pub infrastructure_retries: u32,
    pub failure: Option<Failure>,
    /// The failure has been with an exception phase.
    pub offered: bool,
    pub deadline: Deadline,
    /// Changes that a gate's person asked for, with no edge to bring them about.
    pub objection: Option<(Name, String)>,
    pub stale: bool,
    /// When a repeating phase first delivered.
    pub released: Option<Timestamp>,
    pub next_tick: Option<Timestamp>,
    pub reports: Vec<String>,
    pub ended: bool,
    pub closing: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteKind {
    Question,
    Answer,
    Steer,
    Changes,
    Occasion,
    Fault,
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
        use Stage::{Asking, HandedOver, Held, Ready, Resting, Working};
        matches!(self.stage, Ready | Held { .. } | Asking(_) | Working { .. } | HandedOver { .. } | Resting)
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

    /// When it stopped holding back what needs it.
    pub fn resolved_at(&self) -> Option<Timestamp> {
        self.is_resolved().then(|| self.pass.released.unwrap_or(self.since))
    }

    pub fn ask(&self) -> Option<&OpenAsk> {
        if let Stage::Asking(open) = &self.stage { Some(open) } else { None }
    }

    pub fn asks(&self, kind: AskKind) -> bool {
        self.ask().is_some_and(|open| open.ask.kind == kind)
    }

    pub fn job(&self) -> Option<&Job> {
        if let Stage::Working { job, .. } = &self.stage { Some(job) } else { None }
    }

    /// When its stage ends by the clock alone.
    pub fn alarm(&self) -> Option<Timestamp> {
        match &self.stage {
            Stage::Held { until, .. } => Some(*until),
            Stage::Working { job, .. } => job.timeout,
            Stage::Resting => self.pass.next_tick,
            _ => None,
        }
    }

    fn wake(&self) -> Option<Timestamp> {
        self.alarm().into_iter().chain(self.pass.deadline.due().filter(|_| self.is_open())).min()
    }
}

impl Deadline {
    pub fn due(self) -> Option<Timestamp> {
        if let Self::Due(time) = self { Some(time) } else { None }
    }
}

/// Derived from the state, so that no step has to look at every phase.
#[derive(Default)]
struct Lookups {
    /// For each phase, how many of its needs are unresolved.
    blockers: Vec<u32>,
    open: BTreeSet<PhaseId>,
    with_agents: BTreeSet<PhaseId>,
    /// The phases that might move without a message or a timer.
    attention: BTreeSet<PhaseId>,
    timers: BTreeSet<(Timestamp, PhaseId)>,
    asks: BTreeMap<AskId, PhaseId>,
}

impl Index<PhaseId> for Run {
    type Output = PhaseState;

    fn index(&self, id: PhaseId) -> &PhaseState {
        &self.state.phases[id.index()]
    }
}

impl Run {
    pub fn new(id: RunId, process: Arc<Process>, start: Arc<Start>, at: Timestamp) -> Self {
        let inherited = start.follows.as_ref();
        let state = State {
            started: at,
            admitted: None,
            behind: None,
            close: None,
            phases: vec![PhaseState::default(); process.plan.phases.len()],
            ask: None,
            asks: 0,
            gate_asked: inherited.is_some(),
            sends: inherited.map_or(0, |earlier| earlier.sends),
            purse: start.purse.clone(),
            taken: inherited.map_or_else(|| vec![0; process.plan.edges.len()], |earlier| earlier.taken.clone()),
            detour: None,
            irregular: inherited.is_some_and(|earlier| earlier.irregular),
            moments: inherited.map(|earlier| earlier.moments.clone()).unwrap_or_default(),
            arrivals: inherited.map(|earlier| earlier.arrivals.iter().cloned().collect()).unwrap_or_default(),
            votes: BTreeMap::new(),
            joined: inherited.map(|earlier| earlier.joined.clone()).unwrap_or_default(),
            joined_late: 0,
            parents: start.inner.iter().map(|inner| inner.parent.clone()).collect(),
            bound: Deadline::Unknown,
            moved_versions: BTreeSet::new(),
            start,
        };
        Self::restore(id, process, state)
    }

    pub fn restore(id: RunId, process: Arc<Process>, state: State) -> Self {
        let unresolved =
            |needs: &[PhaseId]| needs.iter().filter(|need| !state.phases[need.index()].is_resolved()).count();
        let blockers = process.plan.phases.iter().map(|phase| unresolved(&phase.needs) as u32).collect();
        let mut run =
            Self { id, process, state, index: Lookups { blockers, ..Lookups::default() }, effects: Vec::new() };
        run.process.plan.ids().for_each(|id| run.list(id));
        run
    }

    /// The one way to change a phase: it keeps the look-ups true, and notes what must be undone outside.
    pub(super) fn edit(&mut self, id: PhaseId, change: impl FnOnce(&mut PhaseState)) {
        let phase = &mut self.state.phases[id.index()];
        let was_resolved = phase.is_resolved();
        let ask = phase.ask().map(|open| open.ask.ask);
        let job = if let Stage::Working { job, inner } = &phase.stage { Some((job.job, *inner)) } else { None };
        phase.wake().map(|time| self.index.timers.remove(&(time, id)));
        ask.map(|ask| self.index.asks.remove(&ask));

        change(phase);

        if let Some((job, inner)) = job.filter(|(job, _)| phase.job().is_none_or(|out| out.job != *job)) {
            self.effects.push(Effect::Recall { phase: id, job, inner });
        }
        self.effects.extend(ask.filter(|_| phase.ask().is_none()).map(Effect::Ask));
        if phase.is_resolved() != was_resolved {
            for &follower in Arc::clone(&self.process).needed_by(id) {
                let blockers = &mut self.index.blockers[follower.index()];
                *blockers = if was_resolved { *blockers + 1 } else { *blockers - 1 };
                self.list_for_attention(follower);
            }
        }
        self.list(id);
    }

    fn list(&mut self, id: PhaseId) {
        let phase = &self.state.phases[id.index()];
        self.index.timers.extend(phase.wake().map(|time| (time, id)));
        self.index.asks.extend(phase.ask().map(|open| (open.ask.ask, id)));
        set_member(&mut self.index.open, id, phase.is_open());
        let is_inner = matches!(self.process.plan[id].form, Form::Process { .. });
        set_member(&mut self.index.with_agents, id, phase.job().is_some() && !is_inner);
        self.list_for_attention(id);
    }

    fn list_for_attention(&mut self, id: PhaseId) {
        let phase = &self[id];
        let might_move = match phase.stage {
            Stage::Ready | Stage::HandedOver { .. } | Stage::Resting => true,
            Stage::Pending => phase.pass.call.is_some() || !self.is_blocked(id),
            _ => self.lacks_deadline(id),
        };
        set_member(&mut self.index.attention, id, might_move);
    }

    pub(super) fn lacks_deadline(&self, id: PhaseId) -> bool {
        let phase = &self[id];
        let at_work = phase.is_open() && phase.stage != Stage::Resting && phase.pass.entered.is_some();
        at_work && phase.pass.deadline == Deadline::Unknown && self.process.plan[id].by.is_some()
    }

    pub(super) fn is_blocked(&self, id: PhaseId) -> bool {
        self.index.blockers[id.index()] > 0
    }

    pub(super) fn next_to_attend(&self, from: PhaseId) -> Option<PhaseId> {
        self.index.attention.range(from..).next().copied()
    }

    pub(super) fn woken(&self, now: Timestamp) -> Vec<PhaseId> {
        self.index.timers.iter().take_while(|(time, _)| *time <= now).map(|&(_, id)| id).collect()
    }

    /// The phases and lines that are working, asking, held or resting.
    pub fn open(&self) -> impl Iterator<Item = PhaseId> {
        self.index.open.iter().copied()
    }

    /// The jobs that are out with agents, and not with inner runs.
    pub fn agent_jobs(&self) -> impl Iterator<Item = (PhaseId, &Job)> {
        self.index.with_agents.iter().filter_map(|&id| Some((id, self[id].job()?)))
    }

    pub fn phase_asking(&self, ask: AskId) -> Option<PhaseId> {
        self.index.asks.get(&ask).copied()
    }

    /// When the clock next has something to say to this run.
    pub fn next_wake(&self) -> Option<Timestamp> {
        let timer = self.index.timers.first().map(|&(time, _)| time);
        timer.into_iter().chain(self.state.bound.due()).min().filter(|_| self.state.close.is_none())
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}

fn set_member(set: &mut BTreeSet<PhaseId>, id: PhaseId, member: bool) {
    if member {
        set.insert(id);
    } else {
        set.remove(&id);
    }
}
