//! The files that a command is given.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelRefIterator as _, ParallelIterator as _};

use super::{Exit, Failure, wants_colour};
use crate::check::{Checked, FileKind, Flow, check};
use crate::files::{self, ReadError};
use crate::ir::Document;
use crate::report;

/// Fewer files than this take less time than starting threads does.
const WORTH_THREADS: usize = 16;

struct Target {
    path: PathBuf,
    /// It was found in a folder, and not asked for by name.
    walked: bool,
}

/// Checks each file, and each document, test case and process page in each folder, and gives it to `job`.
/// No path means the current folder. Results are in the order of the paths, and then come the files that could not be read.
pub fn each_file<T: Send>(paths: &[PathBuf], job: impl Fn(&Path, Checked<'_>) -> T + Sync) -> (Vec<T>, Vec<ReadError>) {
    let (targets, mut unreadable) = targets(paths);
    let one = |target: &Target| {
        let source = match files::read_text(&target.path) {
            Err(error) if target.walked && files::is_unrelated_page(&error) => return Ok(None),
            source => source?,
        };
        let checked = check(&source, FileKind::of(&target.path));
        Ok((!(target.walked && checked.is_plain_page())).then(|| job(&target.path, checked)))
    };
    let results: Vec<_> = if targets.len() < WORTH_THREADS {
        targets.iter().map(one).collect()
    } else {
        targets.par_iter().map(one).collect()
    };
    let mut outcomes = Vec::with_capacity(results.len());
    for result in results {
        match result {
            Ok(outcome) => outcomes.extend(outcome),
            Err(error) => unreadable.push(error),
        }
    }
    (outcomes, unreadable)
}

pub fn nothing_found() -> Failure {
    let message = "found no *.process.txt, *.process or *.test.txt file, and no Markdown page with a process";
    Failure::new(Exit::Unusable, message)
}

/// The document, if its meaning is not in doubt. Otherwise its messages go to standard error. Blanks in a reference
/// process are no obstacle.
pub fn understood<'c, 's>(path: &Path, checked: &'c Checked<'s>) -> Result<(&'c Document<'s>, &'c Flow), Failure> {
    if checked.blocking().next().is_some() {
        print_diagnostics(path, checked);
        return Err(in_doubt(path));
    }
    checked
        .document()
        .ok_or_else(|| Failure::new(Exit::Unusable, format!("{} is a test case, not a process", path.display())))
}

pub fn in_doubt(path: &Path) -> Failure {
    Failure::new(Exit::Failed, format!("{} has errors that put its meaning in doubt", path.display()))
}

pub fn print_diagnostics(path: &Path, checked: &Checked<'_>) {
    let mut stderr = io::BufWriter::new(io::stderr());
    _ = report::text::write(&path.to_string_lossy(), checked, wants_colour(&io::stderr()), &mut stderr);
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
