//! Reads and rewrites files as text, and finds the documents in a folder.

mod find;
mod rewrite;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use serde::ser::{Serialize, SerializeStruct as _, Serializer};

use crate::syntax::MAX_BYTES;

pub use find::{folder_of, is_unrelated_page, list, near, walk};
pub use rewrite::{WriteError, create, ensure_creatable, rewrite};

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {problem}", path.display())]
pub struct ReadError {
    pub path: PathBuf,
    pub problem: Problem,
}

impl ReadError {
    pub fn other(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), problem: Problem::Other(io::Error::other(cause.to_string())) }
    }
}

/// As an entry of `unreadable`.
impl Serialize for ReadError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = serializer.serialize_struct("ReadError", 2)?;
        entry.serialize_field("path", &self.path.to_string_lossy())?;
        entry.serialize_field("message", &self.problem.to_string())?;
        entry.end()
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("there is no such file or folder")]
    Missing,
    #[error("it is a folder, and a file is needed")]
    Folder,
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is not a text file (or it is UTF-16 with no byte-order mark); save it as plain text in UTF-8")]
    Binary,
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    Encoding {
        line: usize,
        encoding: &'static str,
        /// The text, with U+FFFD in place of what could not be read.
        approximation: String,
    },
    #[error("{0}")]
    Other(io::Error),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            io::ErrorKind::IsADirectory => Self::Folder,
            _ => Self::Other(error),
        }
    }
}

/// Reads UTF-8, or whatever a byte-order mark says, up to 16 MiB.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    read_bytes(path).and_then(|bytes| decode(&bytes)).map_err(|problem| ReadError { path: path.to_owned(), problem })
}

/// [`read_text`], for a stream such as standard input. `name` is what an error calls it.
pub fn read_stream(stream: impl io::Read, name: &Path) -> Result<String, ReadError> {
    let text = read_up_to_limit(stream, 0).and_then(|bytes| decode(&bytes));
    text.map_err(|problem| ReadError { path: name.to_owned(), problem })
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Problem> {
    let file = File::open(path)?;
    let size =
        usize::try_from(file.metadata()?.len()).ok().filter(|&size| size <= MAX_BYTES).ok_or(Problem::TooLarge)?;
    read_up_to_limit(file, size)
}

fn read_up_to_limit(stream: impl io::Read, size: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::with_capacity(size + 1);
    // A pipe has no size to go by.
    stream.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES { Err(Problem::TooLarge) } else { Ok(bytes) }
}

pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if memchr::memchr(0, text.as_bytes()).is_some() {
        Err(Problem::Binary)
    } else if is_malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        Err(Problem::Encoding { line, encoding: encoding.name(), approximation: text.into_owned() })
    } else {
        Ok(text.into_owned())
    }
}
