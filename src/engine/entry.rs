//! `enter` and `skip`: the owner's word on whether a phase takes part in the run.

use super::messages::Said;
use super::votes::awaiting_others;
use super::{Heard, Refusal, Stage, Turn};
use crate::event::{Absence, Answer, AskKind, Call, CallWhen, Content, Fact, People};
use crate::plan::{Entry, Level, PhaseId};

impl Turn<'_> {
    pub(super) fn skip(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let process = self.run.process.clone();
        let is_once = |id: PhaseId| self.run[id].pass.released.is_none() && !process.plan[id].is_line();
        let is_asked = |id: PhaseId| self.run[id].asks(AskKind::Condition) || self.run[id].asks(AskKind::Failure);
        let is_waivable =
            |id: PhaseId| self.run.level(id) == Level::Never && self.run[id].asks(AskKind::Approval) && is_once(id);
        let is_optional =
            |id: PhaseId| process.is_optional(id) && self.run[id].is_open() && is_once(id) && !self.run.is_gate(id);
        let any_is_asked = said.phase.is_none() && self.run.open().any(is_asked);
        let id = self.target(said, "open to being skipped", |id| {
            is_asked(id) || (!any_is_asked && (is_waivable(id) || is_optional(id)))
        })?;
        if is_waivable(id) {
            return self.waive(said, id);
        }
        let (asked, gives_up) = (is_asked(id), self.run[id].asks(AskKind::Failure));
        let owner = self.require_owner(said.by)?;
        self.require_current(said, id)?;
        let agreed = match asked {
            true => self.decided(said, Some(id), &owner, Answer::Skip),
            false => {
                self.agreed(said, &owner, &process.plan[id].name, &format!("skip in round {}", self.run[id].round))
            }
        };
        let Some(_) = agreed else { return Ok(awaiting_others(&owner)) };
        self.emit(
            id,
            if gives_up {
                Fact::GivenUp { taken_by: None }
            } else {
                Fact::NotEntered { why: Absence::Skipped(said.by.clone()) }
            },
        );
        Ok(Heard::Done)
    }

    /// `enter` sent to a phase, `enter: phase`, or `enter: gate` sent to a phase that failed.
    pub(super) fn enter(&mut self, said: &Said<'_>) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        let named = self.run.process.find(&said.content.words);
        let has_failed = |id: PhaseId| self.run[id].asks(AskKind::Failure);
        let gates = |failed: PhaseId| {
            self.gates_for_failure(failed).filter(move |&gate| named.is_none_or(|named| named == gate))
        };
        let is_on_call = |id: PhaseId| self.run.process.plan[id].entry == Entry::OnCall && !self.run[id].is_open();
        let is_wanted = |id: PhaseId| self.run[id].asks(AskKind::Condition) || is_on_call(id);

        let at = said.phase.or(named);
        let failed = match at {
            Some(id) if is_wanted(id) => None,
            Some(id) if said.phase.is_some() && has_failed(id) => Some(id),
            Some(gate) => {
                let mut sources = self.run.process.plan[gate].waits.iter().map(|wait| wait.phase);
                sources.find(|&id| has_failed(id) && self.gates_for_failure(id).any(|other| other == gate))
            }
            None if self.run.open().any(is_wanted) => None,
            None => {
                Some(self.target(said, "waiting to be entered", |id| has_failed(id) && gates(id).next().is_some())?)
            }
        };
        if let Some(failed) = failed {
            let offered: Vec<_> =
                gates(failed).filter(|&gate| at.is_none_or(|at| at == failed || at == gate)).collect();
            return self.give_failure(said, &owner, failed, &offered);
        }
        let said = &Said { phase: at, content: said.content.clone(), ..*said };
        let id = self.target(said, "waiting to be entered", is_wanted)?;
        if is_on_call(id) {
            return self.enter_on_call(said, &owner, id);
        }
        self.require_current(said, id)?;
        Ok(self.decided(said, Some(id), &owner, Answer::Enter).map_or_else(|| awaiting_others(&owner), |_| Heard::Done))
    }

    fn give_failure(
        &mut self,
        said: &Said<'_>,
        owner: &People,
        failed: PhaseId,
        gates: &[PhaseId],
    ) -> Result<Heard, Refusal> {
        let gate = match *gates {
            [gate] => gate,
            [] => return Err(format!("no such conditional gate names {}", self.name(failed))),
            _ => return Err("say which gate to enter: `enter: phase`".into()),
        };
        self.require_current(said, failed)?;
        let Some(_) =
            self.decided_as(said, Some(failed), owner, Answer::Instruction, &format!("enter {}", self.name(gate)))
        else {
            return Ok(awaiting_others(owner));
        };
        self.hand_over(failed, gate);
        Ok(Heard::Done)
    }

    fn enter_on_call(&mut self, said: &Said<'_>, owner: &People, id: PhaseId) -> Result<Heard, Refusal> {
        let name = self.name(id);
        if self.run.is_outside_revision(id) {
            return Err(format!("a revision does one phase again, and {name} is no part of it"));
        } else if let Some(gate) = self.run.gates_upstream(id).find(|&gate| self.run[gate].stage == Stage::Parked) {
            return Err(format!(
                "{name} comes after the gate {}, which is withdrawn while a detour lasts",
                self.name(gate)
            ));
        }
        self.require_gates_not_lost(id, &[])?;
        self.require_unapproved(&[id])?;
        let Some(_) = self.agreed(said, owner, &name, &format!("enter in round {}", self.run[id].round)) else {
            return Ok(awaiting_others(owner));
        };
        let why = Content::words(format!("{} called for it. {}", said.by.signed(), said.content.words).trim_end());
        self.call_out_of_turn(id, Call { why, when: CallWhen::AfterGates });
        self.start_moving_again();
        Ok(Heard::Done)
    }
}
