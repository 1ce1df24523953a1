//! A plan with the look-ups that every run of it shares.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::digest::Digest;
use crate::plan::{Anchor, Edge, Entry, Handoff, Name, Phase, PhaseId, Plan, Until};

#[derive(Debug)]
pub struct Process {
    pub plan: Plan,
    /// The digest of the stored plan.
    pub digest: Digest,
    pub text_digest: Digest,
    by_name: HashMap<Name, PhaseId>,
    links: Vec<Links>,
    edges_by_key: HashMap<String, Vec<u32>>,
    edges_from_any: Vec<u32>,
    /// For each edge, the first that the same line of the document makes.
    first_of_line: Vec<u32>,
}

#[derive(Debug, Default)]
struct Links {
    needed_by: Vec<PhaseId>,
    waited_on_by: Vec<PhaseId>,
    watched_by: Vec<PhaseId>,
    inbound: Vec<u32>,
    outbound: Vec<u32>,
    edges: Vec<u32>,
    optional: bool,
    /// Its span in a tree of waits. A phase whose span starts inside this one comes after it.
    span: Range<u32>,
    /// No phase past this one in the plan comes after it.
    horizon: u32,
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
            watched(&plan[id]).for_each(|other| links[other.index()].watched_by.push(id));
            for wait in &plan[id].waits {
                links[wait.phase.index()].waited_on_by.push(id);
                links[wait.phase.index()].optional |= wait.optional;
            }
        }
        label_descendants(&plan, &mut links);
        for (index, handoff) in (0..).zip(&plan.handoffs) {
            handoff.from.iter().for_each(|from| links[from.index()].outbound.push(index));
            handoff.to.iter().for_each(|to| links[to.index()].inbound.push(index));
        }
        let (mut edges_by_key, mut edges_from_any) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, edge) in (0..).zip(&plan.edges) {
            edge.from.map_or(&mut edges_from_any, |from| &mut links[from.index()].edges).push(index);
            edge.key.iter().for_each(|key| edges_by_key.entry(key.clone()).or_default().push(index));
        }
        let mut first_of_line = Vec::new();
        for line in plan.edges.chunk_by(|a, b| (a.to, &a.key, &a.words, a.limit) == (b.to, &b.key, &b.words, b.limit)) {
            first_of_line.extend(std::iter::repeat_n(first_of_line.len() as u32, line.len()));
        }
        let by_name = plan.ids().map(|id| (plan[id].name.clone(), id)).collect();
        Self { plan, digest, text_digest, by_name, links, edges_by_key, edges_from_any, first_of_line }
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

    /// What names it in `from:`, `until:` or `by:`.
    pub(super) fn watched_by(&self, id: PhaseId) -> &[PhaseId] {
        &self.links[id.index()].watched_by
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

    pub fn edge(&self, index: u32) -> &Edge {
        &self.plan.edges[index as usize]
    }

    fn edges<'a>(&'a self, indices: &'a [u32]) -> impl Iterator<Item = (u32, &'a Edge)> {
        indices.iter().map(|&index| (index, self.edge(index)))
    }

    pub fn edges_from(&self, id: PhaseId) -> impl Iterator<Item = (u32, &Edge)> {
        self.edges(&self.links[id.index()].edges)
    }

    pub(super) fn edges_from_any(&self) -> impl Iterator<Item = (u32, &Edge)> {
        self.edges(&self.edges_from_any)
    }

    pub(super) fn edges_keyed(&self, key: &str) -> impl Iterator<Item = (u32, &Edge)> {
        self.edges(self.edges_by_key.get(key).map_or(&[], Vec::as_slice))
    }

    /// Where an edge's uses are counted. A deviation with several sources has one limit for them all.
    pub(super) fn counted_at(&self, edge: u32) -> usize {
        self.first_of_line.get(edge as usize).map_or(usize::MAX, |&first| first as usize)
    }

    pub fn hands_to(&self, from: PhaseId, to: PhaseId) -> bool {
        let (outbound, inbound) = (&self.links[from.index()].outbound, &self.links[to.index()].inbound);
        let (few, many) = if outbound.len() < inbound.len() { (outbound, inbound) } else { (inbound, outbound) };
        few.iter().any(|handoff| many.binary_search(handoff).is_ok())
    }

    /// The key of an edge, or its ends.
    pub fn edge_name(&self, edge: &Edge) -> String {
        edge.key.clone().unwrap_or_else(|| self.edge_ends(edge))
    }

    pub(super) fn edge_ends(&self, edge: &Edge) -> String {
        format!("{} -> {}", edge.from.map_or("any", |from| &self.plan[from].name), self.plan[edge.to].name)
    }

    /// `start` and all that can be reached from it.
    pub fn reach(&self, start: &[PhaseId], along: Along) -> BTreeSet<PhaseId> {
        self.walk(start, along, |_| true).collect()
    }

    /// The same, nearest first, going on only from the phases that it may go `through`.
    pub(super) fn walk<F: Fn(PhaseId) -> bool>(
        &self,
        start: &[PhaseId],
        along: Along,
        through: F,
    ) -> impl Iterator<Item = PhaseId> + use<'_, F> {
        // Every link runs one way through the plan's order, so a phase is met only once.
        let mut frontier: BTreeSet<_> = start.iter().copied().collect();
        std::iter::from_fn(move || {
            let goes_back = matches!(along, Along::WaitsOn | Along::Needs);
            let id = if goes_back { frontier.pop_last() } else { frontier.pop_first() }?;
            match along {
                _ if !through(id) => {}
                Along::WaitsOn => frontier.extend(self.plan[id].waits.iter().map(|wait| wait.phase)),
                Along::WaitedOnBy => frontier.extend(self.waited_on_by(id)),
                Along::Needs => frontier.extend(&self.plan[id].needs),
                Along::NeededBy => frontier.extend(self.needed_by(id)),
            }
            Some(id)
        })
    }

    /// Whether `source` is `target` or comes after it, so that an edge between them goes back.
    pub fn leads_back(&self, source: PhaseId, target: PhaseId) -> bool {
        let Links { span, horizon, .. } = &self.links[target.index()];
        let may_follow = |id: PhaseId| (target.0..=*horizon).contains(&id.0);
        let follows = |id: PhaseId| span.contains(&self.links[id.index()].span.start);
        follows(source) || self.walk(&[source], Along::WaitsOn, may_follow).any(follows)
    }

    /// The ordinary phases that no other ordinary phase comes after. The goal rests on them.
    pub fn plain_last_phases(&self) -> Vec<PhaseId> {
        let is_plain = |id: &PhaseId| matches!(self.plan[*id].entry, Entry::Plain | Entry::Delayed(_));
        let waited_on: Vec<_> =
            self.plan.ids().filter(is_plain).flat_map(|id| &self.plan[id].waits).map(|wait| wait.phase).collect();
        let earlier = self.reach(&waited_on, Along::WaitsOn);
        self.plan.ids().filter(is_plain).filter(|id| !earlier.contains(id)).collect()
    }
}

