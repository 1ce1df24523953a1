//! Makes edits to a text, and sees whether they did harm.

use crate::check::Checked;
use crate::diagnostic::{Diagnostic, Rule, Span};

/// `edits` are in order. One that overlaps the one before it is passed over.
pub fn apply(text: &str, edits: &[(Span, impl AsRef<str>)]) -> String {
    let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
    for (span, new) in edits {
        if let Some(between) = text.get(done..span.start as usize) {
            edited.extend([between, new.as_ref()]);
            done = span.end as usize;
        }
    }
    edited + &text[done..]
}

/// A diagnostic of a rule that `after` breaks more often than `before` did.
pub fn new_fault<'a>(before: &Checked<'_>, after: &'a Checked<'_>) -> Option<&'a Diagnostic> {
    let mut known = vec![0; Rule::ALL.len()];
    before.diagnostics().iter().for_each(|found| known[found.rule as usize] += 1);
    after.diagnostics().iter().find(|found| {
        known[found.rule as usize] -= 1;
        known[found.rule as usize] < 0
    })
}
