//! The answers that an ask offers, and what each will start and leave out.

use std::collections::BTreeSet;

use super::asks::Question;
use super::{Pause, Stage, Turn};
use crate::event::{Choice, Direction, People};
use crate::plan::{Level, Name, PhaseId};

/// An ask looks this many phases ahead, so that its cost does not grow with the document.
const HORIZON: usize = 64;

/// What follows if a phase is not entered.
#[derive(Default)]
pub struct Fallout {
    pub left_out: BTreeSet<PhaseId>,
    /// Phases that wait on something left out, and may start all the same.
    pub still_run: BTreeSet<PhaseId>,
    cut_short: bool,
}

fn choice(say: impl Into<String>, effect: impl Into<String>) -> Choice {
    Choice { say: say.into(), effect: effect.into() }
}

impl Turn<'_> {
    pub(super) fn choices(&self, phase: Option<PhaseId>, question: &Question) -> Vec<Choice> {
        let Some(id) = phase else {
            return match question {
                Question::End => vec![choice("end", "ends them, and the run can close")],
                _ => vec![choice("yes", "closes the run with its goal reached"), choice("no", "closes it without")],
            };
        };
        let stop = choice("stop", "closes the run abandoned");
        let edges = || self.edge_choices(id, id, None);
        match question {
            Question::Approval(people) => self.gate_choices(id, people),
            Question::Work(_) => vec![choice("done: WORDS", self.goes_on(id)), self.reject_choice(id)],
            Question::Holder => vec![choice("holder: NAME", "gives the phase to that person or agent")],
            Question::Budget { .. } => vec![
                choice("budget: AMOUNT", "sets the run's whole budget"),
                choice("holder: NAME", "gives the phase to another agent"),
            ],
            Question::Condition => {
                let before =
                    self.run.process.plan[id].waits.iter().flat_map(|wait| self.edge_choices(wait.phase, id, None));
                [choice("enter", "starts it"), choice("skip", self.skip_effect(id))].into_iter().chain(before).collect()
            }
            Question::Permission(_) => vec![
                choice("allow", "lets the holder do it this once, and passes no gate"),
                choice("deny", "tells the holder no, and lets it go on"),
            ],
            Question::Arrival(_) => vec![choice("arrived: WORDS", "records what arrived, and lets the phase start")],
            Question::Moment(moment) => vec![choice(format!("set {moment}: DATE"), "holds the phase until its time")],
            Question::Pause => match &self.run[id].pass.pause {
                Some(Pause::Proposal { .. }) => {
                    edges().chain([choice("answer: WORDS", "declines, and asks the gate's person again")]).collect()
                }
                Some(Pause::Question { .. }) => [choice("answer: WORDS", "relays the words to the holder")]
                    .into_iter()
                    .chain(edges())
                    .chain([stop])
                    .collect(),
                _ => vec![
                    choice("steer: WORDS", "carries it on with those words"),
                    choice("send again", "carries it on"),
                    stop,
                ],
            },
            Question::Failure | Question::End | Question::Goal => {
                let name = |gate: PhaseId| &self.run.process.plan[gate].name;
                let gates = self
                    .gates_for_failure(id)
                    .map(|gate| choice(format!("enter: {}", name(gate)), "gives it the failure"));
                let skip = choice("skip", "gives it up, and cuts off all that waits on it");
                [choice("send again", "tries it again")]
                    .into_iter()
                    .chain(gates)
                    .chain(edges())
                    .chain([skip, stop])
                    .collect()
            }
        }
    }

    fn gate_choices(&self, id: PhaseId, people: &People) -> Vec<Choice> {
        let mut choices = vec![choice("yes", format!("{}, whatever words come with it", self.goes_on(id)))];
        let default = self.edge_for_changes(id, None);
        let owners = self.roles().owner().map(|owner| owner.names).unwrap_or_default();
        let lead = match people.names.iter().filter(|name| owners.contains(name)).count() {
            0 => "goes to the run's owner first; if they agree, it ",
            count if count < people.names.len() => "needs the run's owner to agree, and then ",
            _ => "",
        };
        let edges = self.edge_choices(id, id, default.clone().ok().flatten());
        choices.extend(edges.map(|edge| choice(edge.say, format!("{lead}{}", edge.effect))));
        let is_never = self.run.level(id) == Level::Never;
        if default == Ok(None) {
            let effect = if is_never { "tells the owner; the gate stays open" } else { "has the work done again" };
            choices.push(choice("changes: WORDS", effect));
        }
        choices.push(self.reject_choice(id));
        if is_never && self.run.process.plan[id].repeat.is_none() {
            let fallout = self.fallout(id, HORIZON);
            if self.join_without_gate(id, &fallout).is_none() {
                choices.push(choice(
                    "skip: WORDS",
                    format!("if there is nothing to decide: {}", self.describe(id, &fallout)),
                ));
            }
        }
        choices
    }

    /// The edges that can be taken from a phase now, as they are named to the ask `at` a phase.
    /// `default` is the one that a bare `changes:` means.
    fn edge_choices(&self, id: PhaseId, at: PhaseId, default: Option<u32>) -> impl Iterator<Item = Choice> {
        self.run.process.edges_from(id).filter_map(move |(index, _)| {
            let route = self.route(index, Some(id)).ok()?;
            let say = if default == Some(index) { "changes: WORDS".into() } else { self.message_for(at, index)? };
            let to = self.name(route.target);
            let effect = match route.direction {
                Direction::Backward => format!("goes back to {to}{}", self.cost_of_going_back(route.target)),
                _ if route.returns => format!("withdraws what is open from here on, goes to {to}, and then comes back"),
                _ => format!("goes on to {to}, passing over all before it that has not closed, gates included"),
            };
            Some(choice(say, effect))
        })
    }

    fn cost_of_going_back(&self, target: PhaseId) -> String {
        let again: Vec<_> = self.run.touched_from(target).take(HORIZON).collect();
        let costly = again.iter().copied().filter(|&id| self.run[id].costly && !self.run.is_outside_revision(id));
        let named = self.names(costly).map(|names| format!(", and repeats priced or outside work at {names}"));
        let rest = if again.len() == HORIZON { "; any priced or outside work further on is repeated too" } else { "" };
        named.unwrap_or_default() + rest
    }

    fn reject_choice(&self, id: PhaseId) -> Choice {
        let effect = match self.names(self.exception_phases(id)) {
            Some(takers) => format!("stops the phase, and starts {takers}"),
            None if self.rejection_abandons(id) => "stops the phase, and closes the run abandoned".into(),
            None => "stops the phase; the owner decides what follows".into(),
        };
        choice("reject: WORDS", effect)
    }

    fn goes_on(&self, id: PhaseId) -> String {
        let next = self.names(self.run.process.needed_by(id).iter().copied());
        next.map_or("closes the phase".into(), |names| format!("lets the run go on to {names}"))
    }

    fn skip_effect(&self, id: PhaseId) -> String {
        self.describe(id, &self.fallout(id, HORIZON))
    }

    fn describe(&self, id: PhaseId, fallout: &Fallout) -> String {
        let is_gate = |phase: &PhaseId| self.run.is_gate(*phase);
        let others = fallout.left_out.iter().copied().filter(|&phase| phase != id);
        let parts = [
            Some(
                self.names(others.clone().filter(|phase| !is_gate(phase)))
                    .map_or("leaves it out".into(), |names| format!("leaves it out, with {names}")),
            ),
            self.names(others.clone().filter(is_gate)).map(|names| format!("gates left out: {names}")),
            fallout.cut_short.then(|| "so too all that comes only after those, gates included".into()),
            self.names(fallout.still_run.iter().copied()).map(|names| format!("may still run: {names}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    pub(super) fn name(&self, id: PhaseId) -> Name {
        self.run.process.plan[id].name.clone()
    }

    pub(super) fn names(&self, ids: impl Iterator<Item = PhaseId>) -> Option<String> {
        let names: Vec<&str> = ids.map(|id| &*self.run.process.plan[id].name).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }

    pub(super) fn fallout(&self, id: PhaseId, horizon: usize) -> Fallout {
        let process = &self.run.process;
        let mut fallout = Fallout { left_out: BTreeSet::from([id]), ..Fallout::default() };
        let mut ahead: BTreeSet<_> = process.waited_on_by(id).iter().copied().collect();
        while let Some(next) = ahead.pop_first() {
            let (phase, state) = (&process.plan[next], &self.run[next]);
            if fallout.left_out.len() >= horizon {
                fallout.cut_short = true;
                break;
            } else if !matches!(state.stage, Stage::Pending | Stage::Parked) {
                continue;
            }
            let absent = |wait: PhaseId| {
                fallout.left_out.contains(&wait) || (self.run[wait].is_resolved() && !self.run[wait].has_delivered())
            };
            // Counting first spares a wide join from being read once for each of its waits.
            let awaits_others =
                self.run.unresolved_needs(next) + phase.waits.len() > phase.needs.len() + fallout.left_out.len();
            let has_own_reason = phase.after_trigger || state.pass.call.is_some();
            if !has_own_reason && !awaits_others && phase.waits.iter().all(|wait| absent(wait.phase)) {
                fallout.left_out.insert(next);
                ahead.extend(process.waited_on_by(next));
            } else {
                fallout.still_run.insert(next);
            }
        }
        fallout
    }

    /// A `+` join that would start without some other gate if this one were skipped, and that gate.
    pub(super) fn join_without_gate(&self, id: PhaseId, fallout: &Fallout) -> Option<(PhaseId, PhaseId)> {
        let plan = &self.run.process.plan;
        // For each phase left out, a gate other than the skipped one that is lost at or before it.
        let mut lost_gate = std::collections::BTreeMap::new();
        for &phase in fallout.left_out.iter().filter(|&&phase| phase != id) {
            let earlier = || plan[phase].waits.iter().find_map(|wait| lost_gate.get(&wait.phase).copied());
            let gate = self.run.is_gate(phase).then_some(phase).or_else(earlier);
            lost_gate.extend(gate.map(|gate| (phase, gate)));
        }
        fallout.still_run.iter().filter(|&&join| plan[join].plus_join).find_map(|&join| {
            let waits = &plan[join].waits;
            let is_required =
                |lost| waits.binary_search_by_key(&lost, |wait| wait.phase).is_ok_and(|at| !waits[at].optional);
            lost_gate.iter().find(|(lost, _)| is_required(**lost)).map(|(_, &gate)| (join, gate))
        })
    }
}
