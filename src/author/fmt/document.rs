//! The layout of a process document.

use unicode_width::UnicodeWidthStr as _;

use super::fields::{self, HEADER_COLUMN};
use super::sheet::{Sheet, WIDTH};
use super::words::{self, Join, Word};
use crate::ir::Document;
use crate::syntax::tree::{Field, Labelled, Phase, Route, Tree};
use crate::syntax::{Blanks, Key, Section, Text};

const INDENT: usize = 2;
const HANG: usize = 4;
/// Where the values of `trigger:` and of the bindings start, from their keys.
const VALUE_COLUMN: usize = 9;
/// A longer name or label sticks out, so that it does not squeeze every entry's words.
const WIDEST_NAME: usize = 26;

enum Part<'t, 's> {
    Header(&'t Field<'s>),
    Heading(Section),
    /// With the width of the section's names.
    Phase(&'t Phase<'s>, Section, usize),
    Route(&'t Route<'s>, Section),
    Binding(&'t Field<'s>),
    Measure(Text<'s>),
    Record(Text<'s>, usize),
    Sentence,
    Extension,
}

struct Writer<'t, 's> {
    sheet: Sheet<'s>,
    blanks: &'t Blanks,
    /// The offsets of words that may be keys or prose, in order. The layout must not settle which.
    doubts: &'t [u32],
    /// The offsets of the roster's pairs.
    roles: Vec<u32>,
}

pub(super) fn lay_out<'s>(source: Text<'s>, tree: &Tree<'s>, document: &Document<'s>, doubts: &[u32]) -> String {
    let landmarks = tree.header.first().map(|field| field.label).into_iter();
    let sheet = Sheet::new(source, landmarks.chain(tree.heading(Section::Phases)));
    let roles = document.bindings.pairs.iter().map(|(role, _)| role.start).collect();
    let mut writer = Writer { sheet, blanks: &tree.blanks, doubts, roles };
    let parts = parts(source, tree, doubts);
    for (index, (text, part)) in parts.iter().enumerate() {
        let (text, next) = (*text, parts.get(index + 1));
        let previous = index.checked_sub(1).map(|before| &parts[before]);
        match *part {
            Part::Header(field) => writer.header(text, field, previous),
            Part::Heading(_) => {
                writer.sheet.open(text, 0);
                writer.sheet.write(&text.normalised());
                writer.sheet.finish_line(next.map_or(source.end(), |(text, _)| text.start));
            }
            Part::Phase(phase, section, names) => writer.phase(phase, section, names),
            Part::Route(route, section) => writer.route(route, section),
            Part::Binding(field) => writer.binding(text, field),
            Part::Measure(name) => {
                let width = name.normalised().width();
                writer.sentence(text, if width <= WIDEST_NAME { INDENT + width + ": ".len() } else { HANG });
            }
            Part::Record(name, names) => {
                let hang = writer.named(text, name, names);
                writer.sheet.fill(&after_dash(text.after(name.end()), &[], writer.blanks), hang);
            }
            Part::Sentence => {
                let is_alone = matches!(previous, Some((_, Part::Heading(Section::FedBy | Section::Feeds))))
                    && !matches!(next, Some((_, Part::Sentence)));
                if !(is_alone && writer.beside_heading(text)) {
                    writer.sentence(text, HANG);
                }
            }
            // Only its own definition says what the white space in an extension means.
            Part::Extension => {
                writer.sheet.open(text, INDENT);
                writer.sheet.block(text, HANG);
            }
        }
    }
    writer.sheet.finish()
}

/// The text of each header field, heading and entry, in the order of the file.
pub fn entries<'s>(source: Text<'s>, tree: &Tree<'s>) -> Vec<Text<'s>> {
    parts(source, tree, &[]).into_iter().map(|(text, _)| text).collect()
}

/// Everything that the tree holds, in the order of the file.
fn parts<'t, 's>(source: Text<'s>, tree: &'t Tree<'s>, doubts: &[u32]) -> Vec<(Text<'s>, Part<'t, 's>)> {
    let mut parts: Vec<(Text<'s>, Part<'t, 's>)> = Vec::new();
    for field in &tree.header {
        let mut text = fields::whole(source, field);
        if let Some((before, _)) = parts.last_mut() {
            // An ignored key that shares this one's line might not be ignored at the margin.
            let skipped = source.between(before.end(), text.start).raw.rsplit(['\n', '\r']).next();
            if doubts.binary_search(&text.start).is_ok() || skipped.is_some_and(|skipped| skipped.contains(':')) {
                *before = source.between(before.start, text.end());
                continue;
            }
            let joiner = before.words().next_back().filter(|word| matches!(word.raw, "and" | "or"));
            if let Some(joiner) = joiner.filter(|_| field.key == Some(Key::Watch))
                && source.between(joiner.end(), text.start).trim().is_empty()
            {
                (*before, text) = (before.before(joiner.start), source.between(joiner.start, text.end()));
            }
        }
        parts.push((text, Part::Header(field)));
    }
    for &(section, label) in tree.headings.iter().filter(|(_, label)| !label.is_empty()) {
        parts.push((source.between(label.start, label.end() + 1), Part::Heading(section)));
    }
    for (phases, section) in [(&tree.phases, Section::Phases), (&tree.run_scoped, Section::RunScoped)] {
        let names = widest(phases.iter().map(|phase| phase.name));
        parts.extend(phases.iter().map(|phase| (phase.text, Part::Phase(phase, section, names))));
    }
    for (routes, section) in [(&tree.handoffs, Section::Handoffs), (&tree.deviations, Section::Deviations)] {
        parts.extend(routes.iter().map(|route| (route.text, Part::Route(route, section))));
    }
    parts.extend(tree.bindings.iter().map(|field| (fields::whole(source, field), Part::Binding(field))));
    let labelled = |entry: &Labelled<'s>, part: &dyn Fn(Text<'s>) -> Part<'t, 's>| match entry.name {
        Some(name) => (source.between(name.start, entry.words.end()), part(name)),
        None => (entry.words, Part::Sentence),
    };
    let names = widest(tree.records.iter().filter_map(|record| record.name));
    parts.extend(tree.measures.iter().map(|measure| labelled(measure, &Part::Measure)));
    parts.extend(tree.records.iter().map(|record| labelled(record, &|name| Part::Record(name, names))));
    let sentences = [&tree.policy, &tree.fed_by, &tree.feeds, &tree.amendments].into_iter().flatten();
    parts.extend(sentences.map(|&text| (text, Part::Sentence)));
    for extension in &tree.extensions {
        let last = extension.lines.last().copied().or(extension.version).unwrap_or(extension.name);
        parts.push((source.between(extension.name.start, last.end()), Part::Extension));
    }
    parts.sort_by_key(|(text, _)| text.start);
    parts
}

fn widest<'s>(names: impl Iterator<Item = Text<'s>>) -> usize {
    names.map(|name| name.normalised().width()).filter(|&width| width <= WIDEST_NAME).max().unwrap_or(0)
}

