//! The files that the server knows: those that are open, and those on disk around them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::positions::Positions;
use crate::assist::View;
use crate::check::FileKind;
use crate::files;
use crate::library::{Card, File, Library};
use crate::settings::{Baseline, Finder, Settings};

type Stamp = Option<(SystemTime, u64)>;

pub struct Entry {
    /// As the editor spells it, which may be through a link.
    pub uri: Uri,
    pub real: PathBuf,
    pub settings: Arc<Settings>,
    pub file: Arc<File>,
    /// The editor's version, while it is open.
    pub version: Option<i32>,
    /// `aproc check` would come upon it in the editor's folder or in its workspace.
    is_walked: bool,
    stamp: Stamp,
}

pub struct Shelf {
    pub folders: Vec<PathBuf>,
    /// By real path.
    entries: BTreeMap<PathBuf, Entry>,
    open: HashMap<Uri, PathBuf>,
    pub baselines: HashMap<PathBuf, Baseline>,
    /// What each open file last showed.
    pub published: HashMap<Uri, Vec<lsp::Diagnostic>>,
    /// The folders that were last read.
    surveyed: BTreeSet<PathBuf>,
    complaints: BTreeSet<String>,
}

/// What is on disk, before any of it is read.
pub struct Survey {
    finder: Finder,
    found: BTreeMap<PathBuf, Found>,
    walked: BTreeSet<PathBuf>,
}

struct Found {
    path: PathBuf,
    settings: Arc<Settings>,
    is_walked: bool,
    stamp: Stamp,
    /// What was read before, if it still holds.
    known: Option<Arc<File>>,
}

impl Survey {
    pub fn unread(&self) -> usize {
        self.found.values().filter(|found| found.known.is_none()).count()
    }
}

/// A file with its library, whose files are `entries`.
pub struct Scene<'s> {
    pub entries: Vec<&'s Entry>,
    pub library: Library<'s>,
    pub index: usize,
}

impl<'s> Scene<'s> {
    pub fn view(&self) -> View<'_, 's> {
        View { library: &self.library, index: self.index }
    }

    pub fn positions(&self) -> Positions<'s> {
        Positions::new(&self.entries[self.index].file.text)
    }
}

