//! For commands that show each process among some paths, and pass over test cases.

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
        let colour = wants_colour(&io::stderr());
        let (outcomes, unreadable) = input::each_file(paths, |path, checked| {
            let mut messages = Vec::new();
            let outcome = match checked.document().filter(|_| checked.blocking().next().is_none()) {
                Some((document, flow)) => job(path, &checked, document, flow),
                None if checked.kind() == Kind::Test => return None,
                None => {
                    _ = report::text::write(&path.to_string_lossy(), &checked, colour, &mut messages);
                    Err(input::in_doubt(path))
                }
            };
            Some(outcome.map_err(|failure| (messages, failure)))
        });
        let (mut done, mut failed) = (Vec::new(), Vec::new());
        for outcome in outcomes.into_iter().flatten() {
            match outcome {
                Ok(outcome) => done.push(outcome),
                Err(failure) => failed.push(failure),
            }
        }
        failed.extend(unreadable.into_iter().map(|error| (Vec::new(), error.into())));
        Self { done, failed }
    }

    /// Says on standard error what was left out, and gives the exit code for that.
    pub fn report(&self) -> Result<Exit, Failure> {
        for (messages, failure) in &self.failed {
            _ = io::stderr().write_all(messages);
            print_error(&failure.message);
        }
        let worst = self.failed.iter().map(|(_, failure)| failure.exit).max_by_key(|&exit| exit as u8);
        if worst.is_none() && self.done.is_empty() { Err(none_found()) } else { Ok(worst.unwrap_or(Exit::Clean)) }
    }
}

pub fn none_found() -> Failure {
    Failure::new(Exit::Unusable, "found no process: no *.process.txt or *.process file, and no Markdown page with one")
}
