//! A catalog as Markdown and as CSV. Nothing that an author wrote can act as markup or as a formula.

use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::{Entry, State};
use crate::diagnostic::wording::counted;
use crate::report::printable;

const UNSAFE_IN_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Some spreadsheets take the full-width signs for the plain ones.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

type Column = (&'static str, fn(&Entry) -> String);

const MARKDOWN: [Column; 10] = [
    ("Id", |entry| optional(&entry.id)),
    ("Version", |entry| optional(&entry.version)),
    ("Owner", |entry| optional(&entry.owner)),
    ("Effective", |entry| optional(&entry.effective)),
    ("Goal", |entry| optional(&entry.goal)),
    ("Phases", |entry| optional(&entry.phases)),
    ("Gates", gate_count),
    ("Runs", |entry| entry.runs.join(", ")),
    ("Tests", |entry| entry.tests.to_string()),
    ("State", standing),
];

const CSV: [Column; 23] = [
    ("id", |entry| optional(&entry.id)),
    ("version", |entry| optional(&entry.version)),
    ("name", |entry| optional(&entry.name)),
    ("kind", |entry| spelling(entry.kind)),
    ("state", |entry| spelling(entry.state)),
    ("problem", |entry| optional(&entry.problem)),
    ("owner", |entry| optional(&entry.owner)),
    ("effective", |entry| optional(&entry.effective)),
    ("goal", |entry| optional(&entry.goal)),
    ("phases", |entry| optional(&entry.phases)),
    ("gates", |entry| entry.gates.join(" | ")),
    ("open_levels", |entry| entry.open_levels.to_string()),
    ("roles", |entry| entry.roles.join(" | ")),
    ("systems", |entry| entry.systems.join(" | ")),
    ("runs", |entry| entry.runs.join(" | ")),
    ("from", |entry| optional(&entry.from)),
    ("feeds", |entry| entry.feeds.join(" | ")),
    ("fed_by", |entry| entry.fed_by.join(" | ")),
    ("tests", |entry| entry.tests.to_string()),
    ("errors", |entry| entry.errors.to_string()),
    ("warnings", |entry| entry.warnings.to_string()),
    ("path", |entry| entry.path.display().to_string()),
    ("digest", |entry| optional(&entry.digest)),
];

fn optional(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// The word that the JSON uses.
fn spelling(value: impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

fn gate_count(entry: &Entry) -> String {
    match (entry.phases, entry.open_levels) {
        (None, _) => String::new(),
        (_, 0) => entry.gates.len().to_string(),
        _ => format!("{} or more", entry.gates.len()),
    }
}

fn standing(entry: &Entry) -> String {
    let state = spelling(entry.state);
    match (entry.state, entry.errors) {
        (State::Broken | State::Unreadable, _) => format!("{} ({})", state.to_uppercase(), optional(&entry.problem)),
        (_, 0) => state,
        (_, errors) => format!("{state}, {}", counted(errors, "error")),
    }
}

/// A table whose first column links to each file, by the path that it was found at.
pub fn markdown(entries: &[Entry]) -> String {
    let headings = MARKDOWN.map(|(heading, _)| heading).join(" | ");
    let mut table = format!("| Process | {headings} |\n|{}\n", "---|".repeat(MARKDOWN.len() + 1));
    for entry in entries {
        let name = entry.name.clone().filter(|name| !name.is_empty());
        let name = escaped(&name.unwrap_or_else(|| entry.path.display().to_string()));
        let cells = MARKDOWN.map(|(_, cell)| escaped(&cell(entry))).join(" | ");
        table += &format!("| [{name}]({}) | {cells} |\n", link(&entry.path));
    }
    table
}

fn escaped(text: &str) -> String {
    let (text, mut safe) = (printable(text), String::with_capacity(text.len()));
    for (at, character) in text.char_indices() {
        match character {
            // Any other colon could be part of a link or an emoji's name.
            ':' if text[at..].starts_with(": ") => safe.push(character),
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '{' | '}' | ':' | '@' => {
                safe.extend(['\\', character]);
            }
            _ => safe.push(character),
        }
    }
    safe
}

fn link(path: &Path) -> String {
    let step = |step: Component<'_>| match step {
        Component::RootDir => String::new(),
        _ => percent_encode(step.as_os_str().as_encoded_bytes(), UNSAFE_IN_LINK).to_string(),
    };
    path.components().map(step).collect::<Vec<_>>().join("/")
}

/// Every field of the JSON, with the members of a list parted by ` | `.
pub fn csv(entries: &[Entry]) -> csv::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(&mut bytes);
    writer.write_record(CSV.map(|(heading, _)| heading))?;
    for entry in entries {
        writer.write_record(CSV.map(|(_, cell)| neutralised(&cell(entry))))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(bytes)
}

/// A leading apostrophe makes a spreadsheet show a formula as text.
fn neutralised(cell: &str) -> String {
    let cell = printable(cell);
    if cell.trim_start().starts_with(FORMULA_SIGNS) { format!("'{cell}") } else { cell.into_owned() }
}
