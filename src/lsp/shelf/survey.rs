//! Brings the shelf into line with the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gen_lsp_types::Uri;
use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::{Entry, Shelf, Stamp, read};
use crate::check::FileKind;
use crate::files;
use crate::library::{Card, File};
use crate::settings::{Baseline, CONFIG, Finder, Settings};

/// What is on disk, before any of it is read.
pub struct Survey {
    finder: Finder,
    found: BTreeMap<PathBuf, Found>,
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

impl Shelf {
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

        self.surveyed = walked;
        let mut found = BTreeMap::new();
        for (path, is_walked) in paths {
            let (real, settings) = finder.place(&path);
            let stamp = stamp(&path);
            let holds = |known: &&Entry| {
                (known.version.is_some() || known.stamp == stamp) && known.file.name == self.name_of(&real, &settings)
            };
            let known = self.entries.get(&real).filter(holds).map(|known| known.file.clone());
            let is_walked = is_walked && !settings.exclude.covers(&real);
            found.entry(real).or_insert(Found { path, settings, is_walked, stamp, known });
        }
        Survey { finder, found }
    }

    /// Reads what has changed, and returns what is newly wrong with the settings.
    pub fn catch_up(&mut self, Survey { mut finder, found }: Survey) -> Vec<String> {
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
        let (mut before, unsaved): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.entries).into_iter().partition(|(real, _)| real.is_absolute());
        self.entries = unsaved;
        for (real, entry) in fresh {
            match before.remove(&real) {
                Some(old) if old.is_walked == entry.is_walked => self.news.note(old.file, &entry.file),
                _ => self.news.bears_on_all = true,
            }
            self.entries.insert(real, entry);
        }
        self.news.bears_on_all |= !before.is_empty();

        let open = || self.entries.values().filter(|entry| entry.version.is_some());
        finder.errors.retain(|error| open().any(|entry| entry.settings.root.as_deref() == error.path.parent()));
        self.baselines.clear();
        let mut stamps = Vec::new();
        for settings in
            self.entries.values().filter(|entry| entry.version.is_some() || entry.is_walked).map(|it| &it.settings)
        {
            if !self.baselines.contains_key(&settings.baseline) {
                // With no workspace, `aproc check` looks in the folder that it is run in.
                let path = self.folders.first().cloned().unwrap_or_default().join(&settings.baseline);
                stamps.extend([stamp(&path), settings.root.as_ref().and_then(|root| stamp(&root.join(CONFIG)))]);
                let baseline = Baseline::read(&path).map_err(|error| finder.errors.push(error));
                self.baselines.insert(settings.baseline.clone(), baseline.unwrap_or_default());
            }
        }
        self.news.bears_on_all |= std::mem::replace(&mut self.settings_stamps, stamps) != self.settings_stamps;
        let before = std::mem::replace(&mut self.complaints, finder.errors.iter().map(ToString::to_string).collect());
        self.complaints.difference(&before).cloned().collect()
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|about| Some((about.modified().ok()?, about.len())))
}

/// A file that cannot be read, or is ordinary Markdown, is remembered as empty until it changes.
fn read_from_disk(name: String, path: &Path) -> Arc<File> {
    let (mut file, ()) = File::read(name, FileKind::of(path), files::read_text(path).unwrap_or_default(), |_| ());
    if matches!(file.card, Card::Nothing) {
        file.text = String::new();
    }
    Arc::new(file)
}
