//! The files that the server knows: those that are open, and those on disk around them.

mod survey;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};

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
    settings_stamps: Vec<Stamp>,
    news: News,
}

/// What has changed since the open files were last told of their faults.
#[derive(Default)]
struct News {
    bears_on_all: bool,
    /// Each as it was and as it is.
    files: Vec<Arc<File>>,
}

impl News {
    fn note(&mut self, old: Arc<File>, new: &Arc<File>) {
        if !Arc::ptr_eq(&old, new) && (&old.name, &old.text) != (&new.name, &new.text) {
            // Any id may be the guess for one that is unknown.
            self.bears_on_all |= old.id() != new.id();
            self.files.extend([old, new.clone()]);
        }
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
        let (entries, open, baselines, published, surveyed, complaints, settings_stamps, news) = Default::default();
        Self { folders, entries, open, baselines, published, surveyed, complaints, settings_stamps, news }
    }

    pub fn entry(&self, uri: &Uri) -> Option<&Entry> {
        self.entries.get(self.open.get(uri)?)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    /// The open files whose faults may have changed, through a change to others, since this was last asked.
    pub fn take_affected(&mut self) -> Vec<Uri> {
        let News { bears_on_all, files } = std::mem::take(&mut self.news);
        let is_affected = |real| bears_on_all || files.iter().any(|file| file.bears_on(&self.entries[real].file));
        self.open.iter().filter(|(_, real)| is_affected(*real)).map(|(uri, _)| uri.clone()).collect()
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
        match self.entries.remove(&real) {
            Some(old) => self.news.note(old.file, &entry.file),
            None => self.news.bears_on_all = true,
        }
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
        let file = read(entry.file.name.clone(), entry.file.kind, text);
        self.news.note(std::mem::replace(&mut entry.file, file), &entry.file);
        entry.version = Some(version);
    }

    /// The next survey reads it from the disk.
    pub fn close(&mut self, uri: &Uri) {
        let real = self.open.remove(uri).filter(|real| !self.open.values().any(|other| other == real));
        if let Some(entry) = real.and_then(|real| self.entries.get_mut(&real)) {
            (entry.version, entry.stamp) = (None, None);
        }
        self.entries.retain(|real, entry| real.is_absolute() || entry.version.is_some());
    }

    /// The same name that `aproc check` gives it when run in the editor's folder.
    fn name_of(&self, real: &Path, settings: &Settings) -> String {
        let within = self.surveyed.iter().find_map(|folder| real.strip_prefix(folder).ok());
        settings.name_of(real, within.unwrap_or(real))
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
