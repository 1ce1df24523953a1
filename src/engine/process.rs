//! A plan with the look-ups that every run of it shares.

use std::collections::HashMap;

use crate::digest::Digest;
use crate::plan::{Edge, Entry, Handoff, Name, PhaseId, Plan};

#[derive(Debug)]
pub struct Process {
    pub plan: Plan,
    /// The digest of the stored plan.
    pub digest: Digest,
    pub text_digest: Digest,
    by_name: HashMap<Name, PhaseId>,
    links: Vec<Links>,
}

#[derive(Debug, Default)]
struct Links {
    needed_by: Vec<PhaseId>,
    waited_on_by: Vec<PhaseId>,
    inbound: Vec<u32>,
    outbound: Vec<u32>,
    edges: Vec<u32>,
    optional: bool,
}

/// Which way a walk of the graph goes, and over which links.
#[derive(Clone, Copy)]
pub enum Along {
    WaitsOn,
    WaitedOnBy,
    Needs,
    NeededBy,
}

impl Process {
    pub fn new(plan: Plan, digest: Digest, text_digest: Digest) -> Self {
        let mut links: Vec<Links> = plan.ids().map(|_| Links::default()).collect();
        for id in plan.ids() {
            plan[id].needs.iter().for_each(|need| links[need.index()].needed_by.push(id));
            for wait in &plan[id].waits {
                links[wait.phase.index()].waited_on_by.push(id);
                links[wait.phase.index()].optional |= wait.optional;
            }
        }
        for (index, handoff) in (0..).zip(&plan.handoffs) {
            handoff.from.iter().for_each(|from| links[from.index()].outbound.push(index));
            handoff.to.iter().for_each(|to| links[to.index()].inbound.push(index));
        }
        for (index, edge) in (0..).zip(&plan.edges) {
            edge.from.iter().for_each(|from| links[from.index()].edges.push(index));
        }
        let by_name = plan.ids().map(|id| (plan[id].name.clone(), id)).collect();
        Self { plan, digest, text_digest, by_name, links }
    }

    pub fn find(&self, name: &str) -> Option<PhaseId> {
        self.by_name.get(name).copied()
    }

    pub fn needed_by(&self, id: PhaseId) -> &[PhaseId] {
        &self.links[id.index()].needed_by
    }

    pub fn waited_on_by(&self, id: PhaseId) -> &[PhaseId] {
        &self.links[id.index()].waited_on_by
    }

    /// Some later phase marks it `?` or `when it ran`.
    pub fn is_optional(&self, id: PhaseId) -> bool {
        self.links[id.index()].optional
    }

    pub fn inbound(&self, id: PhaseId) -> impl Iterator<Item = (u32, &Handoff)> {
        self.links[id.index()].inbound.iter().map(|&index| (index, &self.plan.handoffs[index as usize]))
    }

    pub fn outbound(&self, id: PhaseId) -> impl Iterator<Item = &Handoff> {
        self.links[id.index()].outbound.iter().map(|&index| &self.plan.handoffs[index as usize])
    }

    pub fn edges_from(&self, id: PhaseId) -> impl Iterator<Item = (u32, &Edge)> {
        self.links[id.index()].edges.iter().map(|&index| (index, &self.plan.edges[index as usize]))
    }

    pub fn hands_to(&self, from: PhaseId, to: PhaseId) -> bool {
        self.outbound(from).any(|handoff| handoff.to.contains(&to))
    }

    /// The key of an edge, or its ends: what the owner says to take it.
    pub fn edge_name(&self, edge: &Edge) -> String {
        let from = edge.from.map_or("any", |from| &self.plan[from].name);
        edge.key.clone().unwrap_or_else(|| format!("{from} -> {}", self.plan[edge.to].name))
    }

    /// For each phase, whether it is `start` or can be reached from it.
    pub fn reach(&self, start: &[PhaseId], along: Along) -> Reached {
        let mut reached = vec![false; self.plan.phases.len()];
        let mut stack = start.to_vec();
        while let Some(id) = stack.pop() {
            if std::mem::replace(&mut reached[id.index()], true) {
                continue;
            }
            match along {
                Along::WaitsOn => stack.extend(self.plan[id].waits.iter().map(|wait| wait.phase)),
                Along::WaitedOnBy => stack.extend(self.waited_on_by(id)),
                Along::Needs => stack.extend(&self.plan[id].needs),
                Along::NeededBy => stack.extend(self.needed_by(id)),
            }
        }
        Reached(reached)
    }

    /// Whether `source` is `target` or comes after it, so that an edge between them goes back.
    pub fn leads_back(&self, source: PhaseId, target: PhaseId) -> bool {
        // The plan's order puts a phase after all that it waits on, which spares most walks.
        let waits_on_target = || self.plan[source].waits.iter().any(|wait| wait.phase == target);
        source == target
            || (source > target && (waits_on_target() || self.reach(&[source], Along::WaitsOn).has(target)))
    }

    /// The ordinary phases that no other ordinary phase comes after. The goal rests on them.
    pub fn plain_last_phases(&self) -> Vec<PhaseId> {
        let is_plain = |id: &PhaseId| matches!(self.plan[*id].entry, Entry::Plain | Entry::Delayed(_));
        let waited_on: Vec<_> =
            self.plan.ids().filter(is_plain).flat_map(|id| &self.plan[id].waits).map(|wait| wait.phase).collect();
        let earlier = self.reach(&waited_on, Along::WaitsOn);
        self.plan.ids().filter(is_plain).filter(|&id| !earlier.has(id)).collect()
    }
}

pub struct Reached(Vec<bool>);

impl Reached {
    pub fn has(&self, id: PhaseId) -> bool {
        self.0[id.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = PhaseId> {
        (0..).zip(&self.0).filter(|(_, reached)| **reached).map(|(index, _)| PhaseId(index))
    }
}
