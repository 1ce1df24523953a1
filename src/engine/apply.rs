//! Events → state. Nothing here decides: it serves a live turn and a replay alike.

use std::sync::Arc;

use jiff::Timestamp;

use super::state::{Deadline, Vote};
use super::votes::ask_matter;
use super::{Effect, OpenAsk, Run, Stage};
use crate::event::{Absence, AskKind, CallWhen, Delivery, Direction, Event, Fact, Signature};
use crate::plan::{Form, Phase, PhaseId};

impl Run {
    /// Replays one event. Returns `false` if it names a phase that the plan lacks.
    pub fn apply(&mut self, event: &Event) -> bool {
        let phase = event.phase.as_ref().map(|name| self.process.find(name));
        if phase == Some(None) {
            return false;
        }
        self.apply_to(phase.flatten(), event.at, &event.fact);
        self.effects.clear();
        true
    }

    pub(super) fn apply_to(&mut self, phase: Option<PhaseId>, at: Timestamp, fact: &Fact) {
        self.apply_to_run(phase, at, fact);
        let Some(id) = phase else { return };
        let inputs = matches!(fact, Fact::Entered { .. } | Fact::Ticked { .. }).then(|| self.inputs(id));
        let result = match (fact, &self[id].pass.delivered_by) {
            (Fact::Closed { approvals } | Fact::Rested { approvals, .. }, Some(by)) => {
                let own = self[id].last.clone().unwrap_or_default();
                Some(Arc::new(self.delivery(id, by.clone(), own, approvals.clone())))
            }
            _ => None,
        };
        if let (Some(result), CallWhen::Taking(failed)) = (&result, &self[id].way_in)
            && let Some(failed) = self.process.find(failed).filter(|&failed| self[failed].taker() == Some(&result.from))
        {
            self.edit(failed, |phase| phase.pass.stand_ins.push(result.clone()));
        }
        let level = self.level(id);
        self.edit(id, |phase| {
            phase.pass.inputs = inputs.unwrap_or_else(|| std::mem::take(&mut phase.pass.inputs));
            phase.result = result.or(phase.result.take());
            if let Some(stage) = phase.after(fact, at, level) {
                (phase.stage, phase.since) = (stage, at);
            }
        });
    }

