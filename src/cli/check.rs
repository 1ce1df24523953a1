//! `aproc check`.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Exit, Failure, input, print, print_error, wants_colour};
use crate::check::{Checked, Kind};
use crate::files::ReadError;
use crate::report::{json, text};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    /// How to print the results
    format: Format,
    /// Count each blank in a reference process as an error
    #[arg(long)]
    runnable: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

struct Outcome {
    kind: Kind,
    blocking: usize,
    errors: usize,
    warnings: usize,
    text: Vec<u8>,
    json: Option<json::File>,
}

#[derive(Serialize)]
struct Output<'a> {
    files: Vec<&'a json::File>,
    unreadable: Vec<Unreadable>,
}

#[derive(Serialize)]
struct Unreadable {
    path: String,
    message: String,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let colour = wants_colour(&io::stdout());
    let (outcomes, unreadable) = input::each_file(&args.paths, |path, checked| outcome(path, checked, args, colour));

    if args.format == Format::Json {
        let describe = |error: &ReadError| Unreadable {
            path: error.path.to_string_lossy().into(),
            message: error.problem.to_string(),
        };
        let files = outcomes.iter().filter_map(|outcome| outcome.json.as_ref()).collect();
        print(json::to_text(&Output { files, unreadable: unreadable.iter().map(describe).collect() })?)?;
    } else if !outcomes.is_empty() {
        let mut output: Vec<u8> = outcomes.iter().map(|outcome| &outcome.text[..]).collect::<Vec<_>>().concat();
        output.extend(summary(&outcomes, args.runnable).bytes());
        print(output)?;
    }
    unreadable.iter().for_each(print_error);
    if !unreadable.is_empty() {
        Ok(Exit::Unusable)
    } else if outcomes.is_empty() {
        Err(input::nothing_found())
    } else if outcomes.iter().any(|outcome| outcome.errors > 0) {
        Ok(Exit::Failed)
    } else {
        Ok(Exit::Clean)
    }
}

fn outcome(path: &Path, mut checked: Checked<'_>, args: &Args, colour: bool) -> Outcome {
    if args.runnable {
        checked.require_runnable();
    }
    let path = path.to_string_lossy();
    let errors = checked.diagnostics().iter().filter(|diagnostic| diagnostic.is_error()).count();
    let mut outcome = Outcome {
        kind: checked.kind(),
        blocking: checked.blocking().count(),
        errors,
        warnings: checked.diagnostics().len() - errors,
        text: Vec::new(),
        json: (args.format == Format::Json).then(|| json::File::new(&path, &checked)),
    };
    if args.format == Format::Text {
        text::write(&path, &checked, colour, &mut outcome.text).expect("writing to memory cannot fail");
    }
    outcome
}

fn summary(outcomes: &[Outcome], blanks_are_errors: bool) -> String {
    let total = |count: fn(&Outcome) -> usize| outcomes.iter().map(count).sum::<usize>();
    let counted = |count: usize, one: &str, many: &str| match count {
        0 => format!("no {many}"),
        1 => format!("1 {one}"),
        _ => format!("{count} {many}"),
    };
    let errors = total(|outcome| outcome.errors);
    let mut line =
        format!("Checked {}: {}", counted(outcomes.len(), "file", "files"), counted(errors, "error", "errors"));
    if errors > 0 {
        line += &match total(|outcome| outcome.blocking) {
            0 => " (none stops a run)".to_owned(),
            blocking => format!(" ({} a run)", counted(blocking, "stops", "stop")),
        };
    }
    line += &format!(", {}.\n", counted(total(|outcome| outcome.warnings), "warning", "warnings"));
    let references = total(|outcome| usize::from(outcome.kind == Kind::Reference));
    if references > 0 && !blanks_are_errors {
        let references = counted(references, "is a reference process", "are reference processes");
        line += &format!("{references}, which cannot run until adopted; `--runnable` lists the blanks to fill.\n");
    }
    line
}
