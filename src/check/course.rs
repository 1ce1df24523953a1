//! A document's phases in the order of their needs, and which way each of the owner's edges goes.

use super::flow::{Cause, Flow};
use super::graph;
use crate::diagnostic::Span;
use crate::ir::{Document, Set};

/// A phase's position in [`Course::order`].
pub type Place = usize;

pub struct Course {
    /// Indices into [`Document::phases`], each after all that it needs.
    pub order: Vec<usize>,
    /// By index into [`Document::phases`].
    pub place: Vec<Place>,
    /// All that must settle before a phase starts.
    pub needs: Vec<Vec<Place>>,
    /// The needs that `after:` names.
    pub waits: Vec<Vec<Place>>,
    /// The deviations in document order, and then each return path that none of them repeats.
    pub edges: Vec<Edge>,
}

/// A deviation from one of its sources, or a return path.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// `None` for `any`.
    pub from: Option<Place>,
    pub to: Place,
    pub heading: Heading,
    /// By its index in [`Document::deviations`].
    pub deviation: Option<usize>,
    pub limit: Option<u32>,
    pub span: Span,
}

/// An edge from `any` goes back when the run is past its target, and otherwise has the heading given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Back,
    /// On to a later phase, passing over what has not closed.
    Onward,
    /// On to a later phase, which hands back to the source.
    OnwardAndBack,
    Sideways,
}

impl Course {
    /// `None` when phases wait for each other in a ring.
    pub fn new(document: &Document<'_>, flow: &Flow) -> Option<Self> {
        let count = document.phases.len();
        let links = || flow.forward.iter().filter(|link| link.cause != Cause::Moment);
        let place = graph::order(count, &links().map(|link| (link.from, link.to)).collect::<Vec<_>>()).ok()?.place;
        let (mut order, mut needs, mut waits) = (vec![0; count], vec![Vec::new(); count], vec![Vec::new(); count]);
        place.iter().enumerate().for_each(|(phase, &at)| order[at] = phase);
        for link in links() {
            needs[place[link.to]].push(place[link.from]);
            if matches!(link.cause, Cause::After(_)) {
                waits[place[link.to]].push(place[link.from]);
            }
        }
        for places in needs.iter_mut().chain(&mut waits) {
            places.sort_unstable();
            places.dedup();
        }
        let mut course = Self { order, place, needs, waits, edges: Vec::new() };
        course.edges = course.find_edges(document, flow)?;
        Some(course)
    }

    fn find_edges(&self, document: &Document<'_>, flow: &Flow) -> Option<Vec<Edge>> {
        let mut edges = Vec::new();
        for (index, line) in document.deviations.iter().enumerate() {
            let sources = line.from.iter().map(|from| Some(self.place[from.index]));
            edges.extend(sources.chain(line.from.is_empty().then_some(None)).map(|from| Edge {
                from,
                to: self.place[line.to.index],
                heading: Heading::Back,
                deviation: Some(index),
                limit: line.limit,
                span: line.span,
            }));
        }
        let arcs: Vec<_> =
            (0..).zip(&self.waits).flat_map(|(to, waits)| waits.iter().map(move |&from| (from, to))).collect();
        let ends = edges.iter().map(|edge| (edge.from.unwrap_or(edge.to), edge.to));
        let both_ways: Vec<_> = ends.flat_map(|(from, to)| [(from, to), (to, from)]).collect();
        let leads = graph::order(self.order.len(), &arcs).ok()?.leads(&both_ways);
        let returns = || flow.returns.iter().map(|link| (self.place[link.from], self.place[link.to], link.span));
        let leads_back: Set<_> = returns().map(|(from, to, _)| (from, to)).collect();
        for (edge, leads) in edges.iter_mut().zip(leads.chunks(2)) {
            edge.heading = match edge.from {
                None if self.waits[edge.to].is_empty() => Heading::Sideways,
                None => Heading::Onward,
                Some(from) if from == edge.to || leads[1] => Heading::Back,
                Some(_) if !leads[0] => Heading::Sideways,
                Some(from) if leads_back.contains(&(edge.to, from)) => Heading::OnwardAndBack,
                Some(_) => Heading::Onward,
            };
        }
        let mut known: Set<_> = edges.iter().map(|edge| (edge.from, edge.to)).collect();
        edges.extend(returns().filter(|&(from, to, _)| known.insert((Some(from), to))).map(|(from, to, span)| Edge {
            from: Some(from),
            to,
            heading: Heading::Back,
            deviation: None,
            limit: None,
            span,
        }));
        Some(edges)
    }

    /// Gives each phase the bits of all that it needs, however far back. `bits` starts at the place `first`.
    pub fn spread_onward(&self, first: Place, bits: &mut [u64]) {
        for at in 0..bits.len() {
            let needs = self.needs[first + at].iter().filter_map(|need| need.checked_sub(first));
            bits[at] = needs.fold(bits[at], |all, need| all | bits[need]);
        }
    }

    /// Gives each phase the bits of all that need it.
    pub fn spread_back(&self, first: Place, bits: &mut [u64]) {
        for at in (0..bits.len()).rev() {
            let own = bits[at];
            self.needs[first + at].iter().filter_map(|need| need.checked_sub(first)).for_each(|need| bits[need] |= own);
        }
    }

    /// The ends of an edge, as a document writes them.
    pub fn ends(&self, document: &Document<'_>, edge: &Edge) -> String {
        let name = |place: Place| document.phases[self.order[place]].name.raw;
        format!("{} -> {}", edge.from.map_or("any", name), name(edge.to))
    }
}

/// The positions of the bits that are set, highest first.
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = bits.checked_ilog2()?;
        bits ^= 1 << bit;
        Some(bit as usize)
    })
}
