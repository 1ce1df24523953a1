//! What is left of a run for someone who was only asked in it. Whatever is not named here is left out.

use std::sync::Arc;

use crate::event::{Close, Event, Fact};
use crate::plan::Name;
use crate::runner::{AskRef, Status, Waiting};

/// An event with nobody else's words or files in it, if it has such a form.
pub(super) fn event(Event { at, phase, fact }: Event, reader: &Name) -> Option<Event> {
    let fact = match fact {
        Fact::Entered { .. } | Fact::CutOff | Fact::Withdrawn { .. } | Fact::Reopened | Fact::Admitted => fact,
        Fact::NotEntered { .. } | Fact::Missed { .. } | Fact::AskMoved { .. } | Fact::AskDropped { .. } => fact,
        Fact::Asked(ref ask) if ask.on.names.contains(reader) => fact,
        Fact::Answered { ref by, .. } | Fact::Concurred { ref by, .. } | Fact::Refused { ref by, .. }
            if by.name == *reader =>
        {
            fact
        }
        Fact::Closed { .. } => Fact::Closed { approvals: Vec::new() },
        Fact::RunClosed(close) => Fact::RunClosed(Arc::new(Close { why: String::new(), ..Close::clone(&close) })),
        _ => return None,
    };
    Some(Event { at, phase, fact })
}

pub(super) fn status(whole: Status, is_theirs: impl Fn(AskRef) -> bool) -> Status {
    let hide = |waiting: Waiting| match waiting.ask {
        Some(ask) if is_theirs(ask) => waiting,
        _ => Waiting {
            ask: None,
            question: String::new(),
            choices: Vec::new(),
            materials: Vec::new(),
            shown: None,
            ..waiting
        },
    };
    Status {
        run: whole.run,
        process: whole.process,
        version: whole.version,
        state: whole.state,
        outcome: whole.outcome,
        goal_reached: whole.goal_reached,
        waiting: whole.waiting.into_iter().map(hide).collect(),
        working: whole.working,
        phases: whole.phases,
        ..Status::default()
    }
}
