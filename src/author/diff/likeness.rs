//! Phases that seem to have taken over the work of others, and so should be behind the same gates, at no higher level.

use super::controls::{is_gate, level, level_in_words, role_words};
use super::matching::{Matching, all, nth, work};
use super::{Changes, Kind};
use crate::ir::{Document, Form, Map, Phase, Set};
use crate::plan::{Level, role_key};

/// A sign that two phases do the same work.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Mark {
    Words(String),
    Destination(String),
    InnerProcess(String),
    Role(String),
}

pub(super) struct Likeness {
    /// For each mark, the old phases that bore it.
    bearers: Vec<Vec<usize>>,
    /// Each phase of the new document with a mark that it did not bear before, and whether that is only its role.
    gains: Vec<(usize, usize, bool)>,
    removed: Vec<usize>,
    added: Vec<usize>,
}

fn marks(document: &Document<'_>) -> Vec<(usize, Mark)> {
    let mut marks = Vec::new();
    for (index, phase) in all(document) {
        marks.extend(work(phase).map(|work| (index, Mark::Words(work))));
        marks.push((index, Mark::Role(role_key(role_words(phase.owner)))));
        if let Some(Form::Process { id, .. }) = phase.form {
            marks.push((index, Mark::InnerProcess(id.normalised())));
        }
    }
    for handoff in &document.handoffs {
        for from in &handoff.from {
            marks.extend(handoff.destinations.iter().map(|to| (from.index, Mark::Destination(role_key(to.raw)))));
        }
    }
    marks
}

/// How much is left to an agent. `never` is lowest, and a blank may be anything.
fn freedom(phase: &Phase<'_>) -> Option<Level> {
    Some(level(phase).unwrap_or(Level::Autonomous)).filter(|&level| level != Level::Never)
}

impl Likeness {
    pub fn new(matching: &Matching<'_, '_>) -> Self {
        let (mut numbers, mut bearers, mut borne) = (Map::default(), Vec::<Vec<usize>>::new(), Set::default());
        for (was, mark) in marks(matching.old) {
            let number = *numbers.entry(mark).or_insert(bearers.len());
            bearers.resize(bearers.len().max(number + 1), Vec::new());
            bearers[number].push(was);
            borne.insert((matching.successors[was], number));
        }
        // At `never` a phase only decides.
        let working =
            |document| all(document).filter(|(_, phase)| phase.level != Some(Level::Never)).map(|(index, _)| index);
        let works: Set<_> = working(matching.new).collect();
        let gain = |(now, mark): (usize, Mark)| {
            let number = *numbers.get(&mark).filter(|&&number| !borne.contains(&(Some(now), number)))?;
            works.contains(&now).then_some((now, number, matches!(mark, Mark::Role(_))))
        };
        Self {
            gains: marks(matching.new).into_iter().filter_map(gain).collect(),
            bearers,
            removed: working(matching.old).filter(|&was| matching.successors[was].is_none()).collect(),
            added: working(matching.new).filter(|&now| matching.predecessors[now].is_none()).collect(),
        }
    }

    /// Reports each phase that does, with less oversight, what only a gate or a lower level did.
    pub fn compare_levels(&self, matching: &Matching<'_, '_>, changes: &mut Changes) {
        let old = |&was: &usize| nth(matching.old, was);
        let freest = |phases: &Vec<usize>| phases.iter().map(old).max_by_key(|phase| (freedom(phase), !is_gate(phase)));
        let by_mark: Vec<_> = self.bearers.iter().map(freest).collect();
        // A removed gate is reported as lost.
        let removed = self.removed.iter().map(old).filter(|phase| !is_gate(phase)).min_by_key(|phase| freedom(phase));
        let gained = self.gains.iter().filter(|(_, _, is_role)| !is_role).map(|&(now, mark, _)| (now, by_mark[mark]));
        let mut reported = Set::default();
        for (index, was) in gained.chain(self.added.iter().map(|&now| (now, removed))) {
            let (Some(was), now) = (was, nth(matching.new, index)) else { continue };
            let (kind, what) = match (is_gate(was), freedom(now) > freedom(was)) {
                (true, is_freer) if is_freer || !is_gate(now) => (Kind::BypassedGate, "the gate "),
                (false, true) => (Kind::RaisedLevel, ""),
                _ => continue,
            };
            if reported.insert((index, kind.code())) {
                let [(name, after), (other, before)] =
                    [now, was].map(|phase| (phase.name.quoted(), level_in_words(level(phase))));
                let message = format!("{name} may do at {after} the work that {what}{other} did at {before}");
                changes.add(kind, now.name.span(), message);
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.gains.is_empty() && self.added.is_empty()
    }

    /// Phases of the new document, with the gates that stood before all the work that each resembles.
    /// An added phase resembles every removed one, since it may be that phase under other words.
    pub fn gates_wanted(&self, held: impl Fn(usize) -> u64, prepares_for: impl Fn(usize) -> u64) -> Vec<(usize, u64)> {
        let of_all = |phases: &Vec<usize>| phases.iter().fold(u64::MAX, |gates, &was| gates & held(was));
        let by_mark: Vec<_> = self.bearers.iter().map(of_all).collect();
        let of_the_removed = self.removed.iter().fold(0, |gates, &was| gates | held(was));
        // A role that acts after a gate may well prepare what that gate is shown.
        let gained = |&(now, mark, is_role): &(usize, usize, bool)| {
            (now, by_mark[mark] & !if is_role { prepares_for(now) } else { 0 })
        };
        self.gains.iter().map(gained).chain(self.added.iter().map(|&now| (now, of_the_removed))).collect()
    }
}
