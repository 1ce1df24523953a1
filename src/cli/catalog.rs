//! `aproc catalog`.

use std::path::PathBuf;

use serde::Serialize;

use super::library::Judge;
use super::{Exit, Failure, input, print, print_error};
use crate::author::catalog::{self, Entry, Found, State};
use crate::check::FileKind;
use crate::report::json;

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How to print the list
    #[arg(long, value_enum, default_value_t = Format::Markdown)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Markdown,
    Csv,
    Json,
}

#[derive(Serialize)]
struct Output<'a> {
    processes: &'a [Entry],
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let ((targets, mut unreadable), mut judge) = (input::targets(&args.paths, &[])?, Judge::default());
    judge.read_baselines(&targets)?;
    let (found, errors) = judge.each(&targets, |target, mut checked| {
        judge.hide_known(target, &mut checked);
        Found::new(&target.path, &checked)
    });
    unreadable.extend(errors);
    let lost = unreadable.iter().filter(|error| FileKind::of(&error.path) != FileKind::Test);
    let lost = lost.map(|error| Found::unreadable(&error.path, error.problem.to_string()));
    let entries = catalog::entries(found.into_iter().map(|(.., found)| found).chain(lost));
    unreadable.iter().for_each(print_error);
    if entries.is_empty() {
        return Err(super::processes::none_found());
    }
    match args.format {
        Format::Markdown => print(catalog::markdown(&entries))?,
        Format::Csv => print(catalog::csv(&entries)?)?,
        Format::Json => print(json::to_text(&Output { processes: &entries })?)?,
    }
    let mut exit = Exit::Clean;
    for entry in entries.iter().filter(|entry| entry.state == State::Broken) {
        print_error(format_args!("{}, {}", entry.path.display(), entry.problem.as_deref().unwrap_or_default()));
        exit = Exit::Failed;
    }
    Ok(if unreadable.is_empty() { exit } else { Exit::Unusable })
}
