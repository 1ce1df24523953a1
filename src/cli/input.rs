//! The files that a command is given.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::{Failure, wants_colour};
use crate::check::{Checked, FileKind, check};
use crate::files::{self, ReadError};
use crate::report;
use crate::settings::{Finder, Patterns, Settings};

/// Fewer files than this take less time than starting threads does.
const WORTH_THREADS: usize = 16;

pub struct Target {
    pub path: PathBuf,
    /// Absolute, and the same however its folder was come upon.
    pub real: PathBuf,
    /// It was found in a folder, and not asked for by name.
    pub walked: bool,
    pub settings: Arc<Settings>,
}

impl Target {
    /// Whether it turned out to be Markdown that nobody asked about.
    pub fn passes_over(&self, checked: &Checked<'_>) -> bool {
        self.walked && checked.is_plain_page()
    }
}

/// Each file, and whatever may be a document or a test case in each folder, unless it is excluded. No path means the
/// current folder. Then come the folders and settings that could not be read.
pub fn targets(paths: &[PathBuf], exclude: &[String]) -> Result<(Vec<Target>, Vec<ReadError>), ignore::Error> {
    let here = [PathBuf::from(".")];
    let exclude = (!exclude.is_empty()).then(|| Patterns::new(&here[0].canonicalize()?, exclude)).transpose()?;
    let (mut targets, mut finder) = (Vec::new(), Finder::default());
    for path in if paths.is_empty() { &here } else { paths } {
        let walked = path.is_dir();
        let (found, failed) = if walked { files::walk(path) } else { (vec![path.clone()], Vec::new()) };
        finder.errors.extend(failed);
        for path in found {
            let (real, settings) = finder.place(&path);
            if settings.is_broken {
                continue;
            } else if !walked {
                targets.push(Target { path, real, walked, settings });
            } else if !exclude.iter().chain([&settings.exclude]).any(|patterns| patterns.covers(&real)) {
                targets.push(Target {
                    path: path.strip_prefix(".").map(Path::to_owned).unwrap_or(path),
                    real,
                    walked,
                    settings,
                });
            }
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.real.clone()));
    }
    Ok((targets, finder.errors))
}

pub fn in_parallel<I: Send, T: Send>(items: Vec<I>, job: impl Fn(I) -> T + Sync + Send) -> Vec<T> {
    if items.len() < WORTH_THREADS {
        items.into_iter().map(job).collect()
    } else {
        items.into_par_iter().map(job).collect()
    }
}

/// What `job` makes of each target's text, in order, and then the files that could not be read.
pub fn each_text<'t, T: Send>(
    targets: &'t [Target],
    job: impl Fn(&'t Target, String) -> Option<T> + Sync,
) -> (Vec<T>, Vec<ReadError>) {
    let results = in_parallel(targets.iter().collect(), |target| match files::read_text(&target.path) {
        Err(error) if target.walked && files::is_unrelated_page(&error) => Ok(None),
        text => text.map(|text| job(target, text)),
    });
    partition(results.into_iter().filter_map(Result::transpose))
}

pub fn partition<T, E>(results: impl IntoIterator<Item = Result<T, E>>) -> (Vec<T>, Vec<E>) {
    let results = results.into_iter();
    let (mut done, mut failed) = (Vec::with_capacity(results.size_hint().1.unwrap_or(0)), Vec::new());
    results.for_each(|result| result.map_or_else(|error| failed.push(error), |outcome| done.push(outcome)));
    (done, failed)
}

/// Checks each of [`targets`] alone, and gives it to `job`.
pub fn each_file<T: Send>(paths: &[PathBuf], job: impl Fn(&Path, Checked<'_>) -> T + Sync) -> (Vec<T>, Vec<ReadError>) {
    let (targets, mut unreadable) = targets(paths, &[]).expect("with no patterns, none is wrong");
    let (outcomes, errors) = each_text(&targets, |target, text| {
        let checked = check(&text, FileKind::of(&target.path));
        (!target.passes_over(&checked)).then(|| job(&target.path, checked))
    });
    unreadable.extend(errors);
    (outcomes, unreadable)
}

pub fn nothing_found() -> Failure {
    let message = "found no *.process.txt, *.process or *.test.txt file, and no Markdown page with a process";
    Failure::unusable(message)
}

pub fn print_diagnostics(path: &Path, checked: &Checked<'_>) {
    let mut stderr = io::BufWriter::new(io::stderr());
    _ = report::text::write(&path.to_string_lossy(), checked, wants_colour(&io::stderr()), &mut stderr);
}
