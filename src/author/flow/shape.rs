//! How each phase can be entered and left out, which is all that the analyses need to know of the engine.

use crate::check::course::{Course, Edge, Heading, Place};
use crate::check::{Cause, Flow, Link};
use crate::ir::{AfterKind, Document, Phase, Set};
use crate::plan::Level;

pub struct Shape<'d, 's> {
    pub document: &'d Document<'s>,
    pub course: Course,
    pub(super) nodes: Vec<Node>,
    /// The edges that lead to each phase, and those that leave it, by their index in the course.
    pub(super) edges_to: Vec<Vec<usize>>,
    pub(super) edges_from: Vec<Vec<usize>>,
}

#[derive(PartialEq)]
pub(super) struct Node {
    pub kind: AfterKind,
    pub is_gate: bool,
    /// It starts though none of its waits closed.
    pub has_own_reason: bool,
    /// Some later phase marks it `?` or `when it ran`.
    pub is_optional: bool,
    /// It is an exception phase or a conditional gate, so a failure among its waits can be given to it.
    pub takes_failures: bool,
    /// Some phase can take its failure.
    pub has_taker: bool,
    /// The takers of failures that hand to it, and so may stand in for what it needs.
    pub stand_ins: Vec<Place>,
    /// A taker of its own failure that hands the work back to it.
    pub handed_back_by: Option<Place>,
    /// The run can go on without it when its turn has come, with no word from its own person.
    pub is_skippable: bool,
    /// Its own person may say `skip:`.
    pub is_waivable: bool,
}

impl<'d, 's> Shape<'d, 's> {
    /// `None` when phases wait for each other in a ring.
    pub fn new(document: &'d Document<'s>, flow: &Flow) -> Option<Self> {
        let course = Course::new(document, flow)?;
        let is_optional = |link: &&Link| match (link.cause, &document.phases[link.to].after) {
            (Cause::After(source), Some(after)) => after.sources[source].optional,
            _ => false,
        };
        let optional: Set<_> = flow.forward.iter().filter(is_optional).map(|link| link.from).collect();
        let mut nodes: Vec<_> =
            course.order.iter().map(|index| Node::new(&document.phases[*index], optional.contains(index))).collect();
        for (taker, waits) in course.waits.iter().enumerate() {
            let takes_failures = nodes[taker].takes_failures;
            waits.iter().for_each(|&wait| nodes[wait].has_taker |= takes_failures);
        }
        for link in flow.forward.iter().chain(&flow.returns).filter(|link| matches!(link.cause, Cause::Handoff(_))) {
            let (from, to) = (course.place[link.from], course.place[link.to]);
            if nodes[from].takes_failures {
                nodes[to].stand_ins.push(from);
                if course.waits[from].binary_search(&to).is_ok() {
                    nodes[to].handed_back_by = Some(from);
                }
            }
        }
        let (mut edges_to, mut edges_from) = (vec![Vec::new(); nodes.len()], vec![Vec::new(); nodes.len()]);
        for (index, edge) in course.edges.iter().enumerate() {
            edges_to[edge.to].push(index);
            edge.from.iter().for_each(|&from| edges_from[from].push(index));
        }
        Some(Self { document, course, nodes, edges_to, edges_from })
    }

    pub fn phase(&self, place: Place) -> &'d Phase<'s> {
        &self.document.phases[self.course.order[place]]
    }

    pub fn name(&self, place: Place) -> &'s str {
        self.phase(place).name.raw
    }

    pub fn places(&self) -> std::ops::Range<Place> {
        0..self.nodes.len()
    }

    pub fn gates(&self) -> Vec<Place> {
        self.places().filter(|&place| self.nodes[place].is_gate).collect()
    }

    pub fn is_optional(&self, place: Place) -> bool {
        self.nodes[place].is_optional
    }

    /// Whether some edge goes anywhere but back.
    pub fn has_detours(&self) -> bool {
        self.course.edges.iter().any(|edge| edge.heading != Heading::Back)
    }

    /// Whether the two have the same graph, place for place, and so the same guards.
    pub fn runs_like(&self, other: &Shape<'_, '_>) -> bool {
        let (own, others) = (&self.course, &other.course);
        let way = |edge: &Edge| (edge.from, edge.to, edge.heading);
        (&self.nodes, &own.needs, &own.waits) == (&other.nodes, &others.needs, &others.waits)
            && own.edges.iter().map(way).eq(others.edges.iter().map(way))
    }

    /// For each phase, whether a run in which nothing fails and nothing is called for can enter it.
    pub(super) fn ordinary(&self) -> Vec<bool> {
        let mut ordinary: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for (node, waits) in self.nodes.iter().zip(&self.course.waits) {
            let has_reason = node.has_own_reason || waits.iter().any(|&wait| ordinary[wait]);
            ordinary.push(has_reason && !matches!(node.kind, AfterKind::Exception | AfterKind::OnCall));
        }
        ordinary
    }
}

impl Node {
    /// A blank counts as whatever would promise the least.
    fn new(phase: &Phase<'_>, is_optional: bool) -> Self {
        let kind = phase.after.as_ref().map_or(AfterKind::Unknown, |after| after.kind);
        let is_gate = phase.level.is_some_and(Level::is_gate);
        let may_be_gate = phase.level.is_none_or(Level::is_gate);
        Self {
            kind,
            is_gate,
            has_own_reason: kind == AfterKind::Unknown || phase.after.as_ref().is_some_and(|after| after.trigger),
            is_optional,
            takes_failures: kind == AfterKind::Exception || kind == AfterKind::Conditional && may_be_gate,
            has_taker: false,
            stand_ins: Vec::new(),
            handed_back_by: None,
            is_skippable: !matches!(kind, AfterKind::Plain | AfterKind::Delayed(_)) || is_optional && !is_gate,
            is_waivable: phase.level.is_none_or(|level| level == Level::Never),
        }
    }
}
