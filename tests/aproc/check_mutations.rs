//! One slip in a whole document never silently changes what it decides, and gives one message.
//!
//! A seeded sample runs by default. `APROC_EVERY_SLIP=1` tries them all.

mod meaning;
mod slips;

use std::ops::Range;
use std::path::Path;

use agent_processes::check::{Checked, FileKind, check};
use agent_processes::diagnostic::Diagnostic;
use rayon::prelude::*;

use crate::check_real_documents::adopted;
use crate::support::{corpus, documents_in, real_documents};
use meaning::{Aspect, Fact, Meaning};
use slips::{Kind, Slip};

struct Original<'s> {
    checked: Checked<'s>,
    file: FileKind,
    meaning: Meaning,
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Unchanged,
    Reported,
    /// The mutant is a conforming document that plainly says something else.
    Conforming,
    Silent,
    /// A level, an owner or a wait changed, and the message would let it run.
    NotStopped,
    /// It is reported, in more messages than one.
    Cascade,
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Original<'_> {
    fn judge(&self, slip: &Slip) -> (Outcome, String) {
        let text = slip.applied(self.checked.text());
        let mutant = check(&text, self.file);
        let is_old = |found: &&Diagnostic| {
            self.checked.diagnostics().iter().any(|old| old.rule == found.rule && old.message == found.message)
        };
        let count = |checked: &Checked<'_>| checked.diagnostics().iter().filter(is_old).count();
        let mut new: Vec<_> = mutant.diagnostics().iter().filter(|found| !is_old(found)).collect();
        if new.is_empty() && count(&mutant) > count(&self.checked) {
            new.extend(mutant.diagnostics().last());
        }
        let mut detail = format!("{:?}", new.iter().map(|found| found.rule.code()).collect::<Vec<_>>());
        if mutant.is_plain_page() {
            return (Outcome::Silent, "the page is passed over".into());
        }
        let outcome = if new.iter().any(|found| found.blocks_run()) {
            Outcome::Reported
        } else {
            let meaning = Meaning::of(&mutant);
            let (lost, gained) = (self.meaning.beyond(&meaning), meaning.beyond(&self.meaning));
            detail += &format!(" lost {:?} gained {:?}", facts(&lost), facts(&gained));
            if lost.is_empty() && gained.is_empty() {
                Outcome::Unchanged
            } else if self.conforms(slip, &lost, &gained) {
                Outcome::Conforming
            } else if new.is_empty() {
                Outcome::Silent
            } else if lost.iter().chain(&gained).any(|((aspect, _), _)| aspect.is_vital()) {
                Outcome::NotStopped
            } else {
                Outcome::Reported
            }
        };
        let is_fine = matches!(outcome, Outcome::Reported | Outcome::Unchanged | Outcome::Conforming);
        (if is_fine && new.len() > self.most_messages(slip) { Outcome::Cascade } else { outcome }, detail)
    }

    /// A dropped line may have held several keys, and each is asked for.
    fn most_messages(&self, slip: &Slip) -> usize {
        let dropped = &self.checked.text()[slip.at.clone()];
        if slip.kind == Kind::DroppedLine { dropped.matches(':').count().max(1) } else { 1 }
    }

    fn conforms(&self, slip: &Slip, lost: &[Stated<'_>], gained: &[Stated<'_>]) -> bool {
        let is_edited = lost.iter().all(|(_, place)| overlap(place, &slip.at));
        let only = |aspects: &[Aspect]| lost.iter().chain(gained).all(|((aspect, _), _)| aspects.contains(aspect));
        let document = self.checked.document().unwrap().0;
        let edited = self.checked.text()[slip.at.clone()].trim();
        match slip.kind {
            // Roles are not declared, so any words name one.
            Kind::MisspeltRole => is_edited && only(&[Aspect::Owner]),
            // A name that nothing cites is only a label.
            Kind::MisspeltName => {
                let mut phases = document.phases.iter().chain(&document.run_scoped);
                let aspects = |stated: &[Stated<'_>]| stated.iter().map(|((aspect, _), _)| *aspect).collect::<Vec<_>>();
                phases.any(|phase| phase.span.start as usize == slip.at.start) && aspects(lost) == aspects(gained)
            }
            // Deviations are written as handoffs are, and a handoff may lead back.
            Kind::DroppedLine if edited == "deviations:" => only(&[Aspect::Deviation, Aspect::Handoff]),
            // A run-scoped line need not have a level.
            Kind::DroppedLine if edited.starts_with("automation:") && only(&[Aspect::Level]) => {
                let is_lines = |fact: &str| document.run_scoped.iter().any(|line| fact.starts_with(line.name.raw));
                gained.is_empty() && lost.iter().all(|((_, fact), _)| is_lines(fact))
            }
            // A wrapped line from the middle of a condition leaves a shorter condition.
            Kind::DroppedLine if only(&[Aspect::Wait]) => is_edited && gained.is_empty() && !edited.contains(':'),
            // All that is gone was optional, and was written on that line.
            Kind::DroppedLine => {
                is_edited
                    && gained.is_empty()
                    && only(&[Aspect::Item, Aspect::Handoff, Aspect::Deviation, Aspect::Limit, Aspect::Time])
            }
            _ => false,
        }
    }
}

