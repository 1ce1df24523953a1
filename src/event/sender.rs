//! Who sent a message, and how that is known.

use serde::{Deserialize, Serialize};

use crate::plan::Name;

/// Who sent a message. It comes from the channel, never from the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub name: Name,
    pub identified: Identified,
}

impl Sender {
    /// The name on what it says or approves. A test case's never reads as a person's.
    pub fn signed(&self) -> Name {
        match self.identified {
            Identified::TestCase => format!("the test case {}", self.name).into(),
            _ => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identified {
    /// By this operating-system account, on its own word for the name.
    Account(Name),
    /// As coming from inside a holder's job, whatever name it gave.
    Job,
    /// By the program that embeds the runner.
    Library,
    TestCase,
}