    fn apply_to_run(&mut self, phase: Option<PhaseId>, at: Timestamp, fact: &Fact) {
        let state = &mut self.state;
        match fact {
            Fact::Queued { behind } => state.behind = Some(*behind),
            Fact::Admitted => state.admitted = Some(at),
            Fact::Joined { by, content, handed, parent } => {
                state.parents.extend(parent.clone());
                state.joined.extend(handed.then(|| (by.name.clone(), content.clone())));
                state.joined_late += u32::from(!handed);
            }
            Fact::Concurred { matter, last: true, .. } => drop(state.votes.remove(matter)),
            Fact::Concurred { by, matter, stance, words, last: false } => {
                let signature = Signature { by: by.name.clone(), at, words: words.clone() };
                let votes = state.votes.entry(matter.clone()).or_default();
                votes.retain(|vote| vote.signature.by != by.name);
                votes.push(Vote { stance: stance.clone(), signature });
            }
            // Asking for changes takes back an earlier yes.
            Fact::Proposed { by, .. } => {
                let ask = phase.and_then(|id| state.phases[id.index()].ask());
                let votes = ask.and_then(|open| state.votes.get_mut(&ask_matter(open.ask.ask)));
                votes.into_iter().for_each(|votes| votes.retain(|vote| vote.signature.by != *by));
            }
            Fact::BudgetSet { budget, .. } => {
                state.purse.budget = Some(budget.clone());
                self.effects.push(Effect::BudgetChanged);
            }
            Fact::Charged { price, .. } => state.purse.charge(price),
            Fact::Refunded { price, .. } => state.purse.refund(price),
            Fact::MomentSet { moment, time, .. } => drop(state.moments.insert(moment.clone(), *time)),
            Fact::Arrived { by, handoff, from, content } => {
                let (from, by, content) = (from.as_str().into(), by.signed(), content.clone());
                let arrival = Delivery { from, by, content, approvals: Vec::new(), passed: Vec::new() };
                state.arrivals.insert(*handoff, Arc::new(arrival));
            }
            Fact::Deviated(deviation) => {
                state.taken.get_mut(self.process.counted_at(deviation.edge)).into_iter().for_each(|taken| *taken += 1);
                state.irregular |= deviation.direction == Direction::Forward;
                state.detour.clone_from(&deviation.detour);
            }
            Fact::InnerStarted { version, .. } => {
                if let Some(Phase { name, form: Form::Process { id, version: cited }, .. }) =
                    phase.map(|id| &self.process.plan[id])
                {
                    state.moved_versions.extend(
                        (version != cited).then(|| format!("{name} cites {id} v{cited}, and v{version} is in effect")),
                    );
                }
            }
            Fact::DetourLeft => {
                state.detour.take_if(|detour| detour.stops.pop().is_none() || detour.stops.is_empty());
            }
            Fact::HandedOver { .. } | Fact::GivenUp { .. } | Fact::NotEntered { why: Absence::Waived(_) } => {
                state.irregular = true;
            }
            Fact::Sent(job) => {
                state.sends = job.job.0;
                phase.map(|id| state.unsteered.remove(&self.process.plan[id].name));
                self.effects.extend(phase.map(|phase| Effect::Send { phase, job: job.job }));
                if let Some(price) = job.charge() {
                    state.purse.charge(price);
                    self.effects.push(Effect::Spent(price.clone()));
                }
            }
            Fact::Unsent { .. } => {
                if let Some(price) = phase.and_then(|id| state.phases[id.index()].job()?.charge()) {
                    state.purse.refund(price);
                    self.effects.push(Effect::Refunded(price.clone()));
                }
            }
            Fact::Offered { occasion } => state.offers = *occasion,
            Fact::ReadingBack { job, .. } => self.effects.extend(phase.map(|phase| Effect::Send { phase, job: *job })),
            Fact::JobBegun { job, epoch, .. } => {
                let is_taken_over =
                    |id: &PhaseId| state.phases[id.index()].job().is_some_and(|out| out.epoch != *epoch);
                self.effects.extend(phase.filter(is_taken_over).map(|phase| Effect::Send { phase, job: *job }));
            }
            Fact::SteerUnheard { .. } => state.unsteered.extend(phase.map(|id| self.process.plan[id].name.clone())),
            Fact::Asked(ask) => {
                state.asks = ask.ask.0;
                state.gate_asked |= ask.kind == AskKind::Approval;
                self.effects.push(Effect::Ask(ask.ask));
                if phase.is_none() {
                    state.ask = Some(OpenAsk { ask: ask.clone(), since: at });
                }
            }
            Fact::AskMoved { ask, on } => {
                self.effects.push(Effect::Ask(*ask));
                if let Some(open) = state.ask.as_mut().filter(|_| phase.is_none()) {
                    Arc::make_mut(&mut open.ask).on = on.clone();
                }
            }
            Fact::AskDropped { ask } | Fact::Answered { ask, .. } if phase.is_none() => {
                state.ask = None;
                self.forget_ask(*ask);
            }
            Fact::Due { time } if phase.is_none() => state.bound = Deadline::Due(*time),
            Fact::Missed { .. } if phase.is_none() => state.bound = Deadline::Missed,
            Fact::RunClosed(close) => {
                state.close = Some(close.clone());
                self.effects.extend(state.ask.take().map(|open| Effect::Ask(open.ask.ask)));
                for id in self.open().collect::<Vec<_>>() {
                    self.edit(id, |phase| phase.stage = Stage::Stopped);
                }
                self.effects.push(Effect::Closed);
            }
            _ => {}
        }
    }
}
