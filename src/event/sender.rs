//! Who sent a message, and how that is known.

use std::fmt;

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
    /// By the server's API token with this id.
    Token(CredentialId),
    /// By the server's browser session with this id.
    Session(CredentialId),
    /// It is nobody: a `watch:` line of the document came due.
    Watch,
}

/// Names a token, an invitation or a session, and is no secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CredentialId(pub i64);

impl fmt::Display for CredentialId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for CredentialId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self).map_err(|_| "a credential's id is a number")
    }
}

impl From<CredentialId> for String {
    fn from(id: CredentialId) -> Self {
        id.to_string()
    }
}
