//! What may follow `answer: phase =` in a test case.

use std::fmt;

use crate::diagnostic::wording::quote;
use crate::message::{self, BadMessage, EdgeName, Parsed, Verb};

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub kind: Kind,
    pub words: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Approve,
    Done,
    Changes {
        key: Option<String>,
    },
    Deviate(EdgeName),
    Reject,
    Enter,
    Skip,
    Fail,
    /// The next tick or event of a run-scoped line or a repeating phase.
    Event,
}

impl Answer {
    pub fn new(kind: Kind, words: &str) -> Self {
        Self { kind, words: words.to_owned() }
    }

    pub fn read(text: &str) -> Result<Self, String> {
        let unknown = || {
            format!(
                "{} is not an answer; write `approve`, `changes: words`, `changes: [key] words`, `reject: words`, \
                 `enter`, `skip`, `fail: words` or `event`",
                quote(text)
            )
        };
        let (verb, words) = match message::parse(text) {
            Ok(Parsed { run: None, verb, words, .. }) => (verb, words),
            Ok(_) | Err(BadMessage::Unknown) => return Err(unknown()),
            Err(other) => return Err(other.to_string()),
        };
        let kind = match verb {
            Verb::Yes => Kind::Approve,
            Verb::Done => Kind::Done,
            Verb::Changes { key } => Kind::Changes { key },
            Verb::Deviate(EdgeName::Key(key)) if key == "fail" => Kind::Fail,
            Verb::Deviate(edge) => Kind::Deviate(edge),
            Verb::Reject => Kind::Reject,
            Verb::Enter => Kind::Enter,
            Verb::Skip => Kind::Skip,
            Verb::Event => Kind::Event,
            _ => return Err(unknown()),
        };
        Ok(Self { kind, words })
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let head = match &self.kind {
            Kind::Changes { key: Some(key) } => return write!(f, "changes: [{key}] {}", self.words),
            Kind::Deviate(EdgeName::Ends { from, to }) => &format!("{from} -> {to}"),
            Kind::Deviate(EdgeName::Key(key)) => return write!(f, "{key}: {}", self.words),
            Kind::Changes { key: None } => "changes",
            Kind::Approve => "approve",
            Kind::Done => "done",
            Kind::Reject => "reject",
            Kind::Enter => "enter",
            Kind::Skip => "skip",
            Kind::Fail => "fail",
            Kind::Event => "event",
        };
        if self.words.is_empty() { f.write_str(head) } else { write!(f, "{head}: {}", self.words) }
    }
}
