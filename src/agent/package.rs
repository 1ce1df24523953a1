//! The files of the agent's package, and the identity that each copy of it is given.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files::{self, ReadError};

pub const CARD: &str = "agent-card.json";

macro_rules! shipped {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../package/agent/", $path)))),*] };
}

/// Each file's path and text. The first is [`CARD`].
pub const FILES: [(&str, &str); 9] = shipped![
    "agent-card.json",
    "aproc.toml",
    "aproc-agent.service",
    "clerk.sh",
    "processes/sign-off.process.txt",
    "INSTRUCTIONS.md",
    "REFUSALS.md",
    "README.md",
    "LICENSE"
];

/// The part of the agent's card that is its deployer's to write.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Identity {
    pub name: String,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<a2a::AgentProvider>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
}

impl Identity {
    pub fn shipped() -> Result<Self, serde_json::Error> {
        serde_json::from_str(FILES[0].1)
    }

    /// The workspace's own, if it has one.
    pub fn of(root: &Path) -> Result<Self, ReadError> {
        let path = root.join(CARD);
        let read = if path.exists() { serde_json::from_str(&files::read_text(&path)?) } else { Self::shipped() };
        read.map_err(|error| ReadError::other(&path, error))
    }
}
