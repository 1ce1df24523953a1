//! Order, cycles and reachability among phases. Nothing here recurses.

use std::collections::VecDeque;

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef as _;

/// From the phase that goes first to the one that follows it.
pub(crate) type Arc = (usize, usize);

/// A graph with no cycle.
pub(crate) struct Order<'a> {
    arcs: &'a [Arc],
    /// Each phase's place in an order that all arcs follow.
    pub place: Vec<usize>,
}

/// Orders the phases, or gives one shortest cycle from each knot, as indices into `arcs`.
pub(crate) fn order(phases: usize, arcs: &[Arc]) -> Result<Order<'_>, Vec<Vec<usize>>> {
    let mut place: Vec<_> = (0..phases).collect();
    // Most documents list their phases in order.
    if arcs.iter().any(|(from, to)| from >= to) {
        let mut graph = DiGraph::<(), ()>::with_capacity(phases, arcs.len());
        (0..phases).for_each(|_| _ = graph.add_node(()));
        graph.extend_with_edges(arcs.iter().map(|&(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
        let sorted = toposort(&graph, None).map_err(|_| cycles(&graph))?;
        sorted.iter().enumerate().for_each(|(at, phase)| place[phase.index()] = at);
    }
    Ok(Order { arcs, place })
}

fn cycles(graph: &DiGraph<(), ()>) -> Vec<Vec<usize>> {
    let knots = kosaraju_scc(graph);
    let mut knot_of = vec![0; graph.node_count()];
    for (knot, phases) in knots.iter().enumerate() {
        phases.iter().for_each(|phase| knot_of[phase.index()] = knot);
    }
    let mut reached_by = vec![None; graph.node_count()];
    let shortest = |start: NodeIndex| {
        let mut queue = VecDeque::from([start]);
        while let Some(phase) = queue.pop_front().filter(|_| reached_by[start.index()].is_none()) {
            for arc in graph.edges(phase).filter(|arc| knot_of[arc.target().index()] == knot_of[start.index()]) {
                if reached_by[arc.target().index()].is_none() {
                    reached_by[arc.target().index()] = Some((arc.id().index(), phase));
                    queue.push_back(arc.target());
                }
            }
        }
        let back = |&(_, from): &(usize, NodeIndex)| reached_by[from.index()].filter(|_| from != start);
        Some(std::iter::successors(reached_by[start.index()], back).map(|(arc, _)| arc).collect::<Vec<_>>())
    };
    knots
        .iter()
        .filter_map(|knot| knot.iter().copied().min())
        .filter_map(shortest)
        .filter(|cycle| !cycle.is_empty())
        .collect()
}

impl Order<'_> {
    /// For each pair, whether arcs lead from its first phase to its second.
    ///
    /// One sweep answers for 64 starting phases, and covers only the stretch of the order between
    /// its pairs. Pairs that the order already rules out cost nothing.
    pub fn leads(&self, pairs: &[Arc]) -> Vec<bool> {
        let mut answers = vec![false; pairs.len()];
        let placed = |&(from, to): &Arc| (self.place[from], self.place[to]);
        let mut open: Vec<_> = pairs.iter().map(placed).zip(0..).filter(|((from, to), _)| from < to).collect();
        if open.is_empty() {
            return answers;
        }
        open.sort_unstable();
        let mut arcs: Vec<_> = self.arcs.iter().map(placed).collect();
        arcs.sort_unstable();
        let by_start: Vec<_> = open.chunk_by(|one, next| one.0.0 == next.0.0).collect();
        let mut reached = vec![0_u64; self.place.len()];
        for sweep in by_start.chunks(64) {
            let first = sweep[0][0].0.0;
            let last = sweep.iter().flat_map(|pairs| pairs.iter()).map(|&((_, to), _)| to).max().unwrap_or(first);
            reached[first..=last].fill(0);
            sweep.iter().enumerate().for_each(|(bit, pairs)| reached[pairs[0].0.0] = 1 << bit);
            let within =
                &arcs[arcs.partition_point(|&(from, _)| from < first)..arcs.partition_point(|&(from, _)| from < last)];
            within.iter().for_each(|&(from, to)| reached[to] |= reached[from]);
            for (bit, pairs) in sweep.iter().enumerate() {
                pairs.iter().for_each(|&((_, to), pair)| answers[pair] = reached[to] & 1 << bit != 0);
            }
        }
        answers
    }
}
