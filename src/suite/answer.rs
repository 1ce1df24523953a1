//! Where in a run each answer of a case fits.

pub use crate::library::answer::{Answer, Kind};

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
