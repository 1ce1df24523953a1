//! Reads a message, as text or as data, into the one command that it stands for.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use crate::event::{Content, Piece, RunId};
use crate::message::request::{self, Addressed, BadRequest, Item, Request, Start};
use crate::message::{self, Verb, remove_credentials};
use crate::money::Money;
use crate::service::{Say, StartRequest};

/// A message, less its sender, who is never read from it.
#[derive(Default)]
pub struct Incoming {
    /// A second message with the same id does nothing.
    pub id: Option<String>,
    /// The run that the channel says it is for.
    pub run: Option<RunId>,
    pub text: String,
    pub data: Option<Value>,
    pub files: Vec<Piece>,
}

pub enum Command {
    Processes,
    Runs,
    Inbox,
    Start(Box<StartRequest>),
    Say(RunId, Say),
    Drive(RunId),
    Continue(RunId),
    Status(RunId),
    Account(RunId),
    Record(RunId),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StartData {
    start: String,
    #[serde(default)]
    words: String,
    #[serde(default)]
    carry: BTreeMap<String, ItemData>,
    #[serde(default)]
    cast: BTreeMap<String, String>,
    subject: Option<String>,
    budget: Option<Money>,
    account: Option<String>,
    driver: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a carried item is a string or {\"file\": NAME}")]
enum ItemData {
    Words(String),
    File { file: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SayData {
    run: Option<String>,
    phase: Option<String>,
    ask: Option<String>,
    message: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DriveData {
    drive: String,
}

impl Command {
    /// The error says why the message is refused.
    pub fn of(message: Incoming) -> Result<Self, String> {
        Self::read(message).map_err(|mut why| {
            remove_credentials(&mut why);
            why
        })
    }

    fn read(Incoming { run: channel, text, data, files, .. }: Incoming) -> Result<Self, String> {
        let mut names = HashSet::new();
        if let Some(twice) = files.iter().find(|file| !names.insert(file.name.as_str())) {
            return Err(format!("two files have the name {}", twice.name));
        }
        let command = match (request(text, data, channel)?, channel) {
            (Request::Run(addressed), _) => to_run(addressed, channel, files.clone())?,
            (_, Some(run)) => return Err(format!("the message is for run {run}, and so cannot be about another")),
            (Request::Start(start), None) => Self::Start(Box::new(start_request(start, files.clone())?)),
            (Request::Processes, None) => Self::Processes,
            (Request::Drive(run), None) => Self::Drive(run_id(&run)?),
            (Request::Runs, None) => Self::Runs,
            (Request::Inbox, None) => Self::Inbox,
        };
        let takes_files = matches!(command, Self::Start(_) | Self::Say(..));
        if takes_files || files.is_empty() { Ok(command) } else { Err("that message takes no files".into()) }
    }
}

fn request(text: String, data: Option<Value>, channel: Option<RunId>) -> Result<Request, String> {
    let is_json = text.trim_start().starts_with('{');
    let unreadable = |error: serde_json::Error| format!("its data cannot be read: {error}");
    let data = match (data, channel) {
        (Some(data), _) if text.trim().is_empty() => data,
        (Some(_), _) => {
            return Err("a message is text or data, and this is both; data with a file name is a file".into());
        }
        (None, _) if is_json => serde_json::from_str(&text).map_err(unreadable)?,
        (None, None) => return request::parse(&text).map_err(|bad| bad.to_string()),
        (None, Some(run)) => {
            return match request::parse(&text) {
                Ok(request @ (Request::Run(_) | Request::Start(_))) => Ok(request),
                Ok(_) | Err(BadRequest::Unknown) => {
                    Ok(Request::Run(Addressed { run: run.to_string(), message: text, ..Addressed::default() }))
                }
                Err(bad) => Err(bad.to_string()),
            };
        }
    };
    if data.get("drive").is_some() {
        return serde_json::from_value(data).map(|DriveData { drive }| Request::Drive(drive)).map_err(unreadable);
    } else if data.get("start").is_none() {
        let SayData { run, phase, ask, message } = serde_json::from_value(data).map_err(unreadable)?;
        let run = run.or(channel.map(|run| run.to_string())).ok_or("its data names no `run`")?;
        return Ok(Request::Run(Addressed { run, phase, ask, message }));
    }
    let StartData { start, words, carry, cast, subject, budget, account, driver } =
        serde_json::from_value(data).map_err(unreadable)?;
    let item = |(key, item)| match item {
        ItemData::Words(words) => (key, Item::Words(words)),
        ItemData::File { file } => (key, Item::File(file)),
    };
    let (carried, casts) = (carry.into_iter().map(item).collect(), cast.into_iter().collect());
    Ok(Request::Start(Start { process: start, words, carried, casts, subject, budget, account, driver }))
}

fn run_id(run: &str) -> Result<RunId, String> {
    run.parse().map_err(|_| format!("a run's id is a number, and {run:?} is not"))
}

fn to_run(said: Addressed, channel: Option<RunId>, pieces: Vec<Piece>) -> Result<Command, String> {
    let Addressed { run, phase, ask, message: text } = said;
    let run = run_id(&run)?;
    if let Some(other) = channel.filter(|&other| other != run) {
        return Err(format!("the message came for run {other}, and names run {run}"));
    }
    let is_status = message::parse(&text).is_ok_and(|said| said.verb == Verb::Status && said.run.is_none());
    Ok(match text.trim() {
        _ if is_status => Command::Status(run),
        word if word.eq_ignore_ascii_case("continue") => Command::Continue(run),
        word if word.eq_ignore_ascii_case("account") => Command::Account(run),
        word if word.eq_ignore_ascii_case("record") => Command::Record(run),
        _ => Command::Say(
            run,
            Say { text, phase, ask: ask.map(|ask| ask.parse()).transpose()?, pieces, ..Say::default() },
        ),
    })
}

/// A file that no item names comes with the trigger.
fn start_request(start: Start, mut files: Vec<Piece>) -> Result<StartRequest, String> {
    let Start { process, words, subject, budget, account, driver, .. } = start;
    let by_name: HashMap<_, _> = files.iter().map(|file| (file.name.as_str(), file)).collect();
    let (mut carried, mut casts, mut named) = (BTreeMap::<_, Content>::new(), BTreeMap::new(), HashSet::new());
    for (key, item) in start.carried {
        let content = carried.entry(key.clone()).or_default();
        match item {
            Item::Words(words) if content.words.is_empty() => content.words = words,
            Item::Words(_) => return Err(format!("the item {key} is given twice")),
            Item::File(name) => {
                let file = by_name.get(name.as_str()).ok_or(format!("no file named {name} came with the message"))?;
                content.pieces.push((*file).clone());
                named.insert(name);
            }
        }
    }
    for (role, holder) in start.casts {
        if casts.insert(role.clone(), holder).is_some() {
            return Err(format!("the role {role} is cast twice"));
        }
    }
    files.retain(|file| !named.contains(file.name.as_str()));
    let content = Content { words, pieces: files };
    Ok(StartRequest { process, digest: None, content, carried, casts, subject, budget, account, driver })
}
