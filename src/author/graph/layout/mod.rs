//! A layered layout, from the top down.
//!
//! Boxes stand in the even rows, and captions in the odd ones. An arrow has a slot of its own in every row that it
//! crosses, and moves sideways only in the gaps between rows, so it cannot pass through a box or another's caption.

mod across;
mod order;
mod rank;
mod route;

use super::TooLarge;

pub(super) const MOST_SLOTS: usize = 250_000;

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub width: f32,
    pub height: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub caption: Size,
    /// Whether `to` belongs below `from`. Other edges run up, down or sideways, as they must.
    pub descends: bool,
}

pub(super) struct Layout {
    pub size: Size,
    /// The middle of each box.
    pub boxes: Vec<Point>,
    pub routes: Vec<Route>,
}

pub(super) struct Route {
    /// From the source to the target. The line is vertical at each.
    pub points: Vec<Point>,
    /// The middle of the caption.
    pub caption: Point,
}

/// A box, a caption, or the place where an arrow crosses a row. The boxes come first.
#[derive(Default)]
struct Slot {
    row: usize,
    size: Size,
    /// The edge that it is part of, unless it is a box.
    edge: Option<usize>,
    /// The segments that join it to the rows on either side.
    above: Vec<usize>,
    below: Vec<usize>,
}

/// The stretch of an edge between two neighbouring rows.
struct Segment {
    upper: usize,
    lower: usize,
    /// Those with the greatest claim are kept straight.
    claim: usize,
}

/// An edge's segments in the order of travel, and its caption's slot.
struct Chain {
    segments: std::ops::Range<usize>,
    caption: usize,
}

struct Grid {
    slots: Vec<Slot>,
    segments: Vec<Segment>,
    chains: Vec<Chain>,
}

/// The slots of each row, from left to right.
type Rows = Vec<Vec<usize>>;

pub(super) fn arrange(boxes: &[Size], edges: &[Edge]) -> Result<Layout, TooLarge> {
    let grid = Grid::new(boxes, edges)?;
    let rows = order::untangled(&grid);
    let middles = across::middles(&grid, &rows);
    Ok(route::finish(&grid, &rows, &middles, edges))
}

impl Grid {
    fn new(boxes: &[Size], edges: &[Edge]) -> Result<Self, TooLarge> {
        let ranks = rank::ranks(boxes.len(), edges);
        let crossed = |edge: &Edge| (2 * ranks[edge.from].level.abs_diff(ranks[edge.to].level)).max(2) - 1;
        if boxes.len() + edges.iter().map(crossed).sum::<usize>() > MOST_SLOTS {
            return Err(TooLarge::Layout);
        }
        let slots = boxes.iter().zip(&ranks).map(|(&size, rank)| Slot { row: 2 * rank.level, size, ..Slot::default() });
        let mut grid = Self { slots: slots.collect(), segments: Vec::new(), chains: Vec::new() };
        for (index, edge) in edges.iter().enumerate() {
            let (start, end) = (grid.slots[edge.from].row, grid.slots[edge.to].row);
            let (first_segment, caption) = (grid.segments.len(), grid.slots.len());
            // The main line of work is straightest, then the length of a long arrow, and last its two ends.
            let main = if edge.descends && end == start + 2 { 3 + ranks[edge.to].still_to_come } else { 0 };
            let at_box = main.max(usize::from(edge.descends));
            let mut previous = edge.from;
            for step in 1..=crossed(edge) {
                // An edge within one row turns round in the row below.
                let row = if end < start { start - step } else { start + step };
                let size = if step == 1 { edge.caption } else { Size::default() };
                grid.slots.push(Slot { row, size, edge: Some(index), ..Slot::default() });
                grid.link(previous, grid.slots.len() - 1, if step == 1 { at_box } else { 2 });
                previous = grid.slots.len() - 1;
            }
            grid.link(previous, edge.to, at_box);
            grid.chains.push(Chain { segments: first_segment..grid.segments.len(), caption });
            if start == end {
                let size = &mut grid.slots[caption].size;
                *size = Size { width: size.width.max(route::NARROWEST_TURN), height: size.height.max(1.0) };
            }
        }
        Ok(grid)
    }

    fn link(&mut self, one: usize, other: usize, claim: usize) {
        let (upper, lower) = if self.slots[one].row < self.slots[other].row { (one, other) } else { (other, one) };
        self.slots[upper].below.push(self.segments.len());
        self.slots[lower].above.push(self.segments.len());
        self.segments.push(Segment { upper, lower, claim });
    }

    /// The slot at the other end of a segment.
    fn opposite(&self, segment: usize, slot: usize) -> usize {
        let Segment { upper, lower, .. } = self.segments[segment];
        if slot == upper { lower } else { upper }
    }

    /// Each slot's place in its row.
    fn places(&self, rows: &Rows) -> Vec<usize> {
        let mut places = vec![0; self.slots.len()];
        rows.iter().flat_map(|row| row.iter().enumerate()).for_each(|(place, &slot)| places[slot] = place);
        places
    }
}
