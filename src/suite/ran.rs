//! The phases that a test run entered, and whether they are the ones that a case lists.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::Setting;
use crate::engine::Along;
use crate::event::{Absence, AskKind, Fact};

#[derive(Default)]
pub struct Trail {
    entered: Vec<Option<String>>,
    /// Where each phase's current entry is in `entered`.
    current: HashMap<String, usize>,
}

impl Trail {
    pub fn note(&mut self, path: impl Fn() -> String, fact: &Fact) {
        match fact {
            Fact::Entered { .. } => {
                self.current.insert(path(), self.entered.len());
                self.entered.push(Some(path()));
            }
            Fact::Asked(ask) if ask.kind == AskKind::Condition => drop(self.current.remove(&path())),
            // A phase that is skipped while open counts as not entered.
            Fact::NotEntered { why: Absence::Skipped(_) | Absence::Waived(_) } => {
                self.current.remove(&path()).into_iter().for_each(|index| self.entered[index] = None);
            }
            _ => {}
        }
    }

    pub fn phases(self) -> Vec<String> {
        self.entered.into_iter().flatten().collect()
    }
}

/// The entries that a list speaks of. It may leave out all of an inner run's phases, or name them
/// and leave out the phase around them.
pub fn spoken_of<'a>(listed: &[String], entered: &'a [String]) -> Vec<&'a str> {
    let named: HashSet<_> = listed.iter().map(String::as_str).collect();
    let opened: HashSet<_> =
        listed.iter().flat_map(|path| path.match_indices('/').map(|(slash, _)| &path[..slash])).collect();
    let is_spoken_of = |path: &&str| {
        let is_in_sight = path.rsplit_once('/').is_none_or(|(outer, _)| opened.contains(outer));
        is_in_sight && (named.contains(path) || !opened.contains(path))
    };
    entered.iter().map(String::as_str).filter(is_spoken_of).collect()
}

/// The first way in which the list is wrong, other than in the order of phases that the document leaves unordered.
pub fn difference(setting: &Setting<'_>, listed: &[String], entered: &[&str]) -> Option<String> {
    let mut places: HashMap<&str, VecDeque<usize>> = HashMap::new();
    entered.iter().enumerate().for_each(|(index, phase)| places.entry(phase).or_default().push_back(index));
    let matched: Vec<_> = listed.iter().map(|phase| places.get_mut(phase.as_str())?.pop_front()).collect();
    let missing = matched.iter().position(Option::is_none).map(|index| listed[index].as_str());
    if let Some(phase) = missing.or_else(|| places.values().flatten().min().map(|&index| entered[index])) {
        let was = times(entered.iter().filter(|other| **other == phase).count());
        return Some(format!(
            "{phase} ran {was}, and is listed {}",
            times(listed.iter().filter(|o| *o == phase).count())
        ));
    }
    let mut unlisted: BTreeSet<_> = (0..entered.len()).collect();
    matched.into_iter().flatten().find_map(|index| {
        unlisted.remove(&index);
        let mut overtaken = unlisted.range(..index).map(|&earlier| entered[earlier]).peekable();
        overtaken.peek()?;
        let earlier = overtaken.find(ordered_with(setting, entered[index]))?;
        Some(format!("{earlier} ran before {}", entered[index]))
    })
}

/// Tells whether another phase comes before this one, after it, inside it or around it.
fn ordered_with<'a>(setting: &'a Setting<'_>, path: &str) -> impl Fn(&&str) -> bool + 'a {
    let parts = setting.nest.locate(path).unwrap_or_default().into_iter();
    let parts: Vec<_> = parts
        .map(|(process, id)| (process, id, [Along::Needs, Along::NeededBy].map(|along| process.reach(&[id], along))))
        .collect();
    move |other| {
        let mut pairs = parts.iter().zip(other.split('/'));
        let fork = pairs.find(|((process, id, _), name)| *process.plan[*id].name != **name);
        fork.is_none_or(|((process, _, related), name)| {
            process.find(name).is_some_and(|other| related.iter().any(|reached| reached.contains(&other)))
        })
    }
}

fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{count} times"),
    }
}
