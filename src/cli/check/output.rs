//! What `aproc check` prints, in each format.

use std::path::Path;

use serde::Serialize;

use super::Args;
use crate::check::{Checked, Kind};
use crate::cli::input::{Target, in_parallel};
use crate::cli::{Failure, print, wants_colour};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::wording::counted;
use crate::files::ReadError;
use crate::library::File;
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
    /// Kept for text, whose form depends on how many came before.
    pub diagnostics: Vec<Diagnostic>,
    pub annotations: String,
    pub json: Option<json::File>,
    pub sarif: Vec<sarif::Entry>,
}

#[derive(Serialize)]
struct Json<'a> {
    files: Vec<&'a json::File>,
    unreadable: &'a [ReadError],
}

impl Outcome {
    pub fn new(path: &Path, checked: &Checked<'_>, format: Format) -> Self {
        let name = path.to_string_lossy();
        let errors = checked.diagnostics().iter().filter(|diagnostic| diagnostic.is_error()).count();
        Self {
            kind: checked.kind(),
            blocking: checked.blocking().count(),
            errors,
            warnings: checked.diagnostics().len() - errors,
            hidden: 0,
            marks: Vec::new(),
            diagnostics: if format == Format::Text { checked.diagnostics().to_vec() } else { Vec::new() },
            annotations: if format == Format::Github { github::diagnostics(&name, checked) } else { String::new() },
            json: (format == Format::Json).then(|| json::File::new(&name, checked)),
            sarif: if format == Format::Sarif { sarif::entries(path, checked) } else { Vec::new() },
        }
    }
}

pub fn print_all(args: &Args, results: &[(&Target, File, Outcome)], unreadable: &[ReadError]) -> Result<(), Failure> {
    let outcomes: Vec<_> = results.iter().map(|(.., outcome)| outcome).collect();
    let reasons = unreadable.iter().map(|error| (error.path.as_path(), error.problem.to_string()));
    match args.format {
        Format::Json => {
            let files = outcomes.iter().filter_map(|outcome| outcome.json.as_ref()).collect();
            print(json::to_text(&Json { files, unreadable })?)
        }
        Format::Sarif => {
            let entries = outcomes.iter().flat_map(|outcome| &outcome.sarif);
            print(json::to_text(&sarif::log(entries, &reasons.collect::<Vec<_>>()))?)
        }
        Format::Text | Format::Github => {
            let mut output = as_text(results);
            outcomes.iter().for_each(|outcome| output.extend(outcome.annotations.bytes()));
            for (path, why) in reasons.filter(|_| args.format == Format::Github) {
                let path = path.to_string_lossy();
                output.extend(github::annotation(github::Level::Error, &path, None, "cannot be read", &why).bytes());
            }
            if !outcomes.is_empty() {
                output.extend(summary(&outcomes, args.runnable).bytes());
            }
            print(output)
        }
    }
}

fn as_text(results: &[(&Target, File, Outcome)]) -> Vec<u8> {
    let (colour, mut left) = (wants_colour(&std::io::stdout()), text::MOST_EXCERPTS);
    let faulty = results.iter().filter(|(.., outcome)| !outcome.diagnostics.is_empty()).map(|result| {
        let excerpts = left;
        left = left.saturating_sub(result.2.diagnostics.len());
        (result, excerpts)
    });
    let texts = in_parallel(faulty.collect(), |((target, file, outcome), excerpts)| {
        let (path, mut lines) = (&target.path.to_string_lossy(), Vec::new());
        let faulty = text::Faulty { path, text: &file.text, diagnostics: &outcome.diagnostics };
        faulty.write(excerpts, colour, &mut lines).expect("writing to memory cannot fail");
        lines
    });
    texts.concat()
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
