//! The start-form extension. It cannot change a run, so nothing here stops one: what is wrong is left off the form.

mod conflicts;
mod model;

pub use model::{FieldKind, Filled, FormField, FormPart, HandedAs, HelpLink};

use super::extensions::{media_type, unquoted};
use super::{Item, Map, Set};
use crate::diagnostic::wording::{alternatives, nearest};
use crate::diagnostic::{Findings, Rule, Span};
use crate::syntax::settings::{FormLine, Setting, parse_form_line};
use crate::syntax::{Blanks, Text};

/// In each list, version 1 has the words up to the given count.
const SETTINGS: [&str; 17] = [
    "label",
    "hint",
    "kind",
    "choices",
    "accepts",
    "example",
    "opens-on",
    "takes",
    "asked-with",
    "several",
    "source",
    "left-out",
    "help",
    "part",
    "row",
    "from",
    "value",
];
const FIRST_SETTINGS: usize = 5;
const KINDS: [(&str, FieldKind); 9] = [
    ("text", FieldKind::Text),
    ("long-text", FieldKind::LongText),
    ("file", FieldKind::File),
    ("link", FieldKind::Link),
    ("choice", FieldKind::Choice),
    ("date", FieldKind::Date),
    ("number", FieldKind::Number),
    ("parts", FieldKind::Parts),
    ("main-source", FieldKind::MainSource),
];
const FIRST_KINDS: usize = 6;
const PART_KINDS: [(&str, FieldKind); 3] = [KINDS[0], KINDS[1], KINDS[6]];
const WAYS: [(&str, HandedAs); 4] =
    [("link", HandedAs::Link), ("file", HandedAs::File), ("words", HandedAs::Words), ("parts", HandedAs::Parts)];

pub(super) struct FormReader<'s, 'a> {
    pub items: &'a mut [Item<'s>],
    pub item_named: &'a Map<&'s str, usize>,
    pub version: u32,
    pub findings: &'a mut Findings,
}

