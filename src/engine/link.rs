//! `revise` and `resume`: a new record that follows a closed one, which itself never changes.

use std::collections::BTreeSet;

use super::messages::Said;
use super::{Along, Heard, Refusal, Run, Stage, Turn};
use crate::event::{Call, CallWhen, Content, Fact, Inherited, Kept, KeptAs, Origin, Outcome, Sender, Start};
use crate::plan::{Level, PhaseId};

impl Turn<'_> {
    pub(super) fn link(&self, said: Said<'_>, origin: Origin) -> Result<Heard, Refusal> {
        self.require_owner(said.by)?;
        let close = self.run.state.close.as_ref().ok_or("that is for a closed run, and this one is open")?;
        if let Some(inner) = &self.run.state.start.inner {
            return Err(format!("this is an inner run; send that to run {}", inner.root));
        }
        match (origin, said.phase) {
            (Origin::Resumes, _) if close.outcome != Outcome::Abandoned => {
                return Err("only an abandoned run is resumed".into());
            }
            (Origin::Resumes, _) => {}
            (Origin::Revises, None) => return Err("name the phase to revise".into()),
            (Origin::Revises, Some(id)) => self.require_revisable(id)?,
        }
        Ok(Heard::Link { origin, phase: said.phase.filter(|_| origin == Origin::Revises), why: said.content })
    }

    fn require_revisable(&self, id: PhaseId) -> Result<(), Refusal> {
        let plan = &self.run.process.plan;
        if self.run[id].stage != Stage::Closed || plan[id].is_line() {
            return Err(format!("{} is not a phase that closed, so there is nothing of it to revise", plan[id].name));
        }
        let stands =
            |gate: PhaseId| self.run[gate].is_resolved() && !self.run[gate].is_lost() && !self.run[gate].pass.stale;
        let before = self.run.process.reach(&plan[id].needs, Along::Needs);
        let lapsed = before.iter().find(|&gate| plan[gate].level.is_gate() && !stands(gate));
        lapsed.map_or(Ok(()), |gate| {
            Err(format!(
                "the inputs of {} are no longer approved: {} must be done first",
                plan[id].name, plan[gate].name
            ))
        })
    }
}

impl Run {
    /// The start and the opening facts of the record that follows this one. `revised` is the phase
    /// to do again, and why; without it the run is resumed.
    pub fn follow(
        &self,
        by: Sender,
        revised: Option<(PhaseId, Content)>,
        nonce: String,
    ) -> (Start, Vec<(PhaseId, Fact)>) {
        let (state, plan) = (&self.state, &self.process.plan);
        let follows = Inherited {
            run: self.id,
            // What resumes a revision is still a revision, and claims no goal.
            origin: if revised.is_some() || self.is_revision() { Origin::Revises } else { Origin::Resumes },
            by: by.clone(),
            taken: state.taken.clone(),
            sends: state.sends,
            irregular: state.irregular,
            moments: state.moments.clone(),
            arrivals: state.arrivals.clone().into_iter().collect(),
            joined: state.joined.clone(),
        };
        let start = Start {
            casts: state.start.casts.iter().chain(state.phases.iter().flat_map(|phase| &phase.cast)).cloned().collect(),
            purse: state.purse.clone(),
            // Resumed work keeps its keys, so that an idempotent holder knows it.
            nonce: if revised.is_some() { nonce } else { state.start.nonce.clone() },
            follows: Some(follows),
            ..Start::clone(&state.start)
        };
        let standings =
            revised.as_ref().map_or_else(|| self.standings_on_resuming(), |(id, _)| self.standings_on_revising(*id));
        let keep = |(id, standing): (PhaseId, KeptAs)| {
            let phase = &self[id];
            let kept = Kept {
                standing,
                result: phase.result.clone(),
                last: phase.last.clone(),
                round: phase.round,
                out_of_turn: phase.out_of_turn,
            };
            (id, Fact::Kept(Box::new(kept)))
        };
        let mut opening: Vec<_> = plan.ids().zip(standings).map(keep).collect();
        let call = |why, when| Fact::Called(Call { why, when });
        match revised {
            Some((id, findings)) => {
                let words = format!("{} asks for a revision: {}", by.name, findings.words);
                opening.push((id, call(Content { words, ..findings }, CallWhen::Now)));
                let gates = self.approvers_of(id).into_iter().filter(|&gate| gate != id);
                opening.extend(gates.map(|gate| {
                    (gate, call(Content::words(format!("{} was revised", plan[id].name)), CallWhen::InTurn))
                }));
            }
            // Work that was sent back and never redone is still told why.
            None => opening.extend(plan.ids().filter(|&id| !self[id].is_resolved()).filter_map(|id| {
                let earlier = self[id].pass.call.as_ref()?;
                let when =
                    if self.is_revision() && earlier.when == CallWhen::Now { CallWhen::Now } else { CallWhen::InTurn };
                Some((id, call(earlier.why.clone(), when)))
            })),
        }
        (start, opening)
    }

    /// The phase, and the `never` gates that its delivery passed through.
    fn approvers_of(&self, id: PhaseId) -> BTreeSet<PhaseId> {
        let (mut found, mut stack) = (BTreeSet::from([id]), vec![id]);
        while let Some(phase) = stack.pop() {
            let approved = |gate: &PhaseId| self.level(*gate) == Level::Never && self[*gate].stage == Stage::Closed;
            stack.extend(
                self.process.needed_by(phase).iter().copied().filter(approved).filter(|&gate| found.insert(gate)),
            );
        }
        found
    }

    fn standings_on_revising(&self, revised: PhaseId) -> Vec<KeptAs> {
        let (again, later) = (self.approvers_of(revised), self.process.reach(&[revised], Along::NeededBy));
        let standing = |id: PhaseId| match &self[id].stage {
            _ if again.contains(&id) => KeptAs::ToDo,
            Stage::Closed if later.has(id) || self[id].pass.stale => KeptAs::Stale,
            Stage::Closed => KeptAs::Closed,
            Stage::NotEntered { .. } => KeptAs::NotEntered,
            Stage::GivenUp { taken_by } => KeptAs::GivenUp { taken_by: taken_by.clone() },
            _ => KeptAs::Undone,
        };
        self.process.plan.ids().map(standing).collect()
    }

    fn standings_on_resuming(&self) -> Vec<KeptAs> {
        let plan = &self.process.plan;
        let mut standings: Vec<KeptAs> = Vec::new();
        for id in plan.ids() {
            let follows_kept_work = plan[id].needs.iter().all(|need| standings[need.index()] != KeptAs::ToDo);
            standings.push(match &self[id].stage {
                Stage::Closed if self[id].pass.stale => KeptAs::Stale,
                Stage::Closed if !plan[id].is_line() || self.is_revision() => KeptAs::Closed,
                Stage::NotEntered { .. } if follows_kept_work && (!plan[id].is_line() || self.is_revision()) => {
                    KeptAs::NotEntered
                }
                Stage::GivenUp { taken_by: Some(taker) } if !plan[id].level.is_gate() => {
                    KeptAs::GivenUp { taken_by: Some(taker.clone()) }
                }
                Stage::CutOff | Stage::GivenUp { .. } if self.is_revision() => KeptAs::Undone,
                _ => KeptAs::ToDo,
            });
        }
        standings
    }
}
