//! Decides which `<` opens a blank.

use super::Text;
use super::scan::{self, any_of};
use crate::diagnostic::{Findings, Rule, Span};

const MAX_DEPTH: usize = 16;

/// The outermost blanks of a document, in order.
#[derive(Debug, Default)]
pub struct Blanks {
    closed: Vec<Span>,
    /// Where each blank that is never closed opens.
    unclosed: Vec<u32>,
}

impl Blanks {
    pub fn all(&self) -> &[Span] {
        &self.closed
    }

    /// Whether any part of `span` is in a blank.
    pub fn touch(&self, span: Span) -> bool {
        self.first_ending_after(span.start).is_some_and(|blank| blank.start < span.end)
    }

    /// Whether `span` holds a blank or the start of one, and so cannot be judged as a value.
    pub fn leave_open(&self, span: Span) -> bool {
        let next = self.unclosed.get(self.unclosed.partition_point(|&start| start < span.start));
        self.touch(span) || next.is_some_and(|&start| start < span.end)
    }

    pub fn starting_at(&self, offset: u32) -> Option<Span> {
        self.first_ending_after(offset).filter(|blank| blank.start == offset)
    }

    pub fn containing(&self, offset: u32) -> Option<Span> {
        self.first_ending_after(offset).filter(|blank| blank.start <= offset)
    }

    fn first_ending_after(&self, offset: u32) -> Option<Span> {
        if self.closed.last()?.end <= offset {
            return None;
        }
        self.closed.get(self.closed.partition_point(|blank| blank.end <= offset)).copied()
    }

    /// Adds the blanks of the next entry. A blank never crosses from one entry to another.
    pub(super) fn scan(&mut self, entry: Text<'_>, findings: &mut Findings) {
        let bytes = entry.raw.as_bytes();
        let mut open = [0; MAX_DEPTH];
        let mut depth = 0;
        for at in scan::forwards(entry.raw, any_of([b'<', b'>'])) {
            if bytes[at] == b'<' {
                if !entry.raw[at + 1..]
                    .starts_with(|next: char| !next.is_whitespace() && !matches!(next, '=' | '-' | '>'))
                {
                    continue;
                }
                if depth == MAX_DEPTH {
                    // Comparisons such as `<5` never close, and are no nesting.
                    if !open.iter().all(|&at| surely_opens(entry.raw, at)) {
                        open.rotate_left(1);
                        open[depth - 1] = at;
                        continue;
                    }
                    let message = format!("blanks are nested more than {MAX_DEPTH} deep here");
                    findings
                        .add(Rule::OverLimit, entry.slice(at..at + 1).span(), message)
                        .help("close each blank with `>`, or use fewer");
                    return;
                }
                open[depth] = at;
                depth += 1;
            } else if depth > 0 && closes(entry.raw, open[depth - 1], at) {
                depth -= 1;
                self.add(entry.slice(open[depth]..at + 1));
            }
        }
        if let Some(&at) = open[..depth].iter().find(|&&at| surely_opens(entry.raw, at)) {
            let opening = entry.slice(at..bytes.len()).words().next().unwrap_or_default();
            self.unclosed.push(opening.start);
            findings
                .add(Rule::UnclosedBlank, opening.span(), format!("the blank {} is never closed", opening.quoted()))
                .help("end it with `>`, or put a space after `<` if it means \"less than\"");
        }
    }

    fn add(&mut self, blank: Text<'_>) {
        let is_address = scan::forwards(blank.raw, any_of([b'@', b':'])).next().is_some()
            && blank.is_one_word()
            && (blank.raw.contains("://") || blank.raw.contains('@'));
        if !is_address {
            while self.closed.pop_if(|inner| inner.start > blank.start).is_some() {}
            self.closed.push(blank.span());
        }
    }
}

/// `<who` can only be a blank, where `<5` and `a<b` may be comparisons.
fn surely_opens(text: &str, at: usize) -> bool {
    text[at + 1..].starts_with(char::is_alphabetic) && !text[..at].ends_with(char::is_alphanumeric)
}

fn closes(text: &str, opened: usize, at: usize) -> bool {
    let before = &text[..at];
    !before.ends_with('-') && (!before.ends_with(char::is_whitespace) || surely_opens(text, opened))
}
