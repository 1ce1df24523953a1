//! Workflow commands, which GitHub Actions shows beside the lines of a pull request.

use super::{place, printable, with_advice};
use crate::check::Checked;
use crate::diagnostic::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Notice,
}

pub fn diagnostics(path: &str, checked: &Checked<'_>) -> String {
    let lines = checked.diagnostics().iter().map(|found| {
        let level = if found.is_error() { Level::Error } else { Level::Warning };
        let (start, end) = (checked.position(found), checked.lines().position(found.span.end));
        let title = format!("{} (§{})", found.rule.code(), found.rule.section());
        // The job's log shows the message alone.
        let message = format!("{}: {}", place(path, start), with_advice(found));
        annotation(level, path, Some((start, end)), &title, &message)
    });
    lines.collect()
}

/// One line of output. `range` ends just past its last character, and `None` marks the whole file.
pub fn annotation(level: Level, path: &str, range: Option<(Position, Position)>, title: &str, message: &str) -> String {
    let command = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Notice => "notice",
    };
    let place = match range {
        // GitHub takes columns only within one line.
        Some((start, end)) if start.line == end.line => {
            let last = start.column.max(end.column - 1);
            format!(",line={0},endLine={0},col={1},endColumn={last}", start.line, start.column)
        }
        Some((start, end)) => format!(",line={},endLine={}", start.line, end.line),
        None => String::new(),
    };
    format!("::{command} file={}{place},title={}::{}\n", property(path), property(title), data(message))
}

fn data(text: &str) -> String {
    text.split('\n').map(|line| printable(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
