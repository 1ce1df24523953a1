//! What can go wrong with a request.

use std::io;
use std::path::PathBuf;

use reqwest::header::LOCATION;
use reqwest::{Response, StatusCode};
use serde::Deserialize;

use super::{Address, CA_FILE};
use crate::message::remove_credentials;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Setting(String),
    /// The server said no. `body` is all that it said.
    #[error("{message}")]
    Refused { status: StatusCode, message: String, body: serde_json::Value },
    #[error("{server} cannot be reached: {cause}{}", if *may_have_arrived { "; the request may have arrived" } else { "" })]
    Lost { server: String, cause: String, may_have_arrived: bool },
    #[error("no secure connection to {server} can be made: {cause}; {CA_FILE} names a private authority's certificate")]
    Untrusted { server: String, cause: String },
    #[error("{server} does not answer as aproc's server does: {why}")]
    Strange { server: String, why: String },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
}

impl Error {
    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    /// Whether the same request may succeed a little later.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Lost { .. } | Self::Refused { status: StatusCode::SERVICE_UNAVAILABLE, .. })
    }

    pub(super) fn lost(address: &Address, error: &reqwest::Error) -> Self {
        let (server, cause) = (address.to_string(), root_cause(error));
        // TLS reports a bad certificate as invalid data, inside another I/O error.
        let kinds = chain(error).filter_map(|error| error.downcast_ref::<io::Error>()).flat_map(|outer| {
            [Some(outer), outer.get_ref().and_then(|inner| inner.downcast_ref())].into_iter().flatten()
        });
        if error.is_connect() && kinds.map(io::Error::kind).any(|kind| kind == io::ErrorKind::InvalidData) {
            return Self::Untrusted { server, cause };
        }
        Self::Lost { server, cause, may_have_arrived: !error.is_connect() }
    }

    pub(super) async fn of(address: &Address, response: Response) -> Self {
        #[derive(Deserialize)]
        struct Said {
            error: String,
        }
        let (server, status) = (address.to_string(), response.status());
        if let Some(target) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
            let mut why = format!("it redirects to {}", String::from_utf8_lossy(target.as_bytes()));
            remove_credentials(&mut why);
            return Self::Strange { server, why: why + ", and a token is never sent on" };
        }
        let body: serde_json::Value = response.json().await.unwrap_or_default();
        match (Said::deserialize(&body), status) {
            (Ok(Said { error: mut message }), _) => {
                remove_credentials(&mut message);
                Self::Refused { status, message, body }
            }
            (_, StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT) => {
                Self::Lost { server, cause: format!("its proxy says {status}"), may_have_arrived: true }
            }
            _ => Self::Strange { server, why: format!("it, or a proxy before it, says {status}") },
        }
    }
}

fn chain(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |error| error.source())
}

/// The innermost cause, which is the one that says what happened.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    chain(error).last().map(ToString::to_string).unwrap_or_default()
}
