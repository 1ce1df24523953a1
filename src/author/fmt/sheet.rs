//! The text being written. It follows the source from top to bottom, and copies whatever it is not told how to lay out.

use super::words::{self, Join, Word};
use crate::syntax::{Text, indentation};

pub(super) const WIDTH: usize = 80;
/// The spaces between two keys that are not in columns.
pub(super) const GAP: usize = 3;

pub(super) struct Sheet<'s> {
    source: Text<'s>,
    /// How far the source is indented as a whole.
    margin: usize,
    /// The offset up to which the source has been dealt with.
    done: u32,
    text: String,
    column: usize,
}

impl<'s> Sheet<'s> {
    /// The shallowest of the lines that hold `landmarks` is at the margin.
    pub fn new(source: Text<'s>, landmarks: impl IntoIterator<Item = Text<'s>>) -> Self {
        let margin = landmarks.into_iter().map(|text| indent_at(source, text.start)).min().unwrap_or(0);
        Self { source, margin, done: source.start, text: String::with_capacity(source.raw.len()), column: 0 }
    }

    pub fn finish(mut self) -> String {
        self.copy_up_to(self.source.end(), GAP);
        self.text
    }

    pub fn column(&self) -> usize {
        self.column
    }

    pub fn is_indented(&self, text: Text<'_>) -> bool {
        indent_at(self.source, text.start) > self.margin
    }

    /// Whether only white space, with no empty line in it, comes before `text`.
    pub fn is_next(&self, text: Text<'_>) -> bool {
        let between = self.source.between(self.done, text.start).raw;
        !self.text.is_empty() && between.trim().is_empty() && Join::of(between) != Join::Paragraph
    }

    /// Starts a line for `text`, after any comments, notes and empty line that come before it.
    pub fn open(&mut self, text: Text<'_>, indent: usize) {
        let follows_empty_line = self.copy_up_to(text.start, GAP);
        self.new_line(indent, follows_empty_line);
        self.pass(text);
    }

    /// Notes that `text` is being written.
    pub fn pass(&mut self, text: Text<'_>) {
        self.done = text.end();
    }

    /// Copies what is left of the source's line, if that is all there is of it before `next`.
    pub fn finish_line(&mut self, next: u32) {
        let rest = self.source.between(self.done, next).first_line();
        self.copy_up_to(rest.end(), 1);
    }

    /// Returns whether an empty line came last.
    fn copy_up_to(&mut self, end: u32, spaces: usize) -> bool {
        let skipped = self.source.between(std::mem::replace(&mut self.done, end), end).raw;
        let mut lines = lines(skipped);
        if !self.text.is_empty()
            && let Some(rest) = lines.next().map(str::trim).filter(|rest| !rest.is_empty())
        {
            self.pad(self.column + spaces);
            self.write(rest);
        }
        // The last of the lines is the indent of what follows.
        self.copy_lines(lines, self.margin, 0) > 1
    }

    /// Moves lines from one margin to another. Returns how many at the end were empty.
    fn copy_lines<'l>(&mut self, lines: impl Iterator<Item = &'l str>, from: usize, to: usize) -> usize {
        let mut empty = 0;
        for line in lines {
            if line.trim().is_empty() {
                empty += 1;
            } else {
                self.new_line(indent(line).saturating_sub(from) + to, std::mem::take(&mut empty) > 0);
                self.write(line.trim());
            }
        }
        empty
    }

    /// Writes `text` with its lines as they are, and the shallowest after the first at `hang`.
    pub fn block(&mut self, text: Text<'_>, hang: usize) {
        self.write(&text.first_line().normalised());
        let body = || lines(text.raw).skip(1);
        let shallowest = body().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
        self.copy_lines(body(), shallowest, hang);
    }

    pub fn new_line(&mut self, indent: usize, after_empty_line: bool) {
        if !self.text.is_empty() {
            self.text.push_str(if after_empty_line { "\n\n" } else { "\n" });
        }
        self.column = 0;
        self.pad(indent);
    }

    pub fn pad(&mut self, column: usize) {
        self.text.extend(std::iter::repeat_n(' ', column.saturating_sub(self.column)));
        self.column = self.column.max(column);
    }

    pub fn write(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += unicode_width::UnicodeWidthStr::width(text);
    }

    /// Writes the first word where the sheet stands, and wraps the rest to `hang`.
    pub fn fill(&mut self, words: &[Word<'_>], hang: usize) {
        for (index, word) in words.iter().enumerate() {
            match word.join {
                _ if index == 0 => {}
                Join::Line | Join::Paragraph => self.new_line(hang, word.join == Join::Paragraph),
                Join::Close | Join::Free if self.wraps(&words[index..], hang) => self.new_line(hang, false),
                Join::Gap => self.pad(self.column + GAP),
                _ => self.pad(self.column + 1),
            }
            self.write(word.text.raw);
        }
    }

    fn wraps(&self, rest: &[Word<'_>], hang: usize) -> bool {
        let width_within = |join: Join| {
            let more = rest[1..].iter().take_while(|word| word.join < join).count();
            words::width(&rest[..=more]).unwrap_or(0)
        };
        let phrase = Some(width_within(rest[0].join)).filter(|width| hang + width <= WIDTH);
        self.column > hang && self.column + 1 + phrase.unwrap_or_else(|| width_within(Join::Close)) > WIDTH
    }

    /// Writes `words` further along this line, at `column` or as near it as they can be. `false` if there is no room.
    pub fn beside(&mut self, words: &[Word<'_>], column: usize) -> bool {
        let (Some(width), nearest) = (words::width(words), self.column + GAP) else { return false };
        // Two spaces are enough where they keep the column straight.
        let aligned = if column + 1 >= nearest { column } else { nearest };
        let Some(start) = [aligned, nearest].into_iter().find(|start| start + width <= WIDTH) else {
            return false;
        };
        self.pad(start);
        self.fill(words, start);
        true
    }
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split("\r\n").flat_map(|part| part.split(['\n', '\r']))
}

fn indent(line: &str) -> usize {
    indentation(line).0 as usize
}

fn indent_at(source: Text<'_>, offset: u32) -> usize {
    indent(source.between(source.start, offset).raw.rsplit(['\n', '\r']).next().unwrap_or_default())
}
