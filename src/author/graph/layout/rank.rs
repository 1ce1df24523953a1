//! How far down each box goes.

use super::Edge;

#[derive(Clone, Copy, Default)]
pub(super) struct Rank {
    pub level: usize,
    /// The length of the longest way down from here.
    pub still_to_come: usize,
}

pub(super) fn ranks(boxes: usize, edges: &[Edge]) -> Vec<Rank> {
    let mut followers = vec![Vec::new(); boxes];
    edges.iter().filter(|edge| edge.descends).for_each(|edge| followers[edge.from].push(edge.to));
    let order = in_order(&mut followers);
    let (mut ranks, mut is_led_to) = (vec![Rank::default(); boxes], vec![false; boxes]);
    for &from in &order {
        for &to in &followers[from] {
            ranks[to].level = ranks[to].level.max(ranks[from].level + 1);
            is_led_to[to] = true;
        }
    }
    for &from in order.iter().rev() {
        let next = || followers[from].iter().map(|&to| ranks[to]);
        let still_to_come = next().map(|rank| rank.still_to_come + 1).max().unwrap_or(0);
        // A box that nothing leads to sits just above the first that needs it.
        let lowest = next().map(|rank| rank.level - 1).min().filter(|_| !is_led_to[from]);
        ranks[from] = Rank { level: lowest.unwrap_or(ranks[from].level), still_to_come };
    }
    for edge in edges.iter().filter(|edge| !is_led_to[edge.to] && followers[edge.to].is_empty()) {
        ranks[edge.to].level = ranks[edge.from].level + 1;
    }
    ranks
}

/// Each box before its followers. A document with errors may hold cycles, and an edge of each is dropped.
pub(super) fn in_order(followers: &mut [Vec<usize>]) -> Vec<usize> {
    let mut unmet = vec![0_usize; followers.len()];
    followers.iter().flatten().for_each(|&to| unmet[to] += 1);
    let mut ready: Vec<_> = (0..unmet.len()).filter(|&at| unmet[at] == 0).collect();
    let (mut order, mut is_placed, mut candidates) = (Vec::new(), vec![false; unmet.len()], 0..unmet.len());
    while let Some(from) = ready.pop().or_else(|| candidates.find(|&at| !is_placed[at])) {
        is_placed[from] = true;
        order.push(from);
        followers[from].retain(|&to| !is_placed[to]);
        for &to in &followers[from] {
            unmet[to] -= 1;
            if unmet[to] == 0 {
                ready.push(to);
            }
        }
    }
    order
}
