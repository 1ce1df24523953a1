//! The faults that a library had when it took up checking, which are then not reported.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::wording::single_spaced;
use crate::files::{self, Problem, ReadError, WriteError};
use crate::report::json;
use crate::syntax::Text;

const FORMAT: u32 = 1;
const LONGEST_TEXT: usize = 100;

/// A fault, known by its rule, the text that it marks and the words that its message quotes, so that it may move about
/// its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    code: String,
    text: String,
    about: Vec<String>,
}

impl Mark {
    /// `None` for an error that stops a run, which is never put up with.
    pub fn of(diagnostic: &Diagnostic, text: &str) -> Option<Self> {
        let marked = Text::whole(text).between(diagnostic.span.start, diagnostic.span.end);
        let text = single_spaced(marked.raw).take(LONGEST_TEXT).collect();
        let about = diagnostic.message.split('`').skip(1).step_by(2).map(str::to_owned).collect();
        (!diagnostic.blocks_run()).then(|| Self { code: diagnostic.rule.code().into(), text, about })
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    path: PathBuf,
    format: u32,
    /// By path from the baseline's own folder. Each list is sorted.
    files: BTreeMap<String, Vec<Mark>>,
}

impl Baseline {
    /// A file that does not exist is an empty baseline.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let refused = |cause: String| ReadError::other(path, cause);
        let folder = files::folder_of(path);
        let real = || folder.canonicalize().unwrap_or(folder.into()).join(path.file_name().unwrap_or_default());
        let mut baseline = match files::read_text(path) {
            Err(ReadError { problem: Problem::Missing, .. }) => Self { format: FORMAT, ..Self::default() },
            text => serde_json::from_str(&text?).map_err(|error| refused(format!("it is not a baseline: {error}")))?,
        };
        if baseline.format != FORMAT {
            return Err(refused(format!("its format is {}, and this aproc reads format {FORMAT}", baseline.format)));
        }
        baseline.files.values_mut().for_each(|marks| marks.sort());
        Ok(Self { path: real(), ..baseline })
    }

    /// Drops the known faults of `file`, which is absolute, and says how many they were.
    pub fn hide(&self, file: &Path, text: &str, diagnostics: &mut Vec<Diagnostic>) -> usize {
        let Some(marks) = (!self.files.is_empty()).then(|| self.files.get(&self.key(file))).flatten() else { return 0 };
        let (before, mut used) = (diagnostics.len(), vec![0; marks.len()]);
        diagnostics.retain(|diagnostic| {
            let Some(mark) = Mark::of(diagnostic, text) else { return true };
            let first = marks.partition_point(|known| *known < mark);
            let is_known = used.get(first).is_some_and(|used| marks.get(first + used) == Some(&mark));
            if is_known {
                used[first] += 1;
            }
            !is_known
        });
        before - diagnostics.len()
    }

    pub fn replace(&mut self, file: &Path, mut marks: Vec<Mark>) {
        marks.sort();
        self.files.insert(self.key(file), marks);
    }

    /// Forgets the files that are gone, and says how many faults it holds.
    pub fn write(&mut self) -> Result<usize, WriteError> {
        self.files.retain(|file, marks| !marks.is_empty() && self.path.with_file_name("").join(file).exists());
        let failed = |cause| WriteError { path: self.path.clone(), cause };
        let text = json::to_text(self).map_err(|error| failed(error.into()))?;
        if self.path.exists() {
            files::rewrite(&self.path, &text)?;
        } else {
            std::fs::write(&self.path, text).map_err(failed)?;
        }
        Ok(self.files.values().map(Vec::len).sum())
    }

    fn key(&self, file: &Path) -> String {
        let folder = self.path.parent().unwrap_or(&self.path);
        let shared = folder.components().zip(file.components()).take_while(|(one, other)| one == other).count();
        let up = folder.components().skip(shared).map(|_| Component::ParentDir);
        let parts = up.chain(file.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    }
}