/// The dash that opens `text`, and then its words.
fn after_dash<'s>(text: Text<'s>, keys: &[Key], blanks: &Blanks) -> Vec<Word<'s>> {
    let dash = crate::syntax::atoms(text.words().next().unwrap_or(text), blanks).first().map_or(text, |it| it.text());
    fields::glued(dash).chain(words::prose(text.after(dash.end()), keys, blanks)).collect()
}

impl<'s> Writer<'_, 's> {
    fn is_in_doubt(&self, text: Text<'_>) -> bool {
        self.doubts.get(self.doubts.partition_point(|&at| at < text.start)).is_some_and(|&at| at < text.end())
    }

    fn header(&mut self, text: Text<'s>, field: &Field<'s>, previous: Option<&(Text<'s>, Part<'_, 's>)>) {
        let is_kept = self.is_in_doubt(text) || field.value.end().max(field.label.end() + 1) < text.end();
        let words =
            if is_kept { words::as_written(text) } else { fields::keyed(text, field, Key::HEADER, self.blanks) };
        let follows = match previous {
            Some((before, Part::Header(field))) if self.sheet.is_next(text) && !self.is_in_doubt(*before) => field.key,
            _ => None,
        };
        let is_paired = matches!(
            (follows, field.key),
            (Some(Key::Process), Some(Key::Id)) | (Some(Key::Owner), Some(Key::Effective))
        );
        if is_paired && self.sheet.beside(&words, HEADER_COLUMN) {
            return self.sheet.pass(text);
        }
        // After a note, an indented line would be more of the note.
        let is_under_trigger =
            matches!(field.key, Some(Key::Carries | Key::Watch)) && (follows.is_some() || self.sheet.is_indented(text));
        self.sheet.open(text, if is_under_trigger { VALUE_COLUMN } else { 0 });
        self.sheet.fill(&words, fields::hang(&self.sheet, text, field));
    }

    /// Writes a name and the space up to its dash. Returns where its words wrap to.
    fn named(&mut self, entry: Text<'s>, name: Text<'s>, names: usize) -> usize {
        self.sheet.open(entry, INDENT);
        self.sheet.write(&name.normalised());
        self.sheet.pad(INDENT + names);
        self.sheet.write(" ");
        INDENT + names + " - ".len()
    }

    fn phase(&mut self, phase: &Phase<'s>, section: Section, names: usize) {
        let hang = self.named(phase.text, phase.name, names);
        let rest = phase.text.after(phase.name.end());
        if self.is_in_doubt(rest) {
            return self.sheet.fill(&words::as_written(rest), hang);
        }
        let opening = phase.fields.first().map_or(rest, |field| rest.before(field.label.start));
        let mut words = after_dash(opening, section.keys(), self.blanks);
        // The form stays on the line of the name, which is how the line is known for a phase.
        words.iter_mut().take(3).for_each(|word| word.tighten(Join::Glued));
        self.sheet.fill(&words, hang);
        fields::in_columns(&mut self.sheet, phase.text, &phase.fields, hang, section.keys(), self.blanks);
    }

    fn route(&mut self, route: &Route<'s>, section: Section) {
        self.sheet.open(route.text, INDENT);
        if self.is_in_doubt(route.text) {
            return self.sheet.fill(&words::as_written(route.text), HANG);
        }
        let (Some(sender), Some(receiver)) = (route.from.last(), route.to.first()) else { return };
        let end = route.fields.first().map_or(route.text.end(), |field| field.label.start);
        let prose_start = route.words.map_or(end, |words| words.start);
        let cuts = [route.text.start, sender.text.end(), receiver.text.start, prose_start];
        let mut words: Vec<_> =
            cuts.windows(2).flat_map(|cut| fields::glued(route.text.between(cut[0], cut[1]))).collect();
        for index in 1..words.len() {
            let (previous, word) = (words[index - 1].text, words[index].text);
            if matches!(previous.raw, "+" | "/") || word.raw.starts_with('[') {
                words[index].join = Join::Free;
            }
        }
        let mut prose = words::prose(route.text.between(prose_start, end), section.keys(), self.blanks);
        if let Some(first) = prose.first_mut().filter(|first| !first.text.raw.contains(':')) {
            first.join = Join::Free;
        }
        // A later line with an arrow could be taken for another entry.
        let arrows = prose.iter().rposition(|word| words::is_arrow(word.text)).map_or(0, |last| last + 1);
        prose[..arrows].iter_mut().for_each(|word| word.tighten(Join::Glued));
        words.append(&mut prose);
        self.sheet.fill(&words, HANG);
        for field in &route.fields {
            let limit = fields::keyed(fields::whole(route.text, field), field, section.keys(), self.blanks);
            if !self.sheet.beside(&limit, 0) {
                self.sheet.new_line(HANG, false);
                self.sheet.fill(&limit, HANG);
            }
        }
    }

    fn binding(&mut self, text: Text<'s>, field: &Field<'s>) {
        self.sheet.open(text, INDENT);
        let mut words = fields::keyed(text, field, Key::BINDINGS, self.blanks);
        let value = words.split_off(1);
        let pairs = (field.key == Some(Key::Roster)).then(|| fields::roster(field.value, &self.roles, self.blanks));
        self.sheet.fill(&words, INDENT);
        self.sheet.pad(INDENT + VALUE_COLUMN);
        self.sheet.fill(&pairs.flatten().unwrap_or(value), INDENT + VALUE_COLUMN);
    }

    fn sentence(&mut self, text: Text<'s>, hang: usize) {
        self.sheet.open(text, INDENT);
        self.sheet.fill(&words::prose(text, &[], self.blanks), hang);
    }

    /// Puts a section's only entry on the line of its heading, if it fits. There, `none` would mean no entry.
    fn beside_heading(&mut self, text: Text<'s>) -> bool {
        let words = words::prose(text, &[], self.blanks);
        let fits = words::width(&words).is_some_and(|width| self.sheet.column() + 1 + width <= WIDTH);
        let is_beside = fits && self.sheet.is_next(text) && !text.says("none");
        if is_beside {
            self.sheet.write(" ");
            self.sheet.fill(&words, HANG);
            self.sheet.pass(text);
        }
        is_beside
    }
}
