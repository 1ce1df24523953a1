//! Gathers the documents on the two sides of a comparison.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::found::{Found, Scope, at, find};
use super::git::{Listed, Snapshot};
use crate::author::diff::Entry;
use crate::check::FileKind;
use crate::cli::Failure;
use crate::cli::input::in_parallel;
use crate::files::{self, Problem, ReadError};
use crate::settings::CONFIG;

/// The files that say what a walk finds, and what is excluded.
const FILTERS: [&str; 3] = [".ignore", ".gitignore", CONFIG];

#[derive(Default)]
pub struct Sides {
    pub old: Vec<Entry>,
    pub new: Vec<Entry>,
    pub unreadable: Vec<ReadError>,
}

fn keep(results: Vec<Result<Option<Entry>, ReadError>>, unreadable: &mut Vec<ReadError>) -> Vec<Entry> {
    results.into_iter().filter_map(|result| result.map_err(|error| unreadable.push(error)).ok().flatten()).collect()
}

/// `shown` gives the path at which a place is read.
fn gather(
    root: &Path,
    scope: &Scope,
    shown: impl Fn(&Path) -> PathBuf + Sync + Send,
    unreadable: &mut Vec<ReadError>,
) -> Vec<Entry> {
    let read = |file: Found| {
        let path = shown(&file.place);
        let text = files::read_text(&path);
        file.entry(path, text)
    };
    keep(in_parallel(find(root, scope, unreadable), read), unreadable)
}

fn missing(path: &Path) -> ReadError {
    ReadError { path: path.to_owned(), problem: Problem::Missing }
}

pub fn on_disk(old: &Path, new: &Path) -> Result<Sides, Failure> {
    if new.exists() && old.is_dir() != new.is_dir() {
        return Err(Failure::unusable("give two files or two folders, and not one of each"));
    }
    let mut unreadable = Vec::from_iter((!new.exists()).then(|| missing(new)));
    let scope = Scope { tops: vec![PathBuf::new()], ..Scope::default() };
    let [old, new] = [old, new].map(|top| {
        let from = top.strip_prefix(".").unwrap_or(top);
        gather(top, &scope, |place| at(from, place), &mut unreadable)
    });
    if old.is_empty() && new.is_empty() && unreadable.is_empty() {
        return Err(Failure::unusable("found no process on either side"));
    }
    Ok(Sides { old, new, unreadable })
}

/// With its folder's links resolved, though the path itself may be gone.
fn resolved(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path);
    Ok(folder.canonicalize()?.components().chain(path.strip_prefix(folder).unwrap_or(&path).components()).collect())
}

pub fn against(reference: &OsStr, paths: &[PathBuf]) -> Result<Sides, Failure> {
    let paths = if paths.is_empty() { &[PathBuf::from(".")] } else { paths };
    let first = resolved(&paths[0])?;
    let snapshot = Snapshot::at(reference, first.ancestors().find(|folder| folder.is_dir()).unwrap_or(&first))?;
    let place = |path: &Path| Some(resolved(path).ok()?.strip_prefix(&snapshot.root).ok()?.to_owned());
    let outside = |path: &PathBuf| {
        Failure::unusable(format!("{} is outside the repository at {}", path.display(), snapshot.root.display()))
    };
    let tops = paths.iter().map(|path| place(path).ok_or_else(|| outside(path))).collect::<Result<Vec<_>, _>>()?;
    let listing = snapshot.list()?;
    let scope = scope(tops, &listing, &snapshot.root);

    let here = std::env::current_dir()?.canonicalize()?;
    let shown = |place: &Path| {
        let path = snapshot.root.join(place);
        path.strip_prefix(&here).map(Path::to_owned).unwrap_or(path)
    };
    let mut sides = Sides::default();
    sides.old = earlier(&snapshot, &listing, &scope, reference, &shown, &mut sides.unreadable)?;
    sides.new = gather(&snapshot.root, &scope, shown, &mut sides.unreadable);
    // A path that is gone is no error if it was there before.
    let was_there = |top: &Path| listing.iter().any(|file| file.path.starts_with(top));
    let unknown = paths.iter().zip(&scope.tops).filter(|(path, top)| !path.exists() && !was_there(top));
    sides.unreadable.extend(unknown.map(|(path, _)| missing(path)));

    for submodule in listing.iter().filter(|file| file.is_submodule) {
        if sides.new.iter().any(|entry| !entry.is_background && entry.place.starts_with(&submodule.path)) {
            let cause = "it is a submodule; compare its documents from inside it";
            sides.unreadable.push(ReadError::other(&shown(&submodule.path), cause));
        }
    }
    Ok(sides)
}

