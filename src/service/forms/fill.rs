//! What was entered in a form → the items that the run is handed, or all that is wrong with it.

use std::collections::HashMap;

use rust_decimal::Decimal;
use serde_json::Value;

use super::{Field, StartForm};
use crate::engine::{covers, fits, listed};
use crate::event::{Content, Piece};
use crate::ir::form::{FieldKind, Filled, HandedAs};
use crate::message::MOST_WORDS;
use crate::record::brief;

/// A submitted form, by the names of its controls.
#[derive(Clone, Debug, Default)]
pub struct Entries {
    pub texts: HashMap<String, String>,
    pub files: HashMap<String, Vec<Piece>>,
}

impl Entries {
    pub fn text(&self, name: &str) -> &str {
        self.texts.get(name).map_or("", |text| text.trim())
    }

    pub fn files(&self, name: &str) -> &[Piece] {
        self.files.get(name).map_or(&[], Vec::as_slice)
    }
}

#[derive(Debug, PartialEq)]
pub struct Problem {
    /// The name of the control that it belongs beside.
    pub at: String,
    pub words: String,
}

impl Problem {
    pub fn new(at: impl Into<String>, words: impl Into<String>) -> Self {
        Self { at: at.into(), words: words.into() }
    }
}

struct Filling<'a> {
    entries: &'a Entries,
    given: HashMap<&'a str, Content>,
    problems: Vec<Problem>,
}

impl StartForm {
    /// What the form shows when it opens.
    pub fn opening(&self) -> Entries {
        let chosen = |field: &Field| Some((field.name(HandedAs::Words), field.form.opens_on.clone()?));
        Entries { texts: self.fields.iter().filter_map(chosen).collect(), ..Entries::default() }
    }

    pub fn fill(&self, entries: &Entries) -> Result<Vec<(String, Content)>, Vec<Problem>> {
        let mut filling = Filling { entries, given: HashMap::new(), problems: Vec::new() };
        // A part may take its value from another item, so those with parts come last.
        let (plain, parted): (Vec<_>, Vec<_>) = self.fields.iter().partition(|field| field.form.parts.is_empty());
        plain.into_iter().chain(parted).for_each(|field| filling.take(field));
        filling.check_sources(self);
        if !filling.problems.is_empty() {
            let place = |at: &str| self.fields.iter().position(|field| field.has_control(at));
            filling.problems.sort_by_cached_key(|problem| place(&problem.at));
            return Err(filling.problems);
        }
        let handed = |field: &Field| Some((field.item.key.clone(), filling.given.remove(field.item.key.as_str())?));
        Ok(self.fields.iter().filter_map(handed).collect())
    }
}

impl<'a> Filling<'a> {
    fn refuse(&mut self, at: String, words: impl Into<String>) {
        self.problems.push(Problem::new(at, words));
    }

    fn take(&mut self, field: &'a Field) {
        let (known, first) = (self.problems.len(), field.form.takes[0]);
        let mut content = Content::default();
        for &way in &field.form.takes {
            let name = field.name(way);
            let words = match way {
                HandedAs::File => {
                    content.pieces = self.files(field, name);
                    continue;
                }
                HandedAs::Parts => self.document(field),
                HandedAs::Link => self.checked(&name, FieldKind::Link),
                HandedAs::Words if field.form.kind == FieldKind::Choice => self.choice(field, &name),
                HandedAs::Words => self.checked(&name, field.form.kind),
            };
            if words.len() > MOST_WORDS {
                self.refuse(name, "This is longer than 1 MiB. Shorten it, or hand it in as a file.");
            } else if content.words.is_empty() {
                content.words = words;
            } else if !words.is_empty() {
                self.refuse(name, "This is filled in two ways. Keep one, and clear the other.");
            }
        }
        if !content.is_empty() {
            if self.problems.len() == known && !fits(&content, &field.item.types) {
                self.refuse(field.name(first), format!("This must be of the type {}.", listed(&field.item.types)));
            }
            self.given.insert(&field.item.key, content);
        } else if field.item.required && self.problems.len() == known {
            let wanted = match (first, field.form.kind) {
                (HandedAs::File, _) => "Choose a file.",
                (HandedAs::Words, FieldKind::Choice | FieldKind::MainSource) => "Choose one.",
                _ => "Fill this in.",
            };
            self.refuse(field.name(first), wanted);
        }
    }

