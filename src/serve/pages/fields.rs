//! A start form's fields, laid out as controls.

use super::controls::{Control, Draft, Shape};
use super::text::capital;
use crate::ir::form::{FieldKind, Filled, HandedAs};
use crate::service::forms::{Field, StartForm};

/// Fields that are asked as one, or a field by itself.
pub struct Group<'a> {
    pub legend: Option<&'a str>,
    pub fields: Vec<FieldView<'a>>,
}

pub struct FieldView<'a> {
    pub field: &'a Field,
    pub ways: Vec<Way>,
}

/// One of the forms in which an item may be handed in.
pub struct Way {
    pub name: String,
    /// What opens it. The first way has none, and is always open.
    pub offer: Option<&'static str>,
    pub is_open: bool,
    /// For parts, the heading and the hint that they share.
    pub heading: Option<(String, String)>,
    pub problem: Option<String>,
    pub rows: Vec<Vec<Control>>,
}

pub fn groups<'a>(form: &'a StartForm, draft: &Draft) -> Vec<Group<'a>> {
    let view = |field: &'a Field| FieldView {
        field,
        ways: field.form.takes.iter().map(|&taken| way(form, field, taken, draft)).collect(),
    };
    let group = |fields: Vec<&'a Field>| Group {
        legend: fields[0].form.asked_with.as_deref(),
        fields: fields.into_iter().map(view).collect(),
    };
    form.groups().into_iter().map(group).collect()
}

impl FieldView<'_> {
    pub fn asks_main_source(&self) -> bool {
        self.field.form.kind == FieldKind::MainSource
    }
}

fn way(form: &StartForm, field: &Field, taken: HandedAs, draft: &Draft) -> Way {
    let (name, is_first) = (field.name(taken), field.form.takes[0] == taken);
    let (offer, as_what) = match taken {
        HandedAs::Link => ("Or give a link", "as a link"),
        HandedAs::File => ("Or attach a file", "as a file"),
        HandedAs::Words => ("Or write it out", "in words"),
        HandedAs::Parts => ("Or fill in its parts", "in parts"),
    };
    let label = if is_first { field.label().to_owned() } else { format!("{}, {as_what}", field.label()) };
    let hint = field.form.hint.clone().unwrap_or_else(|| capital(&field.item.words));
    let hint = if is_first { hint } else { String::new() };
    let mut way = Way {
        offer: (!is_first).then_some(offer),
        is_open: draft.concerns(&name),
        heading: None,
        problem: None,
        rows: Vec::new(),
        name,
    };
    let is_optional = is_first && !field.item.required;
    let shape = match (taken, field.form.kind) {
        (HandedAs::Parts, _) => {
            way.is_open |= (0..field.form.parts.len()).any(|index| draft.concerns(&field.part_name(index)));
            way.heading = Some((if is_optional { label + " (optional)" } else { label }, hint));
            return Way { problem: draft.problem(&way.name), rows: parts(field, draft), ..way };
        }
        (HandedAs::Link, _) => Shape::Link,
        (HandedAs::File, _) => {
            let accepts: Vec<_> = field.form.accepts.iter().map(ToString::to_string).collect();
            Shape::Files { several: field.form.several, accepts: accepts.join(",") }
        }
        (_, FieldKind::Choice) => {
            let none = if field.allows_other() { "Something else" } else { "None of these" };
            let choices = field.form.choices.iter().map(|choice| (choice.clone(), choice.clone()));
            let offers_none = field.allows_other() || !field.item.required || field.form.takes.len() > 1;
            Shape::Radios(choices.chain(offers_none.then(|| (String::new(), none.to_owned()))).collect())
        }
        (_, FieldKind::MainSource) => {
            let sources = form.sources().map(|source| (source.item.key.clone(), source.label().to_owned()));
            Shape::Radios(sources.chain(is_optional.then(|| (String::new(), "None in particular".into()))).collect())
        }
        (_, kind) => shape_of(kind),
    };
    let takes_example = is_first && !matches!(shape, Shape::Radios(_) | Shape::Files { .. });
    let mut control = draft.control(&way.name, &label, shape).hinted(&hint);
    control.is_optional = is_optional;
    control.example = field.form.example.clone().filter(|_| takes_example).unwrap_or_default();
    way.rows.push(vec![control]);
    if taken == HandedAs::Words && field.allows_other() {
        let mut other = draft.line(&field.other_name(), "If it is something else, what?");
        (other.chooses, other.example) = (format!("{}=", way.name), field.form.example.clone().unwrap_or_default());
        way.is_open |= draft.concerns(&field.other_name());
        way.rows.push(vec![other]);
    }
    way
}

fn parts(field: &Field, draft: &Draft) -> Vec<Vec<Control>> {
    let mut rows: Vec<(Option<u32>, Vec<Control>)> = Vec::new();
    for (index, part) in field.form.parts.iter().enumerate().filter(|(_, part)| part.filled == Filled::Asked) {
        let label = part.label.as_ref().unwrap_or(&part.name);
        let mut control = draft.control(&field.part_name(index), label, shape_of(part.kind));
        control.example = part.example.clone().unwrap_or_default();
        match rows.iter_mut().find(|(row, _)| row.is_some() && *row == part.row) {
            Some((_, controls)) => controls.push(control),
            None => rows.push((part.row, vec![control])),
        }
    }
    rows.into_iter().map(|(_, controls)| controls).collect()
}

fn shape_of(kind: FieldKind) -> Shape {
    match kind {
        FieldKind::LongText => Shape::Area,
        FieldKind::Date => Shape::Date,
        _ => Shape::Line,
    }
}
