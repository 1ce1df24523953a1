//! The standard layout. It changes white space and nothing else, and [`format`] checks that the meaning is the same.

mod case;
mod document;
mod fields;
mod pins;
mod sheet;
mod words;

use crate::check::{Checked, FileKind, check};
use crate::diagnostic::{Diagnostic, Findings, Rule};
use crate::report::json::meaning;
use crate::syntax::{Text, parse_case, parse_document};

pub(super) use document::entries;
pub use pins::{Pins, with_digest};

/// Why a file is left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("it has a mistake that has to be put right first")]
    Mistake(Box<Diagnostic>),
    #[error("the standard layout would change how it is read")]
    WouldChangeMeaning,
}

/// The whole file in the standard layout. Of a Markdown page, only the document's block changes.
pub fn format(text: &str, kind: FileKind) -> Result<String, Refusal> {
    format_checked(&check(text, kind), kind)
}

/// [`format`], for a file that has been checked as `kind` already.
pub fn format_checked(checked: &Checked<'_>, kind: FileKind) -> Result<String, Refusal> {
    let formatted = with_block(checked.text(), checked.source(), &lay_out(checked)?);
    if formatted == checked.text() || means_the_same(checked, &check(&formatted, kind)) {
        return Ok(formatted);
    }
    Err(checked.blocking().next().map_or(Refusal::WouldChangeMeaning, mistake))
}

/// `text` with the lines of `laid_out` in place of `block`, and its line endings on them.
pub(super) fn with_block(text: &str, block: Text<'_>, laid_out: &str) -> String {
    let (before, after) = (&text[..block.start as usize], &text[block.end() as usize..]);
    let is_fenced = before.contains(['\n', '\r']);
    // A block in a list has to stay as deep as its fence.
    let margin = if is_fenced { margin(block) } else { "" };
    let mut formatted = String::with_capacity(text.len() + text.len() / 8);
    formatted.push_str(before);
    let ending = line_ending(block.raw);
    for line in laid_out.lines() {
        formatted.extend([if line.is_empty() { "" } else { margin }, line, ending]);
    }
    formatted.push_str(after);
    formatted
}

/// The document or the test case alone, at the left margin and with LF line ends.
fn lay_out(checked: &Checked<'_>) -> Result<String, Refusal> {
    let (block, mut findings) = (checked.source(), Findings::default());
    let hides_key = |found: &&Diagnostic| matches!(found.rule, Rule::MissingColon | Rule::EmptyValue);
    if let Some(found) = checked.blocking().find(hides_key) {
        return Err(mistake(found));
    }
    let is_sound = |findings: &Findings| !findings.0.iter().any(Diagnostic::blocks_run);
    let laid_out = if let Some((document, _)) = checked.document() {
        let tree = parse_document(block, &mut findings);
        let doubts = checked.diagnostics().iter().filter(|found| found.rule == Rule::KeyInSentence);
        let doubts: Vec<_> = doubts.map(|found| found.span.start).collect();
        (is_sound(&findings) && !tree.damaged).then(|| document::lay_out(block, &tree, document, &doubts))
    } else {
        let tree = checked.case().and_then(|_| parse_case(block, &mut findings));
        tree.filter(|_| is_sound(&findings)).map(|tree| case::lay_out(block, &tree))
    };
    laid_out.ok_or_else(|| {
        let first = findings.0.iter().filter(|found| found.blocks_run()).min_by_key(|found| found.span);
        first.or(checked.blocking().next()).map_or(Refusal::WouldChangeMeaning, mistake)
    })
}

fn mistake(diagnostic: &Diagnostic) -> Refusal {
    Refusal::Mistake(Box::new(diagnostic.clone()))
}

/// The white space that leads the first line with words.
fn margin(block: Text<'_>) -> &str {
    let leading = &block.raw[..block.raw.len() - block.raw.trim_start().len()];
    leading.rsplit(['\n', '\r']).next().unwrap_or_default()
}

/// The first one in `text`.
fn line_ending(text: &str) -> &'static str {
    match text.find(['\n', '\r']).map(|at| &text.as_bytes()[at..]) {
        Some([b'\r', b'\n', ..]) => "\r\n",
        Some([b'\r', ..]) => "\r",
        _ => "\n",
    }
}

/// Whether two files have the same characters but for white space, the same faults and the same IR.
fn means_the_same(one: &Checked<'_>, other: &Checked<'_>) -> bool {
    let rules = |checked: &Checked<'_>| {
        let mut rules: Vec<_> = checked.diagnostics().iter().map(|found| found.rule).collect();
        rules.sort_unstable();
        rules
    };
    let [first, second] = [one, other].map(|checked| checked.text().split_whitespace().flat_map(str::bytes));
    first.eq(second) && rules(one) == rules(other) && meaning(one).is_some_and(|ir| meaning(other) == Some(ir))
}
