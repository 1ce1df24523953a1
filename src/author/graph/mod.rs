//! Draws a process. One picture, written as SVG, Mermaid or DOT.
//!
//! Each function takes any document that the checker could read, whatever its errors.

mod dot;
mod label;
mod layout;
mod mermaid;
mod nodes;
mod picture;
mod sketch;
mod svg;

use std::collections::HashMap;

use crate::check::Flow;
use crate::ir::Document;

use picture::Picture;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    #[error("it has more than {} arrows, or {} MiB of words on them", sketch::MOST_ARROWS, sketch::MOST_WORDS >> 20)]
    Arrows,
    #[error(
        "its boxes, and the rows that its arrows cross, come to more than {}; Mermaid and DOT need no layout",
        layout::MOST_SLOTS
    )]
    Layout,
}

/// Stands alone: no script, style sheet, id or outside reference, so a page may hold several. The group of each phase
/// and run-scoped line has its name in `data-phase`.
pub fn svg(document: &Document<'_>, flow: &Flow) -> Result<String, TooLarge> {
    svg_of_run(document, flow, &States::new())
}

/// A word for where each phase stands, by its name.
pub type States<'a> = HashMap<&'a str, &'a str>;

/// The same, with each state written on its phase's box, in a group that has it in `data-state`.
pub fn svg_of_run(document: &Document<'_>, flow: &Flow, states: &States<'_>) -> Result<String, TooLarge> {
    svg::write(&Picture::new(document, flow)?, states)
}

pub fn mermaid(document: &Document<'_>, flow: &Flow) -> Result<String, TooLarge> {
    Ok(mermaid::write(&Picture::new(document, flow)?))
}

pub fn dot(document: &Document<'_>, flow: &Flow) -> Result<String, TooLarge> {
    Ok(dot::write(&Picture::new(document, flow)?))
}
