//! Each phase on its own: whether it is still there, still a gate, at what level, and whose it is.

use super::matching::{Matching, all, nth};
use super::spelling::entry_in_words;
use super::{Changes, Kind};
use crate::author::flow::Shape;
use crate::diagnostic::wording::quote;
use crate::ir::{AfterKind, Form, Map, Phase, Role, Set};
use crate::plan::{Level, role_key};

pub(super) fn is_gate(phase: &Phase<'_>) -> bool {
    phase.level.is_some_and(Level::is_gate)
}

/// A run-scoped line that states no level is `autonomous`.
pub(super) fn level(phase: &Phase<'_>) -> Option<Level> {
    phase.level.or(phase.after.is_none().then_some(Level::Autonomous))
}

pub(super) fn role_words(role: Option<Role<'_>>) -> &str {
    role.map_or("", |role| role.words().raw)
}

pub(super) fn compare(old: &Shape<'_, '_>, new: &Shape<'_, '_>, matching: &Matching<'_, '_>, changes: &mut Changes) {
    for (_, gone) in all(matching.old).filter(|(index, _)| matching.successors[*index].is_none()) {
        let (kind, what) = if is_gate(gone) { (Kind::LostGate, "the gate ") } else { (Kind::Changed, "") };
        changes.add(kind, None, format!("{what}{} was removed", gone.name.quoted()));
    }
    for (_, come) in all(matching.new).filter(|(index, _)| matching.predecessors[*index].is_none()) {
        let (name, level, owner) = (come.name.quoted(), level_in_words(level(come)), quote(role_words(come.owner)));
        changes.add(Kind::Changed, come.name.span(), format!("{name} was added, at {level}, for {owner}"));
    }
    for (was_at, now_at) in matching.kept() {
        let (was, now) = (nth(matching.old, was_at), nth(matching.new, now_at));
        let (name, span) = (now.name.quoted(), now.name.span());
        if was.name.raw != now.name.raw {
            changes.add(Kind::Changed, span, format!("{} was renamed {name}", was.name.quoted()));
        }
        compare_levels(was, now, changes);
        compare_owners(&name, was.owner, now.owner, changes);
        if let Some(Form::Process { id, .. }) = was.form
            && !matches!(now.form, Some(Form::Process { id: other, .. }) if other.normalised() == id.normalised())
        {
            changes.add(
                Kind::LostGate,
                span,
                format!("{name} no longer runs {}, and so none of its gates", id.quoted()),
            );
        }
        let is_optional =
            |shape: &Shape<'_, '_>, index| shape.course.place.get(index).is_some_and(|&at| shape.is_optional(at));
        if is_gate(was) && is_gate(now) {
            compare_entries(was, now, matching, changes);
            if is_optional(new, now_at) && !is_optional(old, was_at) {
                changes.add(Kind::LostGate, span, format!("the gate {name} is now marked optional"));
            }
        }
    }
    compare_owners("the process", matching.old.header.owner, matching.new.header.owner, changes);
}

pub(super) fn level_in_words(level: Option<Level>) -> String {
    level.map_or("a blank".into(), |level| format!("`{}`", level.as_str()))
}

fn compare_levels(was: &Phase<'_>, now: &Phase<'_>, changes: &mut Changes) {
    let (kind, verb) = match (level(was), level(now)) {
        (before, after) if before == after => return,
        (Some(Level::Never), Some(Level::Supervised)) => {
            (Kind::LostGate, "is a weaker gate, where an agent acts first")
        }
        _ if is_gate(was) && !is_gate(now) => (Kind::LostGate, "is no longer a gate"),
        (_, Some(Level::Never)) => (Kind::Changed, "is now a person's decision"),
        (Some(Level::Autonomous), _) => (Kind::Changed, "has a lower level"),
        (Some(_), None) => (Kind::RaisedLevel, "may now be given any level"),
        (Some(before), Some(after)) if after > before => (Kind::RaisedLevel, "has a higher level"),
        _ => (Kind::Changed, "has another level"),
    };
    let [before, after] = [was, now].map(|phase| level_in_words(level(phase)));
    changes.add(kind, now.name.span(), format!("{} {verb}: {before} became {after}", now.name.quoted()));
}

fn compare_owners(subject: &str, was: Option<Role<'_>>, now: Option<Role<'_>>, changes: &mut Changes) {
    let (before, after) = (role_words(was), role_words(now));
    if role_key(before) != role_key(after) {
        let span = now.map(|role| role.words().span());
        let message = format!("the owner of {subject} changed from {} to {}", quote(before), quote(after));
        changes.add(Kind::ChangedOwner, span, message);
    }
}

/// Whether a gate may now be asked in fewer runs.
fn compare_entries(was: &Phase<'_>, now: &Phase<'_>, matching: &Matching<'_, '_>, changes: &mut Changes) {
    let is_certain = |phase: &Phase<'_>| {
        phase.after.as_ref().is_some_and(|after| matches!(after.kind, AfterKind::Plain | AfterKind::Delayed(_)))
    };
    let (before, after) = (entry_in_words(was, &matching.renamed), entry_in_words(now, &Map::default()));
    let is_exception = |phase: &Phase<'_>| phase.after.as_ref().is_some_and(|after| after.kind == AfterKind::Exception);
    let takes_more_failures = is_exception(was) && is_exception(now) && {
        let named: Set<_> = now.after.iter().flat_map(|after| &after.sources).map(|source| source.phase.name).collect();
        let mut earlier = was.after.iter().flat_map(|after| &after.sources).map(|source| source.phase.name);
        earlier.all(|name| named.contains(matching.renamed.get(name).unwrap_or(&name)))
    };
    if !is_certain(now) && before != after && !takes_more_failures {
        let what = if is_certain(was) { "is no longer asked in every run" } else { "is asked on other terms" };
        let span = now.after.as_ref().map_or(now.name.span(), |after| after.span);
        changes.add(Kind::LostGate, span, format!("the gate {} {what}: {}", now.name.quoted(), quote(&after)));
    }
}
