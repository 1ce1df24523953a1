//! For commands that show each process among some paths.

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use super::{Exit, Failure, input, print_error, wants_colour};
use crate::check::{Checked, Flow, Kind};
use crate::ir::Document;
use crate::report;

pub struct Processes<T> {
    /// In the order of the paths.
    pub done: Vec<T>,
    /// Each with the checker's messages, where those are the cause.
    failed: Vec<(Vec<u8>, Failure)>,
}

impl<T: Send> Processes<T> {
    /// Gives `job` each process whose meaning is not in doubt. Nothing is printed yet.
    pub fn each(
        paths: &[PathBuf],
        job: impl Fn(&Path, &Checked<'_>, &Document<'_>, &Flow) -> Result<T, Failure> + Sync,
    ) -> Self {
        Self::each_file(paths, |path, checked| {
            let attempt = || understood(path, checked).and_then(|(document, flow)| job(path, checked, document, flow));
            (checked.kind() != Kind::Test).then(attempt)
        })
    }

    /// Gives `job` each file, whatever it holds. `None` passes it over.
    pub fn each_file(
        paths: &[PathBuf],
        job: impl Fn(&Path, &Checked<'_>) -> Option<Result<T, Failure>> + Sync,
    ) -> Self {
        let colour = wants_colour(&io::stderr());
        let (outcomes, unreadable) = input::each_file(paths, |path, checked| {
            Some(job(path, &checked)?.map_err(|failure| {
                let mut messages = Vec::new();
                if checked.blocking().next().is_some() {
                    _ = report::text::write(&path.to_string_lossy(), &checked, colour, &mut messages);
                }
                (messages, failure)
            }))
        });
        let (done, mut failed) = input::partition(outcomes.into_iter().flatten());
        failed.extend(unreadable.into_iter().map(|error| (Vec::new(), error.into())));
        Self { done, failed }
    }

    /// Why each file was left out.
    pub fn reasons(&self) -> Vec<&str> {
        self.failed.iter().map(|(_, failure)| &*failure.message).collect()
    }

    /// Says on standard error what was left out, and gives the exit code for that.
    pub fn report(&self) -> Result<Exit, Failure> {
        for (messages, failure) in &self.failed {
            _ = io::stderr().write_all(messages);
            print_error(&failure.message);
        }
        let worst = self.failed.iter().map(|(_, failure)| failure.exit).max();
        if worst.is_none() && self.done.is_empty() { Err(none_found()) } else { Ok(worst.unwrap_or(Exit::Clean)) }
    }
}

/// The document, if its meaning is not in doubt. Blanks in a reference process are no obstacle.
pub fn understood<'c, 's>(path: &Path, checked: &'c Checked<'s>) -> Result<(&'c Document<'s>, &'c Flow), Failure> {
    if checked.blocking().next().is_some() {
        return Err(Failure::new(Exit::Failed, format!("{} has errors that put its meaning in doubt", path.display())));
    }
    checked.document().ok_or_else(|| Failure::unusable(format!("{} is a test case, not a process", path.display())))
}

pub fn none_found() -> Failure {
    Failure::unusable("found no process: no *.process.txt or *.process file, and no Markdown page with one")
}
