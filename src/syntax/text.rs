//! Borrowed text that knows where it came from.

use std::ops::Range;

use serde::{Serialize, Serializer};

use super::scan::{self, any_of, none_of, outside};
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

    fn at_end_of(before: &str) -> Self {
        let space = &before[before.trim_end().len()..];
        if space.len() == before.len() || space.bytes().any(|byte| matches!(byte, b'\n' | b'\r')) {
            return Self::LineStart;
        }
        let mut characters = space.chars();
        match (characters.next(), characters.next()) {
            (None, _) => Self::Touching,
            (Some(only), None) if only != '\t' => Self::OneSpace,
            _ => Self::Gap,
        }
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
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { start: self.start + range.start as u32, raw: &self.raw[range] }
    }

    /// A part, by offsets into the file.
    #[inline]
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

    #[inline]
    pub fn trim(self) -> Self {
        let rest = trim_start(self.raw);
        Self { start: self.end() - rest.len() as u32, raw: trim_end(rest) }
    }

    /// Without a byte-order mark.
    pub fn trim_start_mark(self) -> Self {
        let raw = self.raw.strip_prefix('\u{feff}').unwrap_or(self.raw);
        Self { start: self.end() - raw.len() as u32, raw }
    }

    #[inline]
    pub fn trim_end_matches(self, marks: &[char]) -> Self {
        match self.raw.as_bytes().last() {
            Some(&last) if last.is_ascii_graphic() && !marks.iter().any(|&mark| mark == char::from(last)) => self,
            _ => Self { raw: self.raw.trim_end_matches(marks).trim_end(), ..self },
        }
    }

    pub fn first_line(self) -> Self {
        self.slice(0..scan::until(self.raw, any_of([b'\n', b'\r'])))
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Self> {
        Words(self)
    }

    pub fn split(self, marks: &[char]) -> impl Iterator<Item = Self> {
        self.raw.split(marks).map(move |raw| self.part(raw))
    }

    fn part(self, raw: &'s str) -> Self {
        Self { raw, start: self.start + (raw.as_ptr().addr() - self.raw.as_ptr().addr()) as u32 }
    }

    pub fn is_one_word(self) -> bool {
        !self.is_empty() && word_length(self.raw) == self.raw.len()
    }

    /// Whether it is a dash of any of the kinds that people and word processors type.
    pub fn is_dash(self) -> bool {
        matches!(self.raw, "-" | "--" | "---" | "–" | "—" | "−")
    }

    /// Whether these are the words of `phrase`, whatever their case and however they wrap.
    #[inline]
    pub fn says(self, phrase: &str) -> bool {
        let opens_otherwise = matches!((self.raw.as_bytes(), phrase.as_bytes()), ([first, ..], [wanted, ..])
            if first.is_ascii_graphic() && !first.eq_ignore_ascii_case(wanted));
        self.raw.len() >= phrase.len() && !opens_otherwise && self.has_words_of(phrase)
    }

    fn has_words_of(self, phrase: &str) -> bool {
        let mut words = self.words();
        let mut wanted = phrase.as_bytes().split(|&byte| byte == b' ');
        wanted.all(|wanted| words.next().is_some_and(|word| word.raw.as_bytes().eq_ignore_ascii_case(wanted)))
            && words.next().is_none()
    }

    /// The spacing that leads up to an offset into the file.
    pub fn spacing_at(self, offset: u32) -> Spacing {
        let before = self.between(self.start, offset).raw;
        // Plain spaces are counted without decoding them.
        let end = scan::back_until(before, none_of([b' ']));
        match (&before.as_bytes()[..end], before.len() - end) {
            ([] | [.., b'\n' | b'\r'], _) => Spacing::LineStart,
            ([.., b'!'..=b'~'], 0) => Spacing::Touching,
            ([.., b'!'..=b'~'], 1) => Spacing::OneSpace,
            ([.., b'!'..=b'~'], _) => Spacing::Gap,
            _ => Spacing::at_end_of(before),
        }
    }

    /// On one line, with single spaces.
    pub fn normalised(self) -> String {
        let mut line = String::with_capacity(self.raw.len());
        for word in self.words() {
            if !line.is_empty() {
                line.push(' ');
            }
            line.push_str(word.raw);
        }
        line
    }

    /// For use in a message.
    pub fn quoted(self) -> String {
        wording::quote(self.raw)
    }
}

