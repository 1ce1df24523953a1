//! `aproc check`.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelRefIterator as _, ParallelIterator as _};
use serde::Serialize;

use super::{Exit, Failure, print, print_error, wants_colour};
use crate::check::{FileKind, Kind, check};
use crate::files::{self, ReadError};
use crate::report::{json, text};

/// Fewer files than this take less time than starting threads does.
const WORTH_THREADS: usize = 16;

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

struct Target {
    path: PathBuf,
    /// It was found in a folder, and not asked for by name.
    walked: bool,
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
    let (targets, mut unreadable) = targets(&args.paths);
    let colour = wants_colour(&io::stdout());
    let check_one = |target| check_file(target, args, colour);
    let results: Vec<_> = if targets.len() < WORTH_THREADS {
        targets.iter().map(check_one).collect()
    } else {
        targets.par_iter().map(check_one).collect()
    };
    let mut outcomes = Vec::with_capacity(results.len());
    for result in results {
        match result {
            Ok(outcome) => outcomes.extend(outcome),
            Err(error) => unreadable.push(error),
        }
    }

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
        let message = "found nothing to check: no *.process.txt, *.process or *.test.txt file, and no Markdown page with a process";
        Err(Failure::new(Exit::Unusable, message))
    } else if outcomes.iter().any(|outcome| outcome.errors > 0) {
        Ok(Exit::Failed)
    } else {
        Ok(Exit::Clean)
    }
}

fn targets(paths: &[PathBuf]) -> (Vec<Target>, Vec<ReadError>) {
    let (mut targets, mut errors) = (Vec::new(), Vec::new());
    let here = [PathBuf::from(".")];
    for path in if paths.is_empty() { &here } else { paths } {
        if path.is_dir() {
            let (found, failed) = files::walk(path);
            let tidy = |path: PathBuf| path.strip_prefix(".").map(Path::to_owned).unwrap_or(path);
            targets.extend(found.into_iter().map(|path| Target { path: tidy(path), walked: true }));
            errors.extend(failed);
        } else {
            targets.push(Target { path: path.clone(), walked: false });
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.path.clone()));
    }
    (targets, errors)
}

/// `None` for Markdown in a folder that holds no process.
fn check_file(target: &Target, args: &Args, colour: bool) -> Result<Option<Outcome>, ReadError> {
    let source = match files::read_text(&target.path) {
        Err(error) if target.walked && files::is_unrelated_page(&error) => return Ok(None),
        source => source?,
    };
    let mut checked = check(&source, FileKind::of(&target.path));
    if target.walked && checked.is_plain_page() {
        return Ok(None);
    }
    if args.runnable {
        checked.require_runnable();
    }
    let path = target.path.to_string_lossy();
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
    Ok(Some(outcome))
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
