//! An answer is tried where it stands: the document is filled in and checked, and must read as it did before.

use std::collections::BTreeMap;

use super::{Adoption, Question, Topic};
use crate::author::fmt::entries;
use crate::check::{Checked, FileKind, Kind, check};
use crate::diagnostic::{Diagnostic, Findings, Rule, Span};
use crate::ir::AfterKind;
use crate::report::advice;
use crate::syntax::{Text, moves_cursor, parse_document};

/// The answer that takes an optional key out.
pub(super) const NONE: &str = "none";
/// Warnings that an answer is not read as it was meant.
const MISREADINGS: [Rule; 4] = [Rule::KeyInSentence, Rule::UndefinedLine, Rule::UnnamedMoment, Rule::PossibleSlip];

/// The template with the answers so far.
pub(super) struct Filled {
    pub text: String,
    /// Where each answer is.
    answers: Vec<Span>,
    keys_removed: usize,
    blanks_left: usize,
}

/// What an answer must not change.
#[derive(Default)]
pub(super) struct Reading {
    /// Where each heading, entry, key and part of a route starts.
    marks: Vec<u32>,
    blanks: usize,
    /// How many phases each `after:` names, where no blank stands for one.
    sources: Vec<Option<usize>>,
    faults: Faults,
}

/// How often each rule is broken.
pub(super) type Faults = BTreeMap<Rule, usize>;

impl Reading {
    pub fn of(text: &str) -> (Self, Checked<'_>) {
        let (checked, source) = (check(text, FileKind::Document), Text::whole(text));
        let mut reading = Self { faults: count_faults(&checked), ..Self::default() };
        let Some((document, _)) = checked.document() else { return (reading, checked) };
        let tree = parse_document(source, &mut Findings::default());
        let routes = || tree.handoffs.iter().chain(&tree.deviations);
        let fields = tree.phases.iter().chain(&tree.run_scoped).flat_map(|phase| &phase.fields);
        let marks = entries(source, &tree)
            .into_iter()
            .chain(fields.chain(routes().flat_map(|route| &route.fields)).map(|field| field.label))
            .chain(routes().flat_map(|route| [route.key, route.words]).flatten());
        reading.marks = marks.map(|text| text.start).collect();
        reading.blanks = tree.blanks.all().len();
        let afters = document.phases.iter().map(|phase| phase.after.as_ref());
        let is_settled = |kind: AfterKind| !matches!(kind, AfterKind::Unknown | AfterKind::OnCall);
        reading.sources =
            afters.map(|after| after.filter(|it| is_settled(it.kind)).map(|it| it.sources.len())).collect();
        (reading, checked)
    }
}

pub(super) fn count_faults(checked: &Checked<'_>) -> Faults {
    let is_fault =
        |found: &&Diagnostic| found.rule != Rule::OpenBlank && (found.is_error() || MISREADINGS.contains(&found.rule));
    let mut faults = Faults::new();
    checked.diagnostics().iter().filter(is_fault).for_each(|fault| *faults.entry(fault.rule).or_default() += 1);
    faults
}

/// The diagnostics of each rule that is broken more often than `before`.
pub(super) fn new_faults<'c>(checked: &'c Checked<'_>, before: &Faults) -> Vec<&'c Diagnostic> {
    let now = count_faults(checked);
    checked.diagnostics().iter().filter(|found| now.get(&found.rule) > before.get(&found.rule)).collect()
}

/// The answer as it will be written.
pub(super) fn tidy(question: &Question, answer: &str) -> Result<String, String> {
    if answer.trim().contains(['\n', '\r']) {
        return Err("an answer is one line; part the items of a list with commas".into());
    } else if answer.trim().contains(|character| character != '\t' && moves_cursor(character)) {
        return Err("it holds a control character".into());
    }
    let answer = Text::whole(answer).normalised();
    match question.unit {
        _ if answer.is_empty() => Err("it is empty, and there is no default: the decision is yours".into()),
        Some(unit) if answer == "1" => Ok(format!("1 {}", unit.trim_end_matches('s'))),
        Some(unit) if answer.parse::<f64>().is_ok_and(f64::is_finite) => Ok(format!("{answer} {unit}")),
        _ if question.optional_key.is_some() && answer.eq_ignore_ascii_case(NONE) => Ok(NONE.into()),
        _ => Ok(answer),
    }
}

impl Adoption {
    pub(super) fn filled(&self) -> Filled {
        let mut filled = Filled { text: String::new(), answers: Vec::new(), keys_removed: 0, blanks_left: 0 };
        let mut done = 0;
        for slot in &self.slots {
            let question = &self.questions[slot.question];
            // With an owner it is no longer a reference, and is held to the rules that the result will be.
            let stand_in = (question.topic == Topic::Owner).then_some("nobody yet");
            let Some(answer) = self.answers[slot.question].as_deref().or(stand_in) else {
                filled.blanks_left += 1;
                continue;
            };
            if question.optional_key.is_some() && answer == NONE {
                filled.text.push_str(&self.template[done..slot.key_start as usize]);
                filled.keys_removed += 1;
            } else {
                filled.text.push_str(&self.template[done..slot.span.start as usize]);
                let start = filled.text.len() as u32;
                filled.text.push_str(answer);
                filled.answers.push(Span { start, end: filled.text.len() as u32 });
            }
            done = slot.span.end as usize;
        }
        filled.text.push_str(&self.template[done..]);
        filled
    }

    /// Takes all of `answers`, or none.
    pub(super) fn try_answers(&mut self, answers: &[(usize, String)]) -> Result<(), String> {
        let before: Vec<_> =
            answers.iter().map(|(question, answer)| self.answers[*question].replace(answer.clone())).collect();
        self.judge(&self.filled()).inspect_err(|_| {
            answers.iter().zip(before).for_each(|((question, _), answer)| self.answers[*question] = answer);
        })
    }

    fn judge(&self, filled: &Filled) -> Result<(), String> {
        let ((reading, checked), baseline) = (Reading::of(&filled.text), &self.baseline);
        let answer_at = |at: u32| filled.answers.get(filled.answers.partition_point(|answer| answer.end <= at));
        let starts_inside = |&mark: &u32| answer_at(mark).is_some_and(|answer| answer.start < mark);
        let is_in_answer =
            |found: &&Diagnostic| answer_at(found.span.start).is_some_and(|it| it.start < found.span.end);
        let mut new = new_faults(&checked, &baseline.faults).into_iter();
        let fault = new.clone().find(is_in_answer).or_else(|| new.next());
        let marks = reading.marks.len() + filled.keys_removed;
        let names_more = |(now, before): (&Option<usize>, &Option<usize>)| before.is_some() && now > before;
        if marks > baseline.marks.len() || reading.marks.iter().any(starts_inside) {
            Err("part of it would be read as another key or entry; write it without the colon".into())
        } else if reading.blanks > filled.blanks_left {
            Err("it holds a blank; write the decision itself, without `<` and `>`".into())
        } else if checked.kind() == Kind::Reference {
            Err("an id that starts `ref/` is a reference process's".into())
        } else if let Some(fault) = fault {
            Err(advice(fault))
        } else if marks < baseline.marks.len() || reading.blanks < filled.blanks_left {
            Err("it would change how the words around it are read".into())
        } else if reading.sources.iter().zip(&baseline.sources).any(names_more) {
            Err("it names a phase, which would change the order of the work; use other words".into())
        } else {
            self.page.as_ref().map_or(Ok(()), |page| page.judge(&filled.text))
        }
    }
}
