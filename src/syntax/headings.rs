//! Finds a section whose heading was lost, or has run onto the end of the line above it.

use super::lines::Line;
use super::{Key, Section, Text};

/// The sections that a document has a heading for.
pub(super) struct Headings([bool; Section::ALL.len()]);

impl Headings {
    pub fn at_margin(lines: &[Line<'_>]) -> Self {
        let mut headings = Self([false; Section::ALL.len()]);
        let found = lines.iter().filter(|line| line.indent == 0).filter_map(|line| line.heading());
        found.for_each(|(section, _)| headings.add(section));
        headings
    }

    pub fn add(&mut self, section: Section) {
        self.0[section as usize] = true;
    }

    /// Whether `section` has no heading, and would follow `current`.
    fn lacks(&self, section: Section, current: Section) -> bool {
        !self.0[section as usize] && (current as usize) < section as usize
    }

    /// Whether [`Self::lost_above`] can find anything.
    pub fn may_be_lost_after(&self, current: Section) -> bool {
        self.lacks(Section::Handoffs, current) || self.lacks(Section::Bindings, current)
    }

    /// The section with no heading that an entry under `current` plainly belongs to.
    pub fn lost_above(&self, entry: Line<'_>, current: Section) -> Option<Section> {
        if self.lacks(Section::Handoffs, current) && entry.looks_like_route() && !entry.looks_like_phase() {
            Some(Section::Handoffs)
        } else {
            (self.lacks(Section::Bindings, current) && entry.key(Key::BINDINGS).is_some()).then_some(Section::Bindings)
        }
    }

    /// The heading that ends `line`. Later sections are prose, where a colon can end a line.
    pub fn ending<'s>(&self, line: Line<'s>, current: Section) -> Option<(Section, Text<'s>)> {
        if !line.text.raw.ends_with(':') || current as usize > Section::Bindings as usize {
            return None;
        }
        let label = line.text.words().next_back()?.trim_end_matches(&[':']);
        let section = Section::named(label.raw).filter(|&section| self.lacks(section, current))?;
        let before = line.text.before(label.start);
        (before.raw.contains(':') || !before.is_empty() && !line.has_arrow()).then_some((section, label))
    }
}
