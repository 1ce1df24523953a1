//! What the typed-handoffs extension adds to a plan.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::PhaseId;

/// `type/subtype` in lower case, with no parameters. Either half may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MediaType(pub String);

impl fmt::Display for MediaType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversion {
    pub from: PhaseId,
    pub to: PhaseId,
    pub source: MediaType,
    pub target: MediaType,
    /// The words after `by`.
    pub by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    pub source: MapSource,
    pub to: PhaseId,
    pub input: String,
    pub path: Vec<String>,
    pub way: Way,
    pub title: Option<String>,
    pub via: Vec<Via>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MapSource {
    Item(String),
    Handoff { from: PhaseId, key: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    Value,
    Text,
    Page,
    Address,
    File,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Via {
    pub agent: String,
    pub offering: String,
}
