//! Which document of one library is the predecessor of which in another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::check::Checked;
use crate::ir::Map;

/// A document in one of the two libraries.
#[derive(Debug)]
pub struct Entry {
    /// As it is shown.
    pub path: PathBuf,
    /// From the top of its library.
    pub place: PathBuf,
    pub id: Option<String>,
    pub version: Option<u32>,
    pub text: String,
    /// It can be a predecessor, but is not missed if nothing follows it.
    pub is_background: bool,
}

impl Entry {
    pub fn new(path: &Path, place: PathBuf, checked: &Checked<'_>) -> Self {
        let (id, version, text) = (checked.id(), checked.version(), checked.text().to_owned());
        Self { path: path.to_owned(), place, id, version, text, is_background: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Pair<'e> {
    Both {
        old: &'e Entry,
        new: &'e Entry,
    },
    Added(&'e Entry),
    /// It is `superseded` if a version at least as high remains.
    Removed {
        old: &'e Entry,
        superseded: bool,
    },
}

fn by_id(entries: &[Entry]) -> BTreeMap<&str, Vec<&Entry>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in entries {
        entry.id.iter().for_each(|id| groups.entry(id.as_str()).or_default().push(entry));
    }
    groups.values_mut().for_each(|group| group.sort_by_key(|entry| entry.version));
    groups
}

/// A document follows the highest version of its id that is no higher than its own. If its id is new, it follows
/// what stood at its path.
pub fn pair<'e>(old: &'e [Entry], new: &'e [Entry]) -> Vec<Pair<'e>> {
    let (old_ids, new_ids) = (by_id(old), by_id(new));
    let at_place: Map<_, _> = old.iter().map(|entry| (entry.place.as_path(), entry)).collect();
    let latest = |id: &Option<String>| new_ids.get(id.as_deref()?)?.last().copied();
    let predecessor = |entry: &Entry| {
        let here = at_place.get(entry.place.as_path()).copied();
        let Some(versions) = entry.id.as_deref().and_then(|id| old_ids.get(id)) else {
            return here.filter(|here| latest(&here.id).is_none());
        };
        let no_higher = &versions[..versions.partition_point(|earlier| earlier.version <= entry.version)];
        let nearest = no_higher.last().copied().unwrap_or(versions[0]);
        Some(here.filter(|here| (&here.id, here.version) == (&entry.id, nearest.version)).unwrap_or(nearest))
    };
    let (mut pairs, mut followed) = (Vec::new(), BTreeSet::new());
    for new in new {
        let old = predecessor(new);
        followed.extend(old.map(|old| &old.place));
        pairs.push(old.map_or(Pair::Added(new), |old| Pair::Both { old, new }));
    }
    for old in old.iter().filter(|old| !old.is_background && !followed.contains(&old.place)) {
        pairs.push(match latest(&old.id) {
            // With the latest version gone, or one of two copies, another takes effect.
            Some(new) if new.version <= old.version => Pair::Both { old, new },
            later => Pair::Removed { old, superseded: later.is_some() },
        });
    }
    pairs
}
