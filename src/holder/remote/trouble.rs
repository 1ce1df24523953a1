//! What went wrong with a request, and above all whether the work could have been done.

use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::{Response, StatusCode};
use serde_json::Value;

use super::{LONGEST_RETRY_AFTER, Remote, media_type, retry_after};
use crate::engine::Reply;
use crate::event::{BadPieceName, Fault};
use crate::holder::fetch;
use crate::holder::reply::Unread;
use crate::message::remove_credentials;

const ERROR_READ: usize = 64 << 10;
const ERROR_QUOTED: usize = 1000;
/// Anything shorter would be found in most words.
const SHORTEST_KEY_IN_ERRORS: usize = 4;

#[derive(Debug)]
pub struct Trouble {
    pub done: Done,
    pub fault: Fault,
    pub cause: String,
    pub status: Option<StatusCode>,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Done {
    /// The agent did not take the work, and might on another try.
    NotYet,
    /// It did not take the work, and would not as things stand.
    No,
    Perhaps,
    /// It took the work, and cannot be asked what became of it.
    Unknown,
}

impl Trouble {
    fn new(done: Done, fault: Fault, cause: impl Display) -> Self {
        Self { done, fault, cause: cause.to_string(), status: None, retry_after: None }
    }

    pub fn unfit(fault: Fault, cause: impl Display) -> Self {
        Self::new(Done::No, fault, cause)
    }

    pub fn doubt(fault: Fault, cause: impl Display) -> Self {
        Self::new(Done::Perhaps, fault, cause)
    }

    pub fn bad_reply(cause: impl Display) -> Self {
        Self::doubt(Fault::ModelOutput, cause)
    }

    pub fn may_pass(&self) -> bool {
        self.done != Done::Unknown && matches!(self.fault, Fault::Network | Fault::Crashed)
    }

    /// The same trouble, met before any work was sent.
    pub fn before_sending(self) -> Self {
        match self.may_pass() {
            true => Self { done: Done::NotYet, ..self },
            false => Self { done: Done::No, fault: Fault::Setting, ..self },
        }
    }

    /// The same trouble, met once the agent had taken the work.
    pub fn while_reading_back(self) -> Self {
        match self.done {
            Done::Unknown => self,
            Done::Perhaps if self.fault == Fault::ModelOutput => self,
            _ => Self::new(Done::Unknown, Fault::Network, format!("it took the work, but then {}", self.cause)),
        }
    }

    /// As a job that is being read back reports it.
    pub fn lost_if_unknown(self) -> Self {
        if self.done == Done::Unknown { Self { fault: Fault::Lost, ..self } } else { self }
    }

    pub(super) fn reply(&self, cause: String) -> Reply {
        let pause = self.retry_after.and_then(|pause| pause.min(LONGEST_RETRY_AFTER).try_into().ok());
        match (self.done != Done::NotYet, pause) {
            (taken, Some(pause)) => Reply::Busy { fault: self.fault, cause, taken, pause },
            (true, None) => Reply::Failed { fault: self.fault, cause },
            (false, None) => Reply::NotTaken { fault: self.fault, cause },
        }
    }
}

impl From<reqwest::Error> for Trouble {
    fn from(error: reqwest::Error) -> Self {
        // The rest of an address may be a secret.
        let at = error.url().map_or("it".into(), |url| url.origin().ascii_serialization());
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last().unwrap_or(&error);
        if error.is_builder() {
            Self::unfit(Fault::Setting, format!("no request could be made: {root}"))
        } else if error.is_connect() {
            Self::new(Done::NotYet, Fault::Network, format!("{at} could not be reached: {root}"))
        } else {
            Self::doubt(Fault::Network, format!("the connection was cut before its reply was whole: {root}"))
        }
    }
}

impl From<Unread> for Trouble {
    fn from(unread: Unread) -> Self {
        Self::doubt(unread.fault(), unread)
    }
}

impl From<BadPieceName> for Trouble {
    fn from(bad: BadPieceName) -> Self {
        Self::bad_reply(bad)
    }
}

impl Remote {
    /// What a response that is no success means.
    pub(super) async fn refusal(&self, mut response: Response) -> Trouble {
        let status = response.status();
        let (done, fault) = match status.as_u16() {
            408 | 425 | 429 => (Done::NotYet, Fault::Network),
            401 | 403 | 407 => (Done::NotYet, Fault::Setting),
            301 | 307 | 308 | 404 | 405 | 410 => (Done::No, Fault::Setting),
            // The same key is at work already.
            409 => (Done::Perhaps, Fault::Network),
            400..500 => (Done::No, Fault::Input),
            // A 302 or a 303 may come once the work is done.
            ..400 => (Done::Perhaps, Fault::ModelOutput),
            _ => (Done::Perhaps, Fault::Crashed),
        };
        let location = response.headers().get(LOCATION).and_then(|to| to.to_str().ok());
        let said = match location.filter(|_| status.is_redirection()) {
            Some(to) => format!("no redirect is followed, and this one leads to {to}"),
            None => error_text(&mut response).await,
        };
        let cause = format!("it answered {status}{}", self.quoted(&said));
        Trouble { done, fault, cause, status: Some(status), retry_after: retry_after(&response) }
    }

    /// An agent's own error text, to follow a cause. It is cut last, so that no part of a key can be left.
    pub fn quoted(&self, said: &str) -> String {
        let mut said = self.without_key(said.trim().into(), SHORTEST_KEY_IN_ERRORS);
        remove_credentials(&mut said);
        let kept = &said[..said.floor_char_boundary(ERROR_QUOTED)];
        if said.is_empty() { said } else { format!(": {kept}{}", if kept.len() < said.len() { "…" } else { "" }) }
    }

    /// The same for an error in JSON, in any of its usual shapes.
    pub fn quoted_json(&self, error: &Value) -> String {
        self.quoted(&message_in(error))
    }
}

fn message_in(error: &Value) -> String {
    let said = ["/error/message", "/message", "/error", "/detail", "/text", ""];
    said.iter().find_map(|at| error.pointer(at)?.as_str()).map_or_else(|| error.to_string(), str::to_owned)
}

async fn error_text(response: &mut Response) -> String {
    let mut bytes = Vec::new();
    while bytes.len() < ERROR_READ
        && let Ok(Ok(Some(chunk))) = tokio::time::timeout(super::LAST_CALL, response.chunk()).await
    {
        bytes.extend(chunk);
    }
    let text = String::from_utf8_lossy(&bytes);
    match serde_json::from_str(&text) {
        Ok(json) => message_in(&json),
        Err(_) if media_type(response).is_some_and(|media| media.subtype() == "html") => {
            fetch::reading(&text).unwrap_or_default()
        }
        Err(_) => text.into_owned(),
    }
}
