//! Gives each row its height, and each arrow its points.

use super::{Edge, Grid, Layout, Point, Route, Rows, Size};

/// Arrows meet a box no nearer to its corner than this, and no nearer to each other where there is room.
const CORNER: f32 = 18.0;
const BETWEEN_ENDS: f32 = 18.0;
pub(super) const NARROWEST_TURN: f32 = 2.0 * CORNER + BETWEEN_ENDS;
/// An arrow leaves and reaches a row of boxes straight, for the length of its head.
const STUB: f32 = 9.0;
const LEAST_GAP: f32 = 8.0;
const MOST_GAP: f32 = 90.0;
/// A gap grows with the longest sideways move in it, so that lines do not run together.
const GAP_SLOPE: f32 = 0.2;

pub(super) fn finish(grid: &Grid, rows: &Rows, middles: &[f32], edges: &[Edge]) -> Layout {
    let ends = ends(grid, middles);
    let (mut bands, mut y) = (Vec::with_capacity(rows.len()), 0.0);
    for (number, row) in rows.iter().enumerate() {
        let slots = || row.iter().map(|&slot| &grid.slots[slot]);
        let stubs = if number % 2 == 0 { 2.0 * STUB } else { 0.0 };
        let bottom = y + slots().map(|slot| slot.size.height).fold(0.0, f32::max) + stubs;
        bands.push((y, bottom));
        let moves = slots().flat_map(|slot| &slot.below).map(|&segment| (ends[segment].0 - ends[segment].1).abs());
        y = bottom + (LEAST_GAP + GAP_SLOPE * moves.fold(0.0, f32::max)).min(MOST_GAP).round();
    }
    let middle = |slot: usize| {
        let (top, bottom) = bands[grid.slots[slot].row];
        Point { x: middles[slot], y: f32::midpoint(top, bottom) }
    };
    let downwards = |segment: usize| {
        let (upper, lower) = (grid.segments[segment].upper, grid.segments[segment].lower);
        // A line runs on behind its caption, and stops at the outline of a box.
        let reach =
            |slot: usize| if grid.slots[slot].edge.is_none() { grid.slots[slot].size.height / 2.0 } else { 0.0 };
        let (start, end) = ends[segment];
        [
            Point { x: start, y: middle(upper).y + reach(upper) },
            Point { x: start, y: bands[grid.slots[upper].row].1 },
            Point { x: end, y: bands[grid.slots[lower].row].0 },
            Point { x: end, y: middle(lower).y - reach(lower) },
        ]
    };
    let routes = grid.chains.iter().zip(edges).map(|(chain, edge)| {
        let (mut points, mut at) = (Vec::new(), edge.from);
        for segment in chain.segments.clone() {
            let mut stretch = downwards(segment);
            if at != grid.segments[segment].upper {
                stretch.reverse();
            }
            points.extend(stretch);
            at = grid.opposite(segment, at);
        }
        Route { points, caption: middle(chain.caption) }
    });
    let width = grid.slots.iter().zip(middles).map(|(slot, x)| x + slot.size.width / 2.0).fold(0.0, f32::max);
    let boxes = (0..grid.slots.len()).take_while(|&slot| grid.slots[slot].edge.is_none());
    Layout { size: Size { width, height: y }, boxes: boxes.map(middle).collect(), routes: routes.collect() }
}

/// Where each segment meets its upper and its lower slot.
fn ends(grid: &Grid, middles: &[f32]) -> Vec<(f32, f32)> {
    let mut ends = vec![(0.0, 0.0); grid.segments.len()];
    for (index, slot) in grid.slots.iter().enumerate() {
        let spreads = slot.edge.is_none() || slot.below.is_empty();
        let reach = if spreads { (slot.size.width / 2.0 - CORNER).max(0.0) } else { 0.0 };
        for (is_upper, segments) in [(true, &slot.below), (false, &slot.above)] {
            let mut wanted: Vec<_> = segments.iter().map(|&at| (middles[grid.opposite(at, index)], at)).collect();
            wanted.sort_by(|one, other| one.0.total_cmp(&other.0));
            spread(&mut wanted, middles[index] - reach, middles[index] + reach);
            for (x, segment) in wanted {
                *if is_upper { &mut ends[segment].0 } else { &mut ends[segment].1 } = x.round();
            }
        }
    }
    ends
}

/// Moves sorted places apart, and within the bounds.
fn spread(places: &mut [(f32, usize)], left: f32, right: f32) {
    let step = BETWEEN_ENDS.min((right - left) / (places.len().max(2) - 1) as f32);
    let (mut least, mut most) = (left, right);
    for (x, _) in places.iter_mut() {
        *x = x.max(least);
        least = *x + step;
    }
    for (x, _) in places.iter_mut().rev() {
        *x = x.min(most);
        most = *x - step;
    }
}
