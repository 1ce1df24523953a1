//! Replaces a case's stale digest, and no other byte of its file.

use std::io;

use super::{Case, Error, Subject};
use crate::author::fmt::with_digest;
use crate::digest::Digest;
use crate::files;
use crate::store::at;

/// Which of a document's two digests a case pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Pin {
    /// The whole text
    Text,
    /// All but the bindings
    Shape,
}

/// Returns whether the case was stale. One that is not keeps its digest, of whichever kind.
pub fn repin(case: &mut Case, subject: &Subject, pin: Pin) -> Result<bool, Error> {
    if subject.has_digest(case.digest.value) {
        return Ok(false);
    }
    let digest = if pin == Pin::Text { subject.text_digest } else { subject.shape_digest };
    rewrite(case, digest).map_err(at(&case.path))?;
    case.digest.value = digest;
    Ok(true)
}

fn rewrite(case: &Case, digest: Digest) -> io::Result<()> {
    let text = files::read_text(&case.path).map_err(|error| io::Error::other(error.problem))?;
    let text = with_digest(&text, case.digest_span, case.digest.value, digest)
        .ok_or_else(|| io::Error::other("it changed while its digest was being updated"))?;
    files::rewrite(&case.path, &text).map_err(|error| error.cause)
}
