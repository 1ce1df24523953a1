//! Who holds the roles that decide something, in a document and in the processes that it runs.

use std::collections::BTreeMap;

use super::controls::{is_gate, role_words};
use super::matching::{Matching, all};
use super::{Changes, Kind, Staff};
use crate::diagnostic::wording::quote;
use crate::ir::{Document, Set};
use crate::plan::role_key;
use crate::syntax::Text;

/// From each role to what it decides.
pub(super) type Deciding = BTreeMap<String, String>;

/// What a document's roster meets beyond the document.
#[derive(Default)]
pub struct Surroundings<'e> {
    /// Inner runs, however deep, are cast from the outermost roster.
    pub(super) inner_roles: Deciding,
    pub(super) staff: Option<&'e Staff>,
}

/// Each gate's role, and the process's own.
pub(super) fn deciding_roles(document: &Document<'_>) -> Deciding {
    let mut roles = Deciding::new();
    for (_, gate) in all(document).filter(|(_, phase)| is_gate(phase)) {
        roles.entry(role_key(role_words(gate.owner))).or_insert_with(|| format!("the gate {}", gate.name.quoted()));
    }
    roles.entry(role_key(role_words(document.header.owner))).or_insert_with(|| "the process".into());
    roles
}

/// Each role's holder. The first pair for a role is the one that counts.
fn holders<'s>(document: &Document<'s>) -> BTreeMap<String, Text<'s>> {
    document.bindings.pairs.iter().rev().map(|(role, holder)| (role_key(role.raw), *holder)).collect()
}

pub(super) fn compare(matching: &Matching<'_, '_>, [old, new]: &[Surroundings<'_>; 2], changes: &mut Changes) {
    let (before, after) = (holders(matching.old), holders(matching.new));
    let mut deciding = old.inner_roles.clone();
    deciding.extend(
        [new.inner_roles.clone(), deciding_roles(matching.old), deciding_roles(matching.new)].into_iter().flatten(),
    );
    // A role that is new comes with its holder, and takes nothing from anyone.
    let owners = all(matching.old).map(|(_, phase)| phase.owner).chain([matching.old.header.owner]);
    let used: Set<_> = owners.map(|role| role_key(role_words(role))).chain(old.inner_roles.keys().cloned()).collect();
    let is_paired_alike = |role: &String| {
        before.get(role).map(|holder| role_key(holder.raw)) == after.get(role).map(|holder| role_key(holder.raw))
    };
    let paired = before.keys().chain(after.keys().filter(|role| !before.contains_key(*role)));
    for role in paired.filter(|role| !is_paired_alike(role)) {
        let (was, now) = (before.get(role), after.get(role));
        let [from, to] =
            [was, now].map(|holder| holder.map_or("whoever the workspace names".into(), |holder| holder.quoted()));
        let (kind, owns) = match deciding.get(role) {
            Some(decides) if was.is_some() || used.contains(role) => {
                (Kind::ChangedOwner, format!(", which owns {decides},"))
            }
            _ => (Kind::Rebound, String::new()),
        };
        let message = format!("the role {}{owns} went from {from} to {to}", quote(role));
        changes.add(kind, now.map(|holder| holder.span()), message);
    }

    // A first `aproc.toml` takes nothing from anyone either.
    let Some(staff) = old.staff else { return };
    for (role, decides) in deciding.iter().filter(|(role, _)| used.contains(*role) && is_paired_alike(role)) {
        let paired = after.get(role).map(|holder| holder.raw);
        let (was, now) = (staff.holder(role, paired), new.staff.and_then(|staff| staff.holder(role, paired)));
        let is_enrolled = was.is_none() && now == Some(&Staff::person(paired.unwrap_or(role)));
        if was != now && !is_enrolled {
            let [from, to] = [was, now].map(|holder| holder.unwrap_or("nobody"));
            let message =
                format!("in aproc.toml, the role {}, which owns {decides}, went from {from} to {to}", quote(role));
            changes.add(Kind::ChangedOwner, None, message);
        }
    }
}
