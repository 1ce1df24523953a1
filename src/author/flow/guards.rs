//! The nearest gates that guard each phase. What guards those guards the phase too, so the lists stay short.

use serde::Serialize;

use super::shape::Shape;
use super::sweep::{GATES_AT_ONCE, Liberties, Sets, Sweeper, Swept};
use crate::check::course::{Place, set_bits};
use crate::ir::Phase;
use crate::plan::Level;

/// The most gates in one list.
pub const MOST_NAMED: usize = 32;

#[derive(Debug, Serialize)]
pub struct Guarded<'s> {
    pub name: &'s str,
    /// `None` for a blank, and for a run-scoped line that states none.
    pub level: Option<Level>,
    pub run_scoped: bool,
    /// They have said yes before the phase is entered, in every run with no deviation and no `skip:` at a gate.
    pub guards: Vec<&'s str>,
    /// The same, whatever edges the owner takes.
    pub guards_despite_edges: Vec<&'s str>,
    /// The same, in every run.
    pub guards_always: Vec<&'s str>,
    /// With no deviation the phase waits for their yes too, but only if they take part in the run.
    pub guards_if_entered: Vec<&'s str>,
    /// Some list was cut short at [`MOST_NAMED`].
    pub more: bool,
}

#[derive(Clone, Default)]
struct Nearest {
    gates: Vec<Place>,
    more: bool,
}

/// The phases in document order, and then the run-scoped lines.
pub(super) fn guarded<'s>(shape: &Shape<'_, 's>) -> Vec<Guarded<'s>> {
    let guards = |edges, waivers| nearest(shape, Liberties { edges, waivers }, |swept| swept.guards);
    let plain = guards(false, false);
    let despite_edges = shape.has_detours().then(|| guards(true, false));
    let (always, awaited) = (guards(true, true), nearest(shape, Liberties::default(), |swept| swept.awaited));
    let describe = |phase: &Phase<'s>, place: Option<Place>| {
        let none = Nearest::default();
        let lists = [&plain, despite_edges.as_ref().unwrap_or(&plain), &always, &awaited]
            .map(|list| place.map_or(&none, |place| &list[place]));
        let [guards, guards_despite_edges, guards_always, mut guards_if_entered] =
            lists.map(|list| list.gates.iter().rev().map(|&gate| shape.name(gate)).collect::<Vec<_>>());
        guards_if_entered.retain(|gate| !guards.contains(gate));
        Guarded {
            name: phase.name.raw,
            level: phase.level,
            run_scoped: phase.after.is_none(),
            guards,
            guards_despite_edges,
            guards_always,
            guards_if_entered,
            more: lists.iter().any(|list| list.more),
        }
    };
    let (document, places) = (shape.document, &shape.course.place);
    let phases = document.phases.iter().zip(places).map(|(phase, &place)| describe(phase, Some(place)));
    // A line opens when its `from:` phase is entered.
    let lines = document.run_scoped.iter().map(|line| describe(line, line.from.map(|from| places[from.index])));
    phases.chain(lines).collect()
}

/// Takes the gates from last to first, so that those nearer to a phase are known before those behind them.
fn nearest(shape: &Shape<'_, '_>, liberties: Liberties, relation: fn(Swept) -> Sets) -> Vec<Nearest> {
    let (sweeper, gates, count) = (Sweeper::new(shape, liberties), shape.gates(), shape.places().len());
    let may_cut = gates.len() > GATES_AT_ONCE && !(liberties.edges && shape.has_detours());
    let waists = if may_cut { waists(shape) } else { Vec::new() };
    let mut lists = vec![Nearest::default(); count];
    let mut end = count;
    for batch in gates.rchunks(GATES_AT_ONCE) {
        let start = waists[..waists.partition_point(|&waist| waist <= batch[0])].last().copied().unwrap_or(0);
        let sets = relation(sweeper.sweep(batch, start..end));
        let (mut over_the_rest, mut next_end) = (u64::MAX, end);
        for place in (start..end).rev() {
            // Past a waist that guards all after it, no earlier gate can be the nearest.
            if batch.binary_search(&place).is_ok_and(|bit| over_the_rest >> bit & 1 == 1)
                && waists.binary_search(&place).is_ok()
            {
                next_end = place + 1;
            }
            over_the_rest &= sets.at(place);
            let list = &mut lists[place];
            let mut open = list.gates.iter().fold(sets.at(place), |open, &nearer| open & !sets.at(nearer));
            while let Some(bit) = set_bits(open).next().filter(|_| !list.more) {
                list.more = list.gates.len() == MOST_NAMED;
                list.gates.extend((!list.more).then_some(batch[bit]));
                open &= !(1 << bit | sets.at(batch[bit]));
            }
        }
        end = next_end;
    }
    lists
}

/// The places that no link passes by.
fn waists(shape: &Shape<'_, '_>) -> Vec<Place> {
    let (mut waists, mut earliest_need) = (Vec::new(), Place::MAX);
    for place in shape.places().rev() {
        waists.extend((earliest_need >= place).then_some(place));
        earliest_need = earliest_need.min(shape.course.needs[place].first().copied().unwrap_or(place));
    }
    waists.reverse();
    waists
}
