//! Start forms: how a person is asked for a trigger's items, and what their answers hand the run.
//!
//! The rules here bind forms alone. A run that is started any other way is held only to its `carries:` lines.

mod fill;

use std::collections::HashMap;

pub use fill::{Entries, Problem};

use crate::check::{self, FileKind};
use crate::engine::fits;
use crate::event::Content;
use crate::ir::form::{FieldKind, FormField, HandedAs};
use crate::plan::Item;
use crate::workspace::Document;

/// Words in a `carries:` line that leave room for answers that it does not list.
const OPEN_ENDED: [&str; 5] = ["such as", "for example", "e.g.", "other", "else"];

#[derive(Debug)]
pub struct StartForm {
    /// In the order that they are shown.
    pub fields: Vec<Field>,
    /// The document has the extension, so the run is handed these items and nothing more.
    pub is_declared: bool,
}

#[derive(Debug)]
pub struct Field {
    pub item: Item,
    /// `takes` is never empty here.
    pub form: FormField,
}

impl StartForm {
    /// Empty for a document that cannot run.
    pub fn of(document: &Document) -> Self {
        let checked = check::check(&document.text, FileKind::Document);
        let items = checked.document().into_iter().flat_map(|(document, _)| &document.header.items);
        let mut lines: HashMap<_, _> =
            items.filter_map(|item| Some((item.name.raw, FormField::clone(item.field.as_ref()?)))).collect();
        let is_declared = !lines.is_empty();
        let field = |item: &Item| {
            let form = lines.remove(item.key.as_str()).unwrap_or_else(|| unlisted(item, is_declared));
            Field::new(item.clone(), form)
        };
        let items = document.process.iter().flat_map(|process| &process.plan.items);
        let mut fields: Vec<_> = items.map(field).filter(|field| !field.form.left_out).collect();
        fields.sort_by_key(|field| field.form.position);
        Self { fields, is_declared }
    }

    /// The fields, with those that are asked as one together at the place of the first.
    pub fn groups(&self) -> Vec<Vec<&Field>> {
        let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::new());
        for field in &self.fields {
            let next = groups.len();
            let place = field.form.asked_with.as_ref().map_or(next, |words| *places.entry(words).or_insert(next));
            if place == next {
                groups.push(Vec::new());
            }
            groups[place].push(field);
        }
        groups
    }

    pub fn sources(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.form.source)
    }
}

/// How an item with no line is asked for. One whose type no words can have could otherwise never be given.
fn unlisted(item: &Item, is_declared: bool) -> FormField {
    let takes_words = ["{}", "https://example.com"].iter().any(|words| fits(&Content::words(*words), &item.types));
    let takes = match (takes_words, is_declared) {
        (false, _) => vec![HandedAs::File],
        (true, true) => Vec::new(),
        (true, false) => vec![HandedAs::Words, HandedAs::File],
    };
    FormField { position: usize::MAX, takes, several: true, ..FormField::default() }
}

impl Field {
    fn new(item: Item, mut form: FormField) -> Self {
        let own_way = match form.kind {
            FieldKind::File => HandedAs::File,
            FieldKind::Link => HandedAs::Link,
            FieldKind::Parts => HandedAs::Parts,
            _ => HandedAs::Words,
        };
        // Words that stand in for a file or a link are pasted, and need room.
        if own_way != HandedAs::Words || (form.kind == FieldKind::Text && form.takes.len() > 1) {
            form.kind = FieldKind::LongText;
        } else if form.kind == FieldKind::Choice && form.choices.is_empty() {
            form.kind = FieldKind::Text;
        }
        let mut takes = Vec::new();
        for way in if form.takes.is_empty() { vec![own_way] } else { form.takes } {
            let way = if way == HandedAs::Parts && form.parts.is_empty() { HandedAs::Words } else { way };
            takes.extend((!takes.contains(&way)).then_some(way));
        }
        Self { item, form: FormField { takes, ..form } }
    }

    pub fn label(&self) -> &str {
        self.form.label.as_deref().unwrap_or(&self.item.key)
    }

    /// The name under which the item is submitted in one of its ways.
    pub fn name(&self, way: HandedAs) -> String {
        format!("{}.{}", crate::event::spelling(&way), self.item.key)
    }

    pub fn has_control(&self, name: &str) -> bool {
        name.split_once('.').is_some_and(|(_, key)| key == self.item.key)
    }

    pub fn part_name(&self, index: usize) -> String {
        format!("part{index}.{}", self.item.key)
    }

    /// The name under which an answer that is none of the choices is submitted.
    pub fn other_name(&self) -> String {
        format!("other.{}", self.item.key)
    }

    /// A choice is closed only where the `carries:` line itself lists every answer, and no more.
    pub fn allows_other(&self) -> bool {
        let line = self.item.words.to_lowercase();
        self.form.kind == FieldKind::Choice
            && (self.form.choices.iter().any(|choice| !line.contains(&choice.to_lowercase()))
                || OPEN_ENDED.iter().any(|words| line.contains(words)))
    }
}
