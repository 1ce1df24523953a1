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
    let bytes = text.as_bytes();
    let mut kept = Vec::with_capacity(bytes.len() + 1);
    let (mut start, mut in_bindings) = (0, false);
    for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        if line.starts_with(|first: char| !first.is_whitespace()) {
            in_bindings = line.starts_with("bindings:");
        }
        if !in_bindings {
            kept.extend_from_slice(line.as_bytes());
            kept.push(b'\n');
        }
    }
    kept.pop();
    Digest::of(kept)
}
