//! Which version of each process the runner would pick, today and on every later day.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::civil::Date;

use super::{Entry, Pair};

/// The versions that take effect, each with its first day, in order.
fn timeline(mut versions: Vec<&Entry>) -> Vec<(Date, &Entry)> {
    versions.sort_by_key(|entry| entry.begins);
    let rank = |entry: &Entry| entry.version.unwrap_or(u32::MAX);
    let mut timeline: Vec<(Date, &Entry)> = Vec::new();
    for entry in versions {
        if timeline.last().is_none_or(|(_, last)| rank(last) < rank(entry)) {
            timeline.push((entry.begins, entry));
        }
    }
    timeline
}

fn on<'e>(timeline: &[(Date, &'e Entry)], day: Date) -> Option<&'e Entry> {
    Some(timeline[..timeline.partition_point(|&(first, _)| first <= day)].last()?.1)
}

/// Each version that would run in place of another, from `today` or later, unless the two are in `pairs` already.
pub fn displacements<'e>(old: &'e [Entry], new: &'e [Entry], pairs: &[Pair<'e>], today: Date) -> Vec<Pair<'e>> {
    let mut processes: BTreeMap<(&Path, &str), [Vec<&Entry>; 2]> = BTreeMap::new();
    for (side, entries) in [old, new].into_iter().enumerate() {
        for (entry, id) in entries.iter().filter_map(|entry| Some((entry, entry.id.as_deref()?))) {
            entry.libraries.iter().for_each(|library| processes.entry((library, id)).or_default()[side].push(entry));
        }
    }
    let places = |pair: &Pair<'e>| match *pair {
        Pair::Both { old, new } => Some((&old.place, &new.place)),
        _ => None,
    };
    let (mut compared, mut found) = (pairs.iter().filter_map(places).collect::<BTreeSet<_>>(), Vec::new());
    for sides in processes.into_values().filter(|sides| sides.iter().flatten().any(|entry| !entry.is_background)) {
        let [before, after] = sides.map(timeline);
        let days: BTreeSet<_> = before.iter().chain(&after).map(|&(first, _)| first.max(today)).collect();
        for from in days {
            if let Some((old, new)) = on(&before, from).zip(on(&after, from))
                && old.text != new.text
                && compared.insert((&old.place, &new.place))
            {
                found.push(Pair::Displaced { old, new, from });
            }
        }
    }
    found
}
