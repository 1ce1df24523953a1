//! A comparison as text, JSON or GitHub annotations.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;

use crate::author::diff::Kind;
use crate::diagnostic::Position;
use crate::diagnostic::wording::counted;
use crate::files::ReadError;
use crate::report::github::{Level, annotation};
use crate::report::{self, printable};

#[derive(Serialize)]
pub struct Compared<'e> {
    pub id: Option<&'e str>,
    pub old: Option<Side<'e>>,
    pub new: Option<Side<'e>>,
    pub changes: Vec<Finding>,
}

#[derive(Serialize)]
pub struct Side<'e> {
    pub path: Cow<'e, str>,
    pub version: Option<u32>,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub fails: bool,
    pub allowed: bool,
    pub message: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    #[serde(skip)]
    pub range: Option<(Position, Position)>,
}

impl Compared<'_> {
    pub fn fails(&self) -> bool {
        self.changes.iter().any(|change| change.fails)
    }

    fn path(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", |side| &side.path)
    }
}

pub fn text(compared: &[Compared<'_>], count: usize, unreadable: usize) -> String {
    let mut lines = Vec::new();
    for document in compared {
        let versions = [&document.old, &document.new].into_iter().flatten().filter_map(|side| side.version);
        let mut versions: Vec<_> = versions.map(|version| format!(" v{version}")).collect();
        versions.dedup();
        lines.push(format!("{}: {}{}", document.path(), document.id.unwrap_or("a process"), versions.join(" ->")));
        for change in &document.changes {
            let weight = match (change.fails, change.allowed) {
                (true, _) => "error",
                (false, true) => "allowed",
                (false, false) => "note",
            };
            let line = change.line.map_or(String::new(), |line| format!(" (line {line})"));
            lines.push(format!("  {weight}[{}]: {}{line}", change.kind.code(), change.message));
        }
        lines.push(String::new());
    }
    lines.iter().map(|line| printable(line).into_owned() + "\n").chain([summary(compared, count, unreadable)]).collect()
}

fn summary(compared: &[Compared<'_>], count: usize, unreadable: usize) -> String {
    let failing: Vec<_> =
        compared.iter().flat_map(|document| &document.changes).filter(|change| change.fails).collect();
    let verdict = match (compared.len(), unreadable) {
        (0, 0) => "no change in meaning".into(),
        (changed, 0) => format!("{changed} changed, with {}", counted(failing.len(), "error")),
        (changed, _) => format!("{changed} changed, and {unreadable} could not be read"),
    };
    let kinds: BTreeSet<_> = failing.iter().map(|change| change.kind).collect();
    // A missing version has a better cure than an allowance.
    let kinds: Vec<_> =
        kinds.into_iter().filter(|&kind| kind.can_be_allowed() && kind != Kind::Unversioned).map(Kind::code).collect();
    let advice = match kinds.is_empty() {
        true => String::new(),
        false => format!("If that is meant, and whoever answers for it agrees, add `--allow {}`.\n", kinds.join(",")),
    };
    format!("Compared {count} {}: {verdict}.\n{advice}", if count == 1 { "document" } else { "documents" })
}

pub fn json(compared: &[Compared<'_>], count: usize, unreadable: &[ReadError]) -> serde_json::Result<String> {
    #[derive(Serialize)]
    struct Report<'a> {
        fails: bool,
        compared: usize,
        documents: &'a [Compared<'a>],
        unreadable: &'a [ReadError],
    }
    report::json::to_text(&Report {
        fails: !unreadable.is_empty() || compared.iter().any(Compared::fails),
        compared: count,
        documents: compared,
        unreadable,
    })
}

pub fn github(compared: &[Compared<'_>], count: usize, unreadable: &[ReadError]) -> String {
    let changes = compared.iter().flat_map(|document| {
        document.changes.iter().map(|change| {
            let level = match (change.fails, change.allowed) {
                (true, _) => Level::Error,
                (false, true) => Level::Warning,
                (false, false) => Level::Notice,
            };
            annotation(level, document.path(), change.range, change.kind.code(), &change.message)
        })
    });
    let errors = unreadable
        .iter()
        .map(|error| annotation(Level::Error, &error.path.to_string_lossy(), None, "unreadable", &error.to_string()));
    changes.chain(errors).chain([summary(compared, count, unreadable.len())]).collect()
}
