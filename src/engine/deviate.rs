//! Going back, forward and sideways along the edges that the owner names.

use super::messages::{Said, awaiting_others};
use super::process::Reached;
use super::step::Gates;
use super::{Along, Heard, Pause, Refusal, Stage, Turn};
use crate::event::{Absence, Answer, Call, CallWhen, Content, Detour, Deviation, Direction, Fact};
use crate::message::EdgeName;
use crate::plan::{Edge, Name, PhaseId};

/// An edge, placed in the run as it stands.
struct Route {
    sources: Vec<PhaseId>,
    target: PhaseId,
    direction: Direction,
    /// The target and all after it when going back; otherwise the sources and all after them.
    zone: Reached,
    /// The detour that is under way once the edge is taken.
    detour: Option<Detour>,
    /// The phases that will do their work again.
    again: Vec<PhaseId>,
}

impl Turn<'_> {
    fn edge(&self, index: u32) -> &Edge {
        &self.run.process.plan.edges[index as usize]
    }

    pub(super) fn is_spent(&self, index: u32) -> bool {
        self.edge(index).limit.is_some_and(|limit| self.run.state.taken[index as usize] >= limit)
    }

    pub(super) fn require_unspent(&self, index: u32) -> Result<(), Refusal> {
        let edge = self.edge(index);
        let spent = edge.limit.filter(|_| self.is_spent(index));
        spent.map_or(Ok(()), |limit| {
            Err(format!("`{}` has reached its limit of {limit} in this run", self.run.process.edge_name(edge)))
        })
    }

    fn edges(&self) -> impl Iterator<Item = (u32, &Edge)> {
        (0..).zip(&self.run.process.plan.edges)
    }

    fn list<'e>(&self, edges: impl Iterator<Item = (u32, &'e Edge)>) -> String {
        let names: Vec<_> = edges.map(|(_, edge)| format!("`{}`", self.run.process.edge_name(edge))).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }

    /// The edge that `changes:` means at a phase. `None` when the document gives no way back.
    pub(super) fn edge_for_changes(&self, id: PhaseId, key: Option<&str>) -> Result<Option<u32>, Refusal> {
        let process = &self.run.process;
        let keyed =
            |key| process.edges_from(id).find(|(_, edge)| edge.key.as_deref() == Some(key)).map(|(index, _)| index);
        let leaving =
            || format!("the edges that leave {} are: {}", process.plan[id].name, self.list(process.edges_from(id)));
        if let Some(key) = key {
            let anywhere = || self.edges().find(|(_, edge)| edge.from.is_none() && edge.key.as_deref() == Some(key));
            let found = keyed(key).or_else(|| anywhere().map(|(index, _)| index));
            return found.map(Some).ok_or_else(|| format!("no edge `{key}` leaves here; {}", leaving()));
        }
        if let Some(index) = keyed("changes") {
            return Ok(Some(index));
        }
        let mut backward = process.edges_from(id).filter(|(_, edge)| process.leads_back(id, edge.to));
        match (backward.next(), backward.next()) {
            (only, None) => Ok(only.map(|(index, _)| index)),
            _ => Err(format!("say which way back, as `changes: [key] words`; {}", leaving())),
        }
    }

    /// The owner's `changes:` where the ask is not theirs, or where there is none.
    pub(super) fn take_edge_for_changes(
        &mut self,
        said: &Said<'_>,
        key: Option<&str>,
        otherwise: Refusal,
    ) -> Result<Heard, Refusal> {
        let proposed = |id: PhaseId| match &self.run[id].pass.pause {
            Some(Pause::Proposal { edge, .. }) if key.is_none() => Some(*edge),
            _ => None,
        };
        let edge = match said.phase.or_else(|| self.run.open().find(|&id| proposed(id).is_some())) {
            Some(id) => proposed(id).map_or_else(|| self.edge_for_changes(id, key), |edge| Ok(Some(edge)))?,
            None => self.edges_named(&EdgeName::Key(key.unwrap_or("changes").into()), None).ok(),
        };
        self.deviate(said, edge.ok_or(otherwise)?, said.phase)
    }

    pub(super) fn take_named_edge(&mut self, said: &Said<'_>, name: &EdgeName) -> Result<Heard, Refusal> {
        let edge = self.edges_named(name, said.phase)?;
        let from = match name {
            EdgeName::Ends { from, .. } => self.run.process.find(from),
            EdgeName::Key(_) => said.phase,
        };
        self.deviate(said, edge, from)
    }

    fn edges_named(&self, name: &EdgeName, at: Option<PhaseId>) -> Result<u32, Refusal> {
        let process = &self.run.process;
        let mut found: Vec<_> = self
            .edges()
            .filter(|(_, edge)| match name {
                EdgeName::Key(key) => edge.key.as_ref() == Some(key),
                EdgeName::Ends { from, to } => {
                    let leaves = edge
                        .from
                        .map_or(from == "any" || process.find(from).is_some(), |id| *process.plan[id].name == **from);
                    leaves && *process.plan[edge.to].name == **to
                }
            })
            .collect();
        // Where a name is shared, the phase that the run is at settles it.
        let is_here = |edge: &Edge| edge.from.is_some_and(|from| at.map_or(self.run[from].is_open(), |at| at == from));
        if found.len() > 1 && found.iter().any(|(_, edge)| is_here(edge)) {
            found.retain(|(_, edge)| is_here(edge));
        }
        match found[..] {
            [(index, _)] => Ok(index),
            [] => Err(format!("that is no message and no declared edge; the edges are: {}", self.list(self.edges()))),
            _ => Err(format!(
                "that names several edges: {}; name one by its key, or by its two ends",
                self.list(found.into_iter())
            )),
        }
    }

    /// Takes an edge on the owner's word. `at` says where an `any` edge leaves from.
    pub(super) fn deviate(&mut self, said: &Said<'_>, edge: u32, at: Option<PhaseId>) -> Result<Heard, Refusal> {
        let owner = self.require_owner(said.by)?;
        self.require_unspent(edge)?;
        let route = self.route(self.edge(edge), at)?;
        let overtaken = |source: &PhaseId| said.ask.is_none() && self.run[*source].pass.entered > Some(said.written);
        if let Some(source) = route.sources.iter().copied().find(overtaken) {
            return Err(format!(
                "{} was entered after this was written: look at the run, and say it again",
                self.name(source)
            ));
        }
        if route.direction != Direction::Backward {
            let matter = format!("take edge {edge} for time {}", self.run.state.taken[edge as usize] + 1);
            let Some(_) = self.agreed(said, &owner, &matter) else { return Ok(awaiting_others(&owner)) };
        }
        let why = self.reason(said, edge, &route);
        for &source in &route.sources {
            if self.run[source].ask().is_some_and(|open| self.roles().is_among(said.by, &open.ask.on)) {
                self.answered(
                    said,
                    Some(source),
                    if self.is_with_its_person(source) { Answer::Changes } else { Answer::Instruction },
                );
            }
        }
        let repeats: Vec<_> = route.again.iter().filter(|&&id| self.run[id].costly).map(|&id| self.name(id)).collect();
        let detour_ends = self.run.state.detour.is_some() && route.detour.is_none();
        let deviation = Deviation {
            by: said.by.clone(),
            edge,
            key: self.edge(edge).key.clone(),
            from: route.sources.iter().map(|&id| self.name(id)).collect(),
            to: self.name(route.target),
            direction: route.direction,
            words: said.content.words.clone(),
            repeats,
            detour: route.detour.clone(),
        };
        self.emit(None, Fact::Deviated(Box::new(deviation)));
        if detour_ends {
            self.parked().into_iter().for_each(|id| self.emit(id, Fact::Withdrawn { parked: false }));
        }
        let when = if route.direction == Direction::Backward { self.go_back(&route) } else { self.leave_for(&route) };
        self.emit(route.target, Fact::Called(Call { why, when }));
        self.start_moving_again();
        Ok(Heard::Done)
    }

    /// What the target is told: the edge in the document's words, and all that people said of it.
    fn reason(&self, said: &Said<'_>, index: u32, route: &Route) -> Content {
        let edge = self.edge(index);
        let from = self.names(route.sources.iter().copied()).unwrap_or_default();
        let mut why =
            Content::words(format!("sent here from {from} by `{}` ({})", self.run.process.edge_name(edge), edge.words));
        let proposals = route.sources.iter().filter_map(|&source| match &self.run[source].pass.pause {
            Some(Pause::Proposal { by, content, .. }) => Some((by, content)),
            _ => None,
        });
        for (by, content) in
            proposals.chain([(&said.by.name, &said.content)]).filter(|(_, content)| !content.is_empty())
        {
            let words = format!("{}\n{by} says: {}", why.words, content.words);
            why = Content { words, ..why.overlaid(content) };
        }
        why
    }

    fn route(&self, edge: &Edge, at: Option<PhaseId>) -> Result<Route, Refusal> {
        let (process, target) = (&self.run.process, edge.to);
        let sources = match edge.from.or(at) {
            Some(source) if self.run[source].pass.entered.is_some() => vec![source],
            Some(source) if edge.from.is_some() => {
                return Err(format!("that edge leaves {}, which has not been entered", self.name(source)));
            }
            _ => self.sources_of_any(target)?,
        };
        let current = self.run.state.detour.as_ref();
        let stop = current.and_then(|detour| process.find(detour.stops.last()?));
        if sources.iter().any(|&source| process.leads_back(source, target)) {
            let zone = process.reach(&[target], Along::NeededBy);
            let undoes = |detour: &&Detour| {
                detour.from.iter().chain(&detour.stops).filter_map(|name| process.find(name)).any(|id| zone.has(id))
            };
            let detour = current
                .filter(|detour| stop == Some(target) || !(undoes(detour) || self.run[target].stage == Stage::Parked));
            let again = zone.iter().collect();
            return Ok(Route { sources, target, direction: Direction::Backward, detour: detour.cloned(), zone, again });
        }
        if let Some(stop) = stop.filter(|stop| !sources.contains(stop)) {
            return Err(format!(
                "the run is already on a detour to {}; take this edge once that has settled",
                self.name(stop)
            ));
        }
        let zone = process.reach(&sources, Along::NeededBy);
        let is_withdrawn = |gate: PhaseId| zone.has(gate) || self.run[gate].stage == Stage::Parked;
        if let Gates::Lost(gate) = self.gates_before_except(target, is_withdrawn) {
            return Err(format!(
                "{} comes after the gate {}, which was not passed",
                self.name(target),
                self.name(gate)
            ));
        }
        let is_forward = sources.iter().any(|&source| process.leads_back(target, source));
        let leads_to = |source: PhaseId| {
            process.hands_to(target, source)
                || process.edges_from(target).any(|(_, back)| back.return_path && back.to == source)
        };
        let returns = !is_forward || sources.iter().any(|&source| leads_to(source));
        let returns_to = sources.iter().copied().filter(|&source| returns && self.run[source].pass.entered.is_some());
        let again: Vec<_> = returns_to.chain([target]).collect();
        self.require_unapproved(&again)?;

        // An edge out of a detour's own stop carries that detour further.
        let fresh = Detour { from: sources.iter().map(|&id| self.name(id)).collect(), stops: Vec::new(), lands: None };
        let mut detour = current.cloned().unwrap_or(fresh);
        detour.stops.pop();
        detour.stops.extend(again.iter().map(|&id| self.name(id)));
        if !returns && current.is_none_or(|detour| detour.lands.is_some()) {
            detour.lands = Some(self.name(target));
        }
        let direction = if is_forward { Direction::Forward } else { Direction::Sideways };
        Ok(Route { sources, target, direction, zone, detour: Some(detour), again })
    }

    /// Where the run is, for an edge that may leave from anywhere.
    fn sources_of_any(&self, target: PhaseId) -> Result<Vec<PhaseId>, Refusal> {
        let process = &self.run.process;
        let open: Vec<_> = self.run.open().filter(|&id| !process.plan[id].is_line()).collect();
        let open_among = |along| {
            let related = process.reach(&[target], along);
            Some(open.iter().copied().filter(|&id| related.has(id)).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
        };
        let was_entered = self.run[target].pass.entered.map(|_| vec![target]);
        let entered =
            || process.plan.ids().filter(|&id| !process.plan[id].is_line() && self.run[id].pass.entered.is_some());
        let latest = || entered().max_by_key(|&id| self.run[id].pass.entered).map(|id| vec![id]);
        let anywhere = || Some(open.clone()).filter(|ids| !ids.is_empty()).or_else(latest);
        let sources =
            open_among(Along::WaitedOnBy).or(was_entered).or_else(|| open_among(Along::WaitsOn)).or_else(anywhere);
        sources.ok_or_else(|| "no phase has been entered yet".into())
    }

    /// A closed phase may not deliver anew behind a gate that has approved what it delivered before.
    pub(super) fn require_unapproved(&self, again: &[PhaseId]) -> Result<(), Refusal> {
        let process = &self.run.process;
        for &id in again.iter().filter(|&&id| self.run[id].has_delivered()) {
            let approved = |gate: &PhaseId| {
                process.plan[*gate].level.is_gate() && self.run[*gate].has_delivered() && !again.contains(gate)
            };
            if let Some(gate) = process.reach(&[id], Along::NeededBy).iter().find(approved) {
                let (phase, gate) = (self.name(id), self.name(gate));
                return Err(format!(
                    "that would do {phase} again, but {gate} has approved its result; only a backward edge reopens a gate"
                ));
            }
        }
        Ok(())
    }

    /// Clears the target and all after it, and says when the target is entered.
    fn go_back(&mut self, route: &Route) -> CallWhen {
        let target = &self.run[route.target];
        let when = match &target.pass.call {
            Some(call) if self.failure_with(route.target).is_some() => call.when.clone(),
            _ if target.pass.entered.is_some() => CallWhen::Again,
            _ => CallWhen::InTurn,
        };
        for id in route.zone.iter() {
            let state = &self.run[id];
            let is_untouched = state.stage == Stage::Parked
                || (state.stage == Stage::Pending && state.pass.call.is_none() && state.last.is_none());
            if state.is_open() {
                self.emit(id, Fact::Withdrawn { parked: false });
            }
            if id != route.target && !is_untouched {
                self.emit(id, Fact::Reopened);
            }
        }
        when
    }

    /// Withdraws what is open from the sources on, and what was waiting on the target's last result.
    fn leave_for(&mut self, route: &Route) -> CallWhen {
        let process = self.run.process.clone();
        let follows_target = process.reach(&[route.target], Along::NeededBy);
        for id in process.plan.ids() {
            let (state, parked) = (&self.run[id], route.zone.has(id) && id != route.target);
            let is_dealt_with =
                matches!(state.stage, Stage::Closed | Stage::Parked | Stage::GivenUp { taken_by: Some(_) });
            if !is_dealt_with && (parked || (follows_target.has(id) && state.stage != Stage::Pending)) {
                self.emit(id, Fact::Withdrawn { parked });
            }
        }
        CallWhen::AfterGates
    }

    /// Once a detour's stop has settled: goes on to the next, or releases what was withdrawn.
    pub(super) fn follow_detour(&mut self) {
        let process = self.run.process.clone();
        let stop = |turn: &Self| process.find(turn.run.state.detour.as_ref()?.stops.last()?);
        let Some(settled) = stop(self).filter(|&stop| self.run[stop].is_resolved()) else { return };
        let lands = self.run.state.detour.as_ref().and_then(|detour| process.find(detour.lands.as_ref()?));
        let is_lost = self.run[settled].is_lost();
        self.emit(None, Fact::DetourLeft);
        while is_lost && self.run.state.detour.is_some() {
            self.emit(None, Fact::DetourLeft);
        }
        if let Some(next) = stop(self) {
            let why = Content::words(format!("the run is back from {}", self.name(settled)));
            return self.emit(next, Fact::Called(Call { why, when: CallWhen::Now }));
        }
        let goes_on = lands.map(|target| process.reach(&[target], Along::WaitedOnBy));
        for id in self.parked() {
            let passed_over = Fact::NotEntered { why: Absence::PassedOver { gate: process.plan[id].level.is_gate() } };
            self.emit(
                id,
                match &goes_on {
                    _ if is_lost => Fact::CutOff,
                    Some(follows) if !follows.has(id) => passed_over,
                    _ => Fact::Withdrawn { parked: false },
                },
            );
        }
    }

    /// A run that had come to rest no longer asks how to close, and its lines are live again.
    pub(super) fn start_moving_again(&mut self) {
        if let Some(ask) = self.run.state.ask.as_ref().map(|open| open.ask.ask) {
            self.emit(None, Fact::AskDropped { ask });
        }
        self.reopen_lines();
    }

    fn parked(&self) -> Vec<PhaseId> {
        self.run.process.plan.ids().filter(|&id| self.run[id].stage == Stage::Parked).collect()
    }

    fn name(&self, id: PhaseId) -> Name {
        self.run.process.plan[id].name.clone()
    }
}
