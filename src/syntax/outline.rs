//! Divides a document into its header and sections, by the lines at the left margin.
//!
//! A line that the standard does not define is only a warning, so the work here is telling such a
//! line from a slip that would take part of the process with it.

use std::ops::Range;

use super::headings::Headings;
use super::lines::{self, Line};
use super::{Key, Section, Text, errors};
use crate::diagnostic::wording::nearest;
use crate::diagnostic::{Findings, Rule};

pub(super) struct Part<'s> {
    /// `None` for header lines.
    pub section: Option<Section>,
    /// Empty for header lines, and where a section carries on after a comment.
    pub heading: Text<'s>,
    pub lines: Range<usize>,
}

#[derive(Default)]
pub(super) struct Outline<'s> {
    pub lines: Vec<Line<'s>>,
    pub parts: Vec<Part<'s>>,
    /// Lines were set aside under an error, so what seems to be missing may be among them.
    pub damaged: bool,
}

/// What the lines being read belong to.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Part,
    /// Undefined lines, with the index of their warning.
    Undefined(usize),
    Reported,
}

pub(super) fn outline<'s>(source: Text<'s>, findings: &mut Findings) -> Outline<'s> {
    let mut lines = lines::split(source);
    let Some(first) = first_header_line(&lines) else {
        let (span, message) = match lines.first() {
            Some(line) => (line.text.span(), "this is not a process document: no line starts with `PROCESS:`"),
            None => (source.slice(0..0).span(), "this file is empty"),
        };
        findings.add(Rule::NoProcess, span, message).help("a document starts `PROCESS: its name   id: team/slug   v1`");
        return Outline { damaged: true, ..Outline::default() };
    };
    if first > 0 {
        undefined(lines[0], findings);
        lines.drain(..first);
    }
    lines::remove_margin(&mut lines);
    let headings = Headings::at_margin(&lines);
    let outline = Outline { lines, ..Outline::default() };
    let mut reader = Reader { outline, headings, within: Within::Reported, findings };
    reader.read();
    reader.outline
}

