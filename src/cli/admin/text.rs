//! People, credentials and the log of changes to them, as text.

use std::collections::BTreeSet;

use crate::event::{Identified, spelling};
use crate::report::printable;
use crate::service::{AccessEntry, AccessEvent, PersonView, Rights};
use crate::store::Credential;

fn line(text: &str) -> String {
    printable(text).into_owned() + "\n"
}

fn rights(Rights { role, may_start, may_charge }: &Rights) -> String {
    let listed = |verb: &str, names: &BTreeSet<String>| {
        (!names.is_empty()).then(|| format!("; may {verb} {}", Vec::from_iter(names.iter().cloned()).join(", ")))
    };
    [Some(spelling(role)), listed("start", may_start), listed("charge", may_charge)].into_iter().flatten().collect()
}

pub fn credential(Credential { id, kind, label, issued, expires, .. }: &Credential) -> String {
    let label = if label.is_empty() { String::new() } else { format!(" ({label})") };
    let end = expires.map_or("until it is revoked".into(), |expires| format!("until {expires:.0}"));
    format!("{} {id}{label}, from {issued:.0} {end}", spelling(kind))
}

pub fn person(person: &PersonView) -> String {
    line(&format!("{}{}: {}", person.name, if person.agent { " (agent)" } else { "" }, rights(&person.rights)))
}

pub fn people(people: &[PersonView]) -> String {
    if people.is_empty() {
        return "nobody is here yet; add people under [people] in aproc.toml\n".into();
    }
    let credentials =
        |one: &PersonView| String::from_iter(one.credentials.iter().map(|own| line(&format!("  {}", credential(own)))));
    people.iter().map(|one| person(one) + &credentials(one)).collect()
}

pub fn log(entries: &[AccessEntry], more: bool) -> String {
    let entry = |AccessEntry { at, by, name, event }: &AccessEntry| {
        let how = match &by.identified {
            Identified::Token(id) | Identified::Session(id) => format!("credential {id}"),
            _ => "the system account".into(),
        };
        let what = match event {
            AccessEvent::RightsSet { rights: set } => format!("made {name} {}", rights(set)),
            AccessEvent::Issued { credential, kind, .. } => format!("issued {} {credential} to {name}", spelling(kind)),
            AccessEvent::Revoked { credential } => format!("revoked credential {credential} of {name}"),
            AccessEvent::SignedOut { credential } => format!("signed out of session {credential}"),
        };
        line(&format!("{at:.0}  {} ({how}) {what}", by.name))
    };
    let none = (entries.is_empty() && !more).then_some("nothing is logged\n".to_owned());
    let rest = more.then_some("older entries are left out; --limit shows more\n".to_owned());
    entries.iter().map(entry).chain(none).chain(rest).collect()
}
