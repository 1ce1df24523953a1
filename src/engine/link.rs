//! `revise` and `resume`: a new record that follows a closed one, which itself never changes.

use std::collections::BTreeSet;

use super::messages::Said;
use super::{Along, Heard, Note, NoteKind, Pause, Refusal, Run, Stage, State, Turn};
use crate::event::{Call, CallWhen, Content, Fact, Inherited, Kept, KeptAs, Origin, Outcome, Sender, Start};
use crate::plan::{Entry, Level, PhaseId};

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
        let lapsed = self.run.gates_upstream(id).find(|&gate| !stands(gate));
        lapsed.map_or(Ok(()), |gate| {
            Err(format!(
                "the inputs of {} are no longer approved: {} must be done first",
                plan[id].name, plan[gate].name
            ))
        })
    }
}

impl Run {
    /// The start and the opening facts of the record that follows this one. `revised` is the phase to do
    /// again, and why; without it the run is resumed. `totals` is the latest of the linked records, whose
    /// spending, sends and deviations go on counting.
    pub fn follow(
        &self,
        by: Sender,
        revised: Option<(PhaseId, Content)>,
        totals: &State,
        nonce: String,
    ) -> (Start, Vec<(PhaseId, Fact)>) {
        let state = &self.state;
        let follows = Inherited {
            run: self.id,
            // What resumes a revision is still a revision, and claims no goal.
            origin: if revised.is_some() || self.is_revision() { Origin::Revises } else { Origin::Resumes },
            by: by.clone(),
            repeats: revised
                .as_ref()
                .filter(|(id, _)| self[*id].costly)
                .map(|(id, _)| self.process.plan[*id].name.clone()),
            taken: totals.taken.clone(),
            sends: totals.sends,
            irregular: state.irregular,
            moments: state.moments.clone(),
            arrivals: state.arrivals.clone().into_iter().collect(),
            joined: state.joined.clone(),
        };
        let start = Start {
            casts: state
                .start
                .casts
                .iter()
                .chain(state.phases.iter().flat_map(|phase| &phase.casts))
                .cloned()
                .collect(),
            purse: totals.purse.clone(),
            // Resumed work keeps its keys, so that an idempotent holder knows it.
            nonce: if revised.is_some() { nonce } else { state.start.nonce.clone() },
            follows: Some(follows),
            ..Start::clone(&state.start)
        };
        let opening = revised.map_or_else(|| self.resumption(), |(id, findings)| self.revision(id, &by, findings));
        (start, opening)
    }

    fn revision(&self, revised: PhaseId, by: &Sender, findings: Content) -> Vec<(PhaseId, Fact)> {
        let plan = &self.process.plan;
        let kept =
            plan.ids().zip(self.standings_on_revising(revised)).map(|(id, standing)| self.keep(id, standing, false));
        let words = format!("{} asks for a revision: {}", by.signed(), findings.words);
        let redone = (revised, Fact::Called(Call { why: Content { words, ..findings }, when: CallWhen::Now }));
        let asked_again = self.approvers_of(revised).into_iter().filter(|&gate| gate != revised).map(|gate| {
            let why = Content::words(format!("{} was revised", plan[revised].name));
            (gate, Fact::Called(Call { why, when: CallWhen::Again }))
        });
        kept.chain([redone]).chain(asked_again).collect()
    }

    fn resumption(&self) -> Vec<(PhaseId, Fact)> {
        let (plan, standings) = (&self.process.plan, self.standings_on_resuming());
        let is_to_do = |id: &PhaseId| standings[id.index()] == KeptAs::ToDo;
        // Work that was called for and never finished is still told why.
        let calls = plan.ids().filter(is_to_do).filter_map(|id| {
            let when = match (&self[id].way_in, &plan[id].entry) {
                (CallWhen::Taking(_), _) => return None,
                (CallWhen::Now, _) => CallWhen::Now,
                _ if self.is_revision() => CallWhen::Again,
                (_, Entry::OnCall) => CallWhen::AfterGates,
                _ => CallWhen::InTurn,
            };
            Some((id, Fact::Called(Call { why: self[id].pass.call.as_ref()?.why.clone(), when })))
        });
        let kept = plan.ids().map(|id| {
            let has_same_inputs = !plan[id].needs.iter().any(is_to_do) && plan[id].repeat.is_none();
            self.keep(id, standings[id.index()].clone(), has_same_inputs)
        });
        calls.chain(kept).collect()
    }

    /// With `holds_work`, a delivery or a draft that waited for its person is put to them again, and the holder
    /// is told all that it was told before.
    fn keep(&self, id: PhaseId, standing: KeptAs, holds_work: bool) -> (PhaseId, Fact) {
        let phase = &self[id];
        let holds_work = holds_work && standing == KeptAs::ToDo;
        let is_unanswered = matches!(phase.pass.pause, Some(Pause::Question { .. }));
        let still_holds = |note: &&Note| match note.kind {
            NoteKind::Steer if !note.sent => standing == KeptAs::ToDo,
            NoteKind::Question if !note.sent && is_unanswered => false,
            _ => holds_work,
        };
        let kept = Kept {
            notes: phase.pass.notes.iter().filter(still_holds).map(|note| (note.kind, note.content.clone())).collect(),
            standing,
            result: phase.result.clone(),
            last: phase.last.clone(),
            draft: phase.draft.clone(),
            held_from: phase.pass.delivered_by.clone().filter(|_| holds_work),
            drafted: phase.pass.drafted && holds_work,
            in_doubt: phase.pass.in_doubt,
            costly: phase.costly,
            stand_ins: self.stand_ins(id).to_vec(),
            round: phase.round,
            way_in: phase.way_in.clone(),
        };
        (id, Fact::Kept(Box::new(kept)))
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
            Stage::Closed if later.contains(&id) || self[id].pass.stale => KeptAs::Stale,
            Stage::Closed => KeptAs::Closed,
            &Stage::NotEntered { passed_over } => KeptAs::NotEntered { passed_over },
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
                &Stage::NotEntered { passed_over }
                    if follows_kept_work && (!plan[id].is_line() || self.is_revision()) =>
                {
                    KeptAs::NotEntered { passed_over }
                }
                Stage::GivenUp { taken_by: Some(taker) } if !self.is_gate(id) => {
                    KeptAs::GivenUp { taken_by: Some(taker.clone()) }
                }
                Stage::CutOff | Stage::GivenUp { .. } if self.is_revision() => KeptAs::Undone,
                _ => KeptAs::ToDo,
            });
        }
        standings
    }
}
