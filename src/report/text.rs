//! Diagnostics for a person, each with the lines that it is about.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ariadne::{Color, Config, Label, Report, ReportKind, Source};

use super::{one_line, printable, severity};
use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Position, Span, Weight};
use crate::syntax::Text;

/// After this many in one file, each diagnostic gets one line.
const MOST_EXCERPTS: usize = 100;
/// Nor is a line longer than this shown.
const LONGEST_LINE: u32 = 1_000;

pub fn write(path: &str, checked: &Checked<'_>, colour: bool, out: &mut impl Write) -> io::Result<()> {
    if checked.diagnostics().is_empty() {
        return Ok(());
    }
    let name = printable(path);
    let has_excerpt = |&(index, diagnostic): &(usize, &Diagnostic)| {
        let fits = |span: Span| checked.lines().line_length(span.start) <= LONGEST_LINE;
        index < MOST_EXCERPTS && diagnostic.span.start < diagnostic.span.end && spans(diagnostic).all(fits)
    };
    let all = || checked.diagnostics().iter().enumerate();
    let (text, starts) = marked_lines(checked, all().filter(has_excerpt).flat_map(|(_, found)| spans(found)));
    let mut excerpts = (&*name, Source::from(text));
    for numbered @ (_, diagnostic) in all() {
        if has_excerpt(&numbered) {
            report(&name, checked, &starts, diagnostic, colour).write(&mut excerpts, &mut *out)?;
            writeln!(out)?;
        } else {
            writeln!(out, "{}: {}", heading(diagnostic), one_line(path, checked, diagnostic))?;
        }
    }
    Ok(())
}

fn spans(diagnostic: &Diagnostic) -> impl Iterator<Item = Span> {
    diagnostic.related.iter().map(|&(span, _)| span).chain([diagnostic.span])
}

/// The source with only the lines that `spans` start on, made printable, and the character at which each of those
/// starts. The other lines are left empty, since ariadne takes longer to index a line than the checker does to read it.
fn marked_lines(checked: &Checked<'_>, spans: impl Iterator<Item = Span>) -> (String, BTreeMap<u32, usize>) {
    let mut starts: BTreeMap<_, _> = spans.map(|span| (checked.lines().position(span.start).line, 0)).collect();
    let (mut text, mut characters, mut next) = (String::new(), 0, 1);
    for (&number, start) in &mut starts {
        let line = Text::whole(&checked.text()[checked.lines().start(number).unwrap_or(0) as usize..]).first_line().raw;
        let skipped = (number - next) as usize;
        text.extend([&*"\n".repeat(skipped), &*printable(line), "\n"]);
        *start = characters + skipped;
        (characters, next) = (*start + line.chars().count() + 1, number + 1);
    }
    (text, starts)
}

fn heading(diagnostic: &Diagnostic) -> String {
    format!("{}[{}]", severity(diagnostic), diagnostic.rule.code())
}

fn report<'a>(
    name: &'a str,
    checked: &Checked<'_>,
    starts: &BTreeMap<u32, usize>,
    diagnostic: &Diagnostic,
    colour: bool,
) -> Report<'static, (&'a str, std::ops::Range<usize>)> {
    let place = |span: Span| {
        // A value that wraps is marked on its first line.
        let marked = Text::whole(checked.text()).between(span.start, span.end).first_line().raw;
        let Position { line, column } = checked.lines().position(span.start);
        let start = starts[&line] + column as usize - 1;
        (name, start..start + marked.chars().count())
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
