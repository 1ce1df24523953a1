//! Which phases cannot start without a gate's yes, worked out for 64 gates at once. Each gate is one bit.
//!
//! A gate that has not said yes is either *stuck* (still to be answered, or rejected) or *absent* (not entered).
//! For each case the sweep follows what then cannot happen, by the engine's own rules of entry. A gate guards what
//! cannot be entered in either case. Wherever a rule is simplified, it errs towards "can happen".

use std::ops::Range;

use super::shape::Shape;
use crate::check::course::{Edge, Heading, Place};
use crate::ir::AfterKind;

pub const GATES_AT_ONCE: usize = u64::BITS as usize;
/// After this many passes over detours that lead to one another, every source counts as unguarded.
const MOST_PASSES: usize = 16;
const ALL: u64 = u64::MAX;

/// What people may do in the runs that an answer covers, besides approving, rejecting and judging conditions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Liberties {
    /// The owner takes deviations and return paths.
    pub edges: bool,
    /// The person of a `never` gate says `skip:`.
    pub waivers: bool,
}

/// A set of gates for each phase in a stretch of the order. Outside the stretch, each set is empty.
#[derive(Clone, PartialEq)]
pub struct Sets {
    first: Place,
    bits: Vec<u64>,
}

impl Sets {
    fn new(stretch: &Range<Place>, bits: u64) -> Self {
        Self { first: stretch.start, bits: vec![bits; stretch.len()] }
    }

    pub fn at(&self, place: Place) -> u64 {
        self.bits.get(place.wrapping_sub(self.first)).copied().unwrap_or(0)
    }

    fn set(&mut self, place: Place, bits: u64) {
        self.bits[place - self.first] = bits;
    }

    fn add(&mut self, places: &[Place], bits: u64) {
        places.iter().filter_map(|place| place.checked_sub(self.first)).for_each(|at| self.bits[at] |= bits);
    }

    fn in_any(&self, places: &[Place]) -> u64 {
        places.iter().fold(0, |bits, &place| bits | self.at(place))
    }

    fn in_all(&self, places: &[Place]) -> u64 {
        places.iter().fold(ALL, |bits, &place| bits & self.at(place))
    }
}

pub struct Swept {
    /// The phase is entered only after these gates have said yes.
    pub guards: Sets,
    /// The phase is entered only after these gates have said yes or been left out.
    pub awaited: Sets,
    /// The gates that are this phase, or need it.
    pub ahead: Sets,
    /// The gates that an edge can pass over for good.
    pub passable: u64,
}

/// For each phase, the gates without whose yes it cannot do each thing.
struct Cannot {
    enter: Sets,
    deliver: Sets,
    /// Stop holding back what needs it.
    settle: Sets,
    /// Be lost in a way that a stand-in makes up for.
    be_replaced: Sets,
}

pub struct Sweeper<'a, 'd, 's> {
    shape: &'a Shape<'d, 's>,
    liberties: Liberties,
    can_be_absent: Vec<bool>,
    /// Having been left out, it may yet be called.
    can_be_recalled: Vec<bool>,
    has_edge_from_any: bool,
}

/// What stays the same through the passes of one sweep.
struct Batch {
    stretch: Range<Place>,
    own: Sets,
    behind: Sets,
    ahead: Sets,
    /// The gates that are sure to be entered once this phase is.
    bound_to_follow: Sets,
    /// The gates that are absent only if this phase is.
    silenced: Sets,
    never_absent: u64,
}

/// What one pass learns of detours, and the next builds on.
#[derive(Clone, PartialEq)]
struct Known {
    guards: Sets,
    /// The gates that may stand withdrawn while this phase is a detour's target.
    withdrawn: Sets,
    passable: u64,
}

