//! What follows when a phase stops unfinished.

use super::asks::Question;
use super::step::Step;
use super::{Along, Stage, Turn};
use crate::event::{Call, CallWhen, Content, Fact, Failure, Fault, Identified, Sender, spelling};
use crate::plan::{Entry, PhaseId};

impl Turn<'_> {
    pub(super) fn step_after_failure(&self, id: PhaseId, failure: &Failure) -> Step {
        // These are the runner's own troubles, not the work's, so no exception phase is meant for them.
        let is_the_owners =
            matches!(failure.fault, Fault::Lost | Fault::Allowance) || !self.run[id].pass.offered.is_empty();
        match self.exception_phases(id).next().filter(|_| !is_the_owners) {
            Some(taker) => Step::HandOver(taker),
            None => Step::Ask(Question::Failure),
        }
    }

    /// The phases that take a phase's failure, one after another. Gates come last, so that none holds up an alert.
    pub(super) fn exception_phases(&self, id: PhaseId) -> impl Iterator<Item = PhaseId> {
        let process = &self.run.process;
        let takers =
            process.waited_on_by(id).iter().copied().filter(|&taker| process.plan[taker].entry == Entry::Exception);
        takers.clone().filter(|&taker| !self.run.is_gate(taker)).chain(takers.filter(|&taker| self.run.is_gate(taker)))
    }

    /// The conditional gates that name a phase, to which the owner may give its failure.
    pub(super) fn gates_for_failure(&self, id: PhaseId) -> impl Iterator<Item = PhaseId> {
        let process = &self.run.process;
        let is_conditional = |gate: PhaseId| matches!(process.plan[gate].entry, Entry::Conditional { .. });
        process.waited_on_by(id).iter().copied().filter(move |&gate| is_conditional(gate) && self.run.is_gate(gate))
    }

    /// The phase whose failure `taker` was called to take, while that failure still waits on it.
    pub(super) fn failure_with(&self, taker: PhaseId) -> Option<PhaseId> {
        let CallWhen::Taking(failed) = &self.run[taker].pass.call.as_ref()?.when else { return None };
        let failed = self.run.process.find(failed)?;
        let name = &self.run.process.plan[taker].name;
        matches!(&self.run[failed].stage, Stage::HandedOver { taker, now: true } if taker == name).then_some(failed)
    }

    /// Gives a failure to a phase, or lines it up if that phase is busy. Returns whether anything changed.
    pub(super) fn hand_over(&mut self, id: PhaseId, taker: PhaseId) -> bool {
        let is_free = !self.run[taker].is_open() || self.run[taker].stage == Stage::Resting;
        let now = is_free && self.failure_with(taker).is_none();
        if !now && matches!(self.run[id].stage, Stage::HandedOver { now: false, .. }) {
            return false;
        }
        let plan = &self.run.process.plan;
        let (failed, name) = (plan[id].name.clone(), plan[taker].name.clone());
        self.emit(id, Fact::HandedOver { taker: name, now });
        if let Some(Failure { fault, cause, .. }) = self.run[id].pass.failure.as_ref().filter(|_| now) {
            let why = Content::words(format!("{failed} could not finish ({}): {cause}", spelling(fault)));
            if self.run[taker].last.is_some() {
                // What it delivered before was about something else.
                self.emit(taker, Fact::Reopened);
            }
            self.call_out_of_turn(taker, Call { why, when: CallWhen::Taking(failed) });
        }
        true
    }

    /// Looks at the phase that has this one's failure. Returns whether anything changed.
    pub(super) fn follow_failure(&mut self, id: PhaseId) -> bool {
        let Stage::HandedOver { taker: name, now } = self.run[id].stage.clone() else { return false };
        let Some(taker) = self.run.process.find(&name) else { return false };
        let has_it = self.failure_with(taker) == Some(id);
        if !now {
            return self.hand_over(id, taker);
        } else if has_it && !self.run[taker].is_resolved() {
            return false;
        }
        let (process, pass) = (&self.run.process, &self.run[id].pass);
        let is_exception = process.plan[taker].entry == Entry::Exception;
        let takers: Vec<_> = if is_exception { self.exception_phases(id).collect() } else { vec![taker] };
        if let Some(&next) = takers.iter().find(|&&next| has_it && !pass.offered.contains(&process.plan[next].name)) {
            return self.hand_over(id, next);
        }
        let is_in_doubt = pass.failure.as_ref().is_some_and(|failure| failure.doubt);
        match takers.iter().copied().rfind(|&taker| process.hands_to(taker, id)) {
            _ if !has_it || !takers.iter().all(|&taker| self.run[taker].has_delivered()) => {
                self.ask(Some(id), &Question::Failure)
            }
            Some(taker) if is_in_doubt && !self.owner_closed(taker) => self.ask(Some(id), &Question::Failure),
            Some(taker) => {
                let why =
                    Content::words(format!("it could not finish, and {} has handed it back", process.plan[taker].name));
                self.emit(id, Fact::Called(Call { why, when: CallWhen::Again }));
            }
            None => self.emit(id, Fact::GivenUp { taken_by: Some(name) }),
        }
        true
    }

    fn owner_closed(&self, id: PhaseId) -> bool {
        let (Some(owner), Some(result)) = (self.roles().owner(), &self.run[id].result) else { return false };
        let case = self
            .run
            .state
            .start
            .test_case
            .clone()
            .map(|name| Sender { name, identified: Identified::TestCase }.signed());
        let speaks_for_owner = |name| owner.names.contains(name) || case.as_ref() == Some(name);
        result.approvals.iter().map(|signature| &signature.by).chain([&result.by]).any(speaks_for_owner)
    }

    /// Whether every failure that cuts this phase off was taken by a phase that hands on to it, with
    /// no gate among what was lost.
    pub(super) fn has_stand_in(&self, id: PhaseId) -> bool {
        let process = &self.run.process;
        let mut senders = process.inbound(id).flat_map(|(_, handoff)| &handoff.from);
        if !senders.any(|&from| self.run.stand_ins_by(from).next().is_some()) {
            return false;
        }
        let is_cut_off = |lost: PhaseId| self.run[lost].stage == Stage::CutOff;
        let upstream = process.walk(&process.plan[id].needs, Along::Needs, is_cut_off);
        let mut stood_in = false;
        for lost in upstream.filter(|&lost| self.run[lost].is_lost()) {
            // An exception phase that no failure called for guards nothing.
            let is_guard =
                self.run.is_gate(lost) && !(is_cut_off(lost) && process.plan[lost].entry == Entry::Exception);
            let mut takers = self.run.stand_ins(lost).iter().filter_map(|stand_in| process.find(&stand_in.from));
            let is_covered = takers.any(|taker| process.hands_to(taker, id));
            if is_guard || !(is_covered || is_cut_off(lost)) {
                return false;
            }
            stood_in |= is_covered;
        }
        stood_in
    }
}
