//! Diagnostics for a person, each with the lines that it is about.

use std::borrow::Cow;
use std::io::{self, Write};

use ariadne::{Color, Config, Label, Report, ReportKind, Source};

use super::{one_line, printable, severity};
use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Span, Weight};

/// After this many in one file, each diagnostic gets one line.
const MOST_EXCERPTS: usize = 100;
/// Nor is a line longer than this shown.
const LONGEST_LINE: u32 = 1_000;

pub fn write(path: &str, checked: &Checked<'_>, colour: bool, out: &mut impl Write) -> io::Result<()> {
    if checked.diagnostics().is_empty() {
        return Ok(());
    }
    let name = printable(path);
    let mut excerpts = (&*name, Source::from(shown(checked.text())));
    for (index, diagnostic) in checked.diagnostics().iter().enumerate() {
        let mut spans = diagnostic.related.iter().map(|&(span, _)| span).chain([diagnostic.span]);
        let fits = spans.all(|span| checked.lines().line_length(span.start) <= LONGEST_LINE);
        if index < MOST_EXCERPTS && fits && diagnostic.span.start < diagnostic.span.end {
            report(&name, checked, diagnostic, colour).write(&mut excerpts, &mut *out)?;
            writeln!(out)?;
        } else {
            writeln!(out, "{}: {}", heading(diagnostic), one_line(path, checked, diagnostic))?;
        }
    }
    Ok(())
}

/// The source made printable, with as many characters and lines as it had.
fn shown(text: &str) -> Cow<'_, str> {
    // With no early exit, this looks at many bytes at once.
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n' | b'\r')) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let content = line.trim_end_matches(['\n', '\r']);
        shown.extend([&*printable(content), &line[content.len()..]]);
    }
    Cow::Owned(shown)
}

fn heading(diagnostic: &Diagnostic) -> String {
    format!("{}[{}]", severity(diagnostic), diagnostic.rule.code())
}

fn report<'a>(
    name: &'a str,
    checked: &Checked<'_>,
    diagnostic: &Diagnostic,
    colour: bool,
) -> Report<'static, (&'a str, std::ops::Range<usize>)> {
    let place = |span: Span| {
        // A value that wraps is marked on its first line.
        let text = &checked.text()[span.start as usize..span.end as usize];
        let end = span.start + text.find(['\n', '\r']).unwrap_or(text.len()) as u32;
        (name, checked.lines().characters(span.start) as usize..checked.lines().characters(end) as usize)
    };
    let (kind, tint, effect) = match diagnostic.rule.weight() {
        Weight::Blocking => (ReportKind::Error, Color::Red, "this stops a run from starting"),
        Weight::Error => (ReportKind::Error, Color::Red, "this breaks the standard, but a run can still start"),
        Weight::Warning if diagnostic.is_denied => {
            (ReportKind::Error, Color::Red, "your settings count this as an error")
        }
        Weight::Warning => (ReportKind::Warning, Color::Yellow, "worth a look"),
    };
    let label = match &diagnostic.suggestion {
        Some(meant) => format!("did you mean `{}`?", printable(meant)),
        None => effect.to_owned(),
    };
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
