//! What may follow `answer: phase =`, and where in a run each answer fits.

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

/// A point in a run at which a case may speak.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Occasion {
    /// The work is out with an agent or an inner run.
    Job {
        /// No person looks at the delivery, so this is the only moment for a deviation.
        is_unattended: bool,
        is_skippable: bool,
    },
    Approval,
    Work,
    Condition,
    Failure {
        by_case: bool,
    },
    Goal,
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

    pub fn deviates(&self) -> bool {
        matches!(self.kind, Kind::Changes { .. } | Kind::Deviate(_))
    }

    pub fn fits(&self, occasion: Occasion) -> bool {
        match (occasion, &self.kind) {
            (_, Kind::Event) => false,
            (Occasion::Job { .. }, Kind::Fail) => true,
            (Occasion::Job { is_skippable, .. }, Kind::Skip) => is_skippable,
            (Occasion::Job { is_unattended, .. }, _) => is_unattended && self.deviates(),
            (Occasion::Approval, kind) => !matches!(kind, Kind::Done | Kind::Enter),
            (Occasion::Work, kind) => *kind != Kind::Enter,
            (Occasion::Condition | Occasion::Failure { .. }, Kind::Enter | Kind::Skip) => true,
            (Occasion::Condition, _) => false,
            // A deviation that was meant for the delivery must not hide that there was none.
            (Occasion::Failure { by_case }, _) => by_case && self.deviates(),
            (Occasion::Goal, kind) => matches!(kind, Kind::Approve | Kind::Reject),
        }
    }

    /// What a person would send to the run.
    pub fn message(&self, occasion: Occasion) -> String {
        match (occasion, &self.kind) {
            (Occasion::Goal, Kind::Reject) => "no".into(),
            (Occasion::Work, Kind::Approve | Kind::Done) if self.words.is_empty() => "done: done".into(),
            (Occasion::Work, Kind::Approve) => format!("done: {}", self.words),
            (_, Kind::Fail) => format!("reject: {}", self.words),
            _ => self.to_string(),
        }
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
