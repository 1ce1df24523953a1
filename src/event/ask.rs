//! Questions to people, and their answers.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::plan::Name;

/// Counts the asks of one run, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AskId(pub u32);

impl fmt::Display for AskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub ask: AskId,
    #[serde(rename = "for")]
    pub kind: AskKind,
    pub on: People,
    pub question: String,
    pub choices: Vec<Choice>,
    /// Of the question, the choices and the deliveries that came with them.
    pub shown: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AskKind {
    Approval,
    Work,
    Condition,
    Answer,
    Holder,
    Failure,
    Arrival,
    Moment,
    End,
    Goal,
    /// A working holder asks whether it may do something. It is no gate.
    Permission,
}

/// One message that answers an ask, and what it will do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub say: String,
    pub effect: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct People {
    pub names: Vec<Name>,
    /// Every one of them must agree. Otherwise any one decides.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
}

impl People {
    pub fn one(name: Name) -> Self {
        Self { names: vec![name], all: false }
    }
}

impl fmt::Display for People {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names.join(if self.all { " and " } else { " or " }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Yes,
    No,
    Done,
    Changes,
    Reject,
    Enter,
    Skip,
    Allow,
    Deny,
    /// Words for the holder or the gate's person who asked.
    Reply,
    /// The event that follows says what was decided.
    Instruction,
}

/// An approval, as it travels with a handoff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub by: Name,
    pub at: Timestamp,
    pub words: String,
}
