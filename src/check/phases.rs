//! Rules about a phase that take the header, or more than one of its keys, to see.

use jiff::civil::{Date, date};

use crate::diagnostic::{Findings, Rule};
use crate::ir::{AfterKind, Document, Form, Phase, check_id};
use crate::plan::Level;
use crate::syntax::Text;

/// The date of version 0.9.0 of the standard. A document's version that took effect since then is surely new.
const STANDARD_PUBLISHED: Date = date(2026, 11, 1);
const MOST_RELATED: usize = 5;

pub(super) fn check(document: &Document<'_>, findings: &mut Findings) {
    for phase in &document.phases {
        if let Some(Form::Process { id, .. }) = phase.form {
            inner_process(phase, id, document, findings);
        }
        let is_exception = phase.after.as_ref().is_some_and(|after| after.kind == AfterKind::Exception);
        if is_exception && phase.level.is_some_and(|level| level != Level::Never) {
            let message =
                format!("{} takes work that could not be finished, but its level is not `never`", phase.name.quoted());
            findings
                .add(Rule::ExceptionNotNever, phase.span, message)
                .help("with `automation: never`, a person always sees the failure");
        }
    }
    if document.header.effective.is_some_and(|effective| effective >= STANDARD_PUBLISHED) {
        older_forms(document, findings);
    }
    for mapping in document.extensions.iter().flat_map(|extension| &extension.mappings) {
        let after = document.phases[mapping.to.index].after.as_ref();
        if mapping.from.is_none() && after.is_some_and(|after| !after.trigger && after.kind != AfterKind::Unknown) {
            let message = format!("`{}` does not have `after: trigger`, so it takes in no items", mapping.to.name);
            findings
                .add(Rule::ItemNotTaken, mapping.to.span, message)
                .help("pass the item on in a handoff and map from that, or add `trigger` to the phase's `after:`");
        }
    }
}

fn inner_process(phase: &Phase<'_>, id: Text<'_>, document: &Document<'_>, findings: &mut Findings) {
    if document.header.id.is_some_and(|own| own.raw == id.raw) {
        findings
            .add(Rule::RunsItself, id.span(), format!("{} runs the process that it is part of", phase.name.quoted()))
            .help("to do work again, add a deviation that leads back to it");
    } else if id.raw.starts_with("ref/") {
        findings
            .add(Rule::RunsReference, id.span(), format!("{} is a reference process, so it cannot run", id.quoted()))
            .help("adopt it, and give the id of your own copy here");
    } else if !document.has_blank(id) {
        check_id(id, findings);
    }
    if phase.words.is_empty() {
        let message = format!("{} does not say what the other process hands back", phase.name.quoted());
        findings.add(Rule::MissingWords, phase.span, message).help("write that after the version and a colon");
    }
}

/// One message for the document, since the repair is the same everywhere.
fn older_forms(document: &Document<'_>, findings: &mut Findings) {
    let mut approaches = document.work().filter_map(|phase| match phase.form {
        Some(Form::Harness { approach }) => approach,
        _ => None,
    });
    let Some(first) = approaches.next() else { return };
    let diagnostic = findings
        .add(Rule::OlderForm, first.span(), format!("`runs {}:` is an older way to write `harness:`", first.raw))
        .help("write `harness:` and what the agent hands back; if the approach matters, say it there");
    for other in approaches.take(MOST_RELATED) {
        diagnostic.related(other.span(), "so is this");
    }
}