fn first_header_line(lines: &[Line<'_>]) -> Option<usize> {
    let is_known = |line: &Line<'_>| line.key(Key::HEADER).is_some() || line.heading().is_some();
    let first = lines.iter().position(is_known)?;
    let misspelt_start = first > 0
        && lines[first].key(&[Key::Process]).is_none()
        && nearest(lines[first - 1].first_word().raw.trim_end_matches(':'), &[Key::Process], Key::name).is_some();
    Some(first - usize::from(misspelt_start))
}

pub(super) fn undefined(line: Line<'_>, findings: &mut Findings) {
    findings
        .add(Rule::UndefinedLine, line.text.span(), "the standard does not define this text, so it is ignored")
        .help("keep notes beside the document, or under an extension of your own");
}

/// Like [`nearest`], but also takes another ending, as in `policies`.
fn nearest_label<T: Copy>(label: &str, choices: &[T], name: fn(T) -> &'static str) -> Option<T> {
    let same_stem = |known: &str| {
        let stem = label.as_bytes().get(..5).zip(known.as_bytes().get(..5));
        label.len() <= known.len() + 5 && stem.is_some_and(|(one, other)| one.eq_ignore_ascii_case(other))
    };
    nearest(label, choices, name).or_else(|| choices.iter().copied().find(|&choice| same_stem(name(choice))))
}

struct Reader<'s, 'f> {
    outline: Outline<'s>,
    headings: Headings,
    within: Within,
    findings: &'f mut Findings,
}

impl<'s> Reader<'s, '_> {
    fn read(&mut self) {
        let mut started = false;
        let mut next = 0;
        while let Some(&line) = self.outline.lines.get(next) {
            let index = next;
            if opens_document(&line) && std::mem::replace(&mut started, true) {
                self.findings
                    .add(Rule::TwoDocuments, line.text.span(), "a second document starts here")
                    .help("keep each process in a file of its own");
                return;
            }
            if line.indent == 0 || index == 0 {
                self.at_margin(index, line)
            } else {
                self.indented(index, line)
            }
            next = self.pass_plain_lines(index + 1);
        }
    }

    /// Takes the lines from `first` on that can only be more of the open section, and gives the index of the next.
    fn pass_plain_lines(&mut self, first: usize) -> usize {
        let Some((entry, section)) = self.entry_indent().zip(self.section()) else { return first };
        let shallowest = if self.headings.may_be_lost_after(section) { entry + 1 } else { 1 };
        let is_plain =
            |line: &&Line<'_>| line.indent >= shallowest && !line.text.raw.ends_with(':') && !opens_document(line);
        let count = self.outline.lines[first..].iter().take_while(is_plain).count();
        if count > 0 {
            self.extend(first + count - 1);
        }
        first + count
    }

    /// The section being read, if any.
    fn section(&self) -> Option<Section> {
        self.outline.parts.last().filter(|_| self.within == Within::Part)?.section
    }

    fn at_margin(&mut self, index: usize, line: Line<'s>) {
        if let Some((section, label)) = line.heading() {
            return self.open_section(index, section, label, label.end() + 1);
        }
        if let Some(section) = self.section()
            && (line.key(section.keys()).is_some()
                || line.looks_like_phase()
                || line.looks_like_route()
                || self.interrupts_entry(index, line))
        {
            return self.needs_indent(index, line);
        }
        let continues_header = self.within == Within::Part && self.section().is_none();
        if line.key(Key::HEADER).is_some() || continues_header && is_joined_watch(line) {
            if !continues_header {
                self.open(None, line.text.slice(0..0), index);
            }
            return self.extend(index);
        }
        if self.misspelt_label(index, line) {
            return;
        }
        if line.is_comment() && self.within == Within::Part {
            undefined(line, self.findings);
            return self.open(self.section(), line.text.slice(0..0), index + 1);
        }
        match self.within {
            Within::Part if self.seems_to_continue(line) => self.needs_indent(index, line),
            Within::Undefined(_) if !line.follows_empty_line => self.set_aside(line),
            _ => {
                self.within = Within::Undefined(self.findings.0.len());
                undefined(line, self.findings);
                self.set_aside(line);
            }
        }
    }

    /// The indent of the first entry in the section being read.
    fn entry_indent(&self) -> Option<u32> {
        let part = self.outline.parts.last().filter(|part| self.section().is_some() && !part.lines.is_empty())?;
        Some(self.outline.lines[part.lines.start].indent)
    }

    /// Whether the entry above a line at the margin carries on below it.
    fn interrupts_entry(&self, index: usize, line: Line<'s>) -> bool {
        let Some((entry, next)) = self.entry_indent().zip(self.outline.lines.get(index + 1)) else { return false };
        let is_in_phase = matches!(self.section(), Some(Section::Phases | Section::RunScoped));
        let carries_on = is_in_phase && next.indent > entry && !next.looks_like_phase() && !next.looks_like_route();
        !line.follows_empty_line
            && (line.opens_with_route_key() || carries_on && !line.is_comment() && !line.text.raw.ends_with(':'))
    }

    /// Whether a line at the margin is more likely part of the lines above than a note.
    fn seems_to_continue(&self, line: Line<'s>) -> bool {
        let is_first_measure = self.section() == Some(Section::Measures)
            && self.outline.parts.last().is_some_and(|part| part.lines.is_empty());
        let is_labelled = line.label().is_some_and(|label| label.words().count() <= 2);
        let shapes_run = !matches!(
            self.section(),
            Some(Section::Measures | Section::Records | Section::Amendments | Section::FedBy | Section::Feeds)
        );
        !line.follows_empty_line && (is_first_measure || shapes_run && !is_labelled)
    }

    fn indented(&mut self, index: usize, line: Line<'s>) {
        if line.text.raw.ends_with(':')
            && let Some((section, label)) = line.heading()
            && label.raw.len() + 1 == line.text.raw.len()
            && self.could_be_heading(line)
        {
            let message = format!("`{}:` is indented, but a section starts at the left margin", section.name());
            self.findings.add(Rule::MisalignedLine, label.span(), message).help("remove the spaces before it");
            return self.open_section(index, section, label, line.text.end());
        }
        if self.within == Within::Part && self.section().is_none() && line.looks_like_phase() {
            self.findings
                .add(Rule::MisalignedLine, line.text.span(), "this reads like a phase, but it is in the header")
                .help("put a `phases:` line above it");
            self.open(Some(Section::Phases), line.text.slice(0..0), index);
        }
        if self.within != Within::Part {
            return self.set_aside(line);
        }
        self.restore_heading(index, line);
        self.extend(index);
        self.detach_heading(index, line);
    }

    fn restore_heading(&mut self, index: usize, line: Line<'s>) {
        if self.entry_indent().is_some_and(|entry| line.indent <= entry)
            && let Some(current) = self.section()
            && let Some(section) = self.headings.lost_above(line, current)
        {
            let message = format!("this belongs under `{}:`, but is under `{}:`", section.name(), current.name());
            self.findings
                .add(Rule::MisalignedLine, line.text.span(), message)
                .help(format!("put a `{}:` line above it", section.name()));
            self.open(Some(section), line.text.slice(0..0), index);
            self.outline.damaged = true;
        }
    }

    fn detach_heading(&mut self, index: usize, line: Line<'s>) {
        if let Some((section, label)) = self.section().and_then(|current| self.headings.ending(line, current))
            && let Some((entry, next)) = self.entry_indent().zip(self.outline.lines.get(index + 1))
            && (1..=entry).contains(&next.indent)
        {
            let message = format!("`{}:` ends this line, but a section starts at the left margin", section.name());
            self.findings.add(Rule::MisalignedLine, label.span(), message).help("put it on a line of its own");
            self.outline.lines[index].text = line.text.before(label.start);
            self.open(Some(section), label, index + 1);
        }
    }

    /// Prose can wrap so that `records:` is alone on a line, but then it is deep inside an entry.
    fn could_be_heading(&self, line: Line<'s>) -> bool {
        let slack = if self.section() == Some(Section::Extensions) { 0 } else { 2 };
        self.entry_indent().is_none_or(|entry| line.indent <= entry + slack)
    }

    /// Reports a section's name or a header key that is misspelt or has lost its colon.
    fn misspelt_label(&mut self, index: usize, line: Line<'s>) -> bool {
        let in_paragraph = matches!(self.within, Within::Undefined(_)) && !line.follows_empty_line;
        let bare = line.first_word().trim_end_matches(&[';', '.', '=']);
        let (label, section, key) = if !in_paragraph && Key::among(bare.raw, Key::HEADER).is_some() {
            (bare, None, Key::named(bare.raw))
        } else if let Some(label) = line.label() {
            let name = label.trim().raw;
            (label, nearest_label(name, Section::ALL, Section::name), nearest_label(name, Key::HEADER, Key::name))
        } else {
            (line.text, nearest(line.text.raw, Section::ALL, Section::name), None)
        };
        let Some(name) = section.map(Section::name).or(key.map(Key::name)) else { return false };
        if label.trim().raw == name {
            let message = format!("`{name}` needs a colon straight after it");
            self.findings.add(Rule::MissingColon, label.span(), message).suggest(Some(format!("{name}:")));
        } else {
            let (rule, what) =
                if section.is_some() { (Rule::UnknownSection, "section") } else { (Rule::UnknownKey, "header key") };
            errors::misspelt(rule, what, label, name, self.findings);
        }
        match section {
            Some(section) => self.open_section(index, section, label, line.text.end().min(label.end() + 1)),
            None => (self.within, self.outline.damaged) = (Within::Reported, true),
        }
        true
    }

    /// Passes over a line. If it is plainly part of a process, the warning above it becomes an error.
    fn set_aside(&mut self, line: Line<'s>) {
        let Within::Undefined(warning) = self.within else { return };
        let holds_key =
            [Key::PHASE, Key::BINDINGS, &[Key::Carries, Key::Limit]].iter().any(|keys| line.key(keys).is_some());
        let is_quality_gate = line.label().is_some_and(|label| label.says("quality gate"));
        if holds_key || is_quality_gate || line.looks_like_phase() || line.looks_like_route() {
            let diagnostic = &mut self.findings.0[warning];
            if diagnostic.span == line.text.span() {
                diagnostic.rule = Rule::MisalignedLine;
                diagnostic.message = "this line reads like part of the process, but it is in no section".into();
                diagnostic.help("indent it under the section that it belongs to");
            } else {
                diagnostic.rule = Rule::UnknownSection;
                diagnostic.message = "this line opens no section, so the lines under it would be lost".into();
                diagnostic
                    .related(line.text.span(), "this reads like part of the process")
                    .help("remove it, or use a section's name, such as `phases:`, `handoffs:` or `deviations:`");
            }
            (self.within, self.outline.damaged) = (Within::Reported, true);
        }
    }

    fn needs_indent(&mut self, index: usize, line: Line<'s>) {
        self.findings
            .add(
                Rule::MisalignedLine,
                line.text.span(),
                "this line is at the left margin, where only a section can start",
            )
            .help("indent it if it belongs to the lines above, or put an empty line before it if it is a note");
        self.extend(index);
    }

    fn open_section(&mut self, index: usize, section: Section, label: Text<'s>, rest_from: u32) {
        let line = &mut self.outline.lines[index];
        let rest = line.text.after(rest_from);
        let has_entry = !rest.is_empty() && !rest.says("none");
        (line.indent, line.text) = (rest.start - line.text.start, rest);
        self.open(Some(section), label, index + usize::from(!has_entry));
        self.extend(index);
    }

    fn open(&mut self, section: Option<Section>, heading: Text<'s>, first: usize) {
        self.outline.parts.push(Part { section, heading, lines: first..first });
        section.into_iter().for_each(|section| self.headings.add(section));
        self.within = Within::Part;
    }

    fn extend(&mut self, index: usize) {
        if let Some(part) = self.outline.parts.last_mut() {
            part.lines.end = index + 1;
        }
    }
}

fn opens_document(line: &Line<'_>) -> bool {
    line.text.raw.starts_with("PROCESS:") || line.text.raw.starts_with("\u{feff}PROCESS:")
}

fn is_joined_watch(line: Line<'_>) -> bool {
    line.label().is_some_and(|label| label.says("and watch") || label.says("or watch"))
}
