//! Gates that are still there, but hold back less than they did.

use super::controls::is_gate;
use super::likeness::Likeness;
use super::matching::{Matching, nth};
use super::spelling::{says_or, with_new_names};
use super::{Changes, Kind, SHOWN_NAMES, names};
use crate::author::flow::{GATES_AT_ONCE, Liberties, Shape, Sweeper, Swept};
use crate::check::course::{Edge, Place, set_bits};
use crate::check::jumps::jumps;
use crate::ir::{After, AfterKind, Map, Set};

/// For each gate of a batch, the first few phases of the new document that it has lost in one way.
struct Losses {
    phases: [Vec<usize>; GATES_AT_ONCE],
    full: u64,
}

impl Losses {
    fn new() -> Self {
        Self { phases: std::array::from_fn(|_| Vec::new()), full: 0 }
    }

    fn note(&mut self, gates: u64, phase: usize) {
        for bit in set_bits(gates & !self.full) {
            self.phases[bit].push(phase);
            self.full |= u64::from(self.phases[bit].len() > SHOWN_NAMES) << bit;
        }
    }
}

/// Where a phase is entered. A run-scoped line opens with its `from:` phase, or with the run.
fn opening(shape: &Shape<'_, '_>, index: usize) -> Option<Place> {
    let places = &shape.course.place;
    places.get(index).copied().or_else(|| nth(shape.document, index).from.map(|from| places[from.index]))
}

pub(super) fn compare(old: &Shape<'_, '_>, new: &Shape<'_, '_>, matching: &Matching<'_, '_>, changes: &mut Changes) {
    let jumped = compare_jumps(old, new, matching, changes);
    compare_joins(matching, changes);
    let places = |(was, now): (usize, usize)| Some((*old.course.place.get(was)?, *new.course.place.get(now)?));
    let is_still_gate = |&(was, now): &(Place, Place)| is_gate(old.phase(was)) && is_gate(new.phase(now));
    let gates: Vec<_> = matching.kept().filter_map(places).filter(is_still_gate).collect();
    let likeness = Likeness::new(matching);
    likeness.compare_levels(matching, changes);
    let stays = |(was, now)| was == now && opening(old, was) == opening(new, now);
    if likeness.is_idle() && old.runs_like(new) && matching.kept().all(stays) {
        return;
    }
    let sweepers = |edges| [old, new].map(|shape| Sweeper::new(shape, Liberties { edges, waivers: false }));
    let (plain, deviating) = (sweepers(false), new.has_detours().then(|| sweepers(true)));
    let kept: Vec<_> =
        matching.kept().map(|(was, now)| (now, opening(old, was), opening(new, now), places((was, now)))).collect();
    for batch in gates.chunks(GATES_AT_ONCE) {
        let (old_gates, new_gates): (Vec<_>, Vec<_>) = batch.iter().copied().unzip();
        let sweep = |[before, after]: &[Sweeper<'_, '_, '_>; 2]| {
            [before.sweep(&old_gates, old.places()), after.sweep(&new_gates, new.places())]
        };
        let guards = |swept: &Swept, at: Option<Place>| at.map_or(0, |at| swept.guards.at(at));
        let awaited = |swept: &Swept, at: Option<Place>| at.map_or(0, |at| swept.awaited.at(at));
        let ([before, after], with_edges) = (sweep(&plain), deviating.as_ref().map(sweep));
        let [mut unguarded, mut by_edge, mut taken_over, mut unseen] = [(); 4].map(|()| Losses::new());
        for &(now, from, to, both) in &kept {
            let lost = guards(&before, from) & !guards(&after, to) | awaited(&before, from) & !awaited(&after, to);
            unguarded.note(lost, now);
            if let Some([before, after]) = &with_edges {
                by_edge.note(guards(before, from) & !guards(after, to) & !lost, now);
            }
            unseen.note(both.map_or(0, |(from, to)| before.ahead.at(from) & !after.ahead.at(to)), now);
        }
        let prepares_for = |now: usize| new.course.place.get(now).map_or(0, |&at| after.ahead.at(at));
        for relation in [guards, awaited] {
            for (now, wanted) in likeness.gates_wanted(|was| relation(&before, opening(old, was)), prepares_for) {
                taken_over.note(wanted & !relation(&after, opening(new, now)), now);
            }
        }
        // A last gate holds back nothing but the close of the run.
        let last = !new.places().fold(0, |gates, place| gates | after.awaited.at(place));
        let passed_over = last & with_edges.map_or(0, |[before, after]| after.passable & !before.passable);

        for (bit, &place) in new_gates.iter().enumerate() {
            let (gate, is_reported) = (new.phase(place).name, jumped.contains(&place));
            let mut report = |losses: &mut Losses, wording: fn(String, String) -> String| {
                let phases = &mut losses.phases[bit];
                phases.sort_unstable();
                phases.dedup();
                let Some(&first) = phases.first() else { return };
                let names = names(phases.iter().map(|&index| nth(new.document, index).name.raw));
                changes.add(Kind::BypassedGate, nth(new.document, first).name.span(), wording(names, gate.quoted()));
            };
            report(&mut unguarded, |phases, gate| format!("{phases} can now start without a yes at the gate {gate}"));
            report(&mut taken_over, |phases, gate| {
                format!("{phases} may do work that the gate {gate} guarded, outside it")
            });
            report(&mut unseen, |phases, gate| {
                format!("the gate {gate} can now be passed without waiting for {phases}")
            });
            if !is_reported {
                report(&mut by_edge, |phases, gate| {
                    format!("by a deviation, {phases} can now start without the gate {gate}")
                });
            }
            if !is_reported && passed_over >> bit & 1 == 1 {
                let message = format!("by a deviation, a run can now close without the gate {}", gate.quoted());
                changes.add(Kind::BypassedGate, gate.span(), message);
            }
        }
    }
}

