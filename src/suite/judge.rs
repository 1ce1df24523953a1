//! Holds a case against its document, runs it, and says whether it passed.

use std::fmt::Write as _;
use std::time::Instant;

use super::answer::Answer;
use super::case::{Expectation, Line};
use super::report::{Finding, Judged};
use super::script::Written;
use super::trial::{self, Opening, Played, Stop};
use super::{Case, Error, Problem, Report, Setting, Verdict, ran};
use crate::event::{AskKind, Close, Outcome};
use crate::library::nest::GOAL;
use crate::record::quoted;

impl Setting<'_> {
    pub fn test(&self, case: &Case, wants_record: bool) -> Result<Report, Error> {
        let began = Instant::now();
        let document = Some(self.subject.document.path.display().to_string());
        let mut report = Report { document, ..Report::refused(case, self.objections(case)) };
        if !report.problems.is_empty() {
            return Ok(report);
        }
        let opening = Opening {
            case: &case.name.value,
            carried: case.carried.iter().map(|item| item.value.clone()).collect(),
            casts: case.stand_ins.iter().filter_map(|stand_in| self.understudy(&stand_in.value.0)).collect(),
        };
        let mut script = Written::new(case);
        let Played { ending, ran, covered, notes, record } = trial::play(self, opening, &mut script, wants_record)?;
        match &ending {
            Ok(_) => report.problems.extend(script.unused().map(|answer| self.unused(answer, &ran))),
            Err(stop) => report.problems.push(stopped(case, &script, stop)),
        }
        for Line { number, value: expectation } in &case.expectations {
            let outcome = ending.as_ref().ok().and_then(|close| self.judge(case, expectation, close, &ran));
            let result = match outcome {
                None => Finding::NotChecked,
                Some(Ok(())) => Finding::Met,
                Some(Err(why)) => {
                    report.problems.push(Problem::at(*number, why));
                    Finding::NotMet
                }
            };
            report.expectations.push(Judged { line: *number, expect: expectation.words(), result });
        }
        report.verdict = match ending {
            Err(Stop::NotStarted(_)) => Verdict::Refused,
            _ if report.problems.is_empty() => Verdict::Passed,
            _ => Verdict::Failed,
        };
        let record = record.filter(|record| !record.is_empty()).map(|record| record + &postscript(&report));
        let goal_reached = ending.ok().map(|close| close.goal_reached);
        Ok(Report { goal_reached, ran, notes, record, covered, took: began.elapsed(), ..report })
    }

    /// Why the case must not be run against this document.
    fn objections(&self, case: &Case) -> Vec<Problem> {
        if !self.subject.has_digest(case.digest.value) {
            let message = format!(
                "the digest is stale: this case was written for {}, and {} is now {} (its shape is {}); \
                 read what changed, and then run `aproc test --update-digest`",
                case.digest.value,
                self.subject.document.path.display(),
                self.subject.text_digest,
                self.subject.shape_digest,
            );
            return vec![Problem::at(case.digest.number, message)];
        }
        let answers =
            case.answers.iter().map(|Line { number, value }| (number, self.nest.vet_answer(&value.0, &value.1)));
        let stand_ins = case.stand_ins.iter().map(|Line { number, value }| (number, self.nest.vet_stand_in(&value.0)));
        let listed = case.expectations.iter().flat_map(|Line { number, value }| {
            let phases = if let Expectation::Ran(phases) = value { &phases[..] } else { &[] };
            phases.iter().map(move |phase| (number, self.nest.vet_listed(phase)))
        });
        let vetted = answers.chain(stand_ins).chain(listed);
        vetted.filter_map(|(&line, outcome)| Some(Problem::at(line, outcome.err()?.to_string()))).collect()
    }

    fn unused(&self, Line { number, value: (phase, answer) }: &Line<(String, Answer)>, ran: &[String]) -> Problem {
        let why = match self.nest.phase_at(phase) {
            Err(_) => "the run did not ask whether its goal was met".into(),
            Ok((process, id)) if process.plan[id].is_line() || ran.contains(phase) => {
                format!("the run closed, and {phase} had not asked for it")
            }
            Ok(_) => format!("{phase} was not entered"),
        };
        Problem::at(*number, format!("`{phase} = {answer}` was not used: {why}"))
    }

    /// `None` for an expectation that a program cannot check.
    fn judge(
        &self,
        case: &Case,
        expectation: &Expectation,
        close: &Close,
        ran: &[String],
    ) -> Option<Result<(), String>> {
        let happened = match expectation {
            Expectation::Prose(_) => return None,
            Expectation::Goal { reached } => (*reached != close.goal_reached).then(|| how_it_closed(case, close)),
            Expectation::Ran(listed) => {
                let entered = ran::spoken_of(listed, ran);
                ran::difference(self, listed, &entered).map(|first| format!("ran {}\n{first}", entered.join(", ")))
            }
        };
        Some(
            happened.map_or(Ok(()), |happened| Err(format!("expected: {}\nhappened: {happened}", expectation.words()))),
        )
    }
}

fn how_it_closed(case: &Case, close: &Close) -> String {
    let is_judged = case.answers.iter().any(|answer| answer.value.0 == GOAL);
    let why = match close {
        Close { outcome: Outcome::Completed, goal_reached: false, .. } if !is_judged => {
            "the run left its ordinary path, so the owner is asked; `answer: goal = approve` says that it is met"
        }
        _ => &close.why,
    };
    format!("{} ({why})", Expectation::Goal { reached: close.goal_reached }.words())
}

/// Puts a stop on the line that has most to do with it.
fn stopped(case: &Case, script: &Written<'_>, stop: &Stop) -> Problem {
    match stop {
        Stop::Unanswered { phase, ask }
            if matches!(ask.kind, AskKind::Approval | AskKind::Work | AskKind::Condition) =>
        {
            let last = case.answers.iter().rfind(|answer| answer.value.0 == *phase);
            match (script.next(phase), last) {
                (Some(next), _) => {
                    Problem::at(next.number, format!("{stop}, and its next answer is `{}`", next.value.1))
                }
                (None, Some(last)) => {
                    Problem::at(last.number, format!("{stop}, and this, its last answer, is used up"))
                }
                (None, None) => Problem::at(case.name.number, format!("{stop}, and the case has no answer for it")),
            }
        }
        Stop::Refused { line: Some(line), .. } | Stop::Undelivered { line, .. } => Problem::at(*line, stop.to_string()),
        _ => Problem::at(case.name.number, stop.to_string()),
    }
}

/// What follows the close in a test run's record.
fn postscript(report: &Report) -> String {
    let verdict = if report.verdict == Verdict::Passed { "passed" } else { "failed" };
    let mut text = format!("TEST DONE: {}\noutcome: {verdict}\n", quoted(&report.name));
    for Judged { expect, result, .. } in &report.expectations {
        _ = writeln!(text, "{}: {}", result.as_str(), quoted(expect));
    }
    text
}
