//! Takes an edge on the owner's word, and reopens or withdraws what it affects.

use std::collections::BTreeSet;

use super::messages::Said;
use super::route::Route;
use super::votes::awaiting_others;
use super::{Heard, Pause, Refusal, Stage, Turn};
use crate::event::{Answer, Call, CallWhen, Content, Deviation, Direction, Fact};
use crate::plan::{Level, PhaseId};

impl Turn<'_> {
    /// `at` says where an `any` edge leaves from.
    pub(super) fn deviate(&mut self, said: &Said<'_>, edge: u32, at: Option<PhaseId>) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        let route = self.route(edge, at)?;
        let overtaken = |source: &PhaseId| said.ask.is_none() && self.run[*source].pass.entered > Some(said.written);
        if let Some(source) = route.sources.iter().copied().find(overtaken) {
            let source = self.name(source);
            return Err(format!("{source} was entered after this was written: look at the run, and say it again"));
        }
        let goes_back = route.direction == Direction::Backward;
        if !goes_back {
            let rounds = route.sources.iter().map(|&id| format!("{} in round {}", self.name(id), self.run[id].round));
            let stance = format!("take it from {}", rounds.collect::<Vec<_>>().join(" and "));
            let Some(_) = self.agreed(said, &owner, &format!("edge {edge}"), &stance) else {
                return Ok(awaiting_others(&owner));
            };
        }
        let why = self.reason(said, edge, &route);
        for &source in &route.sources {
            self.drop_permission(source);
            if self.run[source].ask().is_some_and(|open| self.roles().is_among(said.by, &open.ask.on)) {
                let answer = if self.is_with_its_person(source) { Answer::Changes } else { Answer::Instruction };
                self.answered(said, Some(source), answer);
            }
        }
        let again = self.done_again(&route);
        let deviation = Deviation {
            by: said.by.clone(),
            edge,
            key: self.run.process.edge(edge).key.clone(),
            from: route.sources.iter().map(|&id| self.name(id)).collect(),
            to: self.name(route.target),
            direction: route.direction,
            words: said.content.words.clone(),
            repeats: again.iter().filter(|&&id| self.run[id].costly).map(|&id| self.name(id)).collect(),
            detour: if goes_back {
                self.detour_after_going_back(route.target, &again)
            } else {
                Some(self.detour(&route))
            },
        };
        let detour_ends = self.run.state.detour.is_some() && deviation.detour.is_none();
        self.emit(None, Fact::Deviated(Box::new(deviation)));
        if detour_ends {
            self.release_parked(|_| Fact::Withdrawn { parked: false });
        }
        if goes_back {
            self.go_back(route.target, &again, why);
        } else {
            self.park_from(&route);
            self.call_out_of_turn(route.target, Call { why, when: CallWhen::AfterGates });
        }
        self.start_moving_again();
        Ok(Heard::Done)
    }

    /// What the target is told: the edge in the document's words, and all that people said of it.
    fn reason(&self, said: &Said<'_>, index: u32, route: &Route) -> Content {
        let edge = self.run.process.edge(index);
        let from = self.names(route.sources.iter().copied()).unwrap_or_default();
        let mut why =
            Content::words(format!("sent here from {from} by `{}` ({})", self.run.process.edge_name(edge), edge.words));
        let proposals = route.sources.iter().filter_map(|&source| match &self.run[source].pass.pause {
            Some(Pause::Proposal { by, content, .. }) => Some((by.clone(), content)),
            _ => None,
        });
        for (by, content) in
            proposals.chain([(said.by.signed(), &said.content)]).filter(|(_, content)| !content.is_empty())
        {
            let words = format!("{}\n{by} says: {}", why.words, content.words);
            why = Content { words, ..why.overlaid(content) };
        }
        why
    }

    /// The phases whose work an edge has done again.
    fn done_again(&self, route: &Route) -> BTreeSet<PhaseId> {
        if route.direction != Direction::Backward {
            return route.sources.iter().copied().filter(|_| route.returns).chain([route.target]).collect();
        }
        let zone: BTreeSet<_> = self.run.touched_from(route.target).collect();
        // What stands in for a failure in another branch is that branch's result, and is kept.
        let covers_another_branch = |id: PhaseId| {
            let (phase, state) = (&self.run.process.plan[id], &self.run[id]);
            let mut others = phase.waits.iter().map(|wait| wait.phase).filter(|source| !zone.contains(source));
            state.stage == Stage::Closed
                && matches!(state.way_in, CallWhen::Taking(_))
                && others.any(|source| self.run[source].taker() == Some(&phase.name))
        };
        let lapses = |&id: &PhaseId| !self.run.is_outside_revision(id) && !covers_another_branch(id);
        zone.iter().copied().filter(lapses).chain([route.target]).collect()
    }

    fn go_back(&mut self, target: PhaseId, again: &BTreeSet<PhaseId>, why: Content) {
        let state = &self.run[target];
        let when = match &state.pass.call {
            Some(call) if self.failure_with(target).is_some() => call.when.clone(),
            _ if state.pass.entered.is_some() => CallWhen::Afresh,
            Some(call) if !state.is_resolved() => call.when.clone(),
            _ => CallWhen::InTurn,
        };
        for &id in again {
            self.restart(id, None);
            if id != target && !self.run[id].is_untouched() && self.run[id].stage != Stage::Parked {
                self.emit(id, Fact::Reopened);
            }
        }
        self.emit(target, Fact::Called(Call { why, when }));
    }

    /// Calls a phase that the run may have gone past. What was left out for want of it is decided afresh,
    /// and an open `never` gate after it waits to be shown what it delivers.
    pub(super) fn call_out_of_turn(&mut self, id: PhaseId, call: Call) {
        let in_turn = |&later: &PhaseId| {
            later != id && self.run[later].way_in == CallWhen::InTurn && !self.run.is_outside_revision(later)
        };
        let later: Vec<_> = self.run.touched_from(id).filter(in_turn).collect();
        self.restart(id, Some(call));
        for later in later {
            let state = &self.run[later];
            let is_deciding = self.run.level(later) == Level::Never && state.pass.entered.is_some() && state.is_open();
            if matches!(state.stage, Stage::NotEntered { passed_over: false } | Stage::CutOff) {
                self.emit(later, Fact::Reopened);
            } else if is_deciding && state.pass.failure.is_none() {
                self.restart(later, state.pass.call.clone());
            } else if state.pass.entered.is_none() {
                self.review_ask(later);
            }
        }
    }

    fn restart(&mut self, id: PhaseId, call: Option<Call>) {
        if self.run[id].is_open() {
            self.emit(id, Fact::Withdrawn { parked: false });
        }
        call.into_iter().for_each(|call| self.emit(id, Fact::Called(call)));
    }

    /// A run that had come to rest no longer asks how to close, and its lines are live again.
    pub(super) fn start_moving_again(&mut self) {
        if let Some(ask) = self.run.state.ask.as_ref().map(|open| open.ask.ask) {
            self.emit(None, Fact::AskDropped { ask });
        }
        self.reopen_lines();
    }
}