/// Reports each deviation over a gate that is new, has another condition or can be taken more often. Returns those gates.
fn compare_jumps(
    old: &Shape<'_, '_>,
    new: &Shape<'_, '_>,
    matching: &Matching<'_, '_>,
    changes: &mut Changes,
) -> Set<Place> {
    let uses = |edge: &Edge| edge.limit.map_or(u64::MAX, u64::from);
    let successor = |place: Place| matching.successors[old.course.order[place]];
    // Marks within a condition count, as in `< 5` and `> 5`.
    let condition = |shape: &Shape<'_, '_>, edge: &Edge, renamed| {
        let words = edge.deviation.map(|line| with_new_names(shape.document.deviations[line].words, renamed));
        words.unwrap_or_default().trim_end_matches('.').to_lowercase()
    };
    let (mut allowed, unchanged) = (Map::<_, Map<String, u64>>::default(), Map::default());
    for edge in old.course.edges.iter().filter(|edge| edge.deviation.is_some()) {
        let conditions = allowed.entry((edge.from.map(successor), successor(edge.to))).or_default();
        let count = conditions.entry(condition(old, edge, &matching.renamed)).or_default();
        *count = count.saturating_add(uses(edge));
    }
    let mut jumped = Set::default();
    for (edge, gate) in jumps(new.document, &new.course) {
        let index = |place: Place| Some(new.course.order[place]);
        let was_gate = matching.predecessors[new.course.order[gate]].is_some_and(|was| is_gate(nth(old.document, was)));
        let conditions = allowed.get_mut(&(edge.from.map(index), index(edge.to)));
        let how = match conditions.map(|conditions| conditions.get_mut(&condition(new, edge, &unchanged))) {
            Some(Some(left)) if *left >= uses(edge) => {
                *left -= if *left == u64::MAX { 0 } else { uses(edge) };
                continue;
            }
            _ if !was_gate => continue,
            Some(None) => "has another condition, and passes",
            Some(Some(_)) => "can be taken more often, and passes",
            None => "is new, and passes",
        };
        let (ends, name) = (new.course.ends(new.document, edge), new.name(gate));
        changes.add(Kind::BypassedGate, edge.span, format!("the deviation `{ends}` {how} over the gate `{name}`"));
        jumped.insert(gate);
    }
    jumped
}

/// A gate that a phase required, and that is now one of several choices. This runner waits for them all, but the
/// document no longer says that it must.
fn compare_joins(matching: &Matching<'_, '_>, changes: &mut Changes) {
    let offers_choice = |after: &After<'_>| after.sources.len() + usize::from(after.trigger) > 1 && says_or(after);
    for (was, now) in matching.kept() {
        let (was, now) = (nth(matching.old, was), nth(matching.new, now));
        let (Some(before), Some(after)) = (&was.after, &now.after) else { continue };
        if offers_choice(before) || !offers_choice(after) || after.kind == AfterKind::Exception {
            continue;
        }
        let was_gate = |&index: &usize| is_gate(&matching.old.phases[index]);
        let required = before.sources.iter().filter(|source| !source.optional).map(|source| source.phase.index);
        let required: Set<_> = required.filter(was_gate).filter_map(|index| matching.successors[index]).collect();
        for gate in after.sources.iter().filter(|source| required.contains(&source.phase.index)) {
            let message =
                format!("the gate `{}` is now only one of the ways to {}", gate.phase.name, now.name.quoted());
            changes.add(Kind::BypassedGate, after.span, message);
        }
    }
}
