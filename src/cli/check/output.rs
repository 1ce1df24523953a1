//! What `aproc check` prints, in each format.

use std::path::Path;

use serde::Serialize;

use super::Args;
use crate::check::{Checked, Kind};
use crate::cli::{Failure, print};
use crate::files::ReadError;
use crate::report::{github, json, sarif, text};
use crate::settings::Mark;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// One file's result, ready to print.
pub struct Outcome {
    pub kind: Kind,
    pub blocking: usize,
    pub errors: usize,
    pub warnings: usize,
    /// How many more the baseline holds.
    pub hidden: usize,
    /// For a new baseline.
    pub marks: Vec<Mark>,
    pub lines: Vec<u8>,
    pub json: Option<json::File>,
    pub sarif: Vec<sarif::Entry>,
}

#[derive(Serialize)]
struct Json<'a> {
    files: Vec<&'a json::File>,
    unreadable: Vec<Unreadable>,
}

#[derive(Serialize)]
struct Unreadable {
    path: String,
    message: String,
}

impl Outcome {
    pub fn new(path: &Path, checked: &Checked<'_>, format: Format, colour: bool) -> Self {
        let (name, mut lines) = (path.to_string_lossy(), Vec::new());
        match format {
            Format::Text => text::write(&name, checked, colour, &mut lines).expect("writing to memory cannot fail"),
            Format::Github => lines = github::diagnostics(&name, checked).into_bytes(),
            Format::Json | Format::Sarif => {}
        }
        let errors = checked.diagnostics().iter().filter(|diagnostic| diagnostic.is_error()).count();
        Self {
            kind: checked.kind(),
            blocking: checked.blocking().count(),
            errors,
            warnings: checked.diagnostics().len() - errors,
            hidden: 0,
            marks: Vec::new(),
            lines,
            json: (format == Format::Json).then(|| json::File::new(&name, checked)),
            sarif: if format == Format::Sarif { sarif::entries(path, checked) } else { Vec::new() },
        }
    }
}

pub fn print_all(args: &Args, outcomes: &[&Outcome], unreadable: &[ReadError]) -> Result<(), Failure> {
    let unreadable = unreadable.iter().map(|error| (error.path.as_path(), error.problem.to_string()));
    match args.format {
        Format::Json => {
            let describe = |(path, message): (&Path, _)| Unreadable { path: path.to_string_lossy().into(), message };
            let files = outcomes.iter().filter_map(|outcome| outcome.json.as_ref()).collect();
            print(json::to_text(&Json { files, unreadable: unreadable.map(describe).collect() })?)
        }
        Format::Sarif => {
            let entries = outcomes.iter().flat_map(|outcome| &outcome.sarif);
            print(json::to_text(&sarif::log(entries, &unreadable.collect::<Vec<_>>()))?)
        }
        Format::Text | Format::Github => {
            let mut output = outcomes.iter().map(|outcome| &outcome.lines[..]).collect::<Vec<_>>().concat();
            for (path, why) in unreadable.filter(|_| args.format == Format::Github) {
                let path = path.to_string_lossy();
                output.extend(github::annotation(github::Level::Error, &path, None, "cannot be read", &why).bytes());
            }
            if !outcomes.is_empty() {
                output.extend(summary(outcomes, args.runnable).bytes());
            }
            print(output)
        }
    }
}

pub fn counted(count: usize, one: &str) -> String {
    match count {
        0 => format!("no {one}s"),
        1 => format!("1 {one}"),
        _ => format!("{count} {one}s"),
    }
}

fn summary(outcomes: &[&Outcome], blanks_are_errors: bool) -> String {
    let total = |count: fn(&Outcome) -> usize| outcomes.iter().copied().map(count).sum::<usize>();
    let errors = total(|outcome| outcome.errors);
    let mut line = format!("Checked {}: {}", counted(outcomes.len(), "file"), counted(errors, "error"));
    if errors > 0 {
        line += &match total(|outcome| outcome.blocking) {
            0 => " (none stops a run)".to_owned(),
            1 => " (1 stops a run)".to_owned(),
            blocking => format!(" ({blocking} stop a run)"),
        };
    }
    line += &format!(", {}.\n", counted(total(|outcome| outcome.warnings), "warning"));
    let hidden = total(|outcome| outcome.hidden);
    if hidden > 0 {
        line += &format!("The baseline holds {hidden} more, which `--no-baseline` shows.\n");
    }
    let references = total(|outcome| usize::from(outcome.kind == Kind::Reference));
    if references > 0 && !blanks_are_errors {
        let are = if references == 1 { "is a reference process" } else { "are reference processes" };
        line +=
            &format!("{references} {are}, which cannot run until adopted; `--runnable` lists the blanks to fill.\n");
    }
    line
}
