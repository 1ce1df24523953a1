//! The most sends that a run can make.

use serde::Serialize;

use super::ending::{Loop, recurs, repeat};
use super::shape::Shape;
use crate::check::course::{Edge, Heading, set_bits};
use crate::ir::{AfterKind, Form, Phase};
use crate::plan::Level;

/// Counts saturate here.
const ENDLESS: u64 = u64::MAX;

#[derive(Debug, Serialize)]
pub struct Sends<'s> {
    /// Leaving out retries. `None` when the document sets no bound.
    pub most: Option<u64>,
    /// Some run makes that many. Otherwise it is an upper bound.
    pub exact: bool,
    /// With nothing failed, called for or done again, and one job for each repeat.
    pub straight_through: u64,
    pub unbounded_by: Vec<Loop<'s>>,
    /// Each is one send here. What its inner run sends is not counted.
    pub inner_runs: Vec<&'s str>,
}

fn is_inner_run(phase: &Phase<'_>) -> bool {
    matches!(phase.form, Some(Form::Process { .. }))
}

fn is_sent(phase: &Phase<'_>) -> bool {
    is_inner_run(phase) || !matches!(phase.level, Some(Level::Never | Level::Manual))
}

fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

fn uses(edge: &Edge) -> u64 {
    edge.limit.map_or(ENDLESS, u64::from)
}

/// `loops` are those that redo a stretch of the graph.
pub(super) fn count<'s>(shape: &Shape<'_, 's>, loops: &[Loop<'s>]) -> Sends<'s> {
    let (document, course) = (shape.document, &shape.course);
    // The sources of one deviation share its limit.
    let lines: Vec<_> = course.edges.chunk_by(|a, b| a.deviation.is_some() && a.deviation == b.deviation).collect();
    let (entries, ordinary) = (entries(shape, &restarts(shape, &lines)), shape.ordinary());
    let is_on_call = shape.nodes.iter().any(|node| node.kind == AfterKind::OnCall);
    // Each edge and each call can reopen a line that has closed.
    let reopenings = if is_on_call { ENDLESS } else { sum(lines.iter().map(|line| uses(&line[0]))) };

    let sent = || shape.places().filter(|&place| is_sent(shape.phase(place)));
    let sent_lines = || document.run_scoped.iter().filter(|line| is_sent(line));
    let of_phases = sent().map(|place| if recurs(shape.phase(place)) { ENDLESS } else { entries[place] });
    let of_lines =
        sent_lines().map(|line| if recurs(line) { ENDLESS } else { reopenings.saturating_add(1).saturating_mul(2) });
    let most = Some(sum(of_phases.chain(of_lines))).filter(|&most| most != ENDLESS);

    let mut leads_to_send: Vec<_> = shape.places().map(|place| u64::from(is_sent(shape.phase(place)))).collect();
    course.spread_back(0, &mut leads_to_send);
    let reopens_a_line = sent_lines().any(|line| !recurs(line));
    let redoing = loops.iter().filter(|found| {
        reopens_a_line || found.redoes.is_empty() || found.redoes.iter().any(|&at| leads_to_send[at] != 0)
    });
    let all = || document.work();
    let repeats = all().filter(|phase| is_sent(phase) && recurs(phase)).filter_map(repeat);

    let is_simple = |place: usize| {
        let node = &shape.nodes[place];
        let may_be_reopened = node.is_optional && entries[place] > 1;
        let is_decided = shape.phase(place).level.is_some() && node.kind != AfterKind::Unknown;
        ordinary[place] && is_decided && !node.takes_failures && !may_be_reopened
    };
    let goes_back = |edge: &Edge| edge.heading == Heading::Back && edge.from.is_some_and(|from| ordinary[from]);
    let opens_once =
        |line: &Phase<'_>| reopenings == 0 && line.from.is_none_or(|from| ordinary[course.place[from.index]]);
    Sends {
        most,
        exact: most.is_some()
            && sent().all(is_simple)
            && course.edges.iter().all(goes_back)
            && sent_lines().all(opens_once),
        straight_through: sent().filter(|&place| ordinary[place]).count() as u64
            + sum(sent_lines().map(|line| if recurs(line) { 1 } else { 2 })),
        unbounded_by: if most.is_none() { redoing.cloned().chain(repeats).collect() } else { Vec::new() },
        inner_runs: all().filter(|phase| is_inner_run(phase)).map(|phase| phase.name.raw).collect(),
    }
}

/// For each phase, how often edges can withdraw or reopen it.
fn restarts(shape: &Shape<'_, '_>, lines: &[&[Edge]]) -> Vec<u64> {
    let count = shape.places().len();
    let mut restarts = vec![0_u64; count];
    // Those with no limit need no counting, and so share one bit.
    let (limited, unlimited): (Vec<&[Edge]>, Vec<_>) = lines.iter().partition(|line| line[0].limit.is_some());
    let unlimited = unlimited.concat();
    let groups: Vec<_> = limited.into_iter().chain((!unlimited.is_empty()).then_some(&unlimited[..])).collect();
    for batch in groups.chunks(64) {
        let (mut reached, mut from_any) = (vec![0_u64; count], 0);
        for (bit, edge) in batch.iter().enumerate().flat_map(|(bit, line)| line.iter().map(move |edge| (bit, edge))) {
            reached[edge.to] |= 1 << bit;
            match edge.from {
                Some(from) => reached[from] |= 1 << bit,
                None => from_any |= 1 << bit,
            }
        }
        shape.course.spread_onward(0, &mut reached);
        // Neighbours are mostly reached by the same edges.
        let mut last = (0, 0);
        for (restarts, bits) in restarts.iter_mut().zip(reached.iter().map(|bits| bits | from_any)) {
            if bits != last.0 {
                last = (bits, sum(set_bits(bits).map(|bit| uses(&batch[bit][0]))));
            }
            *restarts = restarts.saturating_add(last.1);
        }
    }
    restarts
}

/// For each phase, how often it can be entered.
fn entries(shape: &Shape<'_, '_>, restarts: &[u64]) -> Vec<u64> {
    // `calls` counts the times that a phase, or one before it, is called out of turn.
    let (mut entries, mut calls, mut all_calls) = (Vec::<u64>::new(), Vec::<u64>::new(), 0_u64);
    for (place, node) in shape.nodes.iter().enumerate() {
        let failures = sum(shape.course.waits[place].iter().map(|&wait| entries[wait]));
        let own_calls = match node.kind {
            AfterKind::OnCall => ENDLESS,
            _ if node.takes_failures => failures,
            _ => 0,
        };
        let earlier_calls = sum(shape.course.needs[place].iter().map(|&need| calls[need])).min(all_calls);
        let in_turn = u64::from(node.kind != AfterKind::Exception || !node.stand_ins.is_empty());
        // A call reopens what was skipped, and an optional phase can be skipped after it was sent.
        let reopened = if node.is_optional && !node.is_gate { earlier_calls } else { 0 };
        let handed_back = if node.handed_back_by.is_some() { ENDLESS } else { 0 };
        entries.push(sum([in_turn, restarts[place], own_calls, reopened, handed_back]));
        calls.push(earlier_calls.saturating_add(own_calls));
        all_calls = all_calls.saturating_add(own_calls);
    }
    entries
}
