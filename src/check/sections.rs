//! The order of the sections, and those that hold prose: measures, records, citations and amendments.

use crate::diagnostic::wording::slips;
use crate::diagnostic::{Findings, Rule, Span};
use crate::ir::{Document, check_key, is_key, version_number};
use crate::syntax::tree::{Labelled, Tree};
use crate::syntax::{Section, Text};

/// The standard gives the other sections no place, except that `records:` follows `bindings:`.
const ORDER: [Section; 7] = [
    Section::Phases,
    Section::RunScoped,
    Section::Handoffs,
    Section::Deviations,
    Section::Bindings,
    Section::Policy,
    Section::Measures,
];
const GATE: &str = "quality gate";
/// A measure with one of these in its name says how long a run takes.
const TIME_WORDS: [&str; 4] = ["time", "duration", "turnaround", "speed"];

/// `places` has the first heading of each section. What is missing altogether is reported at `top`.
pub(super) fn check(
    tree: &Tree<'_>,
    places: &[Option<Span>],
    top: Span,
    document: &Document<'_>,
    findings: &mut Findings,
) {
    order(places, document, findings);
    measures(places[Section::Measures as usize].unwrap_or(top), document, findings);
    for record in &document.records {
        // A record needs no key, and several words before a dash are the start of a sentence.
        if let Some(key) = record.name.filter(|name| name.is_one_word() && !document.has_blank(*name)) {
            check_key(key, findings);
            if record.words.is_empty() {
                let message = format!("the record {} does not say what it holds", key.quoted());
                findings.add(Rule::MissingWords, key.span(), message).help("write that after the dash");
            }
        }
    }
    // Other words may describe a source that is no process, such as a supplier.
    for &line in document.fed_by.iter().chain(&document.feeds) {
        if line.raw.contains('-') && is_key(line.raw) {
            findings
                .add(Rule::CitedByName, line.span(), format!("{} is not the whole id of a process", line.quoted()))
                .help(format!("put its team in front, as in `team/{}`", line.raw));
        }
    }
    amendments(tree, document, findings);
}

/// Reports one pair, since moving one section often settles the rest.
fn order(places: &[Option<Span>], document: &Document<'_>, findings: &mut Findings) {
    let place = |section: Section| {
        let says_none = section == Section::Handoffs && document.handoffs.is_empty();
        Some((section, places[section as usize].filter(|_| !says_none)?))
    };
    let present = ORDER.into_iter().filter_map(place);
    let mut pairs = present.clone().zip(present.skip(1)).chain(place(Section::Bindings).zip(place(Section::Records)));
    if let Some(((earlier, above), (later, below))) = pairs.find(|((_, earlier), (_, later))| later < earlier) {
        findings
            .add(Rule::SectionOrder, below, format!("`{}:` belongs after `{}:`", later.name(), earlier.name()))
            .related(above, "it belongs after this section")
            .help("move one of them, so that readers find each where they expect it");
    }
}

fn measures(heading: Span, document: &Document<'_>, findings: &mut Findings) {
    let names = || document.measures.iter().filter_map(|measure| measure.name);
    let Some(gate) = document.measures.iter().find(|measure| measure.name.is_some_and(|name| name.says(GATE))) else {
        let misspelt = names().find(|name| slips(name.raw, GATE, 2).is_some());
        findings
            .add(Rule::MissingQualityGate, misspelt.map_or(heading, Text::span), "the measures have no `quality gate:`")
            .suggest(misspelt.map(|_| GATE))
            .help("under `measures:`, add one that says what would make a run unacceptable");
        return;
    };
    if let Some(name) = gate.name.filter(|_| gate.words.is_empty()) {
        findings
            .add(Rule::MissingQualityGate, name.span(), "nothing follows `quality gate:`")
            .help("say what would make a run unacceptable");
    }
    let is_timed = |measure: &Labelled<'_>| {
        let mut words = measure.name.unwrap_or(measure.words).raw.split(|c: char| !c.is_alphabetic());
        words.any(|word| TIME_WORDS.iter().any(|time| word.eq_ignore_ascii_case(time)))
    };
    if document.measures.len() > 1 && !document.measures.iter().any(is_timed) {
        findings
            .add(Rule::MissingCycleTime, heading, "the measures do not say how long a run should take")
            .help("add `cycle time:`, with a target and the two moments that it is counted between");
    }
}

fn amendments(tree: &Tree<'_>, document: &Document<'_>, findings: &mut Findings) {
    let Some((version, id)) = document.header.version.zip(document.header.id) else { return };
    let (mut recorded, reported) = (Vec::new(), findings.0.len());
    for &entry in &document.amendments {
        let before = recorded.len();
        for (word, number) in leading_versions(entry) {
            recorded.push(number);
            if number > version {
                let message = format!("this amendment is for v{number}, but the document is at v{version}");
                findings.add(Rule::BadAmendment, word.span(), message).help("raise the version beside the id");
            }
        }
        if recorded.len() == before && !document.has_blank(entry) && !entry.raw.starts_with("none") {
            findings
                .add(Rule::BadAmendment, entry.first_line().span(), "this amendment does not open with its version")
                .help("write `v2 - what changed, and which debrief or run led to it`");
        }
    }
    recorded.sort_unstable();
    let missing = (2..=version).find(|number| recorded.binary_search(number).is_err());
    if let Some(missing) = missing.filter(|_| findings.0.len() == reported) {
        let place = tree.heading(Section::Amendments).unwrap_or(id);
        let message = format!("this document does not say what changed in v{missing}");
        findings
            .add(Rule::MissingAmendment, place.span(), message)
            .help(format!("under `amendments:`, add `v{missing} - what changed, and which debrief or run led to it`"));
    }
}

/// Those of `v2 - …` and of `v2, v3 and v4: …`.
fn leading_versions(entry: Text<'_>) -> impl Iterator<Item = (Text<'_>, u32)> {
    let words = entry.words().filter(|word| word.raw != "and").map(|word| word.trim_end_matches(&[',', ':', '.']));
    words.map_while(|word| Some((word, version_number(word.raw)?)))
}
