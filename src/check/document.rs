//! Rules about the document as a whole: its blanks, its sections and its keys.

use std::collections::hash_map::Entry;

use super::{phases, reference};
use crate::diagnostic::{Diagnostic, Findings, Rule, Span};
use crate::ir::{Document, Map};
use crate::syntax::tree::{Field, Tree};
use crate::syntax::{Key, Section, Text};

pub(super) fn check(block: Text<'_>, tree: &Tree<'_>, document: &Document<'_>, findings: &mut Findings) {
    let header = &document.header;
    // A slip in the owner or the date would otherwise turn every blank of a reference into an error.
    let is_open = |field: &Field<'_>| {
        matches!(field.key, Some(Key::Owner | Key::Effective)) && tree.blanks.leave_open(field.value.span())
    };
    let has_open_id = header.id.is_some_and(|id| document.has_blank(id));
    let may_be_reference = (tree.damaged || header.owner.is_none() || has_open_id || tree.header.iter().any(is_open))
        && findings.0.iter().any(Diagnostic::blocks_run);
    if !header.reference && !may_be_reference {
        let first = findings.0.len();
        open_blanks(block, document, findings);
        let is_filled = |field: &&Field<'_>| matches!(field.key, Some(Key::Owner | Key::Effective)) && !is_open(field);
        if let Some((found, filled)) = findings.0.get_mut(first).zip(tree.header.iter().find(is_filled))
            && tree.header.iter().any(is_open)
        {
            found.related(
                filled.value.span(),
                "only a reference process keeps its blanks, and in one this is a blank too",
            );
        }
    }
    // A value that has swallowed a misspelt key would be blamed for that slip again.
    if header.reference && !findings.0.iter().any(Diagnostic::blocks_run) {
        reference::check(tree, document, findings);
    }
    sections(tree, document, findings);
    keys(document, findings);
    phases::check(document, findings);
}

fn open_blanks(block: Text<'_>, document: &Document<'_>, findings: &mut Findings) {
    for &blank in &document.blanks {
        let message = format!("the blank {} has not been filled in", block.between(blank.start, blank.end).quoted());
        findings.add(Rule::OpenBlank, blank, message).help("replace it, angle brackets and all, with your decision");
    }
}

pub(super) fn refuse_reference(block: Text<'_>, document: &Document<'_>, findings: &mut Findings) {
    open_blanks(block, document, findings);
    if let Some(id) = document.header.id.filter(|id| id.raw.starts_with("ref/")) {
        findings
            .add(Rule::ReferenceProcess, id.span(), "this is a reference process, which is adopted and never run")
            .help("copy it, and give the copy an id of your own");
    }
}

fn sections(tree: &Tree<'_>, document: &Document<'_>, findings: &mut Findings) {
    let mut firsts = [None; Section::ALL.len()];
    let mut headings = tree.headings.iter().filter(|(_, heading)| !heading.is_empty()).peekable();
    while let Some(&(section, heading)) = headings.next() {
        match firsts[section as usize] {
            Some(first) => {
                findings
                    .add(Rule::DuplicateKey, heading.span(), format!("there are two `{}:` sections", section.name()))
                    .related(first, "the first starts here")
                    .help("put their entries together");
            }
            None => firsts[section as usize] = Some(heading.span()),
        }
        if section == Section::Extensions && headings.peek().is_some_and(|&&(next, _)| next != section) {
            findings
                .add(Rule::ExtensionsNotLast, heading.span(), "`extensions:` must be the last section")
                .help("move it, with its lines, to the end of the document");
        }
    }
    if tree.damaged {
        return;
    }
    let top = tree.header.first().map(|field| field.label.span()).unwrap_or_default();
    let place = |section: Section| -> Span { firsts[section as usize].unwrap_or(top) };
    if document.phases.is_empty() {
        findings
            .add(Rule::NoPhases, place(Section::Phases), "this process has no phases")
            .help("list the steps of the work under `phases:`");
    } else if firsts[Section::Handoffs as usize].is_none() {
        findings
            .add(Rule::MissingHandoffs, top, "this process has no `handoffs:` section")
            .help("add one, with a line such as `a -> b: what is handed over`");
    }
    super::sections::check(tree, &firsts, top, document, findings);
}

/// Handoffs, deviations, records and run-scoped lines share one set of keys.
fn keys(document: &Document<'_>, findings: &mut Findings) {
    let handoffs = document.handoffs.iter().filter_map(|handoff| {
        let sender =
            handoff.from.first().map(|sender| sender.name).or(handoff.counterparties.first().map(|role| role.raw));
        Some((handoff.key?, "handoff", Some(sender?)))
    });
    let lines = document.run_scoped.iter().map(|line| (line.name, "run-scoped line", Some("")));
    let deviations = document.deviations.iter().filter_map(|deviation| Some((deviation.key?, "deviation", None)));
    let records = document.records.iter().filter_map(|record| Some((record.name?, "record", None)));
    let mut seen = Map::with_capacity_and_hasher(document.handoffs.len() * 2, Default::default());
    for (key, what, sender) in lines.chain(handoffs).chain(deviations).chain(records) {
        match seen.entry(key.raw) {
            Entry::Vacant(vacant) => drop(vacant.insert((key.span(), what, sender))),
            Entry::Occupied(first) => {
                let &(span, first_what, first_sender) = first.get();
                if sender.is_none() || sender != first_sender {
                    findings
                        .add(
                            Rule::KeyReused,
                            key.span(),
                            format!("this {what} has the key {}, which a {first_what} already has", key.quoted()),
                        )
                        .related(span, "it is first used here")
                        .help("give one of them another key");
                }
            }
        }
    }
}
