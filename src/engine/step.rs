//! What one phase should do next, decided from the state alone.

use jiff::{SignedDuration, Timestamp};

use super::asks::Question;
use super::{Along, Holder, Run, Stage, Turn};
use crate::event::{Absence, CallWhen, Fact, Failure, Fault, Job, JobId};
use crate::plan::{Entry, Form, Level, Name, PhaseId};

const DEFAULT_TIMEOUT: SignedDuration = SignedDuration::from_hours(6);

pub enum Step {
    Wait,
    Record(Fact),
    Ask(Question),
    /// Its delivery needs nothing more.
    Complete,
    HandOver(PhaseId),
}

/// How the gates before a phase stand.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Gates {
    Clear,
    Open,
    Lost(PhaseId),
}

impl Turn<'_> {
    pub(super) fn step(&self, id: PhaseId) -> Step {
        match self.run[id].pass.entered {
            None => self.step_towards_entry(id).unwrap_or(Step::Record(Fact::Entered { level: self.run.level(id) })),
            Some(_) => self.step_of_work(id),
        }
    }

    /// What stands between a phase and its entry, if anything does.
    fn step_towards_entry(&self, id: PhaseId) -> Option<Step> {
        let (phase, state) = (&self.run.process.plan[id], &self.run[id]);
        let when = state.pass.call.as_ref().map_or(&CallWhen::InTurn, |call| &call.when);
        let way_in = if matches!(when, CallWhen::Again | CallWhen::Afresh) { &state.way_in } else { when };
        let obstacle = match (&phase.entry, way_in) {
            (Entry::Line { from }, _) => return self.step_towards_opening(*from),
            (_, CallWhen::InTurn) => self.held_by_needs(id),
            (_, CallWhen::AfterGates) => self.gates_before(id).step(),
            _ => None,
        };
        // Past a lost need it goes on a stand-in, with no condition or delay.
        let in_turn = obstacle.is_none()
            && *when == CallWhen::InTurn
            && !phase.needs.iter().any(|&need| self.run[need].is_lost());
        let is_undecided = match &phase.entry {
            Entry::Conditional { unasked_after } if in_turn || *when == CallWhen::Afresh => {
                !state.pass.cleared && !unasked_after.iter().any(|&first| self.run[first].has_delivered())
            }
            _ => false,
        };
        obstacle
            .or_else(|| in_turn.then(|| self.absence(id)).flatten().map(|why| Step::Record(Fact::NotEntered { why })))
            .or(is_undecided.then_some(Step::Ask(Question::Condition)))
            .or_else(|| self.awaited_arrival(id).map(|handoff| Step::Ask(Question::Arrival(handoff))))
            .or_else(|| self.embargo(id, in_turn))
    }

    /// What becomes of a phase while its needs do not let it start.
    fn held_by_needs(&self, id: PhaseId) -> Option<Step> {
        if self.run.is_blocked(id) {
            return Some(Step::Wait);
        }
        let needs = || self.run.process.plan[id].needs.iter().copied();
        // A need that was called out of turn vouches for no gate before it.
        let early = needs().filter(|&need| self.run[need].way_in == CallWhen::AfterGates);
        early.map(|need| self.gates_before(need)).max().and_then(Gates::step).or_else(|| {
            (needs().any(|need| self.run[need].is_lost()) && !self.has_stand_in(id))
                .then_some(Step::Record(Fact::CutOff))
        })
    }

    /// Why a phase whose turn has come is not entered, if it is not.
    fn absence(&self, id: PhaseId) -> Option<Absence> {
        let phase = &self.run.process.plan[id];
        let has_reason = phase.after_trigger || phase.waits.iter().any(|wait| self.run[wait.phase].has_delivered());
        match phase.entry {
            Entry::Exception => Some(Absence::NoFailure),
            Entry::OnCall => Some(Absence::OnCall),
            _ => (!has_reason).then_some(Absence::NoReason),
        }
    }

    /// The worst of the gates before a phase, leaving out those that a detour has withdrawn.
    pub(super) fn gates_before(&self, id: PhaseId) -> Gates {
        self.gates_before_except(id, |gate| self.run[gate].stage == Stage::Parked)
    }

    pub(super) fn gates_before_except(&self, id: PhaseId, withdrawn: impl Fn(PhaseId) -> bool) -> Gates {
        let gates = self.run.gates_upstream(id).filter(|&gate| !withdrawn(gate));
        let standing = |gate| match &self.run[gate] {
            state if state.is_lost() => Gates::Lost(gate),
            state if state.is_resolved() => Gates::Clear,
            _ => Gates::Open,
        };
        gates.map(standing).max().unwrap_or(Gates::Clear)
    }

    /// The first handoff into a phase that a counterparty still owes.
    pub(super) fn awaited_arrival(&self, id: PhaseId) -> Option<u32> {
        let mut owed = self.run.process.inbound(id).filter(|(_, handoff)| handoff.counterparty.is_some());
        owed.find(|(index, _)| !self.run.state.arrivals.contains_key(index)).map(|(index, _)| index)
    }

    fn step_of_work(&self, id: PhaseId) -> Step {
        let (phase, pass) = (&self.run.process.plan[id], &self.run[id].pass);
        let level = self.run.level(id);
        let ask = |question: fn(_) -> Question| Step::Ask(self.person(id).map_or(Question::Holder, question));
        if let Some(failure) = &pass.failure {
            return self.step_after_failure(id, failure);
        }
        if pass.pause.is_some() {
            return Step::Ask(Question::Pause);
        }
        if level == Level::Never || (level == Level::Supervised && pass.delivered_by.is_some()) {
            return ask(Question::Approval);
        }
        if pass.delivered_by.is_some() {
            return Step::Complete;
        }
        if let Form::Process { id: inner, .. } = &phase.form {
            return self.send(id, inner.as_str().into(), |job| Job { outside: true, ..job });
        }
        if level == Level::Manual || pass.drafted {
            return ask(Question::Work);
        }
        match self.holder(id) {
            None => Step::Ask(Question::Holder),
            Some(Holder::People(_)) if level == Level::Assisted => ask(Question::Work),
            Some(Holder::People(people)) => Step::Ask(Question::Work(people)),
            Some(Holder::Agent(name)) => self.send_to_agent(id, name),
        }
    }

    fn send_to_agent(&self, id: PhaseId, name: Name) -> Step {
        let agent = &self.world.directory.agents[&name];
        if let Some(failure) = self.unsafe_retry(id, &name, agent) {
            return Step::Record(Fact::Unfinished(failure));
        }
        if let Some(price) = agent.price.as_ref().filter(|price| !agent.agreed && !self.purse().covers(price)) {
            return Step::Ask(Question::Budget { agent: name, price: price.clone() });
        }
        if let Some(offer) = self.offer(id) {
            return offer;
        }
        let after = |wait| self.world.now.saturating_add(wait).unwrap_or(Timestamp::MAX);
        let by_default = || self.run[id].pass.deadline.due().unwrap_or(Timestamp::MIN).max(after(DEFAULT_TIMEOUT));
        let timeout = Some(agent.timeout.map_or_else(by_default, after));
        self.send(id, name, |job| agent.terms_for(Job { timeout, ..job }))
    }

    fn send(&self, id: PhaseId, to: Name, terms: impl FnOnce(Job) -> Job) -> Step {
        let (state, allowance) = (&self.run.state, self.world.directory.settings.allowance);
        if state.sends >= allowance {
            let cause = format!("the run has made its {allowance} sends; raise `allowance` under [run] to allow more");
            return Step::Record(Fact::Unfinished(Failure { fault: Fault::Allowance, cause, doubt: false }));
        }
        Step::Record(Fact::Sent(terms(Job {
            job: JobId(state.sends + 1),
            to,
            key: self.key(id),
            epoch: self.world.epoch,
            timeout: None,
            price: None,
            agreed: false,
            outside: false,
            repeatable: false,
        })))
    }
}

impl Run {
    pub(super) fn gates_upstream(&self, id: PhaseId) -> impl Iterator<Item = PhaseId> {
        self.process.walk(&self.process.plan[id].needs, Along::Needs, |_| true).filter(|&gate| self.is_gate(gate))
    }
}

impl Gates {
    fn step(self) -> Option<Step> {
        match self {
            Self::Clear => None,
            Self::Open => Some(Step::Wait),
            Self::Lost(_) => Some(Step::Record(Fact::CutOff)),
        }
    }
}
