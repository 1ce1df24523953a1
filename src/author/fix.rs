//! The repairs that need no judgement.

use super::edit::{apply, new_fault};
use crate::check::{Checked, FileKind, check};
use crate::diagnostic::wording::slips;
use crate::diagnostic::{Diagnostic, Rule, Span};
use crate::report::json::without_spans;
use crate::syntax::{Key, Section, Text};

/// One repair can bring the next to light. This bounds how often a file is read again.
const MOST_TRIALS: usize = 200;

/// The words that may be put right. None leads to a level, an owner, a holder or an edge, or is one slip from another
/// likely word, as `feeds` is from `needs`.
const KEYS: [Key; 5] = [Key::Trigger, Key::Concurrency, Key::Goal, Key::Example, Key::Systems];
const SECTIONS: [Section; 3] = [Section::Policy, Section::Measures, Section::Amendments];

pub struct Repair {
    pub line: u32,
    pub old: String,
    pub new: String,
}

/// What would stand in place of the text that a diagnostic marks. It may be a guess.
pub fn replacement(diagnostic: &Diagnostic) -> Option<&str> {
    let is_surplus = matches!(diagnostic.rule, Rule::StrayQuestionMark | Rule::HiddenCharacter);
    diagnostic.suggestion.as_deref().or(is_surplus.then_some(""))
}

/// The text with every safe repair made, and those repairs. A repair is safe if it
/// raises no new message, and every phase, level, owner, wait, route and holder reads as it did before.
pub fn fix(text: &str, kind: FileKind, is_wanted: impl Fn(&Diagnostic) -> bool) -> Option<(String, Vec<Repair>)> {
    let (mut text, mut repaired, mut trials) = (text.to_owned(), Vec::new(), MOST_TRIALS);
    loop {
        let before = check(&text, kind);
        let wanted = before.diagnostics().iter().filter(|found| is_mechanical(found, &text) && is_wanted(found));
        let edits: Vec<_> = wanted.filter_map(|found| Some((found.span, replacement(found)?))).collect();
        // All at once, and failing that, ever smaller groups.
        let sizes = std::iter::successors(Some(edits.len()), |&size| (size > 1).then(|| size.div_ceil(2)));
        let groups = sizes.filter(|&size| size > 0).flat_map(|size| edits.chunks(size));
        let better = groups.take(trials).find_map(|group| {
            trials -= 1;
            let edited = apply(&text, group);
            let after = check(&edited, kind);
            let is_safe = new_fault(&before, &after).is_none() && work(&before) == work(&after);
            let repair = |&(span, new): &(Span, &str)| Repair {
                line: before.lines().position(span.start).line,
                old: marked(&text, span).into(),
                new: new.into(),
            };
            is_safe.then_some(edited).map(|edited| (edited, group.iter().map(repair).collect::<Vec<_>>()))
        });
        drop(before);
        let Some((edited, repairs)) = better else { return (!repaired.is_empty()).then_some((text, repaired)) };
        text = edited;
        repaired.extend(repairs);
    }
}

fn marked(text: &str, span: Span) -> &str {
    &text[span.start as usize..span.end as usize]
}

fn is_mechanical(diagnostic: &Diagnostic, text: &str) -> bool {
    match diagnostic.rule {
        Rule::WrongJoiner | Rule::StrayQuestionMark | Rule::HiddenCharacter => true,
        Rule::UnknownSection | Rule::UnknownKey | Rule::MissingColon | Rule::UndefinedLine => {
            let meant = diagnostic.suggestion.as_deref().unwrap_or_default().trim_end_matches(':');
            slips(marked(text, diagnostic.span).trim_end_matches([':', ';', '=', ' ']), meant, 1).is_some()
                && (KEYS.map(Key::name).contains(&meant) || SECTIONS.map(Section::name).contains(&meant))
        }
        _ => false,
    }
}

/// All that decides who does what, and after whom. A test case has none.
fn work(checked: &Checked<'_>) -> Option<Vec<u8>> {
    let (document, _) = checked.document()?;
    let phases: Vec<_> = document
        .work()
        .map(|phase| {
            let times = (&phase.by, &phase.not_before, &phase.every, &phase.until);
            (phase.name, phase.form, phase.owner, phase.level, &phase.after, phase.from, times)
        })
        .collect();
    let handoffs: Vec<_> = document.handoffs.iter().map(|line| (&line.from, &line.counterparties, &line.to)).collect();
    let deviations: Vec<_> = document.deviations.iter().map(|line| (&line.from, line.to, line.limit)).collect();
    let header = (document.header.id.map(Text::normalised), document.header.owner);
    without_spans(&(header, phases, handoffs, deviations, &document.bindings.pairs))
}
