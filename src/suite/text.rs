//! Test results as people read them.

use std::fmt::Write as _;

use super::report::Finding;
use super::{Coverage, Gap, Generated, Problem, Report, Verdict};
use crate::diagnostic::wording::counted;
use crate::record::quoted;
use crate::report::printable;

/// A line for the case, and under it whatever needs a look.
pub fn case(report: &Report) -> String {
    let label = match report.verdict {
        Verdict::Passed => "passed ",
        Verdict::Failed => "FAILED ",
        Verdict::Refused => "REFUSED",
    };
    let heading = format!("{label} {}  ({})\n", printable(&report.name), printable(&report.path));
    let record = report.record.as_ref().map_or(String::new(), |record| format!("\n{record}\n"));
    heading + &problems(report) + &remarks(report) + &record
}

pub fn problems(report: &Report) -> String {
    let mut text = String::new();
    for Problem { line, message } in &report.problems {
        let gap = if message.contains('\n') { "\n    | " } else { " " };
        _ = writeln!(text, "  {}:{line}:{gap}{}", printable(&report.path), quoted(message));
    }
    text
}

/// What a reader should know even of a case that passed.
pub fn remarks(report: &Report) -> String {
    let is_told = |note: &&String| report.problems.iter().any(|problem| problem.message.contains(*note));
    let notes = report.notes.iter().filter(|note| !is_told(note)).map(|note| format!("  note: {}\n", quoted(note)));
    // Nothing at all is checked in a run that did not close, and its problem says why.
    let unchecked = (report.expectations.iter())
        .filter(|judged| judged.result == Finding::NotChecked && report.goal_reached.is_some())
        .map(|judged| format!("  not checked (line {}): {}\n", judged.line, quoted(&judged.expect)));
    notes.chain(unchecked).collect()
}

pub fn generated(Generated { document, written, not_covered, .. }: &Generated) -> String {
    let mut text = format!("Wrote {} for {}.\n", counted(written.len(), "case"), printable(document));
    for Gap { what, why } in not_covered {
        _ = writeln!(text, "  could not cover {}: {}", printable(what), quoted(why));
    }
    text
}

pub fn coverage(Coverage { document, phases, gate_answers, deviations, .. }: &Coverage) -> String {
    let mut text = format!("\nCoverage of {}\n", printable(document));
    for (label, tally) in [("phases", phases), ("gate answers", gate_answers), ("deviations", deviations)] {
        _ = writeln!(text, "  {label}: {} of {}", tally.covered, tally.total);
        tally.missing.iter().for_each(|missing| _ = writeln!(text, "    missing: {}", printable(missing)));
    }
    text
}

pub fn summary(reports: &[Report], simulated: bool) -> String {
    let count = |verdict| reports.iter().filter(|report| report.verdict == verdict).count();
    let others =
        [(Verdict::Failed, "failed"), (Verdict::Refused, "refused")].map(|(verdict, word)| match count(verdict) {
            0 => String::new(),
            some => format!(", {some} {word}"),
        });
    let manner = if simulated { " Simulated: no agent was called." } else { "" };
    format!("\n{}: {} passed{}.{manner}\n", counted(reports.len(), "case"), count(Verdict::Passed), others.concat())
}
