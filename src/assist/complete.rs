//! What may be typed at a place. The editor narrows the choices to those that match what has been typed.

use super::layout::{Entry, Layout};
use super::{Thing, View, glossary};
use crate::diagnostic::Span;
use crate::ir::{STARTER, Set};
use crate::library::Card;
use crate::library::nest::GOAL;
use crate::plan::{Level, role_key};
use crate::syntax::tree::TYPED_HANDOFFS;
use crate::syntax::{Key, Kind, Section, Spacing, Text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub text: String,
    pub kind: ChoiceKind,
    pub about: String,
    /// What it takes the place of.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceKind {
    Key,
    Word,
    Level,
    Named(Thing),
}

struct Offer<'l, 'f, 'a> {
    view: View<'l, 'f>,
    layout: &'a Layout<'a>,
    /// The part of a word that is just before the cursor.
    word: Text<'a>,
    choices: Vec<Choice>,
}

impl View<'_, '_> {
    pub fn complete(self, offset: u32) -> Vec<Choice> {
        let checked = self.file().check();
        let Some(layout) = Layout::of(&checked) else { return Vec::new() };
        let block = layout.block;
        // In a page, the block ends where the closing fence starts.
        let is_fenced = block.end() as usize != checked.text().len();
        if !(block.start..block.end() + u32::from(!is_fenced)).contains(&offset) {
            return Vec::new();
        }
        let typed = block.between(block.start, offset);
        let start = typed.raw.trim_end_matches(is_in_word).len();
        let mut offer =
            Offer { view: self, layout: &layout, word: typed.slice(start..typed.raw.len()), choices: Vec::new() };
        offer.here();
        let rest = block.between(offset, block.end()).raw;
        let end = offset + rest.find(|it| !is_in_word(it) || it == '/').unwrap_or(rest.len()) as u32;
        let has_colon = block.between(end, block.end()).raw.starts_with(':');
        offer.choices.iter_mut().for_each(|it| it.span.end = end + u32::from(has_colon && it.text.ends_with(':')));
        let mut seen = Set::default();
        offer.choices.retain(|choice| seen.insert(choice.text.clone()));
        offer.choices
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "-/._".contains(character)
}

impl<'a> Offer<'_, '_, 'a> {
    fn here(&mut self) {
        let (layout, at) = (self.layout, self.word.start);
        let heading = layout.headings.iter().rfind(|(_, heading)| heading.end() < at);
        let section = heading.map(|&(section, _)| section);
        let entry = layout.entries.iter().rfind(|entry| entry.text.start < at);
        let entry = entry.filter(|entry| heading.is_none_or(|(_, heading)| entry.text.start > heading.start));
        let starts_line = layout.block.spacing_at(at) == Spacing::LineStart;
        let margin = layout.entries.first().map_or(0, |first| self.column(first.text.start));
        match entry.filter(|entry| !starts_line || self.column(at) > self.column(entry.text.start)) {
            _ if starts_line && self.column(at) <= margin => self.at_margin(section),
            Some(entry) if layout.is_case => self.in_case(entry),
            Some(entry) => self.inside(entry),
            None => section.into_iter().for_each(|section| self.new_entry(section)),
        }
    }

    fn column(&self, offset: u32) -> usize {
        let before = self.layout.block.between(self.layout.block.start, offset).raw;
        before.chars().rev().take_while(|it| !matches!(it, '\n' | '\r')).map(|it| if it == '\t' { 8 } else { 1 }).sum()
    }

    fn add(&mut self, kind: ChoiceKind, text: impl Into<String>, about: impl Into<String>) -> &mut Choice {
        self.choices.push_mut(Choice { text: text.into(), kind, about: about.into(), span: self.word.span() })
    }

    fn words(&mut self, words: &[(&str, &str)]) {
        words.iter().for_each(|&(text, about)| _ = self.add(ChoiceKind::Word, text, about));
    }

    /// Those that `entry` lacks, and those that may be given again.
    fn keys(&mut self, keys: &[Key], section: Option<Section>, entry: Option<&Entry<'_>>) {
        for &key in keys {
            let repeats = matches!(key, Key::Carries | Key::Watch) || Key::CASE_LINES.contains(&key);
            let is_forbidden = key == Key::After && section == Some(Section::RunScoped);
            if !is_forbidden && (repeats || entry.is_none_or(|entry| entry.value(key).is_none())) {
                self.add(ChoiceKind::Key, format!("{}:", key.name()), glossary::of_key(key, section));
            }
        }
    }

