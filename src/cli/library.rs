//! Judges files as a library: each beside the others, by its workspace's settings and baseline.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::input::{Target, each_text, in_parallel};
use crate::check::{Checked, FileKind};
use crate::diagnostic::Diagnostic;
use crate::files::{self, ReadError};
use crate::library::{Card, File, Library};
use crate::settings::{Baseline, Choices};

/// What stands between a fault and its report.
#[derive(Default)]
pub struct Judge {
    /// A blank in a reference process is an error.
    pub wants_runnable: bool,
    /// These two outrank each workspace's own.
    pub choices: Choices,
    pub baseline: Option<PathBuf>,
    /// Those that have been read, by path.
    pub baselines: HashMap<PathBuf, Baseline>,
}

impl Judge {
    pub fn read_baselines(&mut self, targets: &[Target]) -> Result<(), ReadError> {
        for target in targets {
            let path = self.baseline_path(target);
            if !self.baselines.contains_key(path) {
                self.baselines.insert(path.to_owned(), Baseline::read(path)?);
            }
        }
        Ok(())
    }

    pub fn baseline_path<'a>(&'a self, target: &'a Target) -> &'a Path {
        self.baseline.as_deref().unwrap_or(&target.settings.baseline)
    }

    /// Drops the faults that the baseline holds, and says how many they were.
    pub fn hide_known(&self, target: &Target, checked: &mut Checked<'_>) -> usize {
        let (text, mut hidden) = (checked.text(), 0);
        if !checked.diagnostics().is_empty()
            && let Some(baseline) = self.baselines.get(self.baseline_path(target))
        {
            checked.amend(|diagnostics| hidden = baseline.hide(&target.real, text, diagnostics));
        }
        hidden
    }

    /// What `job` makes of each target, in order, and then the files that could not be read. `job` sees all the
    /// faults that the settings report. A file that is at odds with another is given to it twice, and the second counts.
    pub fn each<'t, T: Send + Sync>(
        &self,
        targets: &'t [Target],
        job: impl Fn(&Target, Checked<'_>) -> T + Sync,
    ) -> (Vec<(&'t Target, File, T)>, Vec<ReadError>) {
        let weighed = |target: &Target, mut checked: Checked<'_>, more: Vec<Diagnostic>| {
            if self.wants_runnable {
                checked.require_runnable();
            }
            if !more.is_empty() || !checked.diagnostics().is_empty() {
                checked.amend(|diagnostics| {
                    diagnostics.extend(more);
                    target.settings.weigh(&target.real, &self.choices, diagnostics);
                });
            }
            job(target, checked)
        };
        let (mut results, unreadable) = each_text(targets, |target, text| {
            let name = target.settings.name_of(&target.real, &target.path);
            let (file, outcome) = File::read(name, FileKind::of(&target.path), text, |checked| {
                (!target.passes_over(&checked)).then(|| weighed(target, checked, Vec::new()))
            });
            Some((target, file, outcome?))
        });
        let across = across_files(&results.iter().map(|(target, file, _)| (*target, file)).collect::<Vec<_>>());
        let again = in_parallel(across, |(at, more)| (at, weighed(results[at].0, results[at].1.check(), more)));
        again.into_iter().for_each(|(at, outcome)| results[at].2 = outcome);
        (results, unreadable)
    }
}

/// For each file that is at odds with another, its index and what is wrong. Each workspace is a library of its own.
fn across_files(files: &[(&Target, &File)]) -> Vec<(usize, Vec<Diagnostic>)> {
    let mut libraries: HashMap<_, Vec<_>> = HashMap::new();
    files.iter().enumerate().for_each(|(at, (target, _))| libraries.entry(&target.settings.root).or_default().push(at));
    let mut across = Vec::new();
    for (root, members) in libraries {
        let members_and_files = || members.iter().map(|&at| files[at]);
        let others = cited_by(&members_and_files().collect::<Vec<_>>());
        let is_whole = root.is_some() || members_and_files().any(|(target, _)| target.walked);
        let library = Library::new(members_and_files().map(|(_, file)| file).collect(), &others, is_whole);
        let findings = in_parallel((0..members.len()).collect(), |index| library.findings(index));
        across.extend(members.iter().copied().zip(findings).filter(|(_, findings)| !findings.is_empty()));
    }
    across
}

/// The other documents that some files of one workspace may depend on: those in the workspace, and those beside or
/// just above a test case. They are read only if they are needed, and one that cannot be read is passed over.
fn cited_by(members: &[(&Target, &File)]) -> Vec<File> {
    let Some((first, _)) = members.iter().find(|(_, file)| file.depends_on_others()) else { return Vec::new() };
    let mut paths: BTreeSet<_> = first.settings.root.iter().flat_map(|root| files::walk(root).0).collect();
    let cases = members.iter().filter(|(_, file)| matches!(file.card, Card::Case(_)));
    let near: HashSet<_> = cases.flat_map(|(target, _)| files::near(&target.real)).collect();
    for folder in
        near.into_iter().filter(|folder| !first.settings.root.as_ref().is_some_and(|root| folder.starts_with(root)))
    {
        paths.extend(files::list(folder));
    }
    members.iter().for_each(|(target, _)| _ = paths.remove(&target.real));
    let documents = paths.into_iter().filter(|path| FileKind::of(path) != FileKind::Test);
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let read = |path: PathBuf| {
        let name = first.settings.name_of(&path, path.strip_prefix(&here).unwrap_or(&path));
        Some(File::read(name, FileKind::of(&path), files::read_text(&path).ok()?, |_| ()).0)
    };
    in_parallel(documents.collect(), read).into_iter().flatten().collect()
}
