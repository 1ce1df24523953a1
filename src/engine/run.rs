//! A run's state with the look-ups that spare each step from visiting every phase.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::sync::Arc;

use jiff::Timestamp;

use super::state::Deadline;
use super::votes::ask_matter;
use super::{Along, Effect, PhaseState, Process, Stage, State};
use crate::event::{AskId, Job, RunId, Start};
use crate::plan::{Form, PhaseId};

pub struct Run {
    pub id: RunId,
    pub process: Arc<Process>,
    pub state: State,
    index: Lookups,
    pub(super) effects: Vec<Effect>,
}

/// Derived from the state, and never stored.
#[derive(Default)]
struct Lookups {
    /// For each phase, how many of its needs are unresolved.
    blockers: Vec<u32>,
    open: BTreeSet<PhaseId>,
    /// What is open, less lines and the repeating phases that have delivered.
    busy: BTreeSet<PhaseId>,
    /// The phases that have begun or settled although something that they need is unresolved.
    early: BTreeSet<PhaseId>,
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
            offers: 0,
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
            unsteered: BTreeSet::new(),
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
        let job = if let Stage::Working { job, inner, .. } = &phase.stage { Some((job.job, *inner)) } else { None };
        let afar = phase.afar();
        phase.wake().map(|time| self.index.timers.remove(&(time, id)));
        ask.map(|ask| self.index.asks.remove(&ask));

        change(phase);

        if let Some((job, inner)) = job.filter(|(job, _)| phase.still_out(*job).is_none()) {
            self.effects.push(Effect::Recall { phase: id, job, inner, afar });
        }
        let (is_resolved, is_asking) = (phase.is_resolved(), phase.ask().is_some());
        ask.filter(|_| !is_asking).into_iter().for_each(|ask| self.forget_ask(ask));
        let process = self.process.clone();
        process.watched_by(id).iter().for_each(|&watcher| self.list_for_attention(watcher));
        if is_resolved != was_resolved {
            for &follower in process.needed_by(id) {
                let blockers = &mut self.index.blockers[follower.index()];
                *blockers = if was_resolved { *blockers + 1 } else { *blockers - 1 };
                self.list_for_attention(follower);
            }
        }
        self.list(id);
    }

    pub(super) fn forget_ask(&mut self, ask: AskId) {
        self.state.votes.remove(&ask_matter(ask));
        self.effects.push(Effect::Ask(ask));
    }

    fn list(&mut self, id: PhaseId) {
        let phase = &self.state.phases[id.index()];
        self.index.timers.extend(phase.wake().map(|time| (time, id)));
        self.index.asks.extend(phase.ask().map(|open| (open.ask.ask, id)));
        set_member(&mut self.index.open, id, phase.is_open());
        let is_busy = phase.is_open() && phase.pass.released.is_none() && !self.process.plan[id].is_line();
        set_member(&mut self.index.busy, id, is_busy);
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
        let is_early = self.is_blocked(id) && !phase.is_untouched();
        set_member(&mut self.index.early, id, is_early);
        set_member(&mut self.index.attention, id, might_move);
    }

    /// A phase has been found unable to move. It is left alone until it, or one that it watches, changes.
    pub(super) fn leave_alone(&mut self, id: PhaseId) {
        // These two wait on phases that they neither need nor watch.
        let waits_afar = match self[id].stage {
            Stage::Pending => !self.process.plan[id].is_line(),
            Stage::HandedOver { .. } => true,
            _ => false,
        };
        if !waits_afar {
            self.index.attention.remove(&id);
        }
    }

    pub(super) fn lacks_deadline(&self, id: PhaseId) -> bool {
        let phase = &self[id];
        let at_work = phase.is_open() && phase.stage != Stage::Resting && phase.pass.entered.is_some();
        at_work && phase.pass.deadline == Deadline::Unknown && self.process.plan[id].by.is_some()
    }

    pub(super) fn is_blocked(&self, id: PhaseId) -> bool {
        self.unresolved_needs(id) > 0
    }

    pub(super) fn unresolved_needs(&self, id: PhaseId) -> usize {
        self.index.blockers[id.index()] as usize
    }

    /// Nothing is open but lines, and repeating phases that have delivered.
    pub(super) fn is_quiet(&self) -> bool {
        self.index.busy.is_empty()
    }

    /// The phases at or after `start` that the run has got to, in the plan's order.
    pub(super) fn touched_from(&self, start: PhaseId) -> impl Iterator<Item = PhaseId> {
        // Only an early phase can lie beyond an untouched one, so the walk stops where the run has.
        let last_early = self.index.early.last().copied();
        let through = move |id| !self[id].is_untouched() || Some(id) < last_early;
        self.process.walk(&[start], Along::NeededBy, through).filter(|&id| !self[id].is_untouched())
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
