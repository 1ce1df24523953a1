//! Why a request was not served. Each message is for the caller, but for that of `Failed`.

use crate::event::RunId;
use crate::{runner, store, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unidentified(&'static str),
    #[error("{0}")]
    Forbidden(String),
    /// It is not there, or is not the caller's to know of.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Bad(String),
    /// The request is sound, and things are not as it supposes.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    TooMany(String),
    /// The server's own fault. It may name the server's files, so it is for the log.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn no_run(run: RunId) -> Self {
        Self::NotFound(format!("there is no run {run} that you have a part in"))
    }
}

impl From<runner::Error> for Error {
    fn from(error: runner::Error) -> Self {
        use runner::Error::{Broken, NeverStarted, Stopped, Store, Unable, UnknownRun};
        match error {
            UnknownRun(run) => Self::no_run(run),
            NeverStarted(_) | Unable(_) | Broken { .. } => Self::Conflict(error.to_string()),
            Stopped(_) | Store(_) => Self::Failed(error.to_string()),
        }
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<workspace::Error> for Error {
    fn from(error: workspace::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