    /// The text of a control, with a problem noted if it is not of its kind.
    fn checked(&mut self, name: &str, kind: FieldKind) -> String {
        let text = self.entries.text(name);
        let is_link = || {
            let is_web = reqwest::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            is_web && text.contains("://") && !text.contains(char::is_whitespace)
        };
        let wanted = match kind {
            _ if text.is_empty() => None,
            FieldKind::Number if number(text).is_none() => {
                Some("Write a number in digits, with a point and no separators, such as 1250.5.")
            }
            FieldKind::Date if !text.parse::<jiff::civil::Date>().is_ok_and(|date| date.to_string() == text) => {
                Some("Write a date as year, month and day, such as 2031-05-01.")
            }
            FieldKind::Link if !is_link() => Some("Write one whole address, starting with https:// or http://."),
            _ => None,
        };
        self.problems.extend(wanted.map(|wanted| Problem::new(name, wanted)));
        text.to_owned()
    }

    fn choice(&mut self, field: &Field, name: &str) -> String {
        let chosen = self.entries.text(name);
        let other = if field.allows_other() { self.entries.text(&field.other_name()) } else { "" };
        match field.form.choices.iter().find(|choice| choice.trim() == chosen) {
            None if chosen.is_empty() => return other.to_owned(),
            Some(choice) if other.is_empty() => return choice.clone(),
            Some(_) => self.refuse(field.other_name(), "Choose “Something else”, or clear what you typed here."),
            None => self.refuse(name.to_owned(), "Choose one of these."),
        }
        String::new()
    }

    fn files(&mut self, field: &Field, name: String) -> Vec<Piece> {
        let (files, accepts) = (self.entries.files(&name), &field.form.accepts);
        let is_taken = |file: &&Piece| accepts.is_empty() || accepts.iter().any(|media| covers(media, &file.media));
        if let Some(stray) = files.iter().find(|file| !is_taken(file)) {
            self.refuse(name, format!("{} is not of the type {}. Take it out.", stray.name, listed(accepts)));
        } else if files.len() > 1 && !field.form.several {
            self.refuse(name, "Only one file goes here. Take the others out.");
        }
        files.to_vec()
    }

    /// The JSON object that an item's parts make. Empty if the person gave none of it.
    fn document(&mut self, field: &Field) -> String {
        let parts = &field.form.parts;
        let asks_nothing = parts.iter().all(|part| part.filled != Filled::Asked);
        let (mut members, mut is_given) = (Vec::new(), asks_nothing && field.item.required);
        for (index, part) in parts.iter().enumerate() {
            let text = match &part.filled {
                Filled::Asked => self.checked(&field.part_name(index), part.kind),
                Filled::Always(words) => words.clone(),
                Filled::From(key) => self.given.get(key.as_str()).map(brief).unwrap_or_default(),
            };
            let is_fixed = matches!(part.filled, Filled::Always(_));
            if text.is_empty() && !is_fixed {
                continue;
            }
            is_given |= part.filled == Filled::Asked || (asks_nothing && !is_fixed);
            // A number keeps the digits that were typed, which a float would not.
            let digits = number(&text).filter(|_| part.kind == FieldKind::Number);
            let value = digits.map_or_else(|| Value::from(text).to_string(), |digits| digits.to_string());
            members.push(format!("  {}: {value}", Value::from(part.name.as_str())));
        }
        if is_given { format!("{{\n{}\n}}", members.join(",\n")) } else { String::new() }
    }

    fn check_sources(&mut self, form: &StartForm) {
        let keys = form.sources().map(|source| source.item.key.as_str());
        let given: Vec<_> = keys.filter(|key| self.given.contains_key(key)).collect();
        if let Some(first) = form.sources().next().filter(|_| given.is_empty()) {
            let labels: Vec<_> = form.sources().map(Field::label).collect();
            self.refuse(first.name(first.form.takes[0]), format!("Give at least one source: {}.", labels.join(", ")));
        }
        for main in form.fields.iter().filter(|field| field.form.kind == FieldKind::MainSource) {
            if self.given.get(main.item.key.as_str()).is_some_and(|chosen| !given.contains(&chosen.words.as_str())) {
                self.refuse(main.name(HandedAs::Words), "Choose one of the sources that you gave.");
            }
        }
    }
}

fn number(text: &str) -> Option<Decimal> {
    Decimal::from_str_exact(text).ok().filter(|_| !text.contains('_'))
}
