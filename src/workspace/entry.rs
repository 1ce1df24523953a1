//! Reads one `[agents.NAME]` entry.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::config::Time;
use super::{Backend, Endpoint, Key, Model, Program, Setup};
use crate::engine::Agent;
use crate::money::Money;
use crate::plan::MediaType;

const PROGRAMS: &[&str] = &["command", "acp"];
const ADDRESSES: &[&str] = &["url", "a2a", "model"];
/// Members of a model's request that the runner sets, or whose replies it could not read.
const RESERVED_PARAMETERS: [&str; 6] = ["model", "messages", "stream", "n", "tools", "functions"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct AgentEntry {
    command: Option<Vec<String>>,
    url: Option<String>,
    a2a: Option<String>,
    acp: Option<Vec<String>>,
    model: Option<String>,
    cwd: Option<PathBuf>,
    env: Option<BTreeMap<String, String>>,
    pass_env: Option<Vec<String>>,
    pub key_env: Option<String>,
    key_header: Option<String>,
    endpoint: Option<String>,
    system: Option<String>,
    parameters: Option<Map<String, Value>>,
    max_jobs: Option<NonZeroU16>,
    timeout: Option<Time>,
    reaches_outside: Option<bool>,
    #[serde(default)]
    idempotent: bool,
    price: Option<Money>,
    #[serde(default)]
    agreed: bool,
    #[serde(default)]
    accepts: Vec<String>,
}

impl AgentEntry {
    /// `keys` are the variables that any of the workspace's agents takes its key from.
    pub fn read(&self, root: &Path, keys: &[String]) -> Result<(Agent, Setup), String> {
        let backend = self.backend(root, keys)?;
        Ok((self.agent()?, Setup { backend, max_jobs: self.max_jobs.map(|most| most.get().into()) }))
    }

    fn agent(&self) -> Result<Agent, String> {
        if self.timeout.as_ref().is_some_and(|time| time.0.is_zero()) {
            return Err("`timeout` must be more than zero".into());
        } else if let Some(bad) = self.accepts.iter().find(|media| !media.contains('/')) {
            return Err(format!("`accepts` lists media types such as \"application/json\", and \"{bad}\" is not one"));
        }
        Ok(Agent {
            reaches_outside: self.reaches_outside.unwrap_or(Agent::default().reaches_outside),
            idempotent: self.idempotent,
            price: self.price.clone().filter(|price| !price.amount.is_zero()),
            agreed: self.agreed,
            timeout: self.timeout.as_ref().map(|time| time.0),
            accepts: self.accepted(),
        })
    }

    fn accepted(&self) -> Vec<MediaType> {
        self.accepts.iter().map(|media| MediaType(media.to_lowercase())).collect()
    }

    fn backend(&self, root: &Path, keys: &[String]) -> Result<Backend, String> {
        let (kind, backend) = match (&self.command, &self.acp, &self.url, &self.a2a, &self.model) {
            (Some(line), None, None, None, None) => ("command", self.program(line, root, keys).map(Backend::Command)),
            (None, Some(line), None, None, None) => ("acp", self.program(line, root, keys).map(Backend::Acp)),
            (None, None, Some(address), None, None) => ("url", self.endpoint("url", address).map(Backend::Http)),
            (None, None, None, Some(address), None) => ("a2a", self.endpoint("a2a", address).map(Backend::A2a)),
            (None, None, None, None, Some(name)) => ("model", self.model(name).map(Backend::Model)),
            (None, None, Some(_), None, Some(_)) => return Err("a model's address is `endpoint`, and not `url`".into()),
            _ => return Err("an agent has exactly one of `command`, `url`, `a2a`, `acp` and `model`".into()),
        };
        let particular = [
            ("cwd", self.cwd.is_some(), PROGRAMS),
            ("env", self.env.is_some(), PROGRAMS),
            ("pass-env", self.pass_env.is_some(), PROGRAMS),
            ("key-env", self.key_env.is_some(), ADDRESSES),
            ("key-header", self.key_header.is_some(), ADDRESSES),
            ("endpoint", self.endpoint.is_some(), &["model"]),
            ("system", self.system.is_some(), &["model"]),
            ("parameters", self.parameters.is_some(), &["model"]),
        ];
        match particular.iter().find(|(_, is_set, kinds)| *is_set && !kinds.contains(&kind)) {
            Some((setting, _, kinds)) => {
                Err(format!("`{setting}` goes with `{}`, and not `{kind}`", kinds.join("` or `")))
            }
            None => backend,
        }
    }

    fn program(&self, line: &[String], root: &Path, keys: &[String]) -> Result<Program, String> {
        if line.first().is_none_or(String::is_empty) {
            return Err("the command line must start with a program".into());
        }
        let env = self.env.clone().unwrap_or_default();
        let is_its_own = |key: &String| env.contains_key(key) || self.pass_env.iter().flatten().any(|own| own == key);
        Ok(Program {
            command: line.to_vec(),
            cwd: self.cwd.as_ref().map_or_else(|| root.to_owned(), |cwd| root.join(cwd)),
            withheld: keys.iter().filter(|key| !is_its_own(key)).cloned().collect(),
            env,
        })
    }

    fn endpoint(&self, setting: &str, address: &str) -> Result<Endpoint, String> {
        if self.key_header.is_some() && self.key_env.is_none() {
            return Err("`key-header` needs `key-env`, the variable that holds the key".into());
        }
        let key = self.key_env.clone().map(|variable| Key::new(variable, self.key_header.clone()));
        Endpoint::new(setting, address, key.transpose()?)
    }

    fn model(&self, name: &str) -> Result<Model, String> {
        let address = self.endpoint.as_ref().ok_or(
            "`model` needs `endpoint`, the address of an OpenAI-compatible API, such as \"http://127.0.0.1:8080/v1\"",
        )?;
        let parameters = self.parameters.clone().unwrap_or_default();
        if name.trim().is_empty() {
            return Err("`model` is the name that the endpoint knows the model by, and cannot be empty".into());
        } else if let Some(reserved) = RESERVED_PARAMETERS.iter().find(|name| parameters.contains_key(**name)) {
            return Err(format!("`parameters` cannot set `{reserved}`"));
        }
        let endpoint = self.endpoint("endpoint", address)?;
        Ok(Model { name: name.to_owned(), endpoint, system: self.system.clone(), parameters, accepts: self.accepted() })
    }
}
