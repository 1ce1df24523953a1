//! Diagnostics for a person, each with the lines that it is about.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use ariadne::{Color, Config, Label, Report, ReportKind, Source};

use super::{advice, guess, printable, severity};
use crate::check::Checked;
use crate::diagnostic::{Diagnostic, LineIndex, Position, Span, Weight};
use crate::syntax::Text;

/// After this many, each diagnostic gets one line.
pub const MOST_EXCERPTS: usize = 100;
/// Nor is a line longer than this shown.
const LONGEST_LINE: u32 = 1_000;

pub fn write(path: &str, checked: &Checked<'_>, colour: bool, out: &mut impl Write) -> io::Result<()> {
    let file = Faulty { path, text: checked.text(), diagnostics: checked.diagnostics() };
    file.write(MOST_EXCERPTS, colour, out)
}

/// A file and what is wrong with it.
pub struct Faulty<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub diagnostics: &'a [Diagnostic],
}

impl Faulty<'_> {
    /// Shows the source for the first `excerpts` diagnostics.
    pub fn write(&self, excerpts: usize, colour: bool, out: &mut impl Write) -> io::Result<()> {
        if self.diagnostics.is_empty() {
            return Ok(());
        }
        let (name, lines) = (printable(self.path), LineIndex::new(self.text));
        let has_excerpt = |&(index, diagnostic): &(usize, &Diagnostic)| {
            let fits = |span: Span| lines.line_length(span.start) <= LONGEST_LINE;
            index < excerpts && diagnostic.span.start < diagnostic.span.end && spans(diagnostic).all(fits)
        };
        let all = || self.diagnostics.iter().enumerate();
        let (shown, starts) =
            marked_lines(self.text, &lines, all().filter(has_excerpt).flat_map(|(_, found)| spans(found)));
        let place = |span: Span| {
            // A value that wraps is marked on its first line.
            let marked = Text::whole(self.text).between(span.start, span.end).first_line().raw;
            let Position { line, column } = lines.position(span.start);
            let start = starts[&line] + column as usize - 1;
            (&*name, start..start + marked.chars().count())
        };
        let mut source = (&*name, Source::from(shown));
        for numbered @ (_, diagnostic) in all() {
            if has_excerpt(&numbered) {
                report(diagnostic, place, colour).write(&mut source, &mut *out)?;
                writeln!(out)?;
            } else {
                let (at, said) = (super::place(&name, lines.position(diagnostic.span.start)), advice(diagnostic));
                writeln!(out, "{}[{}]: {at}: {}", severity(diagnostic), diagnostic.rule.code(), printable(&said))?;
            }
        }
        Ok(())
    }
}

fn spans(diagnostic: &Diagnostic) -> impl Iterator<Item = Span> {
    diagnostic.related.iter().map(|&(span, _)| span).chain([diagnostic.span])
}

/// The source with only the lines that `spans` start on, made printable, and the character at which each of those
/// starts. The other lines are left empty, since ariadne takes longer to index a line than the checker does to read it.
fn marked_lines(source: &str, lines: &LineIndex, spans: impl Iterator<Item = Span>) -> (String, BTreeMap<u32, usize>) {
    let mut starts: BTreeMap<_, _> = spans.map(|span| (lines.position(span.start).line, 0)).collect();
    let (mut text, mut characters, mut next) = (String::new(), 0, 1);
    for (&number, start) in &mut starts {
        let line = Text::whole(&source[lines.start(number).unwrap_or(0) as usize..]).first_line().raw;
        let skipped = (number - next) as usize;
        text.extend([&*"\n".repeat(skipped), &*printable(line), "\n"]);
        *start = characters + skipped;
        (characters, next) = (*start + line.chars().count() + 1, number + 1);
    }
    (text, starts)
}

fn report<'a>(
    diagnostic: &Diagnostic,
    place: impl Fn(Span) -> (&'a str, Range<usize>),
    colour: bool,
) -> Report<'static, (&'a str, Range<usize>)> {
    let (kind, tint, effect) = match diagnostic.rule.weight() {
        Weight::Blocking => (ReportKind::Error, Color::Red, "this stops a run from starting"),
        Weight::Error => (ReportKind::Error, Color::Red, "this breaks the standard, but a run can still start"),
        Weight::Warning if diagnostic.is_denied => {
            (ReportKind::Error, Color::Red, "your settings count this as an error")
        }
        Weight::Warning => (ReportKind::Warning, Color::Yellow, "worth a look"),
    };
    let label = guess(diagnostic).map_or_else(|| effect.to_owned(), |guess| printable(&guess).into_owned());
    let related = diagnostic.related.iter().map(|(span, note)| (*span, printable(note).into_owned(), Color::Blue));
    let mut labels: Vec<_> = related.chain([(diagnostic.span, label, tint)]).collect();
    labels.sort_by_key(|&(span, ..)| span);
    let mut report = Report::build(kind, place(diagnostic.span))
        .with_config(Config::new().with_color(colour))
        .with_message(format!(
            "{} [{}, §{}]",
            printable(&diagnostic.message),
            diagnostic.rule.code(),
            diagnostic.rule.section()
        ))
        .with_labels(
            labels.into_iter().map(|(span, note, tint)| Label::new(place(span)).with_message(note).with_color(tint)),
        );
    report.with_helps(diagnostic.help.as_deref().map(printable));
    report.finish()
}
