//! A run as users and scripts are told of it. These types are protocol, and are not stored.

use std::borrow::Cow;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::event::{AskId, AskKind, Outcome, RunId};
use crate::money::Money;
use crate::plan::{Level, Name};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub run: RunId,
    pub process: String,
    pub version: Option<u32>,
    pub state: RunState,
    pub outcome: Option<Outcome>,
    pub goal_reached: Option<bool>,
    /// Why it closed, or why it was refused.
    pub reasons: Vec<String>,
    pub waiting: Vec<Waiting>,
    pub working: Vec<Working>,
    /// The run that this one is queued behind.
    pub behind: Option<RunId>,
    /// The closed record that this one revises or resumes.
    pub follows: Option<RunId>,
    /// When a timer of this run, or of one inside it, is next due.
    pub wake: Option<Timestamp>,
    pub budget: Option<Money>,
    pub committed: Option<Money>,
    pub result: Vec<MaterialView>,
    pub open: Vec<String>,
    pub notes: Vec<String>,
    pub not_enforced: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<PhaseView>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunState {
    Working,
    Waiting,
    Queued,
    Closed,
    #[default]
    Refused,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    /// `None` when only time is awaited.
    pub ask: Option<AskRef>,
    /// `outer/inner` for a phase of an inner run. `None` for the run as a whole.
    pub phase: Option<String>,
    pub on: String,
    /// Those of the people asked who have yet to answer.
    pub people: Vec<Name>,
    #[serde(rename = "for")]
    pub what: WaitingFor,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    pub question: String,
    pub choices: Vec<ChoiceView>,
    pub materials: Vec<MaterialView>,
    pub shown: Option<Digest>,
    /// The command that moves it, filled in by the channel.
    pub command: String,
}

/// An ask's id as people see it: the asking run's id, a dot, and the ask's number within that run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AskRef {
    /// `None` when only the number was given.
    pub run: Option<RunId>,
    pub number: AskId,
}

impl fmt::Display for AskRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.run.iter().try_for_each(|run| write!(f, "{run}."))?;
        self.number.fmt(f)
    }
}

impl From<AskRef> for String {
    fn from(ask: AskRef) -> Self {
        ask.to_string()
    }
}

impl TryFrom<String> for AskRef {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl FromStr for AskRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "an ask's id looks like 12.3, and `aproc status RUN` shows it";
        let (run, number) = text.split_once('.').map_or((None, text), |(run, number)| (Some(run), number));
        Ok(Self {
            run: run.map(str::parse).transpose().map_err(|_| FORM)?,
            number: AskId(number.parse().map_err(|_| FORM)?),
        })
    }
}

/// A run in a list, read from the store's tables with no replay.
#[derive(Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run: RunId,
    pub process: String,
    pub started: Timestamp,
    pub state: RunState,
    pub outcome: Option<Outcome>,
    pub goal_reached: Option<bool>,
    pub wake: Option<Timestamp>,
    pub waiting: Vec<SummaryAsk>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SummaryAsk {
    pub ask: AskRef,
    pub phase: Option<String>,
    pub on: String,
    #[serde(rename = "for")]
    pub what: AskKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaitingFor {
    Time,
    /// The run's driver has yet to ask for the phase to be sent.
    Driver,
    #[serde(untagged)]
    Ask(AskKind),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChoiceView {
    pub say: String,
    pub effect: String,
    /// Filled in by the channel.
    pub command: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MaterialView {
    pub label: String,
    pub words: String,
    pub pieces: Vec<PieceView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PieceView {
    pub name: String,
    pub size: u64,
    pub digest: Digest,
    pub path: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Working {
    pub phase: String,
    pub holder: Name,
    pub since: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PhaseView {
    pub name: Name,
    pub level: Level,
    pub state: Cow<'static, str>,
}