impl<'a, 'd, 's> Sweeper<'a, 'd, 's> {
    pub fn new(shape: &'a Shape<'d, 's>, liberties: Liberties) -> Self {
        // Going back decides gates afresh, and so gets round none.
        let liberties = Liberties { edges: liberties.edges && shape.has_detours(), ..liberties };
        let has_edge_from_any = shape.course.edges.iter().any(|edge| edge.from.is_none());
        let mut sweeper =
            Self { shape, liberties, can_be_absent: Vec::new(), can_be_recalled: Vec::new(), has_edge_from_any };
        for (place, (node, waits)) in shape.nodes.iter().zip(&shape.course.waits).enumerate() {
            let is_skippable = sweeper.is_skippable(place);
            let lacks_reason = !node.has_own_reason && waits.iter().all(|&wait| sweeper.can_be_absent[wait]);
            let is_target = sweeper.edges_to(place).any(|edge| edge.heading != Heading::Back);
            let follows_a_call = !is_skippable && waits.iter().any(|&wait| sweeper.can_be_recalled[wait]);
            let is_absent = !sweeper.is_never_judged(place) && (is_skippable || lacks_reason);
            sweeper.can_be_absent.push(is_absent);
            sweeper
                .can_be_recalled
                .push(is_target || follows_a_call || node.takes_failures || node.kind == AfterKind::OnCall);
        }
        sweeper
    }

    fn is_skippable(&self, place: Place) -> bool {
        let node = &self.shape.nodes[place];
        node.is_skippable || self.liberties.waivers && node.is_waivable
    }

    /// Whether it is `a, or b when …` with an `a` that is never absent, and nothing else can leave it out.
    fn is_never_judged(&self, place: Place) -> bool {
        let (node, course) = (&self.shape.nodes[place], &self.shape.course);
        let sources = self.shape.phase(place).after.iter().flat_map(|after| &after.sources);
        let mut firsts = sources.filter(|source| source.unconditional).map(|source| course.place[source.phase.index]);
        let has_other_way_out = node.is_optional && !node.is_gate || self.liberties.waivers && node.is_waivable;
        !has_other_way_out && firsts.any(|first| self.can_be_absent.get(first) == Some(&false))
    }

    fn edges_to(&self, place: Place) -> impl Iterator<Item = &'a Edge> + use<'a> {
        let edges = &self.shape.course.edges;
        let indices = if self.liberties.edges { &self.shape.edges_to[place][..] } else { &[] };
        indices.iter().map(move |&index| &edges[index])
    }

    /// The first of `gates` is bit 0. With detours, `stretch` must be the whole order.
    pub fn sweep(&self, gates: &[Place], stretch: Range<Place>) -> Swept {
        let batch = self.batch(gates, stretch);
        let all = |bits| Sets::new(&batch.stretch, bits);
        let mut known = Known { guards: all(ALL), withdrawn: all(0), passable: 0 };
        let mut passes = 1;
        let awaited = loop {
            if passes == MOST_PASSES {
                known = Known { guards: all(0), withdrawn: all(ALL), passable: ALL };
            }
            let before = self.liberties.edges.then(|| known.clone());
            let awaited = self.pass(&batch, &mut known);
            if passes == MOST_PASSES || before.is_none_or(|before| before == known) {
                break awaited;
            }
            passes += 1;
        };
        Swept { guards: known.guards, awaited, ahead: batch.ahead, passable: known.passable }
    }

    fn batch(&self, gates: &[Place], stretch: Range<Place>) -> Batch {
        let course = &self.shape.course;
        let (mut own, mut never_absent) = (Sets::new(&stretch, 0), 0);
        for (bit, &gate) in gates.iter().enumerate() {
            own.set(gate, 1 << bit);
            never_absent |= u64::from(!self.can_be_absent[gate]) << bit;
        }
        let [mut behind, mut ahead, mut silenced, mut bound_to_follow] = [(); 4].map(|()| own.clone());
        course.spread_onward(stretch.start, &mut behind.bits);
        course.spread_back(stretch.start, &mut ahead.bits);
        for place in stretch.clone().rev() {
            if self.is_skippable(place) {
                bound_to_follow.set(place, own.at(place));
            } else {
                silenced.add(&course.waits[place], silenced.at(place));
            }
            bound_to_follow.add(&course.waits[place], bound_to_follow.at(place));
            if self.can_be_recalled[place] {
                silenced.set(place, 0);
            }
        }
        Batch { stretch, own, behind, ahead, bound_to_follow, silenced, never_absent }
    }

