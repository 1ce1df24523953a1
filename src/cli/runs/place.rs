//! Which workspace a command means, who is giving it, and the files that they attach.

use std::path::{Path, PathBuf};

use crate::cli::{Exit, Failure};
use crate::event::{Identified, PieceName, RunId, Sender};
use crate::holder::enclosing_job;
use crate::runner::{Desk, Error};
use crate::store::Store;
use crate::workspace::Workspace;

/// A file, and the name that it will have as a piece.
pub type Attachment = (PieceName, PathBuf);

#[derive(clap::Args)]
pub struct Place {
    /// The workspace's folder [default: that of the nearest aproc.toml]
    #[arg(long, short = 'w', value_name = "FOLDER", global = true)]
    workspace: Option<PathBuf>,
}

#[derive(Clone, Default, clap::Args)]
pub struct Speaker {
    /// Who is speaking [default: the operating system's user]
    #[arg(long = "as", value_name = "NAME")]
    pub(super) name: Option<String>,
}

impl Place {
    pub fn is_named(&self) -> bool {
        self.workspace.is_some()
    }

    /// For a command that has no form for a server.
    pub fn workspace(&self) -> Result<Workspace, Failure> {
        if server_is_inherited() && !self.is_named() {
            return Err(Failure::unusable(
                "APROC_SERVER is set, and this command works only on a workspace on this machine; name one with `-w FOLDER`",
            ));
        }
        self.workspace_of(Path::new("."))
    }

    /// The workspace above a document, or else the one above the current folder.
    pub fn workspace_of(&self, document: &Path) -> Result<Workspace, Failure> {
        Ok(match (&self.workspace, crate::settings::locate(document)) {
            (Some(named), _) => Workspace::find(named)?,
            (None, Some(root)) => Workspace::open(root)?,
            (None, None) => Workspace::find(Path::new("."))?,
        })
    }
}

pub fn server_is_inherited() -> bool {
    std::env::var_os("APROC_SERVER").is_some_and(|address| !address.is_empty())
}

/// The workspace's desk, if it has had any run. It makes no store where there is none.
pub fn existing_desk(workspace: &Workspace) -> Result<Option<Desk>, Error> {
    Store::exists(&workspace.state_folder()).then(|| Desk::open(workspace)).transpose()
}

/// The desk of a workspace that should hold `run`.
pub fn desk_for(workspace: &Workspace, run: RunId) -> Result<Desk, Failure> {
    Ok(existing_desk(workspace)?.ok_or(Error::UnknownRun(run))?)
}

/// The operating system's user. In a container it may have only a number.
pub fn account() -> String {
    whoami::username().unwrap_or_else(|_| format!("uid {}", rustix::process::geteuid().as_raw()))
}

impl Speaker {
    pub fn sender(&self, workspace: &Workspace) -> Result<Sender, Failure> {
        if let Some(agent) = enclosing_job(&workspace.state_folder()) {
            return Ok(Sender { name: agent.into(), identified: Identified::Job });
        }
        let name = workspace.directory.spelling(&self.name()?);
        Ok(Sender { name, identified: Identified::Account(account().into()) })
    }

    pub fn name(&self) -> Result<String, Failure> {
        let name = self.name.clone().unwrap_or_else(account);
        if name.trim().is_empty() || name.len() > 320 || name.contains(char::is_control) {
            return Err(Failure::new(Exit::Unusable, "`--as` takes a name: one line of at most 320 bytes"));
        }
        Ok(name)
    }
}

/// Each file, under its own name.
pub fn attachments(paths: &[PathBuf]) -> Result<Vec<Attachment>, Failure> {
    let mut files: Vec<Attachment> = Vec::new();
    for path in paths {
        let unusable = |why: &str| Failure::new(Exit::Unusable, format!("cannot attach {}: {why}", path.display()));
        let name =
            path.file_name().and_then(|name| name.to_str()).ok_or_else(|| unusable("it has no file name in UTF-8"))?;
        if path.metadata().map_err(|error| unusable(&error.to_string()))?.is_dir() {
            return Err(unusable("it is a folder; attach its files, or an archive"));
        } else if files.iter().any(|(other, _)| other.as_str() == name) {
            return Err(unusable("another attachment has the same name"));
        }
        files.push((PieceName::try_from(name.to_owned())?, path.clone()));
    }
    Ok(files)
}
