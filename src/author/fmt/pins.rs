//! A new layout gives a document new digests. The test cases that pinned the old ones follow it.

use std::collections::HashMap;

use crate::author::edit::apply;
use crate::check::Checked;
use crate::diagnostic::Span;
use crate::digest::Digest;

/// Each old digest, with the new one of the same kind.
#[derive(Debug, Default)]
pub struct Pins(HashMap<Digest, Digest>);

impl Pins {
    pub fn between(old: &Checked<'_>, new: &Checked<'_>) -> Self {
        // The two are one digest in a document with no bindings, and they stay so.
        let pairs = [(old.text_digest(), new.text_digest()), (old.shape_digest(), new.shape_digest())];
        Self(pairs.into_iter().filter(|(before, after)| old.document().is_some() && before != after).collect())
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, old: Digest) -> Option<Digest> {
        self.0.get(&old).copied()
    }

    /// The text of a test case with its new digest, if it pins an old one.
    pub fn follow(&self, case: &Checked<'_>) -> Option<String> {
        let pin = case.case()?.digest.as_ref()?;
        with_digest(case.text(), pin.span, pin.value, self.get(pin.value)?)
    }
}

/// `text` with `new` at `span`. `None` unless `old` is there.
pub fn with_digest(text: &str, span: Span, old: Digest, new: Digest) -> Option<String> {
    let pinned = text.get(span.start as usize..span.end as usize)?.parse().ok();
    (pinned == Some(old)).then(|| apply(text, &[(span, new.to_string())]))
}
