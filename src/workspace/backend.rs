//! Where each agent's work is done: a program to start, or an address to call.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use reqwest::Url;
use reqwest::header::HeaderName;
use serde_json::{Map, Value};

use crate::message::remove_credentials;
use crate::plan::MediaType;

/// What the runner knows of an agent, and the engine does not.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub backend: Backend,
    /// The most jobs that one runner gives it at once.
    pub max_jobs: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Backend {
    Command(Program),
    /// A program that speaks the Agent Client Protocol on its standard streams.
    Acp(Program),
    Http(Endpoint),
    A2a(Endpoint),
    Model(Model),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub command: Vec<String>,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// Variables of the runner's that hold other agents' keys, and that the program must not inherit.
    pub withheld: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub url: Url,
    pub key: Option<Key>,
}

/// Where a key is found, and how it is sent.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub variable: String,
    /// The header that holds it bare. With none, it is a bearer token.
    pub header: Option<HeaderName>,
}

/// A model behind an OpenAI-compatible API.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub name: String,
    pub endpoint: Endpoint,
    pub system: Option<String>,
    /// Further members of each request.
    pub parameters: Map<String, Value>,
    /// The types that the entry says it takes.
    pub accepts: Vec<MediaType>,
}

impl Endpoint {
    /// No error quotes the address, which may be at fault for holding a secret.
    pub(super) fn new(setting: &str, address: &str, key: Option<Key>) -> Result<Self, String> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(format!("`{setting}` must be an address that starts with https:// or http://"))?;
        if !url.username().is_empty() || url.password().is_some() || holds_credential(url.as_str()) {
            Err(format!(
                "`{setting}` has a user, password or key in it; put the key in the environment, and name its variable with `key-env`"
            ))
        } else if key.is_some() && url.scheme() == "http" && !is_loopback(&url) {
            Err(format!(
                "`{setting}` is plain http to another machine, where anyone on the way could read the key; use https"
            ))
        } else {
            Ok(Self { url, key })
        }
    }
}

impl Key {
    pub(super) fn new(variable: String, header: Option<String>) -> Result<Self, String> {
        let is_name = variable.starts_with(|c: char| !c.is_ascii_digit())
            && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || holds_credential(&variable) {
            return Err(
                "`key-env` is the name of an environment variable, such as \"WRITER_KEY\", and never the key".into()
            );
        }
        let header = header.map(HeaderName::try_from).transpose();
        let header = header.map_err(|_| "`key-header` is the name of a header, such as \"X-Api-Key\"")?;
        Ok(Self { variable, header })
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn holds_credential(text: &str) -> bool {
    let mut cleaned = text.to_owned();
    remove_credentials(&mut cleaned);
    cleaned != text
}
