//! Where each slot stands from left to right. Slots that a straight line should join move as one column.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::rank::in_order;
use super::{Grid, Rows};

const BETWEEN_BOXES: f32 = 28.0;
const BESIDE_A_LINE: f32 = 16.0;
const ROUNDS: usize = 12;

#[derive(Clone, Default)]
struct Column {
    /// Each neighbour, and the least distance to its middle.
    left: Vec<(usize, f32)>,
    right: Vec<(usize, f32)>,
    /// The columns that its arrows bend towards.
    joined: Vec<usize>,
}

/// The middle of each slot. The leftmost edge is at zero.
pub(super) fn middles(grid: &Grid, rows: &Rows) -> Vec<f32> {
    let column_of = align(grid, rows);
    let mut columns = vec![Column::default(); column_of.iter().max().map_or(0, |last| last + 1)];
    for pair in rows.iter().flat_map(|row| row.windows(2)) {
        let (left, right) = (&grid.slots[pair[0]], &grid.slots[pair[1]]);
        let gap = if left.edge.or(right.edge).is_none() { BETWEEN_BOXES } else { BESIDE_A_LINE };
        let distance = (left.size.width + right.size.width) / 2.0 + gap;
        columns[column_of[pair[0]]].right.push((column_of[pair[1]], distance));
        columns[column_of[pair[1]]].left.push((column_of[pair[0]], distance));
    }
    for segment in &grid.segments {
        let (upper, lower) = (column_of[segment.upper], column_of[segment.lower]);
        if upper != lower {
            columns[upper].joined.push(lower);
            columns[lower].joined.push(upper);
        }
    }
    let xs = settle(&columns);
    let edges = grid.slots.iter().zip(&column_of).map(|(slot, &column)| xs[column] - slot.size.width / 2.0);
    let leftmost = edges.fold(f32::INFINITY, f32::min);
    column_of.iter().map(|&column| (xs[column] - leftmost).round()).collect()
}

/// Numbers each slot's column. No two straightened segments cross, so the columns have an order from left to right.
fn align(grid: &Grid, rows: &Rows) -> Vec<usize> {
    let places = grid.places(rows);
    let mut under = vec![None; grid.slots.len()];
    for row in rows {
        let mut segments: Vec<_> =
            row.iter().flat_map(|&slot| &grid.slots[slot].below).map(|&at| &grid.segments[at]).collect();
        // Among equals, the middle one of a fan.
        let off_centre = |slot: usize| (2 * places[slot] + 1).abs_diff(rows[grid.slots[slot].row].len());
        segments.sort_by_key(|segment| (Reverse(segment.claim), off_centre(segment.upper) + off_centre(segment.lower)));
        let mut straight = BTreeMap::new();
        for segment in segments {
            let (upper, lower) = (places[segment.upper], places[segment.lower]);
            let is_turn = grid.slots[segment.lower].edge.is_some() && grid.slots[segment.lower].below.is_empty();
            let clears_left =
                straight.range(..=upper).next_back().is_none_or(|(&top, &end)| top < upper && end < lower);
            if !is_turn && clears_left && straight.range(upper..).next().is_none_or(|(_, &end)| end > lower) {
                straight.insert(upper, lower);
                under[segment.lower] = Some(segment.upper);
            }
        }
    }
    let (mut column_of, mut fresh) = (vec![0; grid.slots.len()], 0..);
    for &slot in rows.iter().flatten() {
        column_of[slot] = under[slot].map(|upper| column_of[upper]).or_else(|| fresh.next()).unwrap_or(0);
    }
    column_of
}

/// Starts midway between the packings to the left and to the right, and then lets each column slide towards those that it
/// is joined to, as far as its neighbours allow.
fn settle(columns: &[Column]) -> Vec<f32> {
    let mut followers: Vec<Vec<_>> =
        columns.iter().map(|one| one.right.iter().map(|&(next, _)| next).collect()).collect();
    let order = in_order(&mut followers);
    let least =
        |at: usize, xs: &[f32], bound| columns[at].left.iter().map(|&(next, gap)| xs[next] + gap).fold(bound, f32::max);
    let most = |at: usize, xs: &[f32], bound| {
        columns[at].right.iter().map(|&(next, gap)| xs[next] - gap).fold(bound, f32::min)
    };
    let (mut xs, mut packed_right) = (vec![0.0; columns.len()], vec![0.0; columns.len()]);
    order.iter().for_each(|&at| xs[at] = least(at, &xs, 0.0));
    order.iter().rev().for_each(|&at| packed_right[at] = most(at, &packed_right, 0.0));
    xs.iter_mut().zip(packed_right).for_each(|(x, right)| *x = x.midpoint(right));
    for _ in 0..ROUNDS {
        for &at in order.iter().chain(order.iter().rev()).filter(|&&at| !columns[at].joined.is_empty()) {
            let joined = &columns[at].joined;
            let wanted = joined.iter().map(|&other| xs[other]).sum::<f32>() / joined.len() as f32;
            xs[at] = least(at, &xs, most(at, &xs, wanted));
        }
    }
    xs
}
