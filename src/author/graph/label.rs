//! Text broken into lines that fit a box.

use unicode_width::UnicodeWidthChar as _;

use crate::report::printable;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Title,
    Subtitle,
    /// A word in capitals that says what kind of box this is.
    Tag,
    Name,
    Detail,
    /// The sentence of the trigger or the goal.
    Prose,
    /// How a phase is entered, when that is not simply after the one before.
    Entry,
    /// On an arrow.
    Caption,
}

impl Style {
    pub fn size(self) -> f32 {
        match self {
            Self::Title => 19.0,
            Self::Name => 14.0,
            Self::Subtitle | Self::Detail | Self::Prose | Self::Entry => 12.0,
            Self::Tag | Self::Caption => 11.0,
        }
    }

    pub fn is_bold(self) -> bool {
        matches!(self, Self::Title | Self::Tag | Self::Name)
    }

    pub fn line_height(self) -> f32 {
        (self.size() * 1.25).round()
    }

    /// The widest line, and the most lines.
    fn room(self) -> (f32, usize) {
        match self {
            Self::Title | Self::Subtitle => (560.0, 3),
            // Enough for the longest name that a phase may have.
            Self::Name => (220.0, 12),
            Self::Tag | Self::Detail | Self::Entry => (220.0, 5),
            Self::Prose => (380.0, 6),
            Self::Caption => (150.0, 2),
        }
    }

    /// No font can be measured from here, so this errs a little wide of Helvetica and its likes.
    pub fn width(self, text: &str) -> f32 {
        text.chars().map(|character| self.advance(character)).sum()
    }

    fn advance(self, character: char) -> f32 {
        let ems = match character {
            'i' | 'j' | 'l' | '\'' | '|' => 0.27,
            ' ' | 'f' | 't' | 'r' | 'I' | '.' | ',' | ':' | ';' | '!' | '(' | ')' | '[' | ']' | '-' | '/' | '·' => {
                0.34
            }
            'm' | 'w' | 'M' | '%' => 0.87,
            'W' | '@' | '…' | '—' => 1.02,
            'A'..='Z' | '&' => 0.74,
            _ if character.is_ascii() => 0.58,
            _ => [0.0, 0.8, 1.3][character.width().unwrap_or(1).min(2)],
        };
        ems * self.size() * if self.is_bold() { 1.07 } else { 1.0 }
    }
}

#[derive(Default)]
pub(super) struct Label {
    pub lines: Vec<(Style, String)>,
}

impl Label {
    /// Wraps `text` after spaces, hyphens and slashes, and cuts it short if it needs too many lines.
    pub fn add(&mut self, style: Style, text: &str) {
        let (widest, most_lines) = style.room();
        let text = printable(text);
        let mut rest = text.trim();
        for number in 1..=most_lines {
            if rest.is_empty() {
                return;
            }
            let mut width = 0.0;
            let overflow = rest.char_indices().find(|&(_, character)| {
                width += style.advance(character);
                width > widest && character != ' '
            });
            let end = overflow.map_or(rest.len(), |(end, _)| {
                let fits = &rest[..end];
                fits.rfind(' ').or_else(|| fits.rfind(['-', '/'])).map_or(end, |at| at + 1)
            });
            let (line, more) = rest.split_at(end);
            rest = more.trim_start();
            let cut = if number == most_lines && !rest.is_empty() { "…" } else { "" };
            self.lines.push((style, format!("{}{cut}", line.trim_end())));
        }
    }

    /// On one line if they fit, and otherwise on a line each.
    pub fn add_together(&mut self, style: Style, parts: &[&str]) {
        match parts.join(" · ") {
            line if style.width(&line) <= style.room().0 => self.add(style, &line),
            _ => parts.iter().for_each(|part| self.add(style, part)),
        }
    }

    pub fn of(parts: &[(Style, &str)]) -> Self {
        let mut label = Self::default();
        parts.iter().for_each(|&(style, text)| label.add(style, text));
        label
    }

    pub fn width(&self) -> f32 {
        self.lines.iter().map(|(style, line)| style.width(line)).fold(0.0, f32::max).ceil()
    }

    pub fn height(&self) -> f32 {
        self.lines.iter().map(|(style, _)| style.line_height()).sum()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|(_, line)| line.as_str())
    }
}