    fn at_margin(&mut self, section: Option<Section>) {
        let (layout, header) = (self.layout, self.layout.entries.first());
        if layout.is_case {
            return self.keys(&[Key::CASE_HEADER, Key::CASE_LINES].concat(), None, header);
        } else if section.is_none() {
            self.keys(Key::HEADER, None, header);
        }
        for &section in Section::ALL.iter().filter(|it| !layout.headings.iter().any(|(has, _)| has == *it)) {
            self.add(ChoiceKind::Key, format!("{}:", section.name()), glossary::of_section(section));
        }
    }

    fn new_entry(&mut self, section: Section) {
        match section {
            Section::Handoffs => self.phases(self.layout, None),
            Section::Deviations => {
                self.phases(self.layout, None);
                self.words(&[("any", "From whichever phase the run is at.")]);
            }
            Section::Bindings => {
                let missing = Key::BINDINGS.iter().filter(|&&key| !self.layout.fields().any(|it| it.key == Some(key)));
                self.keys(&missing.copied().collect::<Vec<_>>(), Some(section), None);
            }
            Section::Measures => self.words(&[("quality gate:", "What would make a run unacceptable.")]),
            Section::Feeds | Section::FedBy => self.processes(false),
            Section::Extensions => self.words(&[
                (&format!("{TYPED_HANDOFFS} v2"), "The media type of each handoff."),
                ("agentprocesses.ai/ext/start-form v2", "How a person is asked for each item."),
            ]),
            _ => {}
        }
    }

    fn inside(&mut self, entry: &Entry<'a>) {
        let (layout, at) = (self.layout, self.word.start);
        let passed = |kind| entry.mark(kind).is_some_and(|mark| mark.start < at);
        let field = entry.fields.iter().rfind(|field| field.label.end() < at);
        let so_far = field.map(|field| layout.block.between(field.label.end() + 1, at).trim());
        let opens_value = so_far.is_some_and(Text::is_empty);
        let ends_with = |marks: &[char]| so_far.is_some_and(|typed| typed.raw.ends_with(marks));
        let is_apart = !opens_value && layout.block.spacing_at(at).is_apart();
        match (entry.section, field.and_then(|field| field.key)) {
            (_, Some(Key::Automation)) if opens_value => {
                Level::ALL
                    .into_iter()
                    .for_each(|level| _ = self.add(ChoiceKind::Level, level.as_str(), level.meaning()));
            }
            (_, Some(Key::Owner)) if !is_apart => {
                self.roles(so_far.filter(|it| !it.is_empty()).map_or(at, |it| it.start))
            }
            (_, Some(Key::Roster)) => self.roles(at),
            (Some(_), Some(key @ (Key::After | Key::From | Key::Until | Key::By | Key::NotBefore))) => {
                self.phases(layout, entry.name());
                match key {
                    Key::After | Key::From if opens_value => self.words(&[("trigger", "The start of the run.")]),
                    Key::Until if opens_value => self.words(&[("run close", "The end of the run.")]),
                    _ => {}
                }
            }
            (_, Some(Key::Carries)) if ends_with(&[',']) => self.words(&glossary::NEEDS),
            (_, Some(Key::Watch)) => self.words(&glossary::WATCHED),
            (_, Some(Key::Systems)) if ends_with(&['(']) => self.words(&glossary::ACCESS),
            (None, Some(Key::BoundedBy)) => self.phases(layout, None),
            (Some(Section::Phases | Section::RunScoped), None) if !passed(Kind::Colon) => {
                match entry.head.iter().rfind(|token| token.end() <= at) {
                    Some(last) if last.kind == Kind::Dash => self.words(&glossary::FORMS),
                    Some(last) if last.is("process") => self.processes(true),
                    _ => {}
                }
                return;
            }
            (Some(Section::Handoffs | Section::Deviations), None) if !passed(Kind::Colon) => {
                return if passed(Kind::OpenBracket) {
                    self.deviation_keys(self.view)
                } else {
                    self.phases(layout, None)
                };
            }
            (Some(Section::Feeds | Section::FedBy), _) => self.processes(false),
            (Some(Section::Extensions), _) if entry.text.first_line().end() < at => {
                self.phases(layout, None);
                self.items(self.view);
            }
            _ => {}
        }
        let follows_value = !opens_value && entry.section.is_some() && field.is_some();
        if (is_apart || follows_value) && entry.section != Some(Section::Bindings) {
            self.keys(entry.section.map_or(Key::HEADER, Section::keys), entry.section, Some(entry));
        }
    }

