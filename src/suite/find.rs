//! Pairs test cases with their documents.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Case, Error, Problem};
use crate::check::{FileKind, check};
use crate::digest::Digest;
use crate::files;
use crate::workspace::{self, Document, Workspace};

/// A document under test.
#[derive(Debug)]
pub struct Subject {
    pub document: Document,
    pub text_digest: Digest,
    pub shape_digest: Digest,
    /// Its path with no links or dots, which is the same however it was come upon.
    pub real_path: PathBuf,
}

impl Subject {
    pub fn of(path: &Path, text: &str) -> Self {
        let checked = check(text, FileKind::of(path));
        let (text_digest, shape_digest) = (checked.text_digest(), checked.shape_digest());
        Self { document: Document::of(path, text), text_digest, shape_digest, real_path: real(path) }
    }

    pub fn has_digest(&self, digest: Digest) -> bool {
        [self.text_digest, self.shape_digest].contains(&digest)
    }

    fn folder(&self) -> &Path {
        self.real_path.parent().unwrap_or(&self.real_path)
    }
}

/// Files to look through.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Scope {
    In(PathBuf),
    Under(PathBuf),
}

/// A scope's files, by the id that each has or is for.
#[derive(Default)]
struct Index {
    documents: HashMap<String, Vec<PathBuf>>,
    cases: HashMap<String, Vec<PathBuf>>,
}

#[derive(Default)]
pub struct Finder {
    /// The workspace that was asked for by name.
    named: Option<PathBuf>,
    indexes: HashMap<Scope, Index>,
    subjects: HashMap<PathBuf, Arc<Subject>>,
    pinned: HashMap<PathBuf, bool>,
}

impl Finder {
    pub fn new(workspace: Option<&Path>) -> Result<Self, Error> {
        let named = workspace.map(Workspace::find).transpose()?.map(|workspace| workspace.root);
        Ok(Self { named, ..Self::default() })
    }

    fn root(&self, path: &Path) -> Option<PathBuf> {
        self.named.clone().or_else(|| crate::settings::locate(path)).or_else(|| crate::settings::locate(Path::new(".")))
    }

    /// Where there is none and none is needed, the document's folder stands for one with nobody in it.
    pub fn workspace(&self, subject: &Subject, is_needed: bool) -> Result<Workspace, workspace::Error> {
        match self.root(&subject.real_path) {
            Some(root) => Workspace::open(root),
            None if is_needed => Err(workspace::Error::NotFound(subject.folder().to_owned())),
            None => Ok(Workspace::empty(subject.folder())),
        }
    }

    pub fn subject(&mut self, path: &Path) -> Result<Arc<Subject>, files::ReadError> {
        let key = real(path);
        if !self.subjects.contains_key(&key) {
            self.subjects.insert(key.clone(), Arc::new(Subject::of(path, &files::read_text(path)?)));
        }
        Ok(self.subjects[&key].clone())
    }

    /// A file that cannot be read is passed over, since nothing says that it has to do with the test.
    fn index(&mut self, scope: Scope) -> &Index {
        self.indexes.entry(scope).or_insert_with_key(|scope| {
            let paths = match scope {
                Scope::Under(folder) => files::walk(folder).0,
                Scope::In(folder) => files::list(folder),
            };
            let mut index = Index::default();
            for path in paths {
                let kind = FileKind::of(&path);
                let Some(id) = files::read_text(&path).ok().and_then(|text| check(&text, kind).id()) else { continue };
                let by_id = if kind == FileKind::Test { &mut index.cases } else { &mut index.documents };
                by_id.entry(id).or_default().push(from_here(path));
            }
            index
        })
    }

    /// The documents with the case's id in the first place that has any: its own folder, the one above,
    /// and the workspace. Its digest rules out other versions, but never one that may have replaced the one
    /// it pins: an old copy must not pass for a document that has changed.
    fn candidates(&mut self, case: &Case) -> Vec<Arc<Subject>> {
        let path = real(&case.path);
        let near = files::near(&path).map(|folder| Scope::In(folder.to_owned()));
        for scope in near.chain(self.root(&path).map(Scope::Under)) {
            let paths = self.index(scope).documents.get(case.process()).cloned().unwrap_or_default();
            let mut found: Vec<_> = paths.iter().filter_map(|path| self.subject(path).ok()).collect();
            if let Some(pinned) = found.iter().find(|subject| subject.has_digest(case.digest.value)).cloned() {
                found.retain(|other| {
                    other.has_digest(case.digest.value)
                        || (other.document.version >= pinned.document.version && !self.is_pinned(other))
                });
            }
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// Whether some case was written for a document as it stands.
    fn is_pinned(&mut self, subject: &Subject) -> bool {
        let digest = |path: &PathBuf| Some(Case::read(path, &files::read_text(path).ok()?).ok()?.digest.value);
        if !self.pinned.contains_key(&subject.real_path) {
            let is_pinned = self.cases_near(subject).iter().filter_map(digest).any(|digest| subject.has_digest(digest));
            self.pinned.insert(subject.real_path.clone(), is_pinned);
        }
        self.pinned[&subject.real_path]
    }

    pub fn document_for(&mut self, case: &Case) -> Result<Arc<Subject>, Problem> {
        let (id, found) = (case.process(), self.candidates(case));
        let message = match &found[..] {
            [] => {
                let place = self.root(&case.path).map(|root| format!("in the workspace {}", root.display()));
                let place = place.unwrap_or("in a workspace, since there is no aproc.toml".into());
                format!("no document has the id {id}: not in this case's folder, in the one above, or {place}")
            }
            [first, rest @ ..] if rest.iter().all(|other| other.text_digest == first.text_digest) => {
                return Ok(first.clone());
            }
            several => {
                let paths: Vec<_> = several.iter().map(|subject| subject.document.path.display().to_string()).collect();
                let paths = paths.join(", ");
                format!("this case could be for any of {paths}, which all have the id {id}; name the one to test")
            }
        };
        Err(Problem::at(case.process.number, message))
    }

    /// The files of the cases with a document's id, under its folder or in its workspace.
    pub fn cases_near(&mut self, subject: &Subject) -> Vec<PathBuf> {
        let folders = [Some(subject.folder().to_owned()), self.root(&subject.real_path)];
        let mut paths = Vec::new();
        for folder in folders.into_iter().flatten() {
            paths.extend(
                self.index(Scope::Under(folder)).cases.get(&subject.document.id).into_iter().flatten().cloned(),
            );
        }
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Whether a case with the document's id is its own, and not that of another version or copy.
    pub fn is_for(&mut self, case: &Case, subject: &Subject) -> bool {
        let found = self.candidates(case);
        found.is_empty() || found.iter().any(|other| other.real_path == subject.real_path)
    }
}

pub(super) fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn from_here(path: PathBuf) -> PathBuf {
    path.strip_prefix(real(Path::new("."))).map(Path::to_owned).unwrap_or(path)
}
