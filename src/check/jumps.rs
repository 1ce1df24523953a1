//! Forward deviations that start their target without a gate that comes before it.

use super::course::{Course, Edge, Heading, Place, set_bits};
use super::flow::Flow;
use crate::diagnostic::{Findings, Rule};
use crate::ir::{AfterKind, Deviation, Document};
use crate::plan::Level;

/// Each forward edge that leaves at or before a gate and lands after it, with the last such gate.
pub fn jumps<'c>(document: &Document<'_>, course: &'c Course) -> Vec<(&'c Edge, Place)> {
    jumps_over(document, course, Level::is_gate)
}

fn jumps_over<'c>(document: &Document<'_>, course: &'c Course, counts: fn(Level) -> bool) -> Vec<(&'c Edge, Place)> {
    let phase = |place: Place| &document.phases[course.order[place]];
    let kind = |place: Place| phase(place).after.as_ref().map(|after| after.kind);
    // An exception phase is no part of the ordinary way, so nothing is lost by going round it.
    let is_gate = |place: Place| phase(place).level.is_some_and(counts) && kind(place) != Some(AfterKind::Exception);
    // A gate may put a question to a side phase, and then be asked again.
    let consults = |edge: &Edge| {
        edge.heading == Heading::OnwardAndBack
            && matches!(kind(edge.to), Some(AfterKind::Conditional | AfterKind::Exception))
    };
    let mut onward: Vec<_> =
        course.edges.iter().filter(|edge| matches!(edge.heading, Heading::Onward | Heading::OnwardAndBack)).collect();
    onward.sort_by_key(|edge| edge.from);
    let mut found = Vec::new();
    for batch in onward.chunks(64) {
        let first = batch[0].from.unwrap_or(0);
        let length = batch.iter().map(|edge| edge.to + 1 - first).max().unwrap_or(0);
        let from_any =
            (0..).zip(batch).filter(|(_, edge)| edge.from.is_none()).fold(0, |bits, (bit, _)| bits | 1 << bit);
        let (mut withdrawn, mut before) = (vec![from_any; length], vec![0; length]);
        for (bit, edge) in batch.iter().enumerate() {
            edge.from.iter().for_each(|from| withdrawn[from - first] |= 1 << bit);
            before[edge.to - first] |= 1 << bit;
        }
        course.spread_onward(first, &mut withdrawn);
        course.spread_back(first, &mut before);
        let mut unanswered = u64::MAX;
        for gate in (first..first + length).rev().filter(|&place| is_gate(place)) {
            for bit in set_bits(withdrawn[gate - first] & before[gate - first] & unanswered) {
                let edge = batch[bit];
                if edge.to != gate && !(edge.from == Some(gate) && consults(edge)) {
                    found.push((edge, gate));
                    unanswered ^= 1 << bit;
                }
            }
        }
    }
    found.sort_by_key(|(edge, _)| edge.deviation);
    found
}

pub(super) fn check(document: &Document<'_>, flow: &Flow, findings: &mut Findings) {
    let goes_up_the_list = |line: &Deviation<'_>| match line.from[..] {
        [] => document.phases[line.to.index].after.as_ref().is_none_or(|after| after.sources.is_empty()),
        _ => line.from.iter().all(|from| from.index >= line.to.index),
    };
    let is_listed_in_order = || flow.forward.iter().all(|link| link.from < link.to);
    if document.deviations.is_empty() || document.deviations.iter().all(goes_up_the_list) && is_listed_in_order() {
        return;
    }
    let Some(course) = Course::new(document, flow) else { return };
    // Where it passes over several gates, a `never` one matters most.
    let mut jumps = [jumps_over(document, &course, |level| level == Level::Never), jumps(document, &course)].concat();
    jumps.sort_by_key(|(edge, _)| edge.deviation);
    jumps.dedup_by_key(|(edge, _)| edge.deviation);
    for (edge, gate) in jumps {
        let [gate, target] = [gate, edge.to].map(|place| document.phases[course.order[place]].name);
        let message = format!(
            "this deviation lets the run's owner start {} without a yes at the gate {}",
            target.quoted(),
            gate.quoted()
        );
        findings
            .add(Rule::PassesOverGate, edge.span, message)
            .related(gate.span(), "this gate is passed over")
            .help("if the gate must always be asked, make the deviation lead to the gate, or start after it");
    }
}
