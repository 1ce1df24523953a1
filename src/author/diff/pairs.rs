//! Which document of one library is the predecessor of which in another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::civil::Date;

use super::matching::all;
use super::rosters::{Deciding, deciding_roles};
use super::{Staff, Surroundings};
use crate::check::Checked;
use crate::diagnostic::wording::quote;
use crate::ir::{Form, Map, Phase, Set};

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
    /// It is outside what was asked for, and counts only as it bears on the rest.
    pub is_background: bool,
    /// By `[check] exclude`.
    pub is_excluded: bool,
    /// The place of each folder from which a runner would find it.
    pub libraries: Vec<PathBuf>,
    pub staff: Option<Arc<Staff>>,
    /// The first day on which the runner would pick it. One that cannot run is picked on any day, and refused.
    pub begins: Date,
    /// The ids of the processes that it runs.
    pub inner: Vec<String>,
    pub deciding: Deciding,
}

impl Entry {
    pub fn new(path: PathBuf, place: PathBuf, checked: &Checked<'_>) -> Self {
        let document = checked.document().map(|(document, _)| document);
        let effective = document.filter(|_| checked.is_runnable()).and_then(|document| document.header.effective);
        let runs = |(_, phase): (usize, &Phase<'_>)| match phase.form {
            Some(Form::Process { id, .. }) => Some(id.normalised()),
            _ => None,
        };
        Self {
            path,
            place,
            id: checked.id(),
            version: checked.version(),
            text: checked.text().to_owned(),
            is_background: false,
            is_excluded: false,
            libraries: Vec::new(),
            staff: None,
            begins: effective.unwrap_or(Date::MIN),
            inner: document.into_iter().flat_map(all).filter_map(runs).collect(),
            deciding: document.map(deciding_roles).unwrap_or_default(),
        }
    }
}

/// One side's documents, by id.
pub struct Library<'e>(BTreeMap<&'e str, Vec<&'e Entry>>);

impl<'e> Library<'e> {
    pub fn new(entries: &'e [Entry]) -> Self {
        Self(by_id(entries))
    }

    /// Every version of an inner process counts, since the one that runs changes with the date.
    pub fn around(&self, entry: &'e Entry) -> Surroundings<'e> {
        let (mut inner_roles, mut seen, mut waiting) = (Deciding::new(), Set::default(), Vec::from_iter(&entry.inner));
        while let Some(id) = waiting.pop() {
            for inner in self.0.get(id.as_str()).filter(|_| seen.insert(id)).into_iter().flatten() {
                let roles = inner.deciding.iter();
                inner_roles.extend(roles.map(|(role, decides)| (role.clone(), format!("{decides} in {}", quote(id)))));
                waiting.extend(&inner.inner);
            }
        }
        Surroundings { inner_roles, staff: entry.staff.as_deref() }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Pair<'e> {
    Both {
        old: &'e Entry,
        new: &'e Entry,
    },
    /// `new` does not follow `old`, but would run in its place.
    Displaced {
        old: &'e Entry,
        new: &'e Entry,
        from: Date,
    },
    Added(&'e Entry),
    /// It is `superseded` if a version at least as high remains.
    Removed {
        old: &'e Entry,
        superseded: bool,
    },
}

fn by_id<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> BTreeMap<&'e str, Vec<&'e Entry>> {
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
    let asked_for = |entries: &'e [Entry]| entries.iter().filter(|entry| !entry.is_background);
    let (mut old_ids, new_ids) = (by_id(old), by_id(asked_for(new)));
    // The background may never have been compared, so it is a predecessor only for want of another.
    old_ids.extend(by_id(asked_for(old)));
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
    for new in asked_for(new) {
        let old = predecessor(new);
        followed.extend(old.map(|old| &old.place));
        pairs.push(old.map_or(Pair::Added(new), |old| Pair::Both { old, new }));
    }
    for old in asked_for(old).filter(|old| !followed.contains(&old.place)) {
        pairs.push(match latest(&old.id) {
            // With the latest version gone, or one of two copies, another takes effect.
            Some(new) if new.version <= old.version => Pair::Both { old, new },
            later => Pair::Removed { old, superseded: later.is_some() },
        });
    }
    pairs
}