impl<'s> FormReader<'s, '_> {
    pub fn read(&mut self, lines: &[Text<'s>], blanks: &Blanks) {
        let reported = self.findings.0.len();
        let mut main_source = None;
        for (position, &text) in lines.iter().enumerate() {
            let line = match parse_form_line(text, blanks) {
                Ok(line) => line,
                Err(place) => {
                    self.unreadable(text, place);
                    continue;
                }
            };
            let Some(index) = self.item(line.name, "this line is ignored") else { continue };
            if self.items[index].field.is_some() {
                self.bad(line.name, format!("{} has two lines on the form", line.name.quoted()), "put them together");
                continue;
            }
            let before = self.findings.0.len();
            let mut field = FormField { position, ..self.field(&line) };
            let is_sound = self.findings.0.len() == before;
            conflicts::settle(&mut field, &line, &self.items[index], is_sound, self.findings);
            main_source = main_source.or((field.kind == FieldKind::MainSource).then_some(line.name));
            self.items[index].field = Some(Box::new(field));
        }
        if let Some(name) = main_source.filter(|_| self.findings.0.len() == reported) {
            conflicts::check_sources(name, self.items, self.findings);
        }
    }

    fn field(&mut self, line: &FormLine<'s>) -> FormField {
        let mut field = FormField::default();
        for Setting { name, values } in self.usable(&line.settings) {
            let words = || values.first().map(|&quoted| words(quoted));
            match name.raw {
                "label" => field.label = words(),
                "hint" => field.hint = words(),
                "example" => field.example = words(),
                "opens-on" => field.opens_on = words(),
                "asked-with" => field.asked_with = words(),
                "kind" => field.kind = self.kind(values[0]).unwrap_or_default(),
                "choices" => field.choices = values.iter().copied().map(self::words).collect(),
                "accepts" => field.accepts = values.iter().copied().map(media_type).collect(),
                "takes" => field.takes = values.iter().filter_map(|&way| self.one_of(*name, way, &WAYS)).collect(),
                "several" => field.several = true,
                "source" => field.source = true,
                "left-out" => field.left_out = true,
                _ => field.help = self.help(values[0], values[1]),
            }
        }
        let mut names = Set::default();
        for written in &line.parts {
            if self.version == 1 {
                self.needs_version_2(written.name, "a `part` line");
                break;
            }
            let part = self.part(written);
            if names.insert(part.name.clone()) {
                field.parts.push(part);
            } else {
                self.bad(written.name, format!("there are two parts called {}", written.name.quoted()), "keep one");
            }
        }
        field
    }

    fn part(&mut self, line: &FormLine<'s>) -> FormPart {
        let is_quoted = line.name.raw.starts_with(['"', '“']);
        let name = if is_quoted { words(line.name) } else { line.name.raw.to_owned() };
        let mut part = FormPart { name, ..FormPart::default() };
        for &Setting { name, ref values } in self.usable(&line.settings) {
            let value = values[0];
            match name.raw {
                "label" => part.label = Some(words(value)),
                "example" => part.example = Some(words(value)),
                "kind" => part.kind = self.one_of(name, value, &PART_KINDS).unwrap_or_default(),
                "row" => match value.raw.parse() {
                    Ok(row) => part.row = Some(row),
                    Err(_) => {
                        self.bad(value, format!("{} is not the number of a row", value.quoted()), "write `row 1`")
                    }
                },
                _ if part.filled != Filled::Asked => {
                    self.bad(name, "a part cannot have both `from` and `value`".to_owned(), "keep one");
                }
                "value" => part.filled = Filled::Always(words(value)),
                _ => {
                    if self.item(value, "the form asks for this part").is_some() {
                        part.filled = Filled::From(value.raw.to_owned());
                    }
                }
            }
        }
        part
    }

    /// The settings that this version has, each the first time that it is given.
    fn usable<'l>(&mut self, settings: &'l [Setting<'s>]) -> Vec<&'l Setting<'s>> {
        let mut usable: Vec<&Setting<'_>> = Vec::new();
        for setting @ &Setting { name, .. } in settings {
            if self.version == 1 && !SETTINGS[..FIRST_SETTINGS].contains(&name.raw) {
                self.needs_version_2(name, &name.quoted());
            } else if usable.iter().any(|first| first.name.raw == name.raw) {
                self.bad(name, format!("{} is given twice for one field", name.quoted()), "keep one");
            } else {
                usable.push(setting);
            }
        }
        usable
    }

    fn kind(&mut self, word: Text<'s>) -> Option<FieldKind> {
        let (first, later) = KINDS.split_at(FIRST_KINDS);
        if self.version == 1 && later.iter().any(|&(name, _)| name == word.raw) {
            self.needs_version_2(word, &format!("`kind {}`", word.raw));
            return None;
        }
        self.one_of(Text::whole("kind"), word, if self.version == 1 { first } else { &KINDS })
    }

    fn one_of<T: Copy>(&mut self, setting: Text<'_>, word: Text<'s>, known: &[(&'static str, T)]) -> Option<T> {
        let found = known.iter().find(|(name, _)| *name == word.raw);
        if found.is_none() {
            self.findings
                .add(Rule::BadStartForm, word.span(), format!("{} cannot follow {}", word.quoted(), setting.quoted()))
                .suggest(nearest(word.raw, known, |(name, _)| name).map(|(name, _)| name))
                .help(format!("use {}", alternatives(known.iter().map(|&(name, _)| name))));
        }
        found.map(|&(_, value)| value)
    }

    fn help(&mut self, quoted: Text<'s>, address: Text<'s>) -> Option<HelpLink> {
        let bare = address.raw.trim_matches(['<', '>', '"']);
        if !["https://", "http://", "/"].iter().any(|start| bare.starts_with(start)) {
            let message = format!("{} is not the address of a web page", address.quoted());
            self.bad(address, message, "write `help \"words\" https://…`");
            return None;
        }
        Some(HelpLink { words: words(quoted), address: bare.to_owned() })
    }

    fn item(&mut self, name: Text<'s>, effect: &str) -> Option<usize> {
        let index = self.item_named.get(name.raw).copied();
        if index.is_none() {
            let message = format!("the trigger carries no item called {}, so {effect}", name.quoted());
            self.findings
                .add(Rule::UnmatchedField, name.span(), message)
                .suggest(super::extensions::meant_item(name, self.items))
                .help("use a name from a `carries:` line");
        }
        index
    }

    fn unreadable(&mut self, line: Text<'s>, place: Span) {
        let word = line.between(place.start, place.end);
        self.findings
            .add(Rule::BadStartForm, place, "this line of the start form cannot be read from here on, so it is ignored")
            .suggest(nearest(word.raw, &SETTINGS, |name| name).filter(|&meant| meant != word.raw))
            .help("write `item: label \"words\"   kind text`, with words in double quotes and `part` lines indented");
    }

    fn needs_version_2(&mut self, place: Text<'s>, what: &str) {
        self.bad(place, format!("{what} needs version 2 of start-form"), "change `v1` to `v2`");
    }

    fn bad(&mut self, place: Text<'s>, message: String, help: &str) {
        self.findings.add(Rule::BadStartForm, place.span(), message).help(help);
    }
}

fn words(quoted: Text<'_>) -> String {
    unquoted(quoted, |escaped| if escaped == 'n' { '\n' } else { escaped })
}
