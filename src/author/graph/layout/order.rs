//! Orders each row so that few arrows cross.

use super::{Grid, Rows};

/// Down and up, from each starting order.
const SWEEPS: usize = 6;
const MOST_STARTS: usize = 24;
/// A larger picture gets fewer starting orders.
const SLOTS_OVER_ALL_STARTS: usize = 4000;

/// Moves each slot to the mean place of its neighbours, row by row, and keeps the best order seen.
pub(super) fn untangled(grid: &Grid) -> Rows {
    let mut rows = vec![Vec::new(); grid.slots.iter().map(|slot| slot.row + 1).max().unwrap_or(0)];
    grid.slots.iter().enumerate().for_each(|(index, slot)| rows[slot.row].push(index));
    let mut best = (usize::MAX, Rows::new());
    for start in 0..(SLOTS_OVER_ALL_STARTS / grid.slots.len().max(1)).clamp(1, MOST_STARTS) {
        if start > 0 {
            // The slots of one edge share a key, so that it starts out on one side.
            let key = |slot: usize| scrambled(grid.slots[slot].edge.map_or(!slot, |edge| edge), start);
            rows.iter_mut().for_each(|row| row.sort_by_key(|&slot| key(slot)));
        }
        let mut places = grid.places(&rows);
        for pass in 0..SWEEPS {
            sweep(grid, &mut rows, &mut places, pass % 2 == 0);
            let crossings = crossings(grid, &rows, &places);
            if crossings < best.0 {
                best = (crossings, rows.clone());
            }
            if crossings == 0 {
                return best.1;
            }
        }
    }
    best.1
}

/// The same on every machine, so that a picture kept in git changes only with its document.
fn scrambled(value: usize, start: usize) -> u32 {
    const ODD: u32 = 0x9e37_79b1;
    let mixed = (value as u32).wrapping_add((start as u32) << 20).wrapping_mul(ODD);
    (mixed ^ mixed >> 15).wrapping_mul(ODD)
}

fn sweep(grid: &Grid, rows: &mut Rows, places: &mut [usize], downwards: bool) {
    let count = rows.len();
    let mut means = Vec::new();
    for step in 1..count {
        let row = &mut rows[if downwards { step } else { count - 1 - step }];
        let behind = |slot: usize| if downwards { &grid.slots[slot].above } else { &grid.slots[slot].below };
        means.clear();
        means.extend(row.iter().filter(|&&slot| !behind(slot).is_empty()).map(|&slot| {
            let total: usize = behind(slot).iter().map(|&segment| places[grid.opposite(segment, slot)]).sum();
            (total as f64 / behind(slot).len() as f64, slot)
        }));
        means.sort_by(|one, other| one.0.total_cmp(&other.0));
        // A slot with no neighbour on that side keeps its place.
        row.iter_mut().filter(|slot| !behind(**slot).is_empty()).zip(&means).for_each(|(slot, mean)| *slot = mean.1);
        row.iter().enumerate().for_each(|(place, &slot)| places[slot] = place);
    }
}

/// Counts with a Fenwick tree of the lower ends seen so far.
fn crossings(grid: &Grid, rows: &Rows, places: &[usize]) -> usize {
    let (mut total, mut tree) = (0, Vec::new());
    for pair in rows.windows(2) {
        let width = pair[1].len();
        tree.clear();
        tree.resize(width + 1, 0_usize);
        for &slot in &pair[0] {
            let from_right = grid.slots[slot].below.iter().map(|&segment| width - places[grid.segments[segment].lower]);
            for end in from_right.clone() {
                let mut at = end - 1;
                while at > 0 {
                    total += tree[at];
                    at &= at - 1;
                }
            }
            for mut at in from_right {
                while at <= width {
                    tree[at] += 1;
                    at += at & at.wrapping_neg();
                }
            }
        }
    }
    total
}
