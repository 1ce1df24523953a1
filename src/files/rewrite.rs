//! Replaces a file's text, or makes a new file.

use std::fs::File;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// All or nothing. The file keeps its encoding, byte-order mark and permissions, and a link keeps pointing at it.
pub fn rewrite(path: &Path, text: &str) -> Result<(), WriteError> {
    replace(path, text).map_err(|cause| WriteError { path: path.to_owned(), cause })
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    } else if metadata.permissions().readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut bytes = std::fs::read(&path)?;
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    bytes.truncate(mark);
    match encoding {
        _ if encoding == UTF_8 => bytes.extend(text.as_bytes()),
        _ if encoding == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
    }
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    new.write_all(&bytes)?;
    new.as_file().set_permissions(metadata.permissions())?;
    new.as_file().sync_all()?;
    new.persist(&path).map(drop).map_err(|failed| failed.error)
}

/// Makes a new file, in UTF-8. It never replaces one, and never follows a link.
pub fn create(path: &Path, text: &str) -> Result<(), WriteError> {
    let write = |mut file: File| {
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all()).inspect_err(|_| _ = std::fs::remove_file(path))
    };
    File::create_new(path).and_then(write).map_err(|cause| match cause.kind() {
        io::ErrorKind::AlreadyExists => {
            WriteError { path: path.to_owned(), cause: io::Error::other("it exists already, and is never overwritten") }
        }
        _ => WriteError { path: path.to_owned(), cause },
    })
}

/// Whether [`create`] would succeed just now.
pub fn ensure_creatable(path: &Path) -> Result<(), WriteError> {
    create(path, "")?;
    std::fs::remove_file(path).map_err(|cause| WriteError { path: path.to_owned(), cause })
}
