//! The bytes that a document's digests cover.

use std::borrow::Cow;

use crate::digest::Digest;

pub(super) fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Drops the `bindings:` line, and those after it up to the next that starts at the margin.
pub(super) fn shape(text: &str) -> Digest {
    let mut in_bindings = false;
    let kept = text.split('\n').filter(|line| {
        if line.starts_with(|first: char| !first.is_whitespace()) {
            in_bindings = line.starts_with("bindings:");
        }
        !in_bindings
    });
    Digest::of(kept.collect::<Vec<_>>().join("\n"))
}
