//! Diagnostics and the IR as text and JSON. Nothing that comes from here can move a terminal's cursor.

pub mod github;
pub mod json;
pub mod sarif;
pub mod text;

use std::borrow::Cow;

use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Position, Rule, Weight};
use crate::syntax::moves_cursor;

/// `text` made safe to print as one line: a tab becomes a space, and any other control character,
/// line break or change of direction becomes one visible character. For several lines, call it on each.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(moves_cursor) {
        return Cow::Borrowed(text);
    }
    let shown = |character: char| match character {
        '\t' => ' ',
        // The Control Pictures block mirrors these.
        '\0'..'\x20' => char::from_u32(0x2400 + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ if moves_cursor(character) => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    Cow::Owned(text.chars().map(shown).collect())
}

/// `path:line:column`.
pub fn place(path: &str, Position { line, column }: Position) -> String {
    format!("{path}:{line}:{column}")
}

fn guess(diagnostic: &Diagnostic) -> Option<String> {
    diagnostic.suggestion.as_ref().map(|meant| format!("did you mean `{meant}`?"))
}

fn with_hint(diagnostic: &Diagnostic, hint: Option<String>) -> String {
    hint.map_or_else(|| diagnostic.message.clone(), |hint| format!("{}; {hint}", diagnostic.message))
}

/// The message, and then what was probably meant or how to repair it.
pub fn advice(diagnostic: &Diagnostic) -> String {
    with_hint(diagnostic, guess(diagnostic).or_else(|| diagnostic.help.clone()))
}

/// The place, the message and any guess, for a list inside another error.
pub fn one_line(path: &str, checked: &Checked<'_>, diagnostic: &Diagnostic) -> String {
    let place = place(path, checked.position(diagnostic));
    printable(&format!("{place}: {}", with_hint(diagnostic, guess(diagnostic)))).into_owned()
}

/// The message, and then any guess and any help, each on a line.
pub fn with_advice(diagnostic: &Diagnostic) -> String {
    let guess = diagnostic.suggestion.as_ref().map(|meant| format!("Did you mean `{meant}`?"));
    let help = diagnostic.help.as_ref().map(|help| format!("Help: {help}"));
    [diagnostic.message.clone()].into_iter().chain(guess).chain(help).collect::<Vec<_>>().join("\n")
}

/// Before any setting changes it.
pub fn default_severity(rule: Rule) -> &'static str {
    if rule.weight() == Weight::Warning { "warning" } else { "error" }
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.is_error() { "error" } else { "warning" }
}
