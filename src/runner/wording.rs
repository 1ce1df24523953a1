//! A run's status as text that is safe for a terminal. A choice is shown as its command where the channel has
//! filled one in, and otherwise as what to say.

use std::fmt::Write as _;

use super::{Begun, MaterialView, Status, Waiting};
use crate::event::spelling;
use crate::record::{self, quoted};
use crate::report::printable;

/// Longer words are cut short on screen. `--json` and `export` have them whole.
const LINES_SHOWN: usize = 60;
const CHARACTERS_SHOWN: usize = 8000;

/// What there is to tell the sender, other than a refusal.
pub fn begun(begun: &Begun) -> String {
    let note = begun.note.iter().map(|note| format!("note: {}\n", quoted(note)));
    note.chain(begun.commitments.iter().map(|sends| format!("Committed:\n{}", record::commitments(sends)))).collect()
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
    let phase = printable(waiting.phase.as_deref().unwrap_or("the run"));
    let mut text = format!("{phase} waits on {} for {}{ask}, since {since:.0}{until}\n", quoted(on), spelling(what));
    if !waiting.question.is_empty() {
        _ = writeln!(text, "  {}", quoted(&waiting.question));
    }
    text.extend(waiting.materials.iter().map(|shown| material(&shown.label, shown)));
    for choice in &waiting.choices {
        _ = writeln!(
            text,
            "  {}\n      {}",
            printable(if with_commands && !choice.command.is_empty() { &choice.command } else { &choice.say }),
            quoted(&choice.effect)
        );
    }
    if waiting.choices.is_empty() && !waiting.command.is_empty() {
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
