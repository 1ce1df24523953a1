//! What a request came to, and how a request that comes twice is taken once.

use serde::{Deserialize, Serialize};

use super::{Desk, Error, Opened, Receipt};
use crate::digest::Digest;
use crate::engine::{Heard, Refusal};
use crate::event::RunId;
use crate::record::Commitment;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Begun {
    /// The run to follow from here. It is shown with that run's status.
    #[serde(skip)]
    pub run: RunId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    /// The request had come before, and this is what it came to then.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commitments: Option<Vec<Commitment>>,
}

/// Tells a request from every other of its sender's.
#[derive(Clone, Debug)]
pub struct Once {
    pub sender: String,
    pub key: String,
    /// Of all that the request says.
    pub request: Digest,
}

impl Begun {
    pub fn at(run: RunId) -> Self {
        Self { run, ..Self::default() }
    }

    pub fn opened(opened: &Opened) -> Self {
        let (run, joined) = (opened.run(), matches!(opened, Opened::Joined(_)));
        let note = joined.then(|| format!("the trigger was joined to run {run}, which was already in flight"));
        Self { joined, note, ..Self::at(run) }
    }
}

impl Desk {
    pub fn begun(&mut self, Receipt { run, heard }: Receipt) -> Result<Begun, Error> {
        Ok(match heard {
            Err(refusal) => Begun { refused: Some(refusal), ..Begun::at(run) },
            Ok(Heard::Noted(note)) => Begun { note: Some(note), ..Begun::at(run) },
            Ok(Heard::Commitments) => Begun { commitments: Some(self.commitments(run)?), ..Begun::at(run) },
            Ok(_) => Begun::at(run),
        })
    }

    /// What came of this key before, with the digest of the request that it came with.
    pub fn recall(&self, once: &Once) -> Result<Option<(Digest, Begun)>, Error> {
        let Some((request, answer)) = self.store.request(&once.sender, &once.key)? else { return Ok(None) };
        let (run, begun) = serde_json::from_str(&answer).map_err(|error| Error::Unable(error.to_string()))?;
        Ok(Some((request, Begun { run, repeated: true, ..begun })))
    }

    /// It is part of the request's own commit, so no crash can come between the two.
    pub fn remember(&self, once: &Once, begun: &Begun) -> Result<(), Error> {
        let answer = serde_json::to_string(&(begun.run, begun)).map_err(|error| Error::broken(begun.run, error))?;
        Ok(self.store.put_request(&once.sender, &once.key, once.request, &answer)?)
    }
}