    fn in_case(&mut self, entry: &Entry<'a>) {
        let at = self.word.start;
        let Some(field) = entry.fields.iter().rfind(|field| field.label.end() < at) else { return };
        let so_far = self.layout.block.between(field.label.end() + 1, at).trim();
        let equals = entry.mark(Kind::Equals).filter(|equals| equals.start < at);
        // Only the last part of `outer/inner` is being typed.
        let path = equals.map_or(self.word, |equals| so_far.before(equals.start));
        let via: Vec<_> = path.raw.rsplit_once('/').into_iter().flat_map(|(outer, _)| outer.split('/')).collect();
        match (field.key, equals, self.view.subject(&via)) {
            (Some(Key::For), ..) if so_far.is_empty() => self.processes(false),
            (Some(Key::Digest), _, Some(subject)) if so_far.is_empty() => {
                let checked = subject.file().check();
                self.add(ChoiceKind::Word, checked.shape_digest().to_string(), "The document, but for its bindings.");
                self.add(ChoiceKind::Word, checked.text_digest().to_string(), "The whole document.");
            }
            (Some(Key::Test | Key::For | Key::Digest), ..) => self.keys(Key::CASE_HEADER, None, Some(entry)),
            (Some(Key::Carried), None, Some(subject)) => self.items(subject),
            (Some(Key::Answer), Some(_), Some(subject)) if so_far.raw.ends_with('[') => self.deviation_keys(subject),
            (Some(Key::Answer), Some(_), _) if so_far.raw.ends_with('=') => self.words(&glossary::ANSWERS),
            (Some(Key::Expect), ..) if so_far.is_empty() => self.words(&[
                ("goal reached", "The run closes with its goal met."),
                ("goal not reached", "The run closes without it."),
                ("ran", "Every phase that is entered, in order."),
            ]),
            (Some(Key::Expect), ..) if so_far.says("goal") => self.words(&[("reached", ""), ("not reached", "")]),
            (Some(Key::Expect), ..) if !so_far.raw.starts_with("ran") => {}
            (Some(key @ (Key::Answer | Key::StandIn | Key::Expect)), None, Some(subject)) => {
                self.word = self.word.slice(self.word.raw.rfind('/').map_or(0, |slash| slash + 1)..self.word.raw.len());
                Layout::of(&subject.file().check()).iter().for_each(|layout| self.phases(layout, None));
                if key == Key::Answer {
                    self.words(&[(GOAL, "Whether the goal is met, if the run asks.")]);
                }
            }
            _ => {}
        }
    }

    fn phases(&mut self, layout: &Layout<'_>, except: Option<Text<'_>>) {
        for entry in layout.entries_in(Section::Phases) {
            if let Some(name) = entry.name().filter(|name| Some(*name) != except) {
                let about = entry.text.first_line().after(name.end()).raw.trim_start_matches(['-', ' ']);
                self.add(ChoiceKind::Named(Thing::Phase), name.raw, Text::whole(about).normalised());
            }
        }
    }

    /// A role may be several words, so it replaces all from `start`.
    fn roles(&mut self, start: u32) {
        let checked = self.view.file().check();
        let paired =
            checked.document().into_iter().flat_map(|(document, _)| &document.bindings.pairs).map(|(role, _)| *role);
        let others = self.layout.values(Key::Owner).chain(paired).filter(|role| role.start != start);
        let mut seen = Set::default();
        for role in others.map(Text::normalised).chain([STARTER.to_owned()]).filter(|role| seen.insert(role_key(role)))
        {
            self.add(ChoiceKind::Named(Thing::Role), role, "").span.start = start;
        }
    }

    fn items(&mut self, of: View<'_, '_>) {
        for item in of.file().check().document().iter().flat_map(|(document, _)| &document.header.items) {
            self.add(ChoiceKind::Named(Thing::Item), item.name.raw, item.words.normalised());
        }
    }

    fn deviation_keys(&mut self, of: View<'_, '_>) {
        for deviation in of.file().check().document().iter().flat_map(|(document, _)| &document.deviations) {
            if let Some(key) = deviation.key.filter(|key| of.index != self.view.index || key.start != self.word.start) {
                let about = format!("to {}: {}", deviation.to.name, deviation.words.normalised());
                self.add(ChoiceKind::Named(Thing::Key), key.raw, about);
            }
        }
    }

    fn processes(&mut self, with_version: bool) {
        let View { library, index: own } = self.view;
        for index in (0..library.size()).filter(|&index| index != own) {
            let Card::Process(process) = &library.file(index).card else { continue };
            let Some(id) = process.id.as_ref().filter(|_| !process.is_reference) else { continue };
            if library.newest(&id.value).is_some_and(|(newest, _)| newest == index) {
                let version =
                    process.version.filter(|_| with_version).map_or(String::new(), |number| format!(" v{number}"));
                self.add(ChoiceKind::Named(Thing::Process), id.value.clone() + &version, &library.file(index).name);
            }
        }
    }
}
