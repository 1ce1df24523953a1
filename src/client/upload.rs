//! Files that go with a request. They are streamed, and read afresh for each try.

use std::fs::File;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::multipart::{Form, Part};
use tempfile::TempPath;

use super::Error;
use crate::event::PieceName;

pub struct Upload {
    /// The name of its part in the form.
    field: String,
    name: PieceName,
    path: PathBuf,
    executable: bool,
    _copy: Option<TempPath>,
}

impl Upload {
    pub fn new(field: impl Into<String>, name: PieceName, path: &Path) -> Result<Self, Error> {
        let open = || {
            let mut file = File::open(path)?;
            let found = file.metadata()?;
            // A pipe can be read only once.
            let mut copy = (!found.is_file()).then(tempfile::NamedTempFile::new).transpose()?;
            copy.iter_mut().try_for_each(|copy| io::copy(&mut file, copy).map(drop))?;
            let copy = copy.map(tempfile::NamedTempFile::into_temp_path);
            let (path, executable) = (copy.as_deref().unwrap_or(path), found.permissions().mode() & 0o100 != 0);
            Ok(Self { field: field.into(), name, path: path.to_owned(), executable, _copy: copy })
        };
        open().map_err(|cause| Error::File { path: path.to_owned(), cause })
    }
}

pub(super) async fn form(body: &serde_json::Value, files: &[Upload]) -> Result<Form, Error> {
    let mut form = Form::new().text("json", body.to_string());
    for Upload { field, name, path, executable, .. } in files {
        let part = Part::file(path).await.map_err(|cause| Error::File { path: path.clone(), cause })?;
        let marks = executable.then(|| (HeaderName::from_static("aproc-executable"), HeaderValue::from_static("true")));
        form = form.part(field.clone(), part.file_name(name.to_string()).headers(marks.into_iter().collect()));
    }
    Ok(form)
}
