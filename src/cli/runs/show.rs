//! The exact commands that move a run, and the exit code that says how it stands.

use std::path::Path;

use super::place::account;
use crate::cli::Exit;
use crate::event::Outcome;
use crate::runner::{RunState, Status};
use crate::workspace::Workspace;

pub fn exit(status: &Status) -> Exit {
    match (status.state, status.outcome) {
        (RunState::Closed, Some(Outcome::Completed)) => Exit::Clean,
        (RunState::Closed | RunState::Refused, _) => Exit::Failed,
        (RunState::Working | RunState::Waiting | RunState::Queued, _) => Exit::Waiting,
    }
}

/// Writes `aproc` command lines that work from the current folder.
pub fn commands(workspace: &Workspace) -> impl Fn(&[&str]) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let nearer = workspace.root.strip_prefix(&here).ok().filter(|path| !path.to_string_lossy().starts_with('-'));
    let root = nearer.unwrap_or(&workspace.root).to_string_lossy();
    let is_elsewhere = crate::settings::locate(Path::new(".")).as_ref() != Some(&workspace.root);
    move |words| {
        let place = ["-w", &root].into_iter().filter(|_| is_elsewhere);
        format!("aproc {}", shlex::try_join(words.iter().copied().chain(place)).unwrap_or_default())
    }
}

pub fn add_commands(status: &mut Status, workspace: &Workspace) {
    let (run, me) = (status.run.to_string(), workspace.directory.spelling(&account()));
    let line = commands(workspace);
    for waiting in &mut status.waiting {
        let ask = waiting.ask.map(|ask| ask.to_string()).unwrap_or_default();
        let other = waiting.people.first().filter(|_| waiting.people.iter().all(|name| **name != *me));
        let speaker: Vec<&str> = other.into_iter().flat_map(|name| ["--as", name]).collect();
        for choice in &mut waiting.choices {
            choice.command = line(&[&["send", &run, &choice.say, "--ask", &ask], &speaker[..]].concat());
        }
        waiting.command =
            waiting.choices.first().map_or_else(|| line(&["continue", &run]), |first| first.command.clone());
    }
}
