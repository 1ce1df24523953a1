//! How a form asks for an item. Quoted words have lost their quotes and escapes.

use serde::Serialize;

use crate::plan::MediaType;

/// An item with none is asked for as text, labelled with its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FormField {
    /// Its place on the form, from 0.
    pub position: usize,
    pub label: Option<String>,
    pub hint: Option<String>,
    /// Shown while the field is empty.
    pub example: Option<String>,
    pub kind: FieldKind,
    pub choices: Vec<String>,
    /// One of `choices`.
    pub opens_on: Option<String>,
    pub accepts: Vec<MediaType>,
    /// The first is offered first.
    pub takes: Vec<HandedAs>,
    /// Items with the same words share one field.
    pub asked_with: Option<String>,
    pub several: bool,
    /// The form asks for at least one of the items that have this. Never set on a required item.
    pub source: bool,
    /// Never set on a required item.
    pub left_out: bool,
    pub help: Option<HelpLink>,
    pub parts: Vec<FormPart>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FieldKind {
    #[default]
    Text,
    LongText,
    Number,
    File,
    Link,
    Choice,
    Date,
    Parts,
    MainSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum HandedAs {
    Link,
    File,
    Words,
    Parts,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HelpLink {
    pub words: String,
    /// Starts with `https://`, `http://` or `/`.
    pub address: String,
}

/// One member of the document that the form puts together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct FormPart {
    pub name: String,
    pub label: Option<String>,
    /// Text, long text or a number.
    pub kind: FieldKind,
    pub example: Option<String>,
    /// Parts with the same row stand side by side.
    pub row: Option<u32>,
    pub filled: Filled,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Filled {
    #[default]
    Asked,
    /// With the value of the item of this name.
    From(String),
    Always(String),
}
