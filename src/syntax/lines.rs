//! Lines, their indents, and what a line looks like from its first few tokens.

use super::scan::{self, any_of, none_of, outside};
use super::text::trim_end;
use super::token::lex;
use super::{Blanks, Key, Kind, Section, Text};

const TAB_STOP: u32 = 8;
/// No section or key has a name near this long.
const LONGEST_LABEL: usize = 32;

/// A line that is not empty.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'s> {
    pub indent: u32,
    /// Trimmed.
    pub text: Text<'s>,
    pub follows_empty_line: bool,
}

pub(super) fn split(source: Text<'_>) -> Vec<Line<'_>> {
    let bytes = source.raw.as_bytes();
    let mut lines = Vec::with_capacity(bytes.len() / 40);
    let (mut start, mut follows_empty_line) = (0, false);
    let mut ends = scan::forwards(source.raw, any_of([b'\n', b'\r']));
    while start <= bytes.len() {
        let end = ends.next().unwrap_or(bytes.len());
        let line = &source.raw[start..end];
        let (indent, skipped) = indentation(line);
        let text = Text { raw: trim_end(&line[skipped..]), start: source.start + (start + skipped) as u32 };
        if !text.is_empty() {
            lines.push(Line { indent, text, follows_empty_line });
            follows_empty_line = false;
        } else if !bytes[end.saturating_sub(1)..].starts_with(b"\r\n") {
            follows_empty_line = true;
        }
        start = end + 1;
    }
    lines
}

/// The width of a line's leading white space, and its length in bytes.
#[inline(always)]
pub(crate) fn indentation(line: &str) -> (u32, usize) {
    let spaces = scan::until(line, none_of([b' ']));
    if line.as_bytes().get(spaces).is_none_or(u8::is_ascii_graphic) {
        return (spaces as u32, spaces);
    }
    let rest = line[spaces..].chars().take_while(|character| character.is_whitespace());
    rest.fold((spaces as u32, spaces), |(width, length), space| {
        (if space == '\t' { (width / TAB_STOP + 1) * TAB_STOP } else { width + 1 }, length + space.len_utf8())
    })
}

/// Moves the left margin in, for a document that is indented as a whole. The first section has a
/// say too, so that a first line shifted alone moves nothing.
pub(super) fn remove_margin(lines: &mut [Line<'_>]) {
    let Some(first) = lines.first().filter(|first| first.indent > 0) else { return };
    let first_section = lines.iter().find(|line| line.heading().is_some());
    let margin = first.indent.min(first_section.unwrap_or(first).indent);
    lines.iter_mut().for_each(|line| line.indent = line.indent.saturating_sub(margin));
}

/// The text from the first of `lines` to the last.
pub(super) fn joined<'s>(source: Text<'s>, lines: &[Line<'s>]) -> Text<'s> {
    match (lines.first(), lines.last()) {
        (Some(first), Some(last)) => source.between(first.text.start, last.text.end()),
        _ => source.slice(0..0),
    }
}

impl<'s> Line<'s> {
    /// The few words before the line's first colon.
    pub fn label(self) -> Option<Text<'s>> {
        let colon = scan::forwards(self.text.raw, any_of([b':'])).next()?;
        (colon < LONGEST_LABEL).then(|| self.text.slice(0..colon))
    }

    pub fn key(self, keys: &[Key]) -> Option<Key> {
        Key::among(self.label()?.raw, keys)
    }

    /// The section that this line names, and the name as written.
    pub fn heading(self) -> Option<(Section, Text<'s>)> {
        let label = self.label()?;
        let section =
            if label.raw.is_ascii() { Section::named(label.raw) } else { Section::named(&label.normalised()) };
        Some((section?, label))
    }

    pub fn first_word(self) -> Text<'s> {
        self.text.words().next().unwrap_or(self.text)
    }

    pub fn is_comment(self) -> bool {
        self.text.raw.starts_with('#') || self.text.raw.starts_with("//")
    }

    /// Whether it opens `name - form`, which a line of prose does not.
    pub fn looks_like_phase(self) -> bool {
        // Most lines are ruled out here, without the lexer: a dash is `-`, or is not ASCII.
        let (word, rest) = self.text.raw.split_at(scan::until(self.text.raw, outside(b'!'..=0x7f)));
        let next = rest.trim_ascii_start().bytes().next();
        if next.is_none_or(|next| next != b'-' && next.is_ascii()) && !word.ends_with('-') {
            return false;
        }
        let blanks = Blanks::default();
        let mut tokens = lex(self.text, &blanks).skip(1);
        if tokens.next().is_none_or(|token| token.kind != Kind::Dash) {
            return false;
        }
        match (tokens.next().map(|form| form.raw), tokens.next()) {
            (Some("harness" | "human" | "system"), Some(next)) => next.kind == Kind::Colon,
            (Some("runs" | "convenes"), Some(name)) => {
                name.raw == "process"
                    || tokens.next().is_none_or(|next| next.kind == Kind::Colon || Key::named(next.raw).is_some())
            }
            _ => false,
        }
    }

    /// Whether it has an arrow before any colon.
    pub fn has_arrow(self) -> bool {
        let bytes = self.text.raw.as_bytes();
        // Every arrow ends in `>` or starts with this byte, and the usual one needs no lexer.
        let first = scan::forwards(self.text.raw, any_of([b'>', 0xe2, b':'])).next();
        let Some(at) = first.filter(|&at| bytes[at] != b':') else { return false };
        bytes[..=at].ends_with(b"->")
            || lex(self.text, &Blanks::default())
                .find(|token| matches!(token.kind, Kind::Arrow | Kind::Colon))
                .is_some_and(|token| token.kind == Kind::Arrow)
    }

    /// Whether it opens `[key]:`, which only the middle of a route does.
    pub fn opens_with_route_key(self) -> bool {
        self.text.raw.starts_with('[') && self.first_word().raw.ends_with("]:")
    }

    /// Whether it reads `a -> b:` or `a -> b [`.
    pub fn looks_like_route(self) -> bool {
        self.has_arrow() && self.text.raw.contains([':', '['])
    }
}
