//! The agent's card, as one caller sees it.

use std::collections::HashMap;

use a2a::{AgentCapabilities, AgentCard, AgentInterface, AgentSkill, HttpAuthSecurityScheme, SecurityScheme};

use super::Session;
use crate::agent::FORMS;
use crate::agent::package::Identity;
use crate::service::{Error, ProcessView};

const SCHEME: &str = "bearer";

fn skill(id: &str, name: &str, description: &str, examples: Vec<String>) -> AgentSkill {
    AgentSkill {
        id: id.into(),
        name: name.into(),
        description: description.into(),
        tags: vec!["process".into()],
        examples: Some(examples),
        input_modes: None,
        output_modes: None,
        security_requirements: None,
    }
}

fn starting(ProcessView { id, name, goal, carries, .. }: &ProcessView) -> AgentSkill {
    let items = carries.iter().filter(|item| item.required).map(|item| format!(" carry {}=\"WORDS\"", item.key));
    let example = format!("start {id}{}", items.collect::<String>());
    skill(id, name.as_ref().unwrap_or(id), goal.as_ref().unwrap_or(id), vec![example])
}

impl Session {
    /// Each process that the caller may start is a skill.
    pub fn card(&self) -> Result<AgentCard, Error> {
        let Identity { name, description, provider, documentation_url, icon_url } =
            Identity::of(&self.service.site().workspace.root).map_err(|error| Error::Failed(error.to_string()))?;
        let examples = ["processes", "run 12: status", "run 12 ask 12.1: yes"].map(String::from).into();
        let mut skills = vec![skill("run-a-process", "Run a process", FORMS, examples)];
        skills.extend(self.service.processes(&self.caller)?.iter().filter(|process| process.may_start).map(starting));
        let bearer = HttpAuthSecurityScheme { scheme: "Bearer".into(), description: None, bearer_format: None };
        let modes = ["text/plain", "application/json", "*/*"].map(String::from);
        Ok(AgentCard {
            name,
            description,
            version: env!("CARGO_PKG_VERSION").into(),
            supported_interfaces: vec![AgentInterface::new(
                format!("{}/a2a", self.address),
                a2a::TRANSPORT_PROTOCOL_JSONRPC,
            )],
            capabilities: AgentCapabilities {
                streaming: Some(true),
                push_notifications: Some(false),
                ..AgentCapabilities::default()
            },
            default_input_modes: modes.to_vec(),
            default_output_modes: modes.into(),
            skills,
            provider,
            documentation_url,
            icon_url,
            security_schemes: Some(HashMap::from([(SCHEME.into(), SecurityScheme::HttpAuth(bearer))])),
            security_requirements: Some(vec![HashMap::from([(SCHEME.into(), Vec::new())])]),
            signatures: None,
        })
    }
}
