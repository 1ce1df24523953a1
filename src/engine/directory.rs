//! What the engine knows of a workspace: its people, its agents, its roster and its run settings.

use std::collections::HashMap;

use jiff::SignedDuration;
use jiff::tz::TimeZone;

use crate::event::People;
use crate::money::Money;
use crate::plan::{MediaType, Name, role_key};

#[derive(Clone, Debug, Default)]
pub struct Directory {
    /// People by name and by e-mail address, and agents by name. Keys are from [`role_key`].
    pub names: HashMap<String, Holder>,
    pub roster: HashMap<String, Holder>,
    pub agents: HashMap<Name, Agent>,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Holder {
    Agent(Name),
    People(People),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub reaches_outside: bool,
    pub idempotent: bool,
    pub price: Option<Money>,
    /// Its price is covered by a standing agreement, and needs no budget.
    pub agreed: bool,
    pub timeout: Option<SignedDuration>,
    /// The media types that it can take. Empty when it takes any.
    pub accepts: Vec<MediaType>,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            reaches_outside: true,
            idempotent: false,
            price: None,
            agreed: false,
            timeout: None,
            accepts: Vec::new(),
        }
    }
}

impl Agent {
    /// Sending it the same work twice does no harm.
    pub fn is_repeatable(&self) -> bool {
        self.idempotent || !self.is_costly()
    }

    pub fn is_costly(&self) -> bool {
        self.price.is_some() || self.reaches_outside
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// Further tries after a fault in the work.
    pub attempts: u32,
    /// Further tries after a fault around the work.
    pub infrastructure_attempts: u32,
    /// The pause before the first retry, doubled for each one after.
    pub backoff: SignedDuration,
    /// The most sends that one run may make.
    pub allowance: u32,
    pub time_zone: TimeZone,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            attempts: 1,
            infrastructure_attempts: 2,
            backoff: SignedDuration::from_millis(500),
            allowance: 100_000,
            time_zone: TimeZone::UTC,
        }
    }
}

impl Directory {
    pub fn add_person(&mut self, name: &str) {
        self.names.insert(role_key(name), Holder::People(People::one(name.into())));
    }

    pub fn add_agent(&mut self, name: &str, agent: Agent) {
        self.names.insert(role_key(name), Holder::Agent(name.into()));
        self.agents.insert(name.into(), agent);
    }

    /// The person or agent of that name.
    pub fn named(&self, name: &str) -> Option<&Holder> {
        self.names.get(&role_key(name))
    }

    /// The holder of a role in the roster, or else the person or agent of that name.
    pub fn holder(&self, role: &str) -> Option<&Holder> {
        let key = role_key(role);
        self.roster.get(&key).or_else(|| self.names.get(&key))
    }

    /// The one spelling of a person's or an agent's name. A stranger's stays as given.
    pub fn spelling(&self, name: &str) -> Name {
        match self.named(name) {
            Some(Holder::Agent(name)) => name.clone(),
            Some(Holder::People(people)) => people.names[0].clone(),
            None => name.into(),
        }
    }
}
