//! Turns the paths that were asked for into suites: each document, with the cases to run against it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Case, Error, Finder, Report, Subject};
use crate::check::{FileKind, Kind, check};
use crate::files;

pub struct Suite {
    pub subject: Arc<Subject>,
    pub cases: Vec<Case>,
    /// The document was named, and not only come upon.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Gathered {
    pub suites: Vec<Suite>,
    /// The cases that cannot be read, or have no one document.
    pub refused: Vec<Report>,
    positions: HashMap<PathBuf, usize>,
    seen: HashSet<PathBuf>,
}

/// A folder means the cases under it, and `with_documents` its processes as well.
pub fn gather(finder: &mut Finder, paths: &[PathBuf], with_documents: bool) -> Result<Gathered, Error> {
    let (mut gathered, mut cases) = (Gathered::default(), Vec::new());
    for path in paths {
        if !path.is_dir() {
            if check(&files::read_text(path)?, FileKind::of(path)).kind() == Kind::Test {
                cases.push(path.clone());
            } else {
                gathered.add_document(finder, path)?.is_named = true;
            }
            continue;
        }
        let (found, errors) = files::walk(path);
        errors.into_iter().next().map_or(Ok(()), Err)?;
        for path in found.iter().map(|path| path.strip_prefix(".").unwrap_or(path)) {
            if FileKind::of(path) == FileKind::Test {
                cases.push(path.to_owned());
            } else if with_documents && holds_process(path)? {
                gathered.add_document(finder, path)?;
            }
        }
    }
    // A document that was named has had the first claim on them.
    cases.iter().try_for_each(|path| gathered.add_case(finder, path, None))?;
    Ok(gathered)
}

/// Ordinary Markdown and reference processes are passed over.
fn holds_process(path: &Path) -> Result<bool, Error> {
    let text = match files::read_text(path) {
        Err(error) if files::is_unrelated_page(&error) => return Ok(false),
        text => text?,
    };
    let checked = check(&text, FileKind::of(path));
    Ok(checked.kind() == Kind::Process && !checked.is_plain_page())
}

impl Gathered {
    fn suite(&mut self, subject: Arc<Subject>) -> &mut Suite {
        let position = *self.positions.entry(subject.real_path.clone()).or_insert(self.suites.len());
        if position == self.suites.len() {
            self.suites.push(Suite { subject, cases: Vec::new(), is_named: false });
        }
        &mut self.suites[position]
    }

    fn add_document(&mut self, finder: &mut Finder, path: &Path) -> Result<&mut Suite, Error> {
        let subject = finder.subject(path)?;
        finder.cases_near(&subject).iter().try_for_each(|case| self.add_case(finder, case, Some(&subject)))?;
        Ok(self.suite(subject))
    }

    fn add_case(&mut self, finder: &mut Finder, path: &Path, subject: Option<&Arc<Subject>>) -> Result<(), Error> {
        let case = Case::read(path, &files::read_text(path)?);
        let is_anothers = matches!((&case, subject), (Ok(case), Some(subject)) if !finder.is_for(case, subject));
        if is_anothers || !self.seen.insert(super::find::real(path)) {
            return Ok(());
        }
        match case {
            Err(unread) => self.refused.push(Report::from(*unread)),
            Ok(case) => match subject.cloned().map_or_else(|| finder.document_for(&case), Ok) {
                Ok(subject) => self.suite(subject).cases.push(case),
                Err(problem) => self.refused.push(Report::refused(&case, vec![problem])),
            },
        }
        Ok(())
    }
}
