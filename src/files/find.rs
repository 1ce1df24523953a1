//! Finds the documents and test cases in a folder.

use std::path::{Path, PathBuf};

use super::{Problem, ReadError};
use crate::check::FileKind;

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
            Err(error) => errors.push(ReadError::other(folder, error)),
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

/// The folder that holds `file`, which is `.` for a bare name.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}
