//! Diagnostics and the IR as text and JSON. Nothing that comes from here can move a terminal's cursor.

pub mod github;
pub mod json;
pub mod sarif;
pub mod text;

use std::borrow::Cow;

use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Position};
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

/// The message, and then what was probably meant or how to repair it.
pub fn advice(diagnostic: &Diagnostic) -> String {
    let guess = diagnostic.suggestion.as_ref().map(|meant| format!("did you mean `{meant}`?"));
    let hint = guess.or_else(|| diagnostic.help.clone()).map_or(String::new(), |hint| format!("; {hint}"));
    format!("{}{hint}", diagnostic.message)
}

/// `path:line:column: message`.
pub fn one_line(path: &str, checked: &Checked<'_>, diagnostic: &Diagnostic) -> String {
    let Position { line, column } = checked.position(diagnostic);
    let guess = diagnostic.suggestion.as_ref().map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
    printable(&format!("{path}:{line}:{column}: {}{guess}", diagnostic.message)).into_owned()
}

/// The message, and then any guess and any help, each on a line.
pub fn with_advice(diagnostic: &Diagnostic) -> String {
    let guess = diagnostic.suggestion.as_ref().map(|meant| format!("Did you mean `{meant}`?"));
    let help = diagnostic.help.as_ref().map(|help| format!("Help: {help}"));
    [diagnostic.message.clone()].into_iter().chain(guess).chain(help).collect::<Vec<_>>().join("\n")
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.is_error() { "error" } else { "warning" }
}
