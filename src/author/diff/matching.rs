//! Which phase of the new document is which of the old. Run-scoped lines are numbered after the phases.

use crate::ir::{Document, Map, Phase};

pub(super) struct Matching<'d, 's> {
    pub old: &'d Document<'s>,
    pub new: &'d Document<'s>,
    pub successors: Vec<Option<usize>>,
    pub predecessors: Vec<Option<usize>>,
    /// From the old name to the new.
    pub renamed: Map<&'s str, &'s str>,
}

pub(super) fn all<'d, 's>(document: &'d Document<'s>) -> impl Iterator<Item = (usize, &'d Phase<'s>)> {
    document.work().enumerate()
}

pub(super) fn nth<'d, 's>(document: &'d Document<'s>, index: usize) -> &'d Phase<'s> {
    document.phases.get(index).unwrap_or_else(|| &document.run_scoped[index - document.phases.len()])
}

/// A phase's words without case or punctuation, if it has any.
pub(super) fn work(phase: &Phase<'_>) -> Option<String> {
    let words = phase.words.normalised().to_lowercase();
    let words: Vec<_> = words.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

impl<'d, 's> Matching<'d, 's> {
    /// By name. A phase that is gone was renamed if it alone, and one new phase alone, have the same words.
    pub fn new(old: &'d Document<'s>, new: &'d Document<'s>) -> Self {
        let by_name: Map<_, _> = all(new).map(|(index, phase)| (phase.name.raw, index)).collect();
        let mut successors: Vec<_> = all(old).map(|(_, phase)| by_name.get(phase.name.raw).copied()).collect();
        let mut predecessors = vec![None; all(new).count()];
        (0..).zip(&successors).for_each(|(was, now)| now.iter().for_each(|&now| predecessors[now] = Some(was)));

        let mut by_words: Map<String, [Vec<usize>; 2]> = Map::default();
        for (side, (document, matches)) in [(old, &successors), (new, &predecessors)].into_iter().enumerate() {
            for (index, phase) in all(document).filter(|(index, _)| matches[*index].is_none()) {
                work(phase).into_iter().for_each(|work| by_words.entry(work).or_default()[side].push(index));
            }
        }
        let mut renamed = Map::default();
        for [gone, come] in by_words.values() {
            if let (&[was], &[now]) = (&gone[..], &come[..]) {
                (successors[was], predecessors[now]) = (Some(now), Some(was));
                renamed.insert(nth(old, was).name.raw, nth(new, now).name.raw);
            }
        }
        Self { old, new, successors, predecessors, renamed }
    }

    /// The indices of each phase that is in both.
    pub fn kept(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..).zip(&self.successors).filter_map(|(was, now)| Some((was, (*now)?)))
    }
}
