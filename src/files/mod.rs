//! Reads and rewrites files as text, and finds the documents in a folder.

mod rewrite;

use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};

use crate::check::FileKind;
use crate::syntax::MAX_BYTES;

pub use rewrite::{WriteError, create, ensure_creatable, rewrite};

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {problem}", path.display())]
pub struct ReadError {
    pub path: PathBuf,
    pub problem: Problem,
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

/// The documents, test cases and Markdown pages under `folder`, sorted, and then anything that
/// could not be listed. Hidden and ignored files are left out, and links to folders are not followed.
pub fn walk(folder: &Path) -> (Vec<PathBuf>, Vec<ReadError>) {
    let (mut paths, mut errors) = (Vec::new(), Vec::new());
    for entry in ignore::WalkBuilder::new(folder).build() {
        match entry {
            Ok(entry) => {
                let is_file = || {
                    entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink() && entry.path().is_file())
                };
                if FileKind::by_name(entry.path()).is_some() && is_file() {
                    paths.push(entry.into_path());
                }
            }
            Err(error) => {
                errors.push(ReadError { path: folder.to_owned(), problem: Problem::Other(io::Error::other(error)) })
            }
        }
    }
    paths.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    (paths, errors)
}

/// The documents, test cases and Markdown pages in `folder` itself, sorted.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = entries.filter(|path| FileKind::by_name(path).is_some() && path.is_file()).collect();
    paths.sort_unstable();
    paths
}

/// The folders in which a test case's document is sought first: its own, and the one above.
pub fn near(case: &Path) -> impl Iterator<Item = &Path> {
    case.ancestors().skip(1).take(2)
}

/// Whether a file that a walk found and that could not be read is Markdown with no process in it.
pub fn is_unrelated_page(error: &ReadError) -> bool {
    FileKind::by_name(&error.path) == Some(FileKind::Page)
        && matches!(&error.problem, Problem::Encoding { approximation, .. } if !approximation.contains("PROCESS:"))
}
