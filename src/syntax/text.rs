//! Borrowed text that knows where it came from.

use std::ops::Range;

use serde::{Serialize, Serializer};

use crate::diagnostic::{Span, wording};

/// A stretch of the file as written, line breaks included. It serialises on one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text<'s> {
    pub raw: &'s str,
    pub start: u32,
}

/// What comes just before a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    Touching,
    OneSpace,
    /// A tab or several spaces, as between columns.
    Gap,
    LineStart,
}

impl Spacing {
    pub fn is_apart(self) -> bool {
        matches!(self, Self::Gap | Self::LineStart)
    }
}

impl<'s> Text<'s> {
    pub fn whole(raw: &'s str) -> Self {
        Self { raw, start: 0 }
    }

    pub fn end(self) -> u32 {
        self.start + self.raw.len() as u32
    }

    pub fn span(self) -> Span {
        Span { start: self.start, end: self.end() }
    }

    pub fn is_empty(self) -> bool {
        self.raw.is_empty()
    }

    /// A part, by offsets into this text.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start as u32, raw: &self.raw[range] }
    }

    /// A part, by offsets into the file.
    pub fn between(self, start: u32, end: u32) -> Self {
        self.slice((start - self.start) as usize..(end - self.start) as usize)
    }

    /// The trimmed text before an offset into the file.
    pub fn before(self, end: u32) -> Self {
        self.between(self.start, end).trim()
    }

    /// The trimmed text from an offset into the file.
    pub fn after(self, start: u32) -> Self {
        self.between(start, self.end()).trim()
    }

    pub fn trim(self) -> Self {
        let rest = self.raw.trim_ascii_start();
        let rest = if rest.as_bytes().first().is_some_and(u8::is_ascii_graphic) { rest } else { rest.trim_start() };
        Self { start: self.end() - rest.len() as u32, raw: trim_end(rest) }
    }

    /// Without a byte-order mark.
    pub fn trim_start_mark(self) -> Self {
        let raw = self.raw.strip_prefix('\u{feff}').unwrap_or(self.raw);
        Self { start: self.end() - raw.len() as u32, raw }
    }

    pub fn trim_end_matches(self, marks: &[char]) -> Self {
        Self { raw: self.raw.trim_end_matches(marks).trim_end(), ..self }
    }

    pub fn first_line(self) -> Self {
        self.slice(0..memchr::memchr2(b'\n', b'\r', self.raw.as_bytes()).unwrap_or(self.raw.len()))
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Self> {
        self.raw.split_whitespace().map(move |raw| self.part(raw))
    }

    pub fn split(self, marks: &[char]) -> impl Iterator<Item = Self> {
        self.raw.split(marks).map(move |raw| self.part(raw))
    }

    fn part(self, raw: &'s str) -> Self {
        Self { raw, start: self.start + (raw.as_ptr().addr() - self.raw.as_ptr().addr()) as u32 }
    }

    pub fn is_one_word(self) -> bool {
        let plain = self.raw.bytes().take_while(u8::is_ascii_graphic).count();
        !self.is_empty() && !self.raw[plain..].contains(char::is_whitespace)
    }

    /// Whether it is a dash of any of the kinds that people and word processors type.
    pub fn is_dash(self) -> bool {
        matches!(self.raw, "-" | "--" | "---" | "–" | "—" | "−")
    }

    /// Whether these are the words of `phrase`, whatever their case and however they wrap.
    pub fn says(self, phrase: &str) -> bool {
        let mut words = self.raw.split_whitespace();
        phrase.split(' ').all(|wanted| words.next().is_some_and(|word| word.eq_ignore_ascii_case(wanted)))
            && words.next().is_none()
    }

    /// The spacing that leads up to an offset into the file.
    pub fn spacing_at(self, offset: u32) -> Spacing {
        let before = self.between(self.start, offset).raw;
        let space = &before[trim_end(before).len()..];
        if space.len() == before.len() || space.bytes().any(|byte| matches!(byte, b'\n' | b'\r')) {
            return Spacing::LineStart;
        }
        let mut characters = space.chars();
        match (characters.next(), characters.next()) {
            (None, _) => Spacing::Touching,
            (Some(only), None) if only != '\t' => Spacing::OneSpace,
            _ => Spacing::Gap,
        }
    }

    /// On one line, with single spaces.
    pub fn normalised(self) -> String {
        let mut line = String::with_capacity(self.raw.len());
        for word in self.raw.split_whitespace() {
            if !line.is_empty() {
                line.push(' ');
            }
            line.push_str(word);
        }
        line
    }

    /// For use in a message.
    pub fn quoted(self) -> String {
        wording::quote(self.raw)
    }
}

/// `str::trim_end`, decoding characters only where it must.
fn trim_end(text: &str) -> &str {
    let rest = text.trim_ascii_end();
    if rest.as_bytes().last().is_some_and(u8::is_ascii_graphic) { rest } else { rest.trim_end() }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.normalised())
    }
}
