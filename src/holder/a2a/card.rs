//! Reads an agent's card for how to reach it and what it takes.

use a2a::AgentInterface;
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use crate::engine::covers;
use crate::event::Fault;
use crate::holder::remote::{Remote, Trouble};
use crate::plan::MediaType;
use crate::workspace::is_loopback;

const WELL_KNOWN: &str = "/.well-known/agent-card.json";

#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    JsonRpc,
    Rest,
}

pub struct Card {
    pub url: Url,
    pub binding: Binding,
    pub tenant: Option<String>,
    pub streams: bool,
    modes: Vec<MediaType>,
}

/// Only what is used, so that a slip elsewhere in a card stops nothing.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Published {
    supported_interfaces: Vec<AgentInterface>,
    capabilities: Capabilities,
    default_input_modes: Vec<String>,
    skills: Option<Vec<Skill>>,
}

#[derive(Default, Deserialize)]
struct Capabilities {
    streaming: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Skill {
    input_modes: Option<Vec<String>>,
}

impl Card {
    pub async fn of(remote: &Remote) -> Result<Self, Trouble> {
        let published = published(remote).await.map_err(|trouble| {
            Trouble { cause: format!("its agent card could not be read: {}", trouble.cause), ..trouble }
                .before_sending()
        })?;
        let unfit = |why: String| Trouble::unfit(Fault::Setting, why);
        let usable = published.supported_interfaces.iter().filter_map(|interface| {
            let binding = match interface.protocol_binding.as_str() {
                _ if interface.protocol_version.split('.').next() != Some("1") => return None,
                a2a::TRANSPORT_PROTOCOL_JSONRPC => Binding::JsonRpc,
                a2a::TRANSPORT_PROTOCOL_HTTP_JSON => Binding::Rest,
                _ => return None,
            };
            Some((as_reached(remote.url.join(&interface.url).ok()?, &remote.url), binding, &interface.tenant))
        });
        let (url, binding, tenant) = usable
            .min_by_key(|(url, ..)| !remote.is_own(url))
            .ok_or_else(|| unfit("its card offers no A2A 1.0 interface over JSON-RPC or HTTP+JSON".into()))?;
        if !remote.is_own(&url) {
            let elsewhere = url.origin().ascii_serialization();
            return Err(unfit(format!("its card points to {elsewhere}, and work goes only to the origin in `a2a`")));
        }
        let of_skills = published.skills.iter().flatten().flat_map(|skill| skill.input_modes.iter().flatten());
        let modes = published.default_input_modes.iter().chain(of_skills).map(|mode| MediaType(mode.to_lowercase()));
        Ok(Self {
            url,
            binding,
            tenant: tenant.clone().filter(|tenant| !tenant.is_empty()),
            streams: published.capabilities.streaming.unwrap_or(false),
            modes: modes.collect(),
        })
    }

    /// Whether it takes a part of that type. `text/plain` alone promises only that text parts are read.
    pub fn takes(&self, media: &MediaType) -> bool {
        self.modes.iter().any(|mode| mode.0 == "*/*" || (mode.0 != "text/plain" && covers(mode, media)))
    }
}

/// The address is the card itself, or has the card under it or at its root.
async fn published(remote: &Remote) -> Result<Published, Trouble> {
    let read = async |path: &str| {
        let mut url = remote.url.clone();
        url.set_path(path);
        let request = remote.request(Method::GET, url).await?.header(a2a::SVC_PARAM_VERSION, a2a::VERSION);
        remote.json(remote.send(request).await?).await
    };
    let path = remote.url.path().trim_end_matches('/');
    if path.ends_with(".json") {
        return read(path).await;
    }
    match read(&format!("{path}{WELL_KNOWN}")).await {
        Err(trouble) if trouble.status == Some(StatusCode::NOT_FOUND) && !path.is_empty() => read(WELL_KNOWN).await,
        outcome => outcome,
    }
}

/// Many cards name the address that their agent listens on, which is the same server by another name.
fn as_reached(mut url: Url, configured: &Url) -> Url {
    if (is_loopback(&url) || url.host_str() == Some("0.0.0.0")) && url.port() == configured.port() {
        let _ = url.set_host(configured.host_str());
    }
    url
}
