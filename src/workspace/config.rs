//! Reads `aproc.toml`. An unknown setting, or a name that stands for nobody, is an error.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::Deserialize;

use super::Workspace;
use super::entry::AgentEntry;
use crate::engine::{Directory, Holder, role_key};
use crate::event::People;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    people: BTreeMap<String, Person>,
    agents: BTreeMap<String, AgentEntry>,
    roster: BTreeMap<String, Holders>,
    run: RunSettings,
    #[serde(rename = "check")]
    _check: crate::settings::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Person {
    email: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a name, { any = [names] } or { all = [names] }")]
enum Holders {
    One(String),
    Several(Several),
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Several {
    Any(Vec<String>),
    All(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct RunSettings {
    retry: Retry,
    allowance: Option<u32>,
    max_jobs: Option<std::num::NonZeroU16>,
    time_zone: Option<String>,
    fetch: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Retry {
    attempts: Option<u32>,
    infrastructure_attempts: Option<u32>,
    backoff: Option<Time>,
}

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Time(pub SignedDuration);

impl TryFrom<toml::Value> for Time {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let time = match value {
            toml::Value::Integer(seconds) => Some(SignedDuration::from_secs(seconds)),
            toml::Value::Float(seconds) => SignedDuration::try_from_secs_f64(seconds).ok(),
            toml::Value::String(text) => {
                text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())).ok()
            }
            _ => None,
        };
        time.filter(|time| !time.is_negative())
            .map(Self)
            .ok_or("write a length of time, such as \"90s\", \"5 minutes\" or \"2 days\"")
    }
}

pub fn read(text: &str, mut workspace: Workspace) -> Result<Workspace, String> {
    let config: Config = toml::from_str(text).map_err(|error| error.to_string().trim_end().to_owned())?;
    let directory = &mut workspace.directory;
    for (name, person) in &config.people {
        require_new(directory, name)?;
        directory.add_person(name);
        if let Some(email) = person.email.as_ref().filter(|email| role_key(email) != role_key(name)) {
            require_new(directory, email)?;
            directory.names.insert(role_key(email), Holder::People(People::one(name.as_str().into())));
        }
    }
    let keys: Vec<_> = config.agents.values().filter_map(|entry| entry.key_env.clone()).collect();
    for (name, entry) in config.agents {
        require_new(directory, &name)?;
        let (agent, setup) = entry.read(&workspace.root, &keys).map_err(|why| format!("[agents.{name}]: {why}"))?;
        directory.add_agent(&name, agent);
        workspace.agents.insert(name.into(), setup);
    }
    for (role, holders) in config.roster {
        let holder = holder(directory, holders).map_err(|why| format!("[roster] \"{role}\": {why}"))?;
        if directory.roster.insert(role_key(&role), holder).is_some() {
            return Err(format!("[roster] names \"{role}\" twice; case and `(person)` do not tell roles apart"));
        }
    }
    let (run, settings) = (config.run, &mut directory.settings);
    settings.attempts = run.retry.attempts.unwrap_or(settings.attempts);
    settings.infrastructure_attempts = run.retry.infrastructure_attempts.unwrap_or(settings.infrastructure_attempts);
    settings.backoff = run.retry.backoff.map_or(settings.backoff, |time| time.0);
    settings.allowance = run.allowance.unwrap_or(settings.allowance);
    let named_zone = run
        .time_zone
        .map(|zone| TimeZone::get(&zone).map_err(|_| format!("[run] time-zone: there is no zone \"{zone}\"")));
    settings.time_zone = named_zone.transpose()?.unwrap_or_else(TimeZone::system);
    workspace.max_jobs = run.max_jobs.map_or(workspace.max_jobs, |most| most.get().into());
    for address in run.fetch {
        let url = address.parse::<reqwest::Url>().ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        workspace.fetchable.push(
            url.ok_or(format!("[run] fetch: \"{address}\" is not an address such as \"https://example.com/docs/\""))?,
        );
    }
    Ok(workspace)
}

fn require_new(directory: &Directory, name: &str) -> Result<(), String> {
    match directory.named(name) {
        _ if name.trim().is_empty() || name.contains(char::is_control) => Err(format!("{name:?} cannot be a name")),
        Some(_) => Err(format!("\"{name}\" names two people or agents; case does not tell names apart")),
        None => Ok(()),
    }
}

fn holder(directory: &Directory, holders: Holders) -> Result<Holder, String> {
    let known =
        |name: &String| directory.named(name).cloned().ok_or(format!("\"{name}\" is not under [people] or [agents]"));
    let (listed, all) = match holders {
        Holders::One(name) => return known(&name),
        Holders::Several(Several::Any(names)) => (names, false),
        Holders::Several(Several::All(names)) => (names, true),
    };
    let mut names = Vec::new();
    for name in &listed {
        match known(name)? {
            Holder::People(person) if names.contains(&person.names[0]) => {
                return Err(format!("\"{name}\" is listed twice"));
            }
            Holder::People(person) => names.extend(person.names),
            Holder::Agent(_) => return Err(format!("\"{name}\" is an agent, and only people share a role")),
        }
    }
    let all = all && names.len() > 1;
    if names.is_empty() { Err("the list is empty".into()) } else { Ok(Holder::People(People { names, all })) }
}
