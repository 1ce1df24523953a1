//! A line on standard error for each thing that happens while a command carries a run.

use std::io::{self, Write as _};

use crate::event::{Absence, Answer, DeliveryKind, Event, Fact, RunId, spelling};
use crate::record::quoted;

#[derive(Default)]
pub struct Progress {
    /// The first run heard from. Lines about any other say which.
    main: Option<RunId>,
}

impl Progress {
    pub fn show(&mut self, run: RunId, event: &Event) {
        let is_main = *self.main.get_or_insert(run) == run;
        let place = if is_main { String::new() } else { format!("run {run} ") };
        let text = match (&event.fact, &event.phase) {
            (Fact::Started(start), _) => {
                let unenforced = start.not_enforced.iter().map(|line| format!("  not enforced: {}\n", quoted(line)));
                format!(
                    "run {run} started: {} v{}\n{}",
                    quoted(&start.process),
                    start.version,
                    unenforced.collect::<String>()
                )
            }
            (fact, phase) => {
                let Some(what) = happening(fact, is_main) else { return };
                format!(
                    "  {place}{}{}\n",
                    phase.as_ref().map_or(String::new(), |phase| format!("{phase}: ")),
                    quoted(&what)
                )
            }
        };
        _ = io::stderr().write_all(text.as_bytes());
    }
}

fn happening(fact: &Fact, is_main: bool) -> Option<String> {
    Some(match fact {
        Fact::Sent(job) => {
            format!("sent to {}{}", job.to, job.price.as_ref().map_or(String::new(), |price| format!(" for {price}")))
        }
        Fact::Delivered { kind: DeliveryKind::Draft, by, .. } => format!("drafted by {by}"),
        Fact::Prepared { note, .. } => note.clone(),
        Fact::Answered { by, answer: Answer::Yes, content, .. } if content.words.is_empty() => {
            format!("yes from {}", by.name)
        }
        Fact::Answered { by, answer: Answer::Yes, content, .. } => format!("yes from {}: {}", by.name, content.words),
        Fact::Closed { .. } => "closed".into(),
        Fact::Retrying { cause, .. } => format!("trying again: {cause}"),
        Fact::Unfinished(failure) => format!("stopped unfinished: {}", failure.cause),
        Fact::NotEntered { why: Absence::PassedOver { gate: true } } => "gate passed over".into(),
        Fact::NotEntered { why: Absence::PassedOver { gate: false } } => "passed over".into(),
        Fact::NotEntered { why: Absence::NoFailure | Absence::OnCall } => return None,
        Fact::NotEntered { .. } => "not entered".into(),
        Fact::CutOff => "cut off".into(),
        Fact::Missed { due } => format!("missed its deadline of {due:.0}"),
        Fact::InnerStarted { inner, .. } => format!("waits on run {inner}"),
        Fact::Deviated(edge) => {
            let repeats = Some(edge.repeats.join(", ")).filter(|names| !names.is_empty());
            let repeats = repeats.map(|names| format!("; this repeats priced or outside work at {names}"));
            format!(
                "{} -> {}, {}{}",
                edge.from.join(" + "),
                edge.to,
                spelling(&edge.direction),
                repeats.unwrap_or_default()
            )
        }
        Fact::RunClosed(close) if !is_main => spelling(&close.outcome),
        _ => return None,
    })
}
