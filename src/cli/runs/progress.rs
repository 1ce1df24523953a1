//! A line on standard error for each thing that happens while a command carries a run.

use std::collections::HashMap;
use std::io::{self, Write as _};

use crate::event::{Absence, Answer, DeliveryKind, Event, Fact, RunId, spelling};
use crate::plan::Name;
use crate::record::quoted;
use crate::report::printable;
use crate::runner;

/// A holder's line is shown once it ends, or once it has this many bytes.
const LONGEST_HELD: usize = 400;

#[derive(Default)]
pub struct Progress {
    /// The first run heard from. Lines about any other say which.
    main: Option<RunId>,
    /// The line that each holder has begun.
    unended: HashMap<(RunId, Name), String>,
}

impl Progress {
    #[cfg(feature = "server")]
    pub fn of(main: RunId) -> Self {
        Self { main: Some(main), ..Self::default() }
    }

    fn place(&mut self, run: RunId) -> String {
        if *self.main.get_or_insert(run) == run { String::new() } else { format!("run {run} ") }
    }

    /// What a holder says as it works. The bar keeps it from passing for one of the runner's own lines.
    pub fn relay(&mut self, runner::Progress { run, phase, text }: runner::Progress) {
        let held = self.unended.remove(&(run, phase.clone())).unwrap_or_default() + &text;
        let ended = held.rfind('\n').map_or(0, |at| at + 1);
        let (shown, rest) = held.split_at(if held.len() - ended < LONGEST_HELD { ended } else { held.len() });
        let place = self.place(run);
        let lines = shown.lines().filter(|line| !line.trim().is_empty());
        let lines: String =
            lines.map(|line| printable(&format!("  {place}{phase} | {line}")).into_owned() + "\n").collect();
        _ = io::stderr().write_all(lines.as_bytes());
        self.unended.extend((!rest.is_empty()).then(|| ((run, phase), rest.to_owned())));
    }

    pub fn show(&mut self, run: RunId, event: &Event) {
        if let Some(phase) = event.phase.clone().filter(|phase| self.unended.contains_key(&(run, phase.clone()))) {
            self.relay(runner::Progress { run, phase, text: "\n".into() });
        }
        let place = self.place(run);
        let is_main = place.is_empty();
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
                    phase.as_ref().map_or(String::new(), |phase| format!("{}: ", printable(phase))),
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
        Fact::Offered { .. } => "waits for the driver".into(),
        Fact::JobQueued { started: false, .. } => "waits for its holder to have room".into(),
        Fact::Unsent { why, .. } => format!("taken back before it started: {why}"),
        Fact::ReadingBack { cause, .. } => format!("asking what became of the work: {cause}"),
        Fact::SteerUnheard { words } => format!("its turn ended before this reached it: {words}"),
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