/// `str::split_whitespace`, on the text that is left. It decodes characters only where it must, as do the functions below.
struct Words<'s>(Text<'s>);

impl<'s> Iterator for Words<'s> {
    type Item = Text<'s>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'s>> {
        let rest = trim_start(self.0.raw);
        let (word, rest) = rest.split_at(word_length(rest));
        let word = self.0.part(word);
        self.0 = self.0.part(rest);
        Some(word).filter(|word| !word.is_empty())
    }
}

impl<'s> DoubleEndedIterator for Words<'s> {
    fn next_back(&mut self) -> Option<Text<'s>> {
        let rest = trim_end(self.0.raw);
        let plain = scan::back_until(rest, outside(b'!'..=b'~'));
        self.0.raw = rest[..plain].trim_end_matches(|character: char| !character.is_whitespace());
        Some(self.0.part(&rest[self.0.raw.len()..])).filter(|word| !word.is_empty())
    }
}

/// How many bytes stand before the first white space.
#[inline(always)]
fn word_length(text: &str) -> usize {
    let plain = scan::until(text, outside(b'!'..=b'~'));
    match text.as_bytes().get(plain) {
        None | Some(b' ' | b'\n') => plain,
        _ => text[plain..].find(char::is_whitespace).map_or(text.len(), |more| plain + more),
    }
}

#[inline(always)]
fn trim_start(text: &str) -> &str {
    let is_trimmed = |text: &str| text.as_bytes().first().is_none_or(u8::is_ascii_graphic);
    let text = text.strip_prefix(' ').unwrap_or(text);
    if is_trimmed(text) {
        return text;
    }
    let rest = &text[scan::until(text, none_of([b' ', b'\n', b'\r']))..];
    if is_trimmed(rest) { rest } else { rest.trim_start() }
}

#[inline(always)]
pub(super) fn trim_end(text: &str) -> &str {
    let is_trimmed = |text: &str| text.as_bytes().last().is_none_or(u8::is_ascii_graphic);
    if is_trimmed(text) {
        return text;
    }
    let rest = &text[..scan::back_until(text, none_of([b' ', b'\n', b'\r']))];
    if is_trimmed(rest) { rest } else { rest.trim_end() }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.normalised())
    }
}

#[cfg(test)]
mod tests {
    use super::{Spacing, Text};

    #[test]
    fn white_space_is_what_the_standard_library_takes_it_for() {
        let parts = [
            "a",
            "Word",
            "é",
            "→",
            "\u{1}",
            " ",
            " ",
            "                 ",
            "\n",
            "\r",
            "\t",
            "\u{b}",
            "\u{a0}",
            "\u{2003}",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..12).cycle().take(10_000) {
            let raw: String = (0..length).filter_map(|_| random.choice(parts)).collect();
            let text = Text { raw: &raw, start: 7 };
            assert_eq!(text.trim().raw, raw.trim());
            assert!(text.words().eq(raw.split_whitespace().map(|word| text.part(word))), "{raw:?}");
            assert!(text.words().rev().eq(raw.split_whitespace().rev().map(|word| text.part(word))), "{raw:?}");
            assert_eq!(text.is_one_word(), !raw.is_empty() && !raw.contains(char::is_whitespace));
            assert_eq!(text.says(&text.normalised().to_ascii_uppercase()), !raw.trim().is_empty());
            assert_eq!(text.spacing_at(text.end()), Spacing::at_end_of(&raw), "{raw:?}");
        }
    }
}
