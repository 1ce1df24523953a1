//! The Markdown page that an adopted document is put on. Its tables have to agree with the answers too.

use super::answers::MOST_REFUSALS;
use super::trial::{Faults, count_faults, new_faults};
use crate::author::fmt::with_block;
use crate::check::{Checked, FileKind, check};
use crate::diagnostic::Span;
use crate::report::advice;
use crate::syntax::Text;

/// For a reference that has no page of its own.
const BARE: &str = "```\nPROCESS:\n```\n";

pub(super) struct Page {
    text: String,
    block: Span,
    /// Those that it has with no answers.
    faults: Faults,
}

impl Page {
    pub fn of(reference: &Checked<'_>, unanswered: &str) -> Self {
        let is_fenced = reference.text()[..reference.source().start as usize].contains(['\n', '\r']);
        let text = if is_fenced { reference.text() } else { BARE };
        let block = check(text, FileKind::Page).source().span();
        let mut page = Self { text: text.to_owned(), block, faults: Faults::new() };
        page.faults = count_faults(&check(&page.around(unanswered), FileKind::Page));
        page
    }

    pub fn around(&self, document: &str) -> String {
        with_block(&self.text, Text::whole(&self.text).between(self.block.start, self.block.end), document)
    }

    pub fn judge(&self, document: &str) -> Result<(), String> {
        let text = self.around(document);
        let checked = check(&text, FileKind::Page);
        // One roster can leave out several of the table's roles.
        let faults: Vec<_> = new_faults(&checked, &self.faults).into_iter().take(MOST_REFUSALS).map(advice).collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n  ")) }
    }
}