type Stated<'m> = (&'m Fact, &'m Range<usize>);

fn facts<'m>(stated: &[Stated<'m>]) -> Vec<&'m Fact> {
    stated.iter().map(|&(fact, _)| fact).collect()
}

/// The outcome of each slip that was tried, and a line that describes it.
fn sweep(path: &Path, text: &str, file: FileKind, sample: usize) -> Vec<(Outcome, String)> {
    let checked = check(text, file);
    let block = checked.block();
    let start = text.find(&*block).unwrap();
    let mut slips = slips::all(&checked, start..start + block.len());
    if std::env::var_os("APROC_EVERY_SLIP").is_none() {
        slips = fastrand::Rng::with_seed(4).choose_multiple(slips, sample);
    }
    let original = Original { meaning: Meaning::of(&checked), checked, file };
    let describe = |slip: &Slip| {
        let (outcome, detail) = original.judge(slip);
        let line = text[..slip.at.start].matches('\n').count();
        let source = if slip.kind == Kind::DroppedLine { text.to_owned() } else { slip.applied(text) };
        let shown = source.lines().nth(line).unwrap_or_default();
        let name = path.file_name().unwrap().display();
        let description = format!("{outcome:?} {:?} {detail} | {name}:{} |{shown}", slip.kind, line + 1);
        (outcome, description)
    };
    slips.iter().map(describe).collect()
}

fn assert_sound(folder: &Path, sample: usize) {
    let outcomes: Vec<_> = documents_in(folder)
        .par_iter()
        .filter(|(path, _)| FileKind::of(path) != FileKind::Test)
        .flat_map_iter(|(path, text)| {
            let file = FileKind::of(path);
            let mut outcomes = sweep(path, text, file, sample);
            // A blank can hide a slip, or give one away.
            if !check(text, file).is_runnable() {
                outcomes.extend(sweep(path, &adopted(text, file), FileKind::Document, sample));
            }
            outcomes
        })
        .collect();
    let count = |wanted: Outcome| outcomes.iter().filter(|(outcome, _)| *outcome == wanted).count();
    let (reported, unchanged) = (count(Outcome::Reported), count(Outcome::Unchanged));
    println!("{} slips: {reported} reported, {unchanged} changed nothing, and these are the rest", outcomes.len());
    let rest = outcomes.iter().filter(|(outcome, _)| !matches!(outcome, Outcome::Reported | Outcome::Unchanged));
    rest.for_each(|(_, description)| println!("{description}"));
    assert!(reported > sample / 4);
    assert_eq!((count(Outcome::Silent), count(Outcome::NotStopped)), (0, 0));
    // A line that is lost or moved can leave two places wrong, as when another line cites it.
    assert!(count(Outcome::Cascade) * 100 <= outcomes.len());
}

#[test]
fn in_our_documents() {
    assert_sound(&corpus("valid"), 3_000);
}

#[test]
fn in_the_real_documents() {
    let Some(folder) = real_documents() else { return };
    assert_sound(&folder, 60);
}
