//! The exact commands that move a run, and the exit code that says how it stands.

use crate::cli::Exit;
use crate::event::{Outcome, RunId};
use crate::plan::Name;
use crate::runner::{AskRef, RunState, Status, WaitingFor};

pub fn exit(status: &Status) -> Exit {
    match (status.state, status.outcome) {
        (RunState::Closed, Some(Outcome::Completed)) => Exit::Clean,
        (RunState::Closed | RunState::Refused, _) => Exit::Failed,
        (RunState::Working | RunState::Waiting | RunState::Queued, _) => Exit::Waiting,
    }
}

/// Writes `aproc` command lines that work from this shell.
#[derive(Clone)]
pub struct Commands {
    /// The option that says where the runs are, and its value, if they would not be found without it.
    pub venue: Option<(&'static str, String)>,
    /// Who speaks when no `--as` is given. `None` where there is no `--as`.
    pub me: Option<Name>,
}

impl Commands {
    pub fn line(&self, words: &[&str]) -> String {
        let venue = self.venue.iter().flat_map(|(option, value)| [*option, value]);
        format!("aproc {}", shlex::try_join(words.iter().copied().chain(venue)).unwrap_or_default())
    }

    /// The command with which one of `people` answers an ask.
    pub fn answer(&self, run: RunId, ask: AskRef, say: &str, people: &[Name]) -> String {
        let other = people.first().filter(|_| self.me.as_ref().is_some_and(|me| !people.contains(me)));
        let speaker: Vec<&str> = other.into_iter().flat_map(|name| ["--as", name]).collect();
        self.line(&[&["send", &run.to_string(), say, "--ask", &ask.to_string()], &speaker[..]].concat())
    }

    pub fn add_to(&self, status: &mut Status) {
        for waiting in &mut status.waiting {
            for choice in &mut waiting.choices {
                let answer = |ask| self.answer(status.run, ask, &choice.say, &waiting.people);
                choice.command = waiting.ask.map(answer).unwrap_or_default();
            }
            let line = |verb| self.line(&[verb, &status.run.to_string()]);
            waiting.command = match (waiting.choices.first(), waiting.what) {
                (Some(first), _) => first.command.clone(),
                (None, WaitingFor::Time) => line("continue"),
                // A driver speaks only to a server, and takes no workspace.
                (None, WaitingFor::Driver) if self.me.is_some() => format!("aproc drive {}", status.run),
                (None, WaitingFor::Driver) => line("drive"),
                // It is someone else's ask, which this reader is not shown.
                (None, WaitingFor::Ask(_)) => String::new(),
            };
        }
    }
}
