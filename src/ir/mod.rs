//! Tree to typed IR: names resolved, values read, and every span kept.
//!
//! Lowering reports what is wrong with one value or one entry. What takes the whole document to
//! see is left to `check`. A part is `None` when it is missing, wrong or still a blank.

mod after;
mod bindings;
pub mod case;
mod citations;
mod concurrency;
mod deadlines;
mod deviations;
mod extensions;
mod fields;
pub mod form;
mod header;
mod model;
mod names;
mod phases;
mod roster;
mod routes;
mod time;
mod unmarked;
mod watch;

use std::cell::OnceCell;

use foldhash::fast::FixedState;

use crate::diagnostic::{Findings, Rule, Span};
use crate::syntax::tree::Tree;
use crate::syntax::{Text, Token, atoms};

pub(crate) use citations::check_id;
pub use citations::{Origin, is_id};
pub use header::STARTER;
pub use model::{
    After, AfterKind, Anchor, Bindings, Cadence, Conversion, Deviation, Document, Extension, Form, Grant, Handoff,
    Header, Item, Mapping, Phase, Ref, Role, Source, Until, When,
};
pub use names::MAX_PHASES;
pub(crate) use names::{as_key, is_key};
pub(crate) use routes::{RosterPhrases, check_key};

use names::Names;

/// With a fixed seed, since nothing here may depend on chance.
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, FixedState>;
pub(crate) type Set<K> = std::collections::HashSet<K, FixedState>;

pub fn lower<'s>(tree: &Tree<'s>, findings: &mut Findings) -> Document<'s> {
    let mut lowering = Lowering { names: Names::declare(tree, findings), tree, findings, prose_words: OnceCell::new() };
    let mut header = lowering.header();
    let phases = lowering.phases();
    let run_scoped = lowering.run_scoped();
    let bindings = lowering.bindings(phases.iter().chain(&run_scoped).map(|phase| phase.owner).chain([header.owner]));
    let mut handoffs = lowering.handoffs(&phases, &bindings);
    let deviations = lowering.deviations();
    let known = lowering.findings.0.len();
    let extensions = lowering.extensions(&mut header.items, &mut handoffs);
    forget_unmatched(findings, known);
    Document {
        header,
        phases,
        run_scoped,
        handoffs,
        deviations,
        bindings,
        policy: tree.policy.clone(),
        measures: tree.measures.clone(),
        records: tree.records.clone(),
        fed_by: tree.fed_by.clone(),
        feeds: tree.feeds.clone(),
        amendments: tree.amendments.clone(),
        extensions,
        blanks: tree.blanks.all().to_vec(),
        partial: tree.damaged,
    }
}

/// An extension's line finds no handoff or item when one of the first `known` findings has cost it that.
fn forget_unmatched(findings: &mut Findings, known: usize) {
    let loses_entry = |rule| {
        matches!(
            rule,
            Rule::UnknownPhase
                | Rule::BadName
                | Rule::BadItem
                | Rule::UnreadableEntry
                | Rule::MissingColon
                | Rule::DuplicateKey
                | Rule::MisalignedLine
        )
    };
    if findings.0[..known].iter().any(|found| loses_entry(found.rule)) {
        let unmatched = findings.0.extract_if(known.., |found| {
            matches!(found.rule, Rule::UnmatchedType | Rule::BadMapping | Rule::UnmatchedField)
        });
        unmatched.for_each(drop);
    }
}

struct Lowering<'s, 'a> {
    tree: &'a Tree<'s>,
    names: Names<'s>,
    findings: &'a mut Findings,
    /// Gathered only for a document that needs them.
    prose_words: OnceCell<Set<&'s str>>,
}

impl<'s> Lowering<'s, '_> {
    fn has_blank(&self, text: Text<'_>) -> bool {
        self.tree.blanks.leave_open(text.span())
    }

    fn atoms(&self, value: Text<'s>) -> Vec<Token<'s>> {
        atoms(value, &self.tree.blanks)
    }

    /// Resolves a name that must be a phase's, or reports it.
    fn phase(&mut self, name: Text<'s>) -> Option<Ref<'s>> {
        let found = self.names.find(name);
        if found.is_none() && !self.has_blank(name) {
            self.names.report_unknown(name, self.findings);
        }
        found
    }
}

/// The ids of processes among the words of `feeds:` or `fed by:`.
pub fn cited_ids<'s>(lines: &[Text<'s>]) -> impl Iterator<Item = Text<'s>> {
    let parts = lines.iter().flat_map(|line| line.words()).flat_map(|word| word.split(&[',', ';', '(', ')']));
    parts
        .map(|word| word.trim_end_matches(&[':', '.']))
        .filter(|word| word.raw.contains('/') && word.raw != "and/or" && word.raw.split('/').all(names::is_key))
}

/// The number in `v3`.
pub(crate) fn version_number(word: &str) -> Option<u32> {
    word.strip_prefix('v').filter(|digits| digits.starts_with(|first: char| first.is_ascii_digit()))?.parse().ok()
}

/// Where to point when something is missing from `text`.
fn opening(text: Text<'_>) -> Span {
    text.first_line().span()
}
