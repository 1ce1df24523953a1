//! Divides a section's lines into entries.
//!
//! Entries start at the shallowest indent. Taken alone, that would let one shifted line swallow its
//! neighbours without a word, so a line that is plainly an entry starts one wherever it stands.

use super::Section;
use super::lines::Line;
use super::token::ARROW_HEADS;
use crate::diagnostic::{Findings, Rule};

/// Sets `damaged` when what is taken for an entry may open with the end of a sentence.
pub(super) fn split<'l, 's>(
    section: Section,
    lines: &'l [Line<'s>],
    damaged: &mut bool,
    findings: &mut Findings,
) -> Vec<&'l [Line<'s>]> {
    let mut entries = Vec::with_capacity(lines.len());
    if is_tidy(section, lines) {
        entries.extend(lines.chunk_by(|_, next| next.indent > lines[0].indent));
        return entries;
    }
    let plain = plain_starts(section, lines);
    let indent = usual_indent(lines, &plain);
    let mut plain = plain.into_iter().peekable();
    let mut start = 0;
    for (index, line) in lines.iter().enumerate() {
        // A line at the margin has been reported already.
        let reported = line.indent == 0;
        let starts = if plain.next_if_eq(&index).is_some() {
            if line.indent != indent && !reported && section != Section::Bindings {
                let message =
                    format!("this entry is indented by {} spaces, and its neighbours by {indent}", line.indent);
                let help = if line.indent > indent && line.has_arrow() {
                    *damaged = true;
                    "line it up with the others; if it is more of the sentence above, write `to` for the arrow"
                } else {
                    "line it up with the others, since a deeper line continues the entry above it"
                };
                findings.add(Rule::MisalignedLine, line.text.span(), message).help(help);
            }
            true
        } else if reported || line.indent > indent {
            false
        } else if index > 0 && is_inner_part(section, line) {
            findings
                .add(
                    Rule::MisalignedLine,
                    line.text.span(),
                    "this line is not indented under the entry that it belongs to",
                )
                .help("indent it further than the entry's first line");
            false
        } else {
            true
        };
        if starts && index > start {
            entries.push(&lines[start..index]);
            start = index;
        }
    }
    entries.extend(Some(&lines[start..]).filter(|rest| !rest.is_empty()));
    entries
}

/// Whether the indent alone decides, as it mostly does. Then the first line of an entry need not be read here.
fn is_tidy(section: Section, lines: &[Line<'_>]) -> bool {
    let Some(indent) = lines.first().map(|first| first.indent).filter(|&indent| indent > 0) else { return false };
    let may_start = |line: &Line<'_>| match section {
        Section::Phases | Section::RunScoped => line.looks_like_phase(),
        Section::Handoffs | Section::Deviations => line.has_arrow(),
        Section::Bindings | Section::Extensions => true,
        _ => false,
    };
    lines.iter().all(|line| {
        if line.indent > indent { !may_start(line) } else { line.indent == indent && !is_inner_part(section, line) }
    })
}

/// Whether a line opens with something that only the middle of an entry has.
fn is_inner_part(section: Section, line: &Line<'_>) -> bool {
    !section.keys().is_empty() && line.key(section.keys()).is_some() || line.opens_with_route_key()
}

/// Divides lines by their indent alone.
pub(super) fn by_indent<'l, 's>(lines: &'l [Line<'s>]) -> impl Iterator<Item = &'l [Line<'s>]> {
    let indent = usual_indent(lines, &[]);
    lines.chunk_by(move |_, next| next.indent > indent)
}

/// The lines that can only be the start of an entry.
fn plain_starts(section: Section, lines: &[Line<'_>]) -> Vec<usize> {
    let indices = 0..lines.len();
    match section {
        Section::Phases | Section::RunScoped => indices.filter(|&index| lines[index].looks_like_phase()).collect(),
        Section::Handoffs | Section::Deviations => route_starts(lines),
        Section::Bindings => indices.filter(|&index| lines[index].key(section.keys()).is_some()).collect(),
        Section::Extensions => {
            indices.filter(|&index| lines[index].text.raw.starts_with("agentprocesses.ai/ext/")).collect()
        }
        _ => Vec::new(),
    }
}

/// What comes before a route's colon may wrap, and the words after it may hold an arrow.
fn route_starts(lines: &[Line<'_>]) -> Vec<usize> {
    let mut starts = Vec::new();
    let wraps = |line: &Line<'_>| line.text.raw.ends_with(['+', '/']) || line.text.raw.ends_with(ARROW_HEADS);
    let is_only_sender = |line: &Line<'_>| {
        line.indent > 0 && line.indent == lines[0].indent && !line.has_arrow() && !line.text.raw.contains(':')
    };
    for (index, line) in lines.iter().enumerate() {
        let continues = index > 0 && lines[index - 1].text.raw.ends_with(['+', '/'])
            || line.text.raw.starts_with(['-', '–', '—', '−', '+', '/'])
            || line.text.raw.starts_with(&ARROW_HEADS[1..])
            || index > 0 && line.indent > lines[0].indent && is_only_sender(&lines[index - 1]);
        let head_wraps =
            || wraps(line) || lines.get(index + 1).is_some_and(|next| next.text.raw.starts_with(['[', '/']));
        if !continues && line.has_arrow() && (line.text.raw.contains([':', '[']) || head_wraps()) {
            starts.push(index);
        }
    }
    starts
}

/// The indent that most plain starts share, or else the shallowest.
fn usual_indent(lines: &[Line<'_>], plain: &[usize]) -> u32 {
    let indented = |indent: &u32| *indent > 0;
    let mut indents: Vec<_> = plain.iter().map(|&index| lines[index].indent).filter(indented).collect();
    indents.sort_unstable();
    let median = indents.get(indents.len().saturating_sub(1) / 2).copied();
    median.or_else(|| lines.iter().map(|line| line.indent).filter(indented).min()).unwrap_or(0)
}
