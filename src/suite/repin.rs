//! Replaces a case's stale digest, and no other byte of its file.

use std::io::{self, Write as _};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

use super::{Case, Error, Subject};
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
    rewrite(case, &digest.to_string()).map_err(at(&case.path))?;
    case.digest.value = digest;
    Ok(true)
}

fn rewrite(case: &Case, digest: &str) -> io::Result<()> {
    // A link keeps pointing at the file.
    let path = case.path.canonicalize()?;
    let mut bytes = std::fs::read(&path)?;
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let encoded = |text: &str| match encoding {
        _ if encoding == UTF_8 => text.as_bytes().to_vec(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    };
    let (text, span) = (encoding.decode(&bytes).0, case.digest_span.start as usize..case.digest_span.end as usize);
    let old = text.get(span.clone()).filter(|old| old.parse().ok() == Some(case.digest.value));
    let old = encoded(old.ok_or_else(|| io::Error::other("it changed while its digest was being updated"))?);
    let start = mark + encoded(&text[..span.start]).len();
    bytes.splice(start..start + old.len(), encoded(digest));

    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    new.write_all(&bytes)?;
    new.as_file().set_permissions(path.metadata()?.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|failed| failed.error)
}