fn watched(phase: &Phase) -> impl Iterator<Item = PhaseId> {
    let from = if let Entry::Line { from } = phase.entry { from } else { None };
    let until =
        phase.repeat.as_ref().and_then(|repeat| if let Until::Phase(id) = repeat.until { Some(id) } else { None });
    let by = phase.by.as_ref().and_then(|by| match by.anchor {
        Anchor::Phase(id) => Some(id),
        Anchor::Moment { fixed_in, .. } => fixed_in,
        _ => None,
    });
    [from, until, by].into_iter().flatten()
}

/// Sets each span and horizon, which tell without a walk whether most phases come after another.
fn label_descendants(plan: &Plan, links: &mut [Links]) {
    let parent = |id: PhaseId| plan[id].waits.last().map_or(plan.phases.len(), |wait| wait.phase.index());
    let mut sizes = vec![1; plan.phases.len() + 1];
    for id in plan.ids().rev() {
        sizes[parent(id)] += sizes[id.index()];
        let later = links[id.index()].waited_on_by.iter().map(|follower| links[follower.index()].horizon);
        links[id.index()].horizon = later.max().unwrap_or(id.0);
    }
    let mut next_free = vec![0; plan.phases.len() + 1];
    for id in plan.ids() {
        let start = next_free[parent(id)];
        next_free[parent(id)] += sizes[id.index()];
        next_free[id.index()] = start + 1;
        links[id.index()].span = start..start + sizes[id.index()];
    }
}

impl crate::library::nest::Phases for Process {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn find(&self, name: &str) -> Option<PhaseId> {
        self.find(name)
    }
}
