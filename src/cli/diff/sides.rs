//! Gathers the documents on the two sides of a comparison.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelIterator as _, ParallelIterator as _};

use super::git::{Listed, Snapshot};
use crate::author::diff::Entry;
use crate::check::{FileKind, Kind, check};
use crate::cli::{Exit, Failure, input};
use crate::files::{self, Problem, ReadError};

#[derive(Default)]
pub struct Sides {
    pub old: Vec<Entry>,
    pub new: Vec<Entry>,
    pub unreadable: Vec<ReadError>,
}

/// The processes among `paths`, each with its place in the library.
fn gather(paths: &[PathBuf], place: impl Fn(&Path) -> PathBuf + Sync, unreadable: &mut Vec<ReadError>) -> Vec<Entry> {
    // No path would mean the current folder.
    if paths.is_empty() {
        return Vec::new();
    }
    let (entries, errors) = input::each_file(paths, |path, checked| {
        (checked.kind() != Kind::Test).then(|| Entry::new(path, place(path), &checked))
    });
    unreadable.extend(errors);
    entries.into_iter().flatten().collect()
}

pub fn on_disk(old: &Path, new: &Path) -> Result<Sides, Failure> {
    if new.exists() && old.is_dir() != new.is_dir() {
        return Err(Failure::new(Exit::Unusable, "give two files or two folders, and not one of each"));
    }
    let mut unreadable = Vec::new();
    let [old, new] = [old, new].map(|top| {
        let place = |path: &Path| {
            let within = path.strip_prefix(top).or_else(|_| path.strip_prefix(top.strip_prefix(".").unwrap_or(top)));
            within.unwrap_or(path).to_owned()
        };
        gather(&[top.to_owned()], place, &mut unreadable)
    });
    if old.is_empty() && new.is_empty() && unreadable.is_empty() {
        return Err(Failure::new(Exit::Unusable, "found no process on either side"));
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
        Failure::new(
            Exit::Unusable,
            format!("{} is outside the repository at {}", path.display(), snapshot.root.display()),
        )
    };
    let tops = paths.iter().map(|path| place(path).ok_or_else(|| outside(path))).collect::<Result<Vec<_>, _>>()?;
    let (listing, named): (_, HashSet<_>) = (snapshot.list()?, tops.iter().map(PathBuf::as_path).collect());
    let is_process = |file: &&Listed| {
        let by_name = matches!(FileKind::by_name(&file.path), Some(FileKind::Document | FileKind::Page));
        !file.is_submodule && (by_name || named.contains(&*file.path))
    };
    let (within, beyond): (Vec<_>, Vec<_>) =
        listing.iter().filter(is_process).partition(|file| file.path.ancestors().any(|top| named.contains(top)));

    let here = std::env::current_dir()?.canonicalize()?;
    let shown = |place: &Path| {
        let path = snapshot.root.join(place);
        path.strip_prefix(&here).map(Path::to_owned).unwrap_or(path)
    };
    let mut sides = Sides::default();
    sides.old = earlier(&snapshot, &within, reference, &shown, &mut sides.unreadable)?;
    // A path that is gone is no error if it was there before.
    let was_there = |top: &Path| within.iter().any(|file| file.path.starts_with(top));
    let present = paths.iter().zip(&tops).filter(|(path, top)| path.exists() || !was_there(top));
    let place = |path: &Path| place(path).unwrap_or_else(|| path.to_owned());
    sides.new = gather(&present.map(|(path, _)| path.clone()).collect::<Vec<_>>(), place, &mut sides.unreadable);

    // A walk leaves out what is hidden or ignored, but git has these.
    let seen = sides.new.iter().map(|entry| entry.place.clone());
    let seen: HashSet<_> = seen.chain(sides.unreadable.iter().map(|error| place(&error.path))).collect();
    let unwalked = sides.old.iter().filter(|old| !seen.contains(&old.place) && old.path.is_file());
    sides.new.extend(gather(&unwalked.map(|old| old.path.clone()).collect::<Vec<_>>(), place, &mut sides.unreadable));

    for submodule in listing.iter().filter(|file| file.is_submodule) {
        if sides.new.iter().any(|entry| entry.place.starts_with(&submodule.path)) {
            let problem = Problem::Other(io::Error::other("it is a submodule; compare its documents from inside it"));
            sides.unreadable.push(ReadError { path: shown(&submodule.path), problem });
        }
    }

    // The predecessor of a new file may stand outside the paths that were given.
    let known: HashSet<_> = sides.old.iter().filter_map(|old| old.id.clone()).collect();
    let unknown: HashSet<_> =
        sides.new.iter().filter_map(|new| new.id.as_ref()).filter(|id| !known.contains(*id)).collect();
    if !unknown.is_empty() && !beyond.is_empty() {
        let others = earlier(&snapshot, &beyond, reference, &shown, &mut Vec::new())?;
        let wanted = others.into_iter().filter(|old| old.id.as_ref().is_some_and(|id| unknown.contains(id)));
        sides.old.extend(wanted.map(|old| Entry { is_background: true, ..old }));
    }
    Ok(sides)
}

fn earlier(
    snapshot: &Snapshot,
    files: &[&Listed],
    reference: &OsStr,
    shown: &(impl Fn(&Path) -> PathBuf + Sync),
    unreadable: &mut Vec<ReadError>,
) -> Result<Vec<Entry>, Failure> {
    let entry = |(file, text): (&&Listed, Result<String, Problem>)| {
        let at_ref = || format!("{}:{}", reference.display(), file.path.display()).into();
        let text = match text.map_err(|problem| ReadError { path: at_ref(), problem }) {
            Err(error) if files::is_unrelated_page(&error) => return Ok(None),
            text => text?,
        };
        let checked = check(&text, FileKind::of(&file.path));
        let is_process = checked.kind() != Kind::Test && !checked.is_plain_page();
        Ok(is_process.then(|| Entry::new(&shown(&file.path), file.path.clone(), &checked)))
    };
    let texts: Vec<_> = files.iter().zip(snapshot.read(files)?).collect();
    let results: Vec<Result<_, ReadError>> = texts.into_par_iter().map(entry).collect();
    Ok(results.into_iter().filter_map(|result| result.map_err(|error| unreadable.push(error)).ok().flatten()).collect())
}
