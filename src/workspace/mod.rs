//! A workspace: its `aproc.toml`, its library of documents, and the folder that holds its runs.

mod backend;
mod config;
mod entry;
mod library;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use backend::{Backend, Endpoint, Key, Model, Program, Setup, is_loopback};
pub use library::{Document, Library};

use crate::engine::Directory;
use crate::files;
use crate::message::remove_credentials;
use crate::plan::Name;
use crate::settings::{self, CONFIG};

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    pub directory: Directory,
    /// Each agent that has an entry in `aproc.toml`.
    pub agents: HashMap<Name, Setup>,
    /// The most commands that one runner has going at once.
    pub max_jobs: usize,
    /// A `map … as page` line fetches only addresses at or under one of these.
    pub fetchable: Vec<reqwest::Url>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no aproc.toml was found in {} or any folder above it; an empty one is enough to start with", .0.display())]
    NotFound(PathBuf),
    #[error(transparent)]
    Unreadable(#[from] files::ReadError),
    #[error("{}: {cause}", path.display())]
    Config { path: PathBuf, cause: String },
}

impl Workspace {
    /// A workspace with nobody in it, for a program that adds its own people and agents.
    pub fn empty(root: impl Into<PathBuf>) -> Self {
        Self {
            root: root.into(),
            directory: Directory::default(),
            agents: HashMap::new(),
            max_jobs: 200,
            fetchable: Vec::new(),
        }
    }

    pub fn find(path: &Path) -> Result<Self, Error> {
        Self::open(settings::locate(path).ok_or_else(|| Error::NotFound(path.canonicalize().unwrap_or(path.into())))?)
    }

    pub fn open(root: PathBuf) -> Result<Self, Error> {
        let path = root.join(CONFIG);
        config::read(&files::read_text(&path)?, Self::empty(root)).map_err(|mut cause| {
            // An error quotes its line.
            remove_credentials(&mut cause);
            Error::Config { path, cause }
        })
    }

    /// Where runs are kept.
    pub fn state_folder(&self) -> PathBuf {
        self.root.join(".aproc")
    }
}
