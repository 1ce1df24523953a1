//! Carries a run as far as it can go, and closes it when nothing is left.

use std::sync::Arc;

use super::asks::Question;
use super::step::Step;
use super::{Run, Stage, Turn};
use crate::event::{Close, Fact, Left, Open, Origin, Outcome, Signature};
use crate::plan::PhaseId;

impl Turn<'_> {
    pub fn advance(&mut self) {
        while self.run.state.admitted.is_some() && self.run.state.close.is_none() {
            let before = self.events.len();
            self.record_missed_deadlines();
            self.ring_alarms();
            self.follow_detour();
            let mut from = PhaseId(0);
            while let Some(id) = self.run.next_to_attend(from) {
                self.attend(id);
                from = PhaseId(id.0 + 1);
            }
            if self.events.len() == before {
                self.wind_up();
            }
            if self.events.len() == before {
                break;
            }
        }
    }

    /// Moves one phase until it waits on something.
    pub(super) fn attend(&mut self, id: PhaseId) {
        loop {
            self.fix_deadline(id);
            let moved = match self.run[id].stage {
                Stage::Pending | Stage::Ready => self.take_step(id),
                Stage::HandedOver { .. } => self.follow_failure(id),
                Stage::Resting => self.tick(id),
                _ => false,
            };
            if !moved {
                return self.run.leave_alone(id);
            }
        }
    }

    pub(super) fn take_step(&mut self, id: PhaseId) -> bool {
        match self.step(id) {
            Step::Wait => return false,
            Step::Record(entered @ Fact::Entered { .. }) => {
                self.emit(id, entered);
                self.rest_if_only_watching(id);
            }
            Step::Record(fact) => {
                if let (Fact::Sent(job), Some(purse)) = (&fact, &mut self.shared_purse) {
                    job.charge().into_iter().for_each(|price| purse.charge(price));
                }
                self.emit(id, fact);
            }
            Step::Ask(question) => self.ask(Some(id), &question),
            Step::Complete => self.complete(id, Vec::new()),
            Step::HandOver(taker) => return self.hand_over(id, taker),
        }
        true
    }

    pub(super) fn complete(&mut self, id: PhaseId, approvals: Vec<Signature>) {
        let repeats = self.run.process.plan[id].repeat.is_some() && !self.run[id].pass.closing;
        let fact =
            if repeats { Fact::Rested { next: self.next_tick(id), approvals } } else { Fact::Closed { approvals } };
        self.emit(id, fact);
    }

    /// Once no ordinary phase can move: ends what repeats, and then closes the run or asks about its goal.
    fn wind_up(&mut self) {
        let quiet = self.run.is_quiet();
        let wanted = match quiet {
            true if self.awaiting_end().next().is_some() => Some(Question::End),
            true if self.run.open().next().is_none() => Some(Question::Goal),
            _ => None,
        };
        match (&self.run.state.ask, wanted) {
            (Some(open), Some(question)) if open.ask.kind == question.kind() => {}
            (Some(open), _) => self.emit(None, Fact::AskDropped { ask: open.ask.ask }),
            (None, Some(Question::Goal)) => self.judge_goal(),
            (None, Some(question)) => self.ask(None, &question),
            (None, None) if quiet => self.close_what_rests(),
            (None, None) => {}
        }
    }

    fn judge_goal(&mut self) {
        let last = self.run.process.plain_last_phases();
        let all_closed = !last.is_empty() && last.iter().all(|&id| self.run[id].stage == Stage::Closed);
        let undone = self.run.state.phases.iter().any(|phase| !phase.is_resolved() || phase.is_lost());
        if self.run.is_revision() {
            self.close(Outcome::Completed, false, "the revision is done, and claims no goal".into());
        } else if all_closed && !undone && !self.run.state.irregular {
            self.close(Outcome::Completed, true, "every last phase closed".into());
        } else if self.roles().owner().is_some() {
            self.ask(None, &Question::Goal);
        } else {
            self.close(Outcome::Completed, false, "work was left undone, and no owner can judge the goal".into());
        }
    }

    pub(super) fn abandon(&mut self, why: String) {
        self.close(Outcome::Abandoned, false, why);
    }

    pub(super) fn close(&mut self, outcome: Outcome, goal_reached: bool, why: String) {
        let plan = &self.run.process.plan;
        let result = self.run.results().map(|id| plan[id].name.clone()).collect();
        let open = self.run.left_open().map(|(id, left)| Open { phase: plan[id].name.clone(), left }).collect();
        self.emit(None, Fact::RunClosed(Arc::new(Close { outcome, goal_reached, why, result, open })));
    }
}

impl Run {
    /// A revision does one phase again, and leaves the rest as it found it.
    pub(super) fn is_outside_revision(&self, id: PhaseId) -> bool {
        self[id].pass.kept && self.is_revision()
    }

    pub fn is_revision(&self) -> bool {
        self.state.start.follows.as_ref().is_some_and(|earlier| earlier.origin == Origin::Revises)
    }

    /// The phases whose deliveries leave the process, or that nothing has built on.
    pub fn results(&self) -> impl Iterator<Item = PhaseId> {
        let current = |id: PhaseId| self[id].has_delivered() && !self[id].pass.stale;
        self.process.plan.ids().filter(move |&id| {
            let leaves = self.process.outbound(id).any(|handoff| handoff.destination.is_some());
            let is_last = !self.process.needed_by(id).iter().any(|&follower| current(follower));
            current(id) && !self.process.plan[id].is_line() && (leaves || is_last)
        })
    }

    pub fn left_open(&self) -> impl Iterator<Item = (PhaseId, Left)> {
        self.process.plan.ids().filter_map(|id| {
            let left = match self[id].stage {
                Stage::Closed if self[id].pass.stale => Left::Stale,
                Stage::Closed => return None,
                Stage::NotEntered { passed_over: true } => Left::PassedOver,
                Stage::CutOff => Left::CutOff,
                _ if self[id].pass.in_doubt => Left::OutcomeUnknown,
                _ if self[id].pass.entered.is_some() => Left::Unfinished,
                _ => Left::NotEntered,
            };
            Some((id, left))
        })
    }
}
