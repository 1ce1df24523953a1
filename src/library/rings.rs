//! Chains of `runs process` that come back to where they began.

use std::collections::VecDeque;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Card, Library, Tie};
use crate::ir::Map;

/// A ring is spelt out if it shows up within this many steps of a search.
const SEARCHED: usize = 64;

impl Library<'_> {
    /// If `inner` leads back to `outer`, which runs it, the end of a sentence that shows how.
    pub(super) fn ring(&self, outer: usize, inner: usize) -> Option<String> {
        let knots = self.knots.get_or_init(|| self.find_knots());
        if knots[outer] != knots[inner] {
            return None;
        }
        let (mut run_by, mut queue) = (Map::default(), VecDeque::from([inner]));
        run_by.insert(inner, outer);
        while let Some(file) = queue.pop_front().filter(|_| run_by.len() < SEARCHED && !run_by.contains_key(&outer)) {
            for next in self.inner_files(file).take(SEARCHED).filter(|&next| knots[next] == knots[outer]) {
                run_by.entry(next).or_insert_with(|| (queue.push_back(next), file).1);
            }
        }
        let Some(&last) = run_by.get(&outer) else { return Some(String::new()) };
        let back = std::iter::successors(Some(last), |file| (*file != outer).then(|| run_by[file]));
        let mut ids: Vec<_> = [outer].into_iter().chain(back).filter_map(|file| self.files[file].id()).collect();
        ids.reverse();
        Some(format!(": {}", ids.join(" runs ")))
    }

    fn inner_files(&self, file: usize) -> impl Iterator<Item = usize> {
        let citations = if let Card::Process(process) = &self.files[file].card { &process.citations[..] } else { &[] };
        let runs = citations.iter().filter(|citation| citation.tie == Tie::Runs);
        runs.filter_map(|citation| Some(self.newest(&citation.id.value)?.0))
    }

    /// For each file, a number that it shares with those that it both runs and is run by.
    fn find_knots(&self) -> Vec<usize> {
        let mut graph = DiGraph::<(), ()>::new();
        self.files.iter().for_each(|_| _ = graph.add_node(()));
        for outer in 0..self.files.len() {
            graph
                .extend_with_edges(self.inner_files(outer).map(|inner| (NodeIndex::new(outer), NodeIndex::new(inner))));
        }
        let mut knots = vec![0; self.files.len()];
        for (knot, files) in kosaraju_scc(&graph).iter().enumerate() {
            files.iter().for_each(|file| knots[file.index()] = knot);
        }
        knots
    }
}
