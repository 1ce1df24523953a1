//! Spans as the protocol counts them: lines from 0, and columns in UTF-16.

use gen_lsp_types::{Position, Range, TextEdit};

use crate::diagnostic::{LineIndex, Span};

pub struct Positions<'s> {
    text: &'s str,
    lines: LineIndex,
    /// The offset of each character that takes two units.
    wide: Vec<u32>,
}

impl<'s> Positions<'s> {
    pub fn new(text: &'s str) -> Self {
        let wide =
            if text.is_ascii() { &[] } else { text.as_bytes() }.iter().zip(0..).filter(|(byte, _)| **byte >= 0xf0);
        Self { text, lines: LineIndex::new(text), wide: wide.map(|(_, at)| at).collect() }
    }

    pub fn position(&self, offset: u32) -> Position {
        let found = self.lines.position(offset);
        let wide_before = |offset| self.wide.partition_point(|&at| at < offset) as u32;
        let start = self.lines.start(found.line).unwrap_or(0);
        Position { line: found.line - 1, character: found.column - 1 + wide_before(offset) - wide_before(start) }
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn edit(&self, span: Span, new_text: impl Into<String>) -> TextEdit {
        TextEdit { range: self.range(span), new_text: new_text.into() }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> u32 {
        let Some(start) = self.lines.start(position.line.saturating_add(1)) else { return self.text.len() as u32 };
        let (rest, mut units) = (&self.text[start as usize..], 0);
        let is_past = |character: char| {
            units += character.len_utf16();
            units > position.character as usize || matches!(character, '\n' | '\r')
        };
        start + rest.find(is_past).unwrap_or(rest.len()) as u32
    }

    /// The one edit that turns the text into `new`. It leaves the lines above and below alone, and so the cursor too.
    pub fn edit_to(&self, new: &str) -> TextEdit {
        let (old_lines, new_lines) = (self.text.split_inclusive('\n'), new.split_inclusive('\n'));
        let same = |(old, new): (&str, &str)| (old == new).then_some(old.len());
        let head: usize = old_lines.zip(new_lines).map_while(same).sum();
        let (old, new) = (&self.text[head..], &new[head..]);
        let tail: usize = old.split_inclusive('\n').rev().zip(new.split_inclusive('\n').rev()).map_while(same).sum();
        self.edit(Span { start: head as u32, end: (self.text.len() - tail) as u32 }, &new[..new.len() - tail])
    }
}
