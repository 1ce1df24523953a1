//! Finds the documents of one side as the runner finds them. Both sides go through here, and so are filtered alike.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::author::diff::{Entry, Staff};
use crate::check::{FileKind, Kind, check};
use crate::files::{self, ReadError};
use crate::settings::{CONFIG, Finder};

/// Where to look. Each path is a place: it goes from the top of a side.
#[derive(Default)]
pub struct Scope {
    /// What was asked for. All else is background.
    pub tops: Vec<PathBuf>,
    /// Workspaces that a walk of the tops may not come upon.
    pub workspaces: Vec<PathBuf>,
    /// Whether a predecessor may stand anywhere in the side.
    pub is_open: bool,
}

#[derive(Default)]
pub struct Found {
    pub place: PathBuf,
    is_named: bool,
    is_excluded: bool,
    is_background: bool,
    libraries: Vec<PathBuf>,
    staff: Option<Arc<Staff>>,
}

/// `join`, without the slash that an empty place would add to a file's name.
pub fn at(root: &Path, place: &Path) -> PathBuf {
    root.components().chain(place.components()).collect()
}

pub fn find(root: &Path, scope: &Scope, unreadable: &mut Vec<ReadError>) -> Vec<Found> {
    let real_root = root.canonicalize().unwrap_or(root.to_owned());
    let tops: HashSet<_> = scope.tops.iter().map(PathBuf::as_path).collect();
    let mut queued = HashSet::new();
    let libraries = scope.tops.iter().chain(&scope.workspaces).filter(|&start| queued.insert(start.clone()));
    let mut starts: Vec<_> = libraries.map(|start| (start.clone(), true)).collect();
    starts.extend((scope.is_open && !queued.contains(Path::new(""))).then(|| (PathBuf::new(), false)));
    let (mut found, mut finder, mut staffs) = (BTreeMap::<_, Found>::new(), Finder::default(), HashMap::new());
    while let Some((start, is_library)) = starts.pop() {
        let (from, is_top) = (at(root, &start), tops.contains(&*start));
        let is_named = is_top && from.exists() && !from.is_dir();
        let (paths, errors) = if from.is_dir() { files::walk(&from) } else { Default::default() };
        unreadable.extend(errors.into_iter().filter(|_| is_top));
        for path in
            paths.into_iter().filter(|path| FileKind::of(path) != FileKind::Test).chain(is_named.then_some(from))
        {
            let place = path.strip_prefix(root).unwrap_or(&path);
            let file = found.entry(place.to_owned()).or_default();
            (file.place, file.is_named) = (place.to_owned(), file.is_named || is_named);
            file.is_background = !place.ancestors().any(|top| tops.contains(top));
            file.libraries.extend(is_library.then(|| start.clone()));
            let (real, settings) = finder.place(&path);
            if settings.is_broken {
                unreadable.extend(finder.errors.drain(..).filter(|_| !file.is_background));
                continue;
            }
            file.is_excluded = !file.is_named && settings.exclude.covers(&real);
            let Some(workspace) = &settings.root else { continue };
            let staff = staffs.entry(workspace.clone()).or_insert_with(|| {
                let within = workspace.strip_prefix(&real_root).ok().filter(|&place| queued.insert(place.to_owned()));
                starts.extend(within.map(|place| (place.to_owned(), true)));
                files::read_text(&workspace.join(CONFIG)).ok().and_then(|text| Staff::read(&text)).map(Arc::new)
            });
            file.staff.clone_from(staff);
        }
    }
    found.into_values().collect()
}

impl Found {
    /// `None` for what is no process, and for an excluded draft that could not run. The runner takes no notice of
    /// `exclude`, so one that could run is compared.
    pub fn entry(self, path: PathBuf, text: Result<String, ReadError>) -> Result<Option<Entry>, ReadError> {
        let Self { place, is_named, is_excluded, is_background, libraries, staff } = self;
        let text = match text {
            Err(error) if is_excluded || is_background || !is_named && files::is_unrelated_page(&error) => {
                return Ok(None);
            }
            text => text?,
        };
        let checked = check(&text, FileKind::of(&path));
        let is_process = checked.kind() != Kind::Test && (is_named || !checked.is_plain_page());
        let entry = || Entry { is_excluded, is_background, libraries, staff, ..Entry::new(path, place, &checked) };
        Ok((is_process && (!is_excluded || checked.is_runnable())).then(entry))
    }
}
