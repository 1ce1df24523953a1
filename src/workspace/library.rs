//! Documents that are ready to run, and finding one by its id.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::civil::Date;

use crate::check::{self, FileKind, Kind};
use crate::digest::Digest;
use crate::engine::Process;
use crate::files::{self, Problem, ReadError};
use crate::report::one_line;

/// A refusal lists this many of a document's errors.
const ERRORS_LISTED: usize = 20;

/// A checked document, with the text and the plan that a run pins.
#[derive(Debug)]
pub struct Document {
    pub path: PathBuf,
    /// Its id, or its path if it has none.
    pub id: String,
    pub version: Option<u32>,
    pub effective: Option<Date>,
    pub text: String,
    pub plan_json: String,
    /// The process, or why it cannot run.
    pub process: Result<Arc<Process>, Vec<String>>,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Ok(Self::of(path, &files::read_text(path)?))
    }

    /// `path` says what kind of file the text is, and names it in errors.
    pub fn of(path: &Path, text: &str) -> Self {
        let mut checked = check::check(text, FileKind::of(path));
        checked.require_runnable();
        let (shown, plan) = (path.display().to_string(), checked.plan());
        let plan_json = plan.as_ref().and_then(|plan| serde_json::to_string(plan).ok()).unwrap_or_default();
        let process = plan
            .map(|plan| Arc::new(Process::new(plan, Digest::of(&plan_json), checked.text_digest())))
            .ok_or_else(|| {
                let kind = match checked.kind() {
                    Kind::Reference => Some(format!("{shown} is a reference process: it is adopted, not run")),
                    Kind::Test => Some(format!("{shown} is a test case, not a process")),
                    Kind::Process => None,
                };
                let errors = checked.blocking().take(ERRORS_LISTED).map(|error| one_line(&shown, &checked, error));
                let more = checked.blocking().count().checked_sub(ERRORS_LISTED).filter(|&more| more > 0);
                kind.into_iter()
                    .chain(errors)
                    .chain(more.map(|more| format!("and {more} more, which `aproc check --runnable` lists")))
                    .collect()
            });
        Self {
            path: path.to_owned(),
            id: checked.id().unwrap_or(shown),
            version: checked.version(),
            effective: checked.document().and_then(|(document, _)| document.header.effective),
            text: checked.block().into_owned(),
            plan_json,
            process,
        }
    }

    /// Stands in for a document that cannot be had.
    pub fn unable(id: &str, problems: Vec<String>) -> Self {
        let (text, plan_json, process) = (String::new(), String::new(), Err(problems));
        Self { path: id.into(), id: id.to_owned(), version: None, effective: None, text, plan_json, process }
    }

    fn has_id(&self) -> bool {
        Path::new(&self.id) != self.path
    }

    /// A document that is too broken to have an id may be the latest version of any that it names.
    fn as_version_of(self: &Arc<Self>, id: &str) -> Option<Arc<Self>> {
        if self.has_id() {
            return (self.id == id).then(|| self.clone());
        }
        let names_it =
            FileKind::of(&self.path) == FileKind::Document && self.text.split_whitespace().any(|word| word == id);
        let problems = self.process.as_ref().err().filter(|_| names_it)?.clone();
        Some(Arc::new(Self { path: self.path.clone(), ..Self::unable(id, problems) }))
    }
}

/// The documents under a folder. It is read when a run first needs one, unless it was read whole.
#[derive(Clone)]
pub struct Library {
    /// `None` once every document has been read.
    unread: Option<PathBuf>,
    found: BTreeMap<String, Vec<Arc<Document>>>,
}

/// The documents among `paths` whose text is `wanted`, the highest version first.
fn read_among(paths: Vec<PathBuf>, wanted: impl Fn(&Path, &str) -> bool) -> Vec<Arc<Document>> {
    let read = |path: PathBuf| match files::read_text(&path) {
        Ok(text) => wanted(&path, &text).then(|| Document::of(&path, &text)),
        Err(error) => {
            // What can be made out says whose version it is.
            let Problem::Encoding { approximation, .. } = &error.problem else {
                tracing::warn!(%error, "a file of the library was left out");
                return None;
            };
            let process = Err(vec![error.to_string()]);
            wanted(&path, approximation).then(|| Document { process, ..Document::of(&path, approximation) })
        }
    };
    let paths = paths.into_iter().filter(|path| FileKind::of(path) != FileKind::Test);
    let mut found: Vec<_> = paths.filter_map(read).map(Arc::new).collect();
    found.sort_by_key(|document| std::cmp::Reverse(document.version.filter(|_| document.has_id()).unwrap_or(u32::MAX)));
    found
}

impl Library {
    pub fn new(folder: PathBuf) -> Self {
        Self { unread: Some(folder), found: BTreeMap::new() }
    }

    /// Every document with an id among `paths`.
    pub fn whole(paths: Vec<PathBuf>) -> Self {
        let may_be_one =
            |path: &Path, text: &str| FileKind::of(path) == FileKind::Document || text.contains("PROCESS:");
        let (named, nameless): (Vec<_>, Vec<_>) =
            read_among(paths, may_be_one).into_iter().partition(|one| one.has_id());
        let mut found: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for document in named {
            let id = &document.id;
            let doubtful = || nameless.iter().filter_map(|other| other.as_version_of(id)).collect();
            found.entry(id.clone()).or_insert_with(doubtful).push(document.clone());
        }
        Self { unread: None, found }
    }

    /// The ids that have been read, in order.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.found.keys().map(String::as_str)
    }

    /// Every document with that id, the highest version first.
    pub fn versions(&mut self, id: &str) -> &[Arc<Document>] {
        if let Some(folder) = self.unread.as_ref().filter(|_| !self.found.contains_key(id)) {
            let found = read_among(files::walk(folder).0, |_, text| text.contains(id));
            self.found.insert(id.to_owned(), found.iter().filter_map(|document| document.as_version_of(id)).collect());
        }
        self.known(id)
    }

    /// The same, among what has been read.
    pub fn known(&self, id: &str) -> &[Arc<Document>] {
        self.found.get(id).map_or(&[], Vec::as_slice)
    }

    /// The version in effect. One with errors is not passed over for an older one, since that would
    /// run what its owner has replaced.
    pub fn effective(&mut self, id: &str, today: Date) -> Result<Arc<Document>, String> {
        self.versions(id);
        self.known_effective(id, today)
    }

    /// The same, among what has been read.
    pub fn known_effective(&self, id: &str, today: Date) -> Result<Arc<Document>, String> {
        let versions = self.known(id);
        let mut begun = versions.iter().filter(|document| document.effective.is_none_or(|day| day <= today));
        let chosen =
            begun.next().or(versions.last()).ok_or(format!("the workspace has no document with the id {id}"))?;
        match begun.find(|other| other.version == chosen.version && other.text != chosen.text) {
            Some(other) => {
                Err(format!("{} and {} are both the same version of {id}", chosen.path.display(), other.path.display()))
            }
            None => Ok(chosen.clone()),
        }
    }
}
