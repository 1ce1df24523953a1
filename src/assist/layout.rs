//! A file's sections, entries and keys as the line layer sees them, whether or not the grammar can read them.

use crate::check::{Checked, Kind as Holds};
use crate::syntax::tree::Field;
use crate::syntax::{self, Blanks, Key, Kind, Section, Text, Token};

pub(super) struct Layout<'s> {
    /// The document alone, in a page.
    pub block: Text<'s>,
    pub is_case: bool,
    pub headings: Vec<(Section, Text<'s>)>,
    pub entries: Vec<Entry<'s>>,
    pub blanks: Blanks,
}

pub(super) struct Entry<'s> {
    /// `None` in the header, and in a test case.
    pub section: Option<Section>,
    pub text: Text<'s>,
    /// The words and marks before its prose.
    pub head: Vec<Token<'s>>,
    pub fields: Vec<Field<'s>>,
}

impl<'s> Layout<'s> {
    /// `None` for a page with no document.
    pub fn of(checked: &Checked<'s>) -> Option<Self> {
        let (block, is_case) = ((!checked.is_plain_page()).then(|| checked.source())?, checked.kind() == Holds::Test);
        let (tokens, blanks) = syntax::tokens(block, is_case);
        let mut layout = Self { block, is_case, headings: Vec::new(), entries: Vec::new(), blanks };
        for token in tokens {
            let section = layout.headings.last().map(|&(section, _)| section);
            match (token.kind, layout.entries.last_mut()) {
                (Kind::Heading(section), _) => layout.headings.push((section, token.text())),
                (Kind::Entry, _) => {
                    layout.entries.push(Entry { section, text: token.text(), head: Vec::new(), fields: Vec::new() });
                }
                (Kind::Key(key), Some(entry)) => {
                    entry.fields.push(Field { key, label: token.text(), value: Text { raw: "", start: token.end() } });
                }
                (Kind::Prose, Some(entry)) => {
                    entry.fields.last_mut().into_iter().for_each(|it| it.value = token.text())
                }
                (Kind::Header | Kind::End, _) | (_, None) => {}
                (_, Some(entry)) => entry.head.push(token),
            }
        }
        Some(layout)
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field<'s>> {
        self.entries.iter().flat_map(|entry| &entry.fields)
    }

    pub fn values(&self, key: Key) -> impl Iterator<Item = Text<'s>> {
        self.fields().filter(move |field| field.key == Some(key) && !field.value.is_empty()).map(|field| field.value)
    }

    pub fn entries_in(&self, section: Section) -> impl Iterator<Item = &Entry<'s>> {
        self.entries.iter().filter(move |entry| entry.section == Some(section))
    }
}

impl<'s> Entry<'s> {
    /// Of a phase or a run-scoped line.
    pub fn name(&self) -> Option<Text<'s>> {
        self.head.first().filter(|token| token.kind == Kind::Word).map(|token| token.text())
    }

    pub fn value(&self, key: Key) -> Option<Text<'s>> {
        self.fields.iter().find(|field| field.key == Some(key)).map(|field| field.value)
    }

    /// The first of these marks in its head.
    pub fn mark(&self, kind: Kind) -> Option<Token<'s>> {
        self.head.iter().find(|token| token.kind == kind).copied()
    }
}
