//! Places an edge in the run as it stands: where it leaves from, which way it goes, and whether it may be taken.

use super::step::Gates;
use super::{Along, Refusal, Stage, Turn};
use crate::event::Direction;
use crate::plan::PhaseId;

pub struct Route {
    pub sources: Vec<PhaseId>,
    pub target: PhaseId,
    pub direction: Direction,
    /// The sources are entered again once the target of a forward or sideways edge has settled.
    pub returns: bool,
}

impl Turn<'_> {
    pub(super) fn is_spent(&self, index: u32) -> bool {
        let process = &self.run.process;
        process.edge(index).limit.is_some_and(|limit| self.run.state.taken[process.counted_at(index)] >= limit)
    }

    /// `at` says where an `any` edge leaves from.
    pub(super) fn route(&self, index: u32, at: Option<PhaseId>) -> Result<Route, Refusal> {
        let (process, edge) = (&self.run.process, self.run.process.edge(index));
        if let Some(limit) = edge.limit.filter(|_| self.is_spent(index)) {
            return Err(format!("`{}` has reached its limit of {limit} in this run", process.edge_name(edge)));
        }
        let (target, at) = (edge.to, at.filter(|&at| !process.plan[at].is_line()));
        let sources = match edge.from.or(at) {
            Some(source) if self.run[source].pass.entered.is_some() => vec![source],
            Some(source) if edge.from.is_some() => {
                return Err(format!("that edge leaves {}, which has not been entered", self.name(source)));
            }
            _ => self.sources_of_any(target)?,
        };
        let goes_back = sources.iter().any(|&source| process.leads_back(source, target));
        if self.run.is_revision() && (!goes_back || self.run.is_outside_revision(target)) {
            return Err("a revision does one phase again, and takes only the edges that lead back to it".into());
        } else if goes_back {
            return Ok(Route { sources, target, direction: Direction::Backward, returns: false });
        }
        self.route_of_detour(sources, target)
    }

    fn route_of_detour(&self, mut sources: Vec<PhaseId>, target: PhaseId) -> Result<Route, Refusal> {
        let process = &self.run.process;
        match self.current_stop() {
            Some(stop) if sources.contains(&stop) => sources = vec![stop],
            Some(stop) => {
                let stop = self.name(stop);
                return Err(format!("the run is already on a detour to {stop}; take this edge once that has settled"));
            }
            None => {}
        }
        self.require_gates_not_lost(target, &sources)?;
        let is_forward = sources.iter().any(|&source| process.leads_back(target, source));
        let leads_to = |source: PhaseId| {
            process.hands_to(target, source)
                || process.edges_from(target).any(|(_, back)| back.return_path && back.to == source)
        };
        let returns = !is_forward || sources.iter().any(|&source| leads_to(source));
        self.require_unapproved(&sources.iter().copied().filter(|_| returns).chain([target]).collect::<Vec<_>>())?;
        Ok(Route {
            sources,
            target,
            direction: if is_forward { Direction::Forward } else { Direction::Sideways },
            returns,
        })
    }

    /// A phase is never called past a gate that was lost, unless an edge from `sources` withdraws that gate.
    pub(super) fn require_gates_not_lost(&self, target: PhaseId, sources: &[PhaseId]) -> Result<(), Refusal> {
        // Until a run has left its ordinary path, nothing in it is lost.
        if !self.run.state.irregular {
            return Ok(());
        }
        let zone = self.run.process.reach(sources, Along::NeededBy);
        match self.gates_before_except(target, |gate| zone.contains(&gate) && self.can_be_withdrawn(gate)) {
            Gates::Lost(gate) => {
                Err(format!("{} comes after the gate {}, which was not passed", self.name(target), self.name(gate)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn can_be_withdrawn(&self, id: PhaseId) -> bool {
        !matches!(self.run[id].stage, Stage::Closed | Stage::Parked | Stage::GivenUp { taken_by: Some(_) })
    }

    /// A closed phase may not deliver anew behind a gate that has approved what it delivered before.
    pub(super) fn require_unapproved(&self, again: &[PhaseId]) -> Result<(), Refusal> {
        let approved =
            |gate: &PhaseId| self.run.is_gate(*gate) && self.run[*gate].has_delivered() && !again.contains(gate);
        for &id in again.iter().filter(|&&id| self.run[id].has_delivered()) {
            if let Some(gate) = self.run.touched_from(id).find(approved) {
                let (phase, gate) = (self.name(id), self.name(gate));
                return Err(format!(
                    "that would do {phase} again, but {gate} has approved its result; only a backward edge reopens a gate"
                ));
            }
        }
        Ok(())
    }

    /// Where the run is, for an edge that may leave from anywhere.
    fn sources_of_any(&self, target: PhaseId) -> Result<Vec<PhaseId>, Refusal> {
        let process = &self.run.process;
        let open: Vec<_> = self.run.open().filter(|&id| !process.plan[id].is_line()).collect();
        let open_among = |related: &dyn Fn(PhaseId) -> bool| {
            Some(open.iter().copied().filter(|&id| related(id)).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
        };
        let was_entered = self.run[target].pass.entered.map(|_| vec![target]);
        let entered =
            || process.plan.ids().filter(|&id| !process.plan[id].is_line() && self.run[id].pass.entered.is_some());
        let latest = || entered().max_by_key(|&id| self.run[id].pass.entered).map(|id| vec![id]);
        let anywhere = || open_among(&|_| true).or_else(latest);
        let sources = open_among(&|id| process.leads_back(id, target))
            .or(was_entered)
            .or_else(|| open_among(&|id| process.leads_back(target, id)))
            .or_else(anywhere);
        sources.ok_or_else(|| "no phase has been entered yet".into())
    }
}