/// The tops, with the workspaces around them and in them. A runner walks its own workspace even if that is hidden.
fn scope(tops: Vec<PathBuf>, listing: &[Listed], root: &Path) -> Scope {
    let configs = listing.iter().filter(|file| file.path.ends_with(CONFIG));
    let earlier: HashSet<_> = configs.filter_map(|file| file.path.parent()).collect();
    let is_workspace = |folder: &&Path| earlier.contains(folder) || root.join(folder).join(CONFIG).exists();
    let around: Vec<_> = tops.iter().map(|top| top.ancestors().find(is_workspace)).collect();
    let within = earlier.iter().filter(|folder| tops.iter().any(|top| folder.starts_with(top)));
    let workspaces = around.iter().flatten().chain(within).map(|&folder| folder.to_owned()).collect();
    Scope { is_open: around.contains(&None), workspaces, tops }
}

/// Lays out a commit's filters, and an empty file for each of its documents, so that it can be walked as a folder is.
fn outline(snapshot: &Snapshot, files: &[&Listed]) -> Result<tempfile::TempDir, Failure> {
    let folder = tempfile::tempdir()?;
    let write = |place: &Path, text: &str| {
        let path = folder.path().join(place);
        fs::write(&path, text)
            .or_else(|_| fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text)))
    };
    // `.gitignore` counts only in a repository.
    fs::create_dir_all(folder.path().join(".git/info"))?;
    if let Some(patterns) = snapshot.local_ignores()? {
        fs::copy(patterns, folder.path().join(".git/info/exclude"))?;
    }
    let (filters, documents): (Vec<&Listed>, Vec<_>) = files.iter().partition(|file| is_filter(file));
    for (file, text) in filters.iter().zip(snapshot.read(&filters)?) {
        if let Ok(text) | Err(Problem::Encoding { approximation: text, .. }) = text {
            write(&file.path, &text)?;
        }
    }
    documents.iter().try_for_each(|file| write(&file.path, ""))?;
    Ok(folder)
}

fn is_filter(file: &Listed) -> bool {
    FILTERS.iter().any(|name| file.path.ends_with(name))
}

fn earlier(
    snapshot: &Snapshot,
    listing: &[Listed],
    scope: &Scope,
    reference: &OsStr,
    shown: &(impl Fn(&Path) -> PathBuf + Sync),
    unreadable: &mut Vec<ReadError>,
) -> Result<Vec<Entry>, Failure> {
    let starts: HashSet<_> = scope.tops.iter().chain(&scope.workspaces).map(PathBuf::as_path).collect();
    let is_wanted = |file: &&Listed| {
        let is_near = || scope.is_open || file.path.ancestors().any(|start| starts.contains(start));
        let by_name = matches!(FileKind::by_name(&file.path), Some(FileKind::Document | FileKind::Page));
        // A tree can be made to hold `..`, which would lead out of the outline.
        let stays_within = file.path.components().all(|part| matches!(part, Component::Normal(_)));
        !file.is_submodule && stays_within && (is_filter(file) || by_name && is_near() || starts.contains(&*file.path))
    };
    let wanted: Vec<_> = listing.iter().filter(is_wanted).collect();
    let by_place: HashMap<_, _> = wanted.iter().map(|&file| (&*file.path, file)).collect();
    // Settings that were wrong at the ref exclude nothing, so that the change that mends them can pass.
    let found = find(outline(snapshot, &wanted)?.path(), scope, &mut Vec::new());
    let (files, found): (Vec<_>, Vec<_>) =
        found.into_iter().filter_map(|file| Some((*by_place.get(&*file.place)?, file))).unzip();
    let entry = |(file, text): (Found, Result<String, Problem>)| {
        let at_ref = || format!("{}:{}", reference.display(), file.place.display()).into();
        let (path, text) = (shown(&file.place), text.map_err(|problem| ReadError { path: at_ref(), problem }));
        file.entry(path, text)
    };
    Ok(keep(in_parallel(found.into_iter().zip(snapshot.read(&files)?).collect(), entry), unreadable))
}
