//! The reference profile: what a process that is published for adoption must leave to its adopter.

use crate::diagnostic::{Findings, Rule};
use crate::ir::{AfterKind, Anchor, Document, Phase, When};
use crate::plan;
use crate::syntax::tree::Tree;
use crate::syntax::{Key, Text};

pub(super) fn check(tree: &Tree<'_>, document: &Document<'_>, findings: &mut Findings) {
    let header = &document.header;
    let Some(id) = header.id else { return };
    let field = |key| tree.header.iter().find(|field| field.key == Some(key));
    let filled = |key| field(key).map(|field| field.value).filter(|&value| !document.has_blank(value));
    if filled(Key::Owner).is_some() && filled(Key::Effective).is_some() {
        // Most likely somebody's own process, so its other parts are not held against it.
        findings
            .add(
                Rule::FilledReference,
                id.span(),
                "`ref/` marks a reference process, which cannot have an owner and a date",
            )
            .help("give it an id such as `team/slug`, or write `owner: <who>` and `effective: <date>`");
        return;
    }
    let mut must_be_blank = |value: Option<Text<'_>>, what: &str, blank: &str| {
        if let Some(value) = value.filter(|&value| !document.has_blank(value)) {
            findings
                .add(Rule::FilledReference, value.span(), format!("a reference process cannot name {what}"))
                .help(format!("write `{blank}`; or make the process your own, with your id, an owner and a date"));
        }
    };
    must_be_blank(Some(id).filter(|id| !id.raw.starts_with("ref/")), "a team in its id", "<team>/slug");
    must_be_blank(filled(Key::Owner), "an owner", "<who>");
    must_be_blank(filled(Key::Effective), "an effective date", "<date>");
    for agreement in document.phases.iter().map(|phase| phase.under).chain([header.confidential_under]) {
        must_be_blank(agreement, "an agreement", "<your agreement>");
    }
    for owner in document.work().filter_map(|phase| phase.owner) {
        must_be_blank(Some(owner.words()).filter(|owner| owner.raw.contains('@')), "who holds a phase", "<your role>");
    }
    let bindings = &document.bindings;
    let roster = bindings.roster.filter(|roster| !roster.says("none") && bindings.pairs.is_empty());
    must_be_blank(roster, "who holds its roles", "<who holds each role>");
    for &(_, holder) in &bindings.pairs {
        must_be_blank(Some(holder), "who holds a role", "<who>");
    }
    if let Some(example) = field(Key::Example) {
        findings
            .add(Rule::FilledReference, example.label.span(), "a reference process has no runs to give an example of")
            .help("remove `example:`");
    }
    origin(id, document, findings);
    numbers(document, findings);
}

/// The `from:` line is the one that an adopter keeps, so it names this very process.
fn origin(id: Text<'_>, document: &Document<'_>, findings: &mut Findings) {
    let header = &document.header;
    let is_published_id = id.raw.starts_with("ref/");
    let help = || {
        let own = if is_published_id { id.raw } else { "ref/domain/slug" };
        format!("write `from: {own} v{}`, which every adopted copy then keeps", header.version.unwrap_or(1))
    };
    let Some(from) = header.from else {
        findings.add(Rule::MissingFrom, id.span(), "this reference process has no `from:` line").help(help());
        return;
    };
    let Some(origin) = header.origin else { return };
    let is_other_version = header.version.is_some_and(|version| version != origin.version);
    if origin.owner.is_some() || is_published_id && (origin.id.raw != id.raw || is_other_version) {
        findings
            .add(Rule::BadFrom, from.span(), "the `from:` of a reference process must give its own id and version")
            .help(help());
    }
}

fn numbers(document: &Document<'_>, findings: &mut Findings) {
    let mut chosen = |value: Option<Text<'_>>, what: &str, blank: &str| {
        if let Some(value) = value.filter(|&value| !document.has_blank(value)) {
            let message = format!("{} is {what}, which a reference process leaves to its adopter", value.quoted());
            findings.add(Rule::ChosenNumber, value.span(), message).help(format!("write a blank, such as `{blank}`"));
        }
    };
    chosen(fixed_time(&document.header.bounded_by), "a deadline", "<days>");
    for cadence in &document.header.watch_cadences {
        chosen(Some(cadence.words), "a cadence", "<cadence>");
    }
    for Phase { by, not_before, every, cap, after, .. } in document.work() {
        chosen(fixed_time(by), "a deadline", "<days>");
        chosen(fixed_time(not_before), "a start time", "<date>");
        let interval = every.as_ref().filter(|every| every.interval.is_some());
        chosen(interval.map(|every| every.words), "a cadence", "<cadence>");
        chosen(cap.filter(|&cap| has_number(cap)), "a cap", "<n>");
        let delay = after.as_ref().filter(|after| matches!(after.kind, AfterKind::Delayed(_)));
        chosen(delay.map(|after| after.words), "a wait of a set length", "<n> days");
    }
    for &cap in document.bindings.systems.iter().flat_map(|grant| &grant.caps) {
        chosen(Some(cap).filter(|&cap| has_number(cap)), "a cap", "<n>");
    }
    // In any other measure, a number may be part of what is measured.
    let cycle_time = document.measures.iter().find(|measure| measure.name.is_some_and(|name| name.says("cycle time")));
    let target = cycle_time.map(|measure| measure.words);
    chosen(target.filter(|&words| !document.has_blank(words) && has_number(words)), "a target", "<target>");
}

/// A length of time or a date, and not a phase or a moment alone.
fn fixed_time<'s>(when: &Option<When<'s>>) -> Option<Text<'s>> {
    let when = when.as_ref()?;
    let is_date =
        matches!(&when.anchor, Anchor::Fixed(fixed) if !matches!(fixed, plan::Anchor::Start | plan::Anchor::Trigger));
    (is_date || when.offset.is_some()).then_some(when.words)
}

fn has_number(text: Text<'_>) -> bool {
    text.words().any(|word| word.raw.chars().find(|first| first.is_alphanumeric()).is_some_and(char::is_numeric))
}
