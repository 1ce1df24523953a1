//! Test results as JUnit XML: a suite for each process, with a refused case as an error.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::time::Duration;

use super::{Report, Verdict, text};
use crate::report::printable;

pub fn render(reports: &[Report]) -> String {
    let mut suites: BTreeMap<&str, Vec<&Report>> = BTreeMap::new();
    for report in reports {
        suites.entry(report.process.as_deref().unwrap_or("unknown process")).or_default().push(report);
    }
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    _ = writeln!(xml, "<testsuites name=\"aproc test\" {}>", totals(reports.iter()));
    for (process, reports) in suites {
        let process = escaped(process);
        _ = writeln!(xml, "  <testsuite name=\"{process}\" {}>", totals(reports.iter().copied()));
        reports.into_iter().for_each(|report| add_case(&mut xml, &process, report));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn add_case(xml: &mut String, process: &str, report: &Report) {
    let (name, file, time) = (escaped(&report.name), escaped(&report.path), report.took.as_secs_f64());
    _ = writeln!(xml, "    <testcase name=\"{name}\" classname=\"{process}\" file=\"{file}\" time=\"{time:.3}\">");
    if let Some(first) = report.problems.first() {
        let tag = if report.verdict == Verdict::Refused { "error" } else { "failure" };
        let (message, all) = (escaped(&first.message), escaped(&text::problems(report)));
        _ = writeln!(xml, "      <{tag} message=\"{message}\">{all}</{tag}>");
    }
    let output = text::remarks(report) + report.record.as_deref().unwrap_or_default();
    if !output.is_empty() {
        _ = writeln!(xml, "      <system-out>{}</system-out>", escaped(&output));
    }
    *xml += "    </testcase>\n";
}

fn totals<'a>(reports: impl Iterator<Item = &'a Report> + Clone) -> String {
    let count = |verdict| reports.clone().filter(|report| report.verdict == verdict).count();
    let (tests, failures, errors) = (reports.clone().count(), count(Verdict::Failed), count(Verdict::Refused));
    let time = reports.map(|report| report.took).sum::<Duration>().as_secs_f64();
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{time:.3}\"")
}

/// Fit for an attribute or an element. XML has no way to write most control characters, so they become visible ones.
fn escaped(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    for character in text.split('\n').map(printable).collect::<Vec<_>>().join("\n").chars() {
        match character {
            '&' | '<' | '>' | '"' | '\n' => _ = write!(xml, "&#{};", u32::from(character)),
            '\u{FFFE}' | '\u{FFFF}' => xml.push(char::REPLACEMENT_CHARACTER),
            _ => xml.push(character),
        }
    }
    xml
}