impl Shelf {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        let (entries, open, baselines, published, surveyed, complaints) = Default::default();
        Self { folders, entries, open, baselines, published, surveyed, complaints }
    }

    pub fn entry(&self, uri: &Uri) -> Option<&Entry> {
        self.entries.get(self.open.get(uri)?)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    pub fn open_uris(&self) -> Vec<Uri> {
        self.open.keys().cloned().collect()
    }

    /// Returns whether it may have to do with files that have not been read.
    pub fn open(&mut self, opened: lsp::TextDocumentItem) -> bool {
        // A buffer that has never been saved has no path, and so no neighbours.
        let path = opened.uri.to_file_path().ok().filter(|_| opened.uri.scheme() == "file");
        let (real, settings) = match &path {
            Some(path) => Finder::default().place(path),
            None => (opened.uri.as_str().into(), Arc::default()),
        };
        let by_language = match opened.language_id.as_str() {
            "markdown" => FileKind::Page,
            "agent-process-test" => FileKind::Test,
            _ => FileKind::Document,
        };
        let kind = FileKind::by_name(&real).unwrap_or(by_language);
        let file = read(self.name_of(&real, &settings), kind, opened.text);
        let known = self.entries.get(&real).map(|known| (known.is_walked, known.settings.clone()));
        let is_new_ground = known.as_ref().is_none_or(|(is_walked, settings)| !is_walked || settings.is_broken)
            || self.surveyed.is_empty();
        let (is_walked, settings) = known.unwrap_or((false, settings));
        self.open.insert(opened.uri.clone(), real.clone());
        let entry = Entry {
            uri: opened.uri,
            real: real.clone(),
            settings,
            file,
            version: Some(opened.version),
            is_walked,
            stamp: None,
        };
        self.entries.insert(real, entry);
        is_new_ground
    }

    pub fn change(&mut self, uri: &Uri, version: i32, changes: Vec<Change>) {
        let Some(entry) = self.open.get(uri).and_then(|real| self.entries.get_mut(real)) else { return };
        let mut text = entry.file.text.clone();
        for change in changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let positions = Positions::new(&text);
                    let [start, end] = [part.range.start, part.range.end].map(|it| positions.offset(it) as usize);
                    text.replace_range(start.min(end)..start.max(end), &part.text);
                }
            }
        }
        (entry.file, entry.version) = (read(entry.file.name.clone(), entry.file.kind, text), Some(version));
    }

    pub fn close(&mut self, uri: &Uri) {
        let real = self.open.remove(uri).filter(|real| !self.open.values().any(|other| other == real));
        real.map(|real| self.entries.remove(&real));
    }

    /// The same name that `aproc check` gives it when run in the editor's folder.
    fn name_of(&self, real: &Path, settings: &Settings) -> String {
        let within = self.surveyed.iter().find_map(|folder| real.strip_prefix(folder).ok());
        settings.name_of(real, within.unwrap_or(real))
    }

    pub fn survey(&mut self) -> Survey {
        let mut finder = Finder::default();
        let open: Vec<_> =
            self.entries.values().filter(|entry| entry.version.is_some() && entry.real.is_absolute()).collect();
        let roots: Vec<_> = open.iter().filter_map(|entry| finder.place(&entry.real).1.root.clone()).collect();
        let (mut walked, mut paths) = (BTreeSet::new(), Vec::new());
        for folder in self.folders.iter().chain(&roots) {
            let real = folder.canonicalize().unwrap_or(folder.clone());
            if !real.ancestors().any(|above| walked.contains(above)) {
                paths.extend(files::walk(folder).0.into_iter().map(|path| (path, true)));
                walked.insert(real);
            }
        }
        let cases = open.iter().filter(|entry| matches!(entry.file.card, Card::Case(_)));
        let near = cases.flat_map(|case| files::near(&case.real)).collect::<BTreeSet<_>>();
        paths.extend(near.into_iter().flat_map(files::list).map(|path| (path, false)));
        // Those are also the only places for the cases of a document that is in no workspace or folder.
        for loose in open
            .iter()
            .filter_map(|entry| entry.real.parent())
            .filter(|it| !it.ancestors().any(|above| walked.contains(above)))
        {
            let below = loose.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let files = below.chain([loose.into()]).flat_map(|folder| files::list(&folder));
            paths.extend(files.filter(|path| FileKind::of(path) == FileKind::Test).map(|path| (path, false)));
        }
        let is_unsaved_within = |real: &Path| !real.exists() && real.ancestors().any(|above| walked.contains(above));
        paths.extend(open.iter().map(|entry| (entry.real.clone(), is_unsaved_within(&entry.real))));

        self.surveyed.clone_from(&walked);
        let mut found = BTreeMap::new();
        for (path, is_walked) in paths {
            let (real, settings) = finder.place(&path);
            let stamp = path.metadata().ok().and_then(|about| Some((about.modified().ok()?, about.len())));
            let holds = |known: &&Entry| known.stamp == stamp && known.file.name == self.name_of(&real, &settings);
            let known = self.entries.get(&real).filter(holds).map(|known| known.file.clone());
            let is_walked = is_walked && !settings.exclude.covers(&real);
            found.entry(real).or_insert(Found { path, settings, is_walked, stamp, known });
        }
        Survey { finder, found, walked }
    }

    /// Reads what has changed, and returns what is newly wrong with the settings.
    pub fn catch_up(&mut self, Survey { mut finder, found, walked }: Survey) -> Vec<String> {
        let entry = |(real, found): (PathBuf, Found)| {
            let Found { path, settings, is_walked, stamp, known } = found;
            let name = self.name_of(&real, &settings);
            let (uri, version, file) = match self.entries.get(&real).filter(|entry| entry.version.is_some()) {
                Some(open) if open.file.name == name => (open.uri.clone(), open.version, open.file.clone()),
                Some(open) => (open.uri.clone(), open.version, read(name, open.file.kind, open.file.text.clone())),
                None => (Uri::from_file_path(&path).ok()?, None, known.unwrap_or_else(|| read_from_disk(name, &path))),
            };
            Some((real.clone(), Entry { uri, real, settings, file, version, is_walked, stamp }))
        };
        let fresh: Vec<_> = found.into_par_iter().filter_map(entry).collect();
        self.entries.retain(|real, _| !real.is_absolute());
        self.entries.extend(fresh);
        self.surveyed = walked;

        let open = || self.entries.values().filter(|entry| entry.version.is_some());
        finder.errors.retain(|error| open().any(|entry| entry.settings.root.as_deref() == error.path.parent()));
        self.baselines.clear();
        for settings in
            self.entries.values().filter(|entry| entry.version.is_some() || entry.is_walked).map(|it| &it.settings)
        {
            if !self.baselines.contains_key(&settings.baseline) {
                // With no workspace, `aproc check` looks in the folder that it is run in.
                let path = self.folders.first().cloned().unwrap_or_default().join(&settings.baseline);
                let baseline = Baseline::read(&path).map_err(|error| finder.errors.push(error));
                self.baselines.insert(settings.baseline.clone(), baseline.unwrap_or_default());
            }
        }
        let before = std::mem::replace(&mut self.complaints, finder.errors.iter().map(ToString::to_string).collect());
        self.complaints.difference(&before).cloned().collect()
    }

    /// An open file among the files that `aproc check` would compare it with.
    pub fn scene(&self, uri: &Uri) -> Option<Scene<'_>> {
        let own = self.entry(uri)?;
        let (root, is_case) = (&own.settings.root, matches!(own.file.card, Card::Case(_)));
        let is_member = |entry: &&Entry| {
            let is_beside = || Arc::ptr_eq(&entry.settings, &own.settings) || entry.settings.root == *root;
            std::ptr::eq(*entry, own) || entry.is_walked && (own.is_walked || root.is_some()) && is_beside()
        };
        let (mut entries, mut others): (Vec<_>, Vec<_>) = self.entries.values().partition(is_member);
        others.retain(|entry| {
            root.as_ref().is_some_and(|root| entry.real.starts_with(root))
                || is_case && files::near(&own.real).any(|folder| entry.real.parent() == Some(folder))
                || matches!(entry.file.card, Card::Case(_))
                    && files::near(&entry.real).any(|folder| own.real.parent() == Some(folder))
        });
        let index = entries.iter().position(|entry| std::ptr::eq(*entry, own))?;
        let members = entries.iter().map(|entry| &*entry.file).collect();
        let library = Library::new(members, others.iter().map(|entry| &*entry.file), root.is_some() || own.is_walked);
        entries.extend(others);
        Some(Scene { entries, library, index })
    }
}

fn read(name: String, kind: FileKind, text: String) -> Arc<File> {
    Arc::new(File::read(name, kind, text, |_| ()).0)
}

/// A file that cannot be read, or is ordinary Markdown, is remembered as empty until it changes.
fn read_from_disk(name: String, path: &Path) -> Arc<File> {
    let (mut file, ()) = File::read(name, FileKind::of(path), files::read_text(path).unwrap_or_default(), |_| ());
    if matches!(file.card, Card::Nothing) {
        file.text = String::new();
    }
    Arc::new(file)
}
