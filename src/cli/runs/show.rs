//! A run's status as text, with the exact commands that move it.

use std::fmt::Write as _;
use std::path::Path;

use super::place::account;
use crate::cli::Exit;
use crate::event::{Outcome, spelling};
use crate::record::quoted;
use crate::report::printable;
use crate::runner::{MaterialView, RunState, Status, Waiting};
use crate::workspace::Workspace;

/// Longer words are cut short on screen. `--json` and `export` have them whole.
const LINES_SHOWN: usize = 60;
const CHARACTERS_SHOWN: usize = 8000;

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

pub fn status(status: &Status) -> String {
    let version = status.version.map_or(String::new(), |version| format!(" v{version}"));
    let standing = match (status.outcome, status.goal_reached, status.behind) {
        (Some(outcome), Some(true), _) => format!("{}, goal reached", spelling(&outcome)),
        (Some(outcome), ..) => format!("{}, goal not reached", spelling(&outcome)),
        (None, _, Some(behind)) => format!("queued behind run {behind}, and starts when that closes"),
        (None, ..) => spelling(&status.state),
    };
    let mut text = format!("run {} · {}{version} · {standing}\n", status.run, quoted(&status.process));
    let width = status.phases.iter().map(|phase| phase.name.len()).max().unwrap_or(0);
    let lines = [
        status.reasons.iter().filter(|_| status.goal_reached != Some(true)).cloned().collect(),
        status.follows.iter().map(|earlier| format!("follows run {earlier}")).collect(),
        status
            .phases
            .iter()
            .map(|phase| format!("{:width$}  {:10}  {}", phase.name, phase.level.as_str(), phase.state))
            .collect(),
        status
            .working
            .iter()
            .map(|job| format!("{} is with {} since {:.0}", job.phase, job.holder, job.since))
            .collect(),
        status.committed.iter().map(|spent| format!("committed: {spent}")).collect(),
        Vec::from_iter((!status.open.is_empty()).then(|| format!("left out or undone: {}", status.open.join(", ")))),
        status.notes.iter().map(|note| format!("note: {note}")).collect::<Vec<String>>(),
    ];
    lines.iter().flatten().for_each(|line| _ = writeln!(text, "  {}", quoted(line)));
    text.extend(status.result.iter().map(|result| material(&format!("result of {}", result.label), result)));
    text.extend(status.waiting.iter().map(|wait| format!("\n{}", waiting(wait, true))));
    text
}

pub fn waiting(waiting: &Waiting, with_commands: bool) -> String {
    let Waiting { on, what, since, .. } = waiting;
    let ask = waiting.ask.map_or(String::new(), |ask| format!(" (ask {ask})"));
    let until = waiting.until.map_or(String::new(), |until| format!(", until {until:.0}"));
    let phase = waiting.phase.as_deref().unwrap_or("the run");
    let mut text = format!("{phase} waits on {} for {}{ask}, since {since:.0}{until}\n", quoted(on), spelling(what));
    _ = writeln!(text, "  {}", quoted(&waiting.question));
    text.extend(waiting.materials.iter().map(|shown| material(&shown.label, shown)));
    for choice in &waiting.choices {
        _ = writeln!(
            text,
            "  {}\n      {}",
            printable(if with_commands { &choice.command } else { &choice.say }),
            quoted(&choice.effect)
        );
    }
    if waiting.choices.is_empty() {
        _ = writeln!(text, "  {}", printable(&waiting.command));
    }
    text
}

fn material(label: &str, MaterialView { words, pieces, .. }: &MaterialView) -> String {
    let mut text = format!("  {}:\n", printable(label));
    let shown = &words[..words.floor_char_boundary(CHARACTERS_SHOWN)];
    shown.lines().take(LINES_SHOWN).for_each(|line| _ = writeln!(text, "    | {}", printable(line)));
    if shown.len() < words.len() || shown.lines().nth(LINES_SHOWN).is_some() {
        text.push_str("    (cut short here; `aproc export` writes it whole)\n");
    }
    for piece in pieces {
        _ = writeln!(
            text,
            "    {} ({} bytes): {}",
            printable(&piece.name),
            piece.size,
            printable(&piece.path.to_string_lossy())
        );
    }
    text
}
