//! SARIF 2.1.0, which code scanning services read.

use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::{default_severity, severity};
use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Rule, Span, Weight, reference};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One diagnostic as a SARIF result. It is kept as text, which is far smaller than a tree.
pub struct Entry(Rule, Box<RawValue>);

#[derive(Serialize)]
pub struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
struct Run<'a> {
    #[serde(flatten)]
    about: Value,
    results: Vec<&'a RawValue>,
}

pub fn entries(path: &Path, checked: &Checked<'_>) -> Vec<Entry> {
    let text = |found| to_raw_value(&result(path, checked, found)).expect("a JSON value can be written");
    checked.diagnostics().iter().map(|found| Entry(found.rule, text(found))).collect()
}

/// `unreadable` has each file that could not be checked, with the reason.
pub fn log<'a>(entries: impl Iterator<Item = &'a Entry> + Clone, unreadable: &[(&Path, String)]) -> Log<'a> {
    let rules: BTreeSet<_> = entries.clone().map(|entry| entry.0).collect();
    let notification = |(path, why): &(&Path, String)| {
        let location = json!({ "physicalLocation": { "artifactLocation": artifact(path) } });
        json!({ "level": "error", "message": message(why), "locations": [location] })
    };
    let about = json!({
        "tool": { "driver": {
            "name": "aproc",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(rule).collect::<Vec<_>>(),
        } },
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "invocations": [{
            "executionSuccessful": unreadable.is_empty(),
            "toolExecutionNotifications": unreadable.iter().map(notification).collect::<Vec<_>>(),
        }],
    });
    Log { schema: SCHEMA, version: "2.1.0", runs: [Run { about, results: entries.map(|entry| &*entry.1).collect() }] }
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule.code(),
        "shortDescription": { "text": rule.summary() },
        "fullDescription": { "text": rule.summary() },
        "help": { "text": reference::plain_entry(rule), "markdown": rule.explanation() },
        "defaultConfiguration": { "level": default_severity(rule) },
        "properties": { "section": rule.section(), "blocksRun": rule.weight() == Weight::Blocking },
    })
}

fn result(path: &Path, checked: &Checked<'_>, diagnostic: &Diagnostic) -> Value {
    let region = |span: Span| {
        let (start, end) = (checked.lines().position(span.start), checked.lines().position(span.end));
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column })
    };
    let place = |span| json!({ "artifactLocation": artifact(path), "region": region(span) });
    let mut result = json!({
        "ruleId": diagnostic.rule.code(),
        "level": severity(diagnostic),
        "message": message(&super::with_advice(diagnostic)),
        "locations": [{ "physicalLocation": place(diagnostic.span) }],
    });
    if !diagnostic.related.is_empty() {
        let related = diagnostic.related.iter().enumerate();
        result["relatedLocations"] = related
            .map(|(id, (span, note))| json!({ "id": id, "physicalLocation": place(*span), "message": message(note) }))
            .collect();
    }
    if let Some(meant) = &diagnostic.suggestion {
        let replacement = json!({ "deletedRegion": region(diagnostic.span), "insertedContent": { "text": meant } });
        result["fixes"] = json!([{
            "description": message(&format!("Write `{meant}`")),
            "artifactChanges": [{ "artifactLocation": artifact(path), "replacements": [replacement] }],
        }]);
    }
    result
}

/// In SARIF's plain text, braces hold arguments and square brackets hold links.
fn message(text: &str) -> Value {
    let text = text.replace('{', "{{").replace('}', "}}");
    json!({ "text": if text.contains("](") { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text } })
}

fn artifact(path: &Path) -> Value {
    let escaped = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED);
    json!({ "uri": if path.is_absolute() { format!("file://{escaped}") } else { escaped.to_string() } })
}
