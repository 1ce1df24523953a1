//! The activity table on a page, against the phases and the roster of the document beside it.

use crate::diagnostic::wording::{counted, quote};
use crate::diagnostic::{Findings, Rule, Span};
use crate::ir::{Document, Form, Map, RosterPhrases, Set, as_key};
use crate::syntax::Text;
use crate::syntax::activities::{self, Activities};

pub(super) fn check(page: Text<'_>, document: &Document<'_>, findings: &mut Findings) {
    // A slip in the document may have cost it a phase, which the table is not to blame for.
    if findings.has_slip() {
        return;
    }
    if let Some(table) = activities::find(page) {
        rows(&table, document, findings);
        roles(&table, document, findings);
    }
}

/// A row's title is free, so it is tied to a phase or a line only where it spells that name.
fn rows(table: &Activities<'_>, document: &Document<'_>, findings: &mut Findings) {
    let titles = || table.rows.iter().map(|row| (row, as_key(&row.activity.words)));
    let (rows, phases) = (table.rows.len(), document.phases.len());
    if rows != phases {
        let lines: Set<_> = document.run_scoped.iter().map(|line| line.name.raw).collect();
        if let Some((row, name)) = titles().find(|(_, title)| rows > phases && lines.contains(title.as_str())) {
            let message = format!("`{name}` is a run-scoped line, so it has no place in the activity table");
            findings.add(Rule::ActivityMismatch, row.activity.text.span(), message).help("remove this row");
        } else {
            let message =
                format!("this table has {}, but the document has {}", counted(rows, "row"), counted(phases, "phase"));
            findings
                .add(Rule::ActivityMismatch, table.heading.span(), message)
                .help("give each phase one row, in the same order; run-scoped lines get none");
        }
        return;
    }
    let places: Map<_, _> = document.phases.iter().enumerate().map(|(index, phase)| (phase.name.raw, index)).collect();
    for (index, (row, title)) in titles().enumerate() {
        if let Some(&place) = places.get(title.as_str()).filter(|&&place| place != index) {
            let message = format!("this is row {} of the table, but `{title}` is phase {}", index + 1, place + 1);
            findings
                .add(Rule::ActivityMismatch, row.activity.text.span(), message)
                .related(document.phases[place].span, "the phase is here")
                .help("put the rows and the phases in the same order");
            return;
        }
    }
    for (row, phase) in table.rows.iter().zip(&document.phases) {
        if let Some(Form::Process { id, .. }) = phase.form
            && !document.has_blank(id)
            && !row.text.raw.contains(id.raw)
        {
            let message = format!("this row does not say that {} runs {}", phase.name.quoted(), id.quoted());
            findings
                .add(Rule::ActivityMismatch, row.text.span(), message)
                .help("name that id in the row, since it brings in everyone who takes part in the other process");
        }
    }
}

fn roles(table: &Activities<'_>, document: &Document<'_>, findings: &mut Findings) {
    let linked: Set<_> = table.links.iter().map(|words| as_key(words)).collect();
    let roster = document.bindings.roster.filter(|&roster| !document.has_blank(roster) && !document.header.reference);
    let roster = roster.map(|roster| RosterPhrases::new(Some(roster)));
    let mut seen = Set::default();
    for cell in table.rows.iter().filter_map(|row| row.roles.as_ref()) {
        for written in cell.words.split(['·', '•', ',', ';']).map(str::trim).filter(|role| !role.contains('<')) {
            let person = written.strip_suffix("(person)");
            let role = person.unwrap_or(written);
            let key = as_key(role);
            if key.is_empty() || key == "none" || !seen.insert(key.clone()) {
                continue;
            }
            let place = place_in(cell.text, written);
            if person.is_none() && !linked.contains(&key) {
                let message = format!("the table does not say whether {} is an agent or a person", quote(role));
                findings
                    .add(Rule::UnmarkedRole, place, message)
                    .help("write `(person)` after it, or link its first mention to the agent's description");
            }
            if roster.as_ref().is_some_and(|roster| !roster.names(role)) && key != "whoever-starts-the-run" {
                findings
                    .add(Rule::UnlistedRole, place, format!("{} is in the table, but not in the roster", quote(role)))
                    .help("say under `roster:` who holds it");
            }
        }
    }
}

/// Where a role stands in its cell. A long cell is marked whole, so that it is not searched once for each role.
fn place_in(cell: Text<'_>, role: &str) -> Span {
    const LONGEST_SEARCHED: usize = 1_000;
    let at = (cell.raw.len() <= LONGEST_SEARCHED).then(|| cell.raw.find(role)).flatten();
    at.map_or(cell, |at| cell.slice(at..at + role.len())).span()
}
