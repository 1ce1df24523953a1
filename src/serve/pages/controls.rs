//! A form's controls, each with its label, what was entered in it and what is wrong with that.

use askama::Template;
use askama::filters::HtmlSafe;

use super::kept;
use super::text::shown;
use crate::service::forms::{Entries, Problem};

/// A form as it is to be shown: empty at first, and as it was sent when it is refused.
#[derive(Default)]
pub struct Draft {
    pub entries: Entries,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Default)]
pub enum Shape {
    #[default]
    Line,
    Link,
    Date,
    Secret,
    Area,
    Files {
        several: bool,
        accepts: String,
    },
    /// Each option's value and its words.
    Radios(Vec<(String, String)>),
}

#[derive(Default, Template)]
#[template(path = "control.html")]
pub struct Control {
    name: String,
    label: String,
    shape: Shape,
    value: String,
    is_entered: bool,
    /// Files that came with a refused form: each one's name, and the token that keeps it.
    kept: Vec<(String, String)>,
    problem: Option<String>,
    pub hint: String,
    pub example: String,
    pub is_optional: bool,
    /// The id of an option that typing here chooses.
    pub chooses: String,
}

impl HtmlSafe for Control {}

impl Draft {
    pub fn refused(entries: Entries, at: &str, words: impl Into<String>) -> Self {
        Self { entries, problems: vec![Problem::new(at, words)] }
    }

    /// All that was typed or attached, for a page that no longer has the form.
    pub fn unsent(&self) -> String {
        let is_typed = |name: &str| !name.starts_with("form-") && !["say", "digest"].contains(&name);
        let texts = self.entries.texts.iter().filter(|(name, text)| is_typed(name) && !text.trim().is_empty());
        let files = self.entries.files.values().flatten().map(|piece| format!("The file {}", piece.name));
        texts.map(|(_, text)| text.clone()).chain(files).collect::<Vec<_>>().join("\n\n")
    }

    pub fn problem(&self, name: &str) -> Option<String> {
        self.problems.iter().find(|problem| problem.at == name).map(|problem| problem.words.clone())
    }

    /// Whether a control has something in it, or something wrong with it.
    pub fn concerns(&self, name: &str) -> bool {
        !self.entries.text(name).is_empty() || !self.entries.files(name).is_empty() || self.problem(name).is_some()
    }

    pub fn control(&self, name: &str, label: &str, shape: Shape) -> Control {
        Control {
            name: name.to_owned(),
            label: label.to_owned(),
            shape,
            value: self.entries.text(name).to_owned(),
            is_entered: self.entries.texts.contains_key(name),
            kept: self.entries.files(name).iter().map(|file| (shown(file.name.as_str()), kept::token(file))).collect(),
            problem: self.problem(name),
            ..Control::default()
        }
    }

    pub fn line(&self, name: &str, label: &str) -> Control {
        self.control(name, label, Shape::Line)
    }

    pub fn area(&self, name: &str, label: &str) -> Control {
        self.control(name, label, Shape::Area)
    }

    pub fn files(&self, name: &str, label: &str) -> Control {
        self.control(name, label, Shape::Files { several: true, accepts: String::new() }).optional()
    }
}

impl Control {
    pub fn hinted(self, hint: &str) -> Self {
        Self { hint: hint.to_owned(), ..self }
    }

    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}