    /// Returns the gates that each phase awaits.
    fn pass(&self, batch: &Batch, known: &mut Known) -> Sets {
        let none = || Sets::new(&batch.stretch, 0);
        let [mut stuck, mut absent] =
            [(); 2].map(|()| Cannot { enter: none(), deliver: none(), settle: none(), be_replaced: none() });
        // The gates that hold this phase back no longer, if an edge has passed over them.
        let mut released = none();
        for place in batch.stretch.clone() {
            let (needs, own) = (&self.shape.course.needs[place], batch.own.at(place));
            let (mut is_released, mut withdrawn) = (released.in_any(needs), 0);
            // The gates without whose yes no detour leads here.
            let (mut no_detour_if_stuck, mut no_detour_if_absent) = (ALL, ALL);
            let standing = batch.behind.in_any(needs) & !known.passable;
            for edge in self.edges_to(place) {
                let at_source = edge.from.map_or(0, |from| known.guards.at(from));
                if edge.heading == Heading::Back || edge.from.is_none() {
                    is_released |= !at_source & !batch.ahead.at(place);
                }
                if edge.heading != Heading::Back {
                    let taken =
                        !at_source & edge.from.map_or(ALL, |from| batch.ahead.at(from) | known.withdrawn.at(from));
                    let lands =
                        if edge.heading == Heading::Onward { taken & !batch.bound_to_follow.at(place) } else { 0 };
                    (withdrawn, is_released, known.passable) =
                        (withdrawn | taken, is_released | lands, known.passable | lands);
                    no_detour_if_stuck &= at_source | standing & !taken;
                    no_detour_if_absent &= at_source;
                }
            }
            let held = stuck.settle.in_any(needs) & !(is_released & known.passable);
            let if_stuck = self.cannot_enter(&stuck, place, held, standing);
            stuck.settle.set(place, if_stuck & held | own);
            self.record(&mut stuck, place, if_stuck & no_detour_if_stuck, own);
            let if_absent = self.cannot_enter(&absent, place, 0, 0) & no_detour_if_absent;
            self.record(&mut absent, place, if_absent, own | batch.silenced.at(place));

            let guards = stuck.enter.at(place) & (if_absent | batch.never_absent);
            known.guards.set(place, guards);
            known.withdrawn.set(place, withdrawn);
            // A detour brings back what follows its source, even if an earlier one passed that over.
            let is_detour = |&edge: &usize| self.shape.course.edges[edge].heading != Heading::Back;
            if self.liberties.edges && (self.has_edge_from_any || self.shape.edges_from[place].iter().any(is_detour)) {
                is_released |= !guards & !batch.ahead.at(place);
            }
            released.set(place, is_released);
        }
        stuck.enter
    }

    /// By any way in but an edge. `held` keeps its turn from coming, and `standing` holds back a call.
    fn cannot_enter(&self, cannot: &Cannot, place: Place, held: u64, standing: u64) -> u64 {
        let (node, course) = (&self.shape.nodes[place], &self.shape.course);
        let no_stand_in = cannot.deliver.in_all(&node.stand_ins) | cannot.be_replaced.in_all(&course.needs[place]);
        let no_reason = match node.kind {
            AfterKind::Exception | AfterKind::OnCall => ALL,
            _ if node.has_own_reason => 0,
            _ => cannot.deliver.in_all(&course.waits[place]),
        };
        let no_call = match node.kind {
            AfterKind::OnCall => standing,
            _ if node.takes_failures => cannot.enter.in_all(&course.waits[place]),
            _ => ALL,
        };
        (held | no_reason & no_stand_in) & no_call
    }

    fn record(&self, cannot: &mut Cannot, place: Place, enter: u64, deliver: u64) {
        let node = &self.shape.nodes[place];
        cannot.enter.set(place, enter);
        cannot.deliver.set(place, enter | deliver);
        let no_cut_off = cannot.be_replaced.in_all(&self.shape.course.needs[place]);
        let be_replaced = match (node.is_gate, node.kind) {
            (true, AfterKind::Exception) => no_cut_off,
            (true, _) => ALL,
            (false, _) if node.has_taker => no_cut_off & enter,
            (false, _) => no_cut_off,
        };
        cannot.be_replaced.set(place, be_replaced);
    }
}
