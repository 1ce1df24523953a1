//! What can keep a run from ending.

use serde::Serialize;

use super::shape::Shape;
use crate::check::course::{Heading, Place};
use crate::ir::{AfterKind, Anchor, Form, Phase, Set, Until};
use crate::plan::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// While the work succeeds, the run waits on nobody.
    Unattended,
    IfPeopleAnswer,
    /// A run can go on for ever, though every ask is answered.
    NotAssured,
}

/// Something that the document lets happen any number of times.
#[derive(Clone, Debug, Serialize)]
pub struct Loop<'s> {
    pub kind: LoopKind,
    /// The phase or line that is done again.
    pub phase: &'s str,
    pub message: String,
    /// The phases that it starts from, with all that needs them. Empty for a repeat, and for an edge from `any`.
    #[serde(skip)]
    pub(super) redoes: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LoopKind {
    UnlimitedEdge,
    HandBack,
    OnCall,
    /// A repeat that only the owner can end.
    OpenRepeat,
    /// A repeat that closes when the rest of the run has.
    Repeat,
}

#[derive(Debug, Serialize)]
pub struct Wait<'s> {
    pub phase: &'s str,
    #[serde(rename = "for")]
    pub what: Awaited,
    /// A `by:` or the run's `bounded-by:` records it when it is late.
    pub deadline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Awaited {
    Approval,
    Work,
    Condition,
    Arrival,
    Moment,
    InnerRun,
    /// A blank decides whether it waits on a person.
    Undecided,
}

pub(super) const ASSUMPTIONS: [&str; 4] = [
    "each job for an agent ends, by its reply or its time-out, and each inner run ends",
    "whoever is asked answers in the end; a deadline only records that they are late",
    "questions, `send again`, `interrupt` and `changes:` on held work do not go on for ever",
    "a phase that is `autonomous` and not `human:` is held by an agent, within the budget",
];

/// Whether it has a job on each tick or reported event.
pub(super) fn recurs(phase: &Phase<'_>) -> bool {
    phase.every.is_some() || phase.on.is_some()
}

pub(super) fn edge_loops<'s>(shape: &Shape<'_, 's>) -> Vec<Loop<'s>> {
    let mut loops = Vec::new();
    for edge in shape.course.edges.iter().filter(|edge| edge.limit.is_none()) {
        let ends = shape.course.ends(shape.document, edge);
        let message = match (edge.deviation, edge.heading) {
            (None, _) => format!("the return path `{ends}` has no limit; give it one under `deviations:`"),
            (_, Heading::Back) => format!("the way back `{ends}` has no `limit:`"),
            _ => format!("the deviation `{ends}` has no `limit:`, so the owner can take it again and again"),
        };
        let redoes = edge.from.map_or(Vec::new(), |from| vec![from, edge.to]);
        loops.push(Loop { kind: LoopKind::UnlimitedEdge, phase: shape.name(edge.to), message, redoes });
    }
    for (place, node) in shape.nodes.iter().enumerate() {
        let phase = shape.name(place);
        if let Some(taker) = node.handed_back_by {
            let message = format!("`{}` hands `{phase}` back each time that it fails", shape.name(taker));
            loops.push(Loop { kind: LoopKind::HandBack, phase, message, redoes: vec![place] });
        }
        if node.kind == AfterKind::OnCall {
            let message = format!("the owner can call for `{phase}` any number of times");
            loops.push(Loop { kind: LoopKind::OnCall, phase, message, redoes: vec![place] });
        }
    }
    loops
}

pub(super) fn repeat<'s>(phase: &Phase<'s>) -> Option<Loop<'s>> {
    let name = phase.name.raw;
    let (kind, message) = match &phase.until {
        Some(Until::Words(words)) => {
            (LoopKind::OpenRepeat, format!("`{name}` goes on until the owner says `end` (`until:` {})", words.quoted()))
        }
        _ if recurs(phase) => (LoopKind::Repeat, format!("`{name}` repeats for as long as it is open")),
        _ => return None,
    };
    Some(Loop { kind, phase: name, message, redoes: Vec::new() })
}

pub(super) fn waits<'s>(shape: &Shape<'_, 's>) -> Vec<Wait<'s>> {
    let document = shape.document;
    let from_outside = document.handoffs.iter().filter(|handoff| !handoff.counterparties.is_empty());
    let owed: Set<_> = from_outside.flat_map(|handoff| &handoff.to).map(|to| to.name).collect();
    let mut waits = Vec::new();
    for phase in document.work() {
        let kind = phase.after.as_ref().map(|after| after.kind);
        // Counted from a phase, an embargo needs a date if it counts back or that phase is left out.
        let needs_date = phase.not_before.as_ref().is_some_and(|when| match when.anchor {
            Anchor::Moment { .. } => true,
            Anchor::Phase(_) => when.offset.is_some_and(|offset| offset.count < 0),
            Anchor::Fixed(_) => false,
        });
        let before_entry = [
            (kind == Some(AfterKind::Conditional)).then_some(Awaited::Condition),
            owed.contains(phase.name.raw).then_some(Awaited::Arrival),
            needs_date.then_some(Awaited::Moment),
        ];
        let at_work = match (phase.level, phase.form) {
            (Some(Level::Never | Level::Supervised), _) => Some(Awaited::Approval),
            (_, Some(Form::Process { .. })) => Some(Awaited::InnerRun),
            (Some(Level::Manual | Level::Assisted), _) | (_, Some(Form::Human)) => Some(Awaited::Work),
            (None, _) if kind.is_some() => Some(Awaited::Undecided),
            _ => (kind == Some(AfterKind::Unknown)).then_some(Awaited::Undecided),
        };
        let is_bounded = document.header.bounded_by.is_some();
        let wait = |what, deadline| Wait { phase: phase.name.raw, what, deadline };
        // A phase's own deadline is not watched until it is open.
        waits.extend(before_entry.into_iter().flatten().map(|what| wait(what, is_bounded)));
        waits.extend(at_work.map(|what| wait(what, is_bounded || phase.by.is_some())));
    }
    waits
}
