//! What a run's record is made of. Events hold decisions, so replaying them decides nothing.
//!
//! These types are stored: a change to them is a change of stored format.

mod ask;
mod content;
mod start;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use ask::{Answer, Ask, AskId, AskKind, Choice, People, Signature};
pub use content::{Content, Delivery, Passage, Piece, PieceName, Shelf, slug};
pub use start::{Carried, Cast, Inherited, Inner, Origin, Parent, Start};

use crate::digest::Digest;
use crate::money::Money;
use crate::plan::{Level, Name};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub phase: Option<Name>,
    #[serde(flatten)]
    pub fact: Fact,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Fact {
    // The run.
    Started(Arc<Start>),
    /// The only event of a run that never started.
    StartRefused {
        process: String,
        by: Sender,
        reasons: Vec<String>,
    },
    Queued {
        behind: RunId,
    },
    /// No other run stands in the way.
    Admitted,
    /// Another trigger was joined to this run. Holders see it only if it was `handed` to them.
    Joined {
        by: Sender,
        content: Content,
        handed: bool,
        parent: Option<Parent>,
    },
    Refused {
        by: Sender,
        message: String,
        reason: String,
    },
    /// One of several people who must all say the same on a matter has spoken. Their latest word counts.
    Concurred {
        by: Sender,
        matter: String,
        stance: String,
        words: String,
        last: bool,
    },
    BudgetSet {
        by: Sender,
        budget: Money,
    },
    /// An inner run spent from this run's budget.
    Charged {
        inner: RunId,
        price: Money,
    },
    MomentSet {
        by: Sender,
        moment: String,
        time: Moment,
    },
    Deviated(Box<Deviation>),
    /// The detour's current stop settled.
    DetourLeft,
    RunClosed(Arc<Close>),

    // A phase, or the run when the event names none.
    Asked(Arc<Ask>),
    AskMoved {
        ask: AskId,
        on: People,
    },
    /// The ask no longer applies, and was not answered.
    AskDropped {
        ask: AskId,
    },
    Answered {
        by: Sender,
        ask: AskId,
        shown: Digest,
        answer: Answer,
        content: Content,
    },
    Due {
        time: Timestamp,
    },
    Missed {
        due: Timestamp,
    },
    Ended {
        by: Sender,
    },

    // A phase.
    Called(Call),
    Arrived {
        by: Sender,
        handoff: u32,
        from: String,
        content: Content,
    },
    Held {
        until: Timestamp,
        why: String,
    },
    /// Its time has come, but something that it needs is being done again.
    Deferred,
    Entered {
        level: Level,
    },
    Cast {
        by: Sender,
        cast: Cast,
    },
    Sent(Job),
    /// What was done to build the holder's inputs, or why it could not be.
    Prepared {
        job: JobId,
        note: String,
    },
    Delivered {
        job: JobId,
        by: Name,
        kind: DeliveryKind,
        content: Content,
        late: bool,
    },
    /// A delivery for a job that was withdrawn. It closes nothing.
    Discarded {
        job: JobId,
        content: Content,
    },
    Questioned {
        job: JobId,
        by: Name,
        conflict: bool,
        content: Content,
    },
    /// A try failed and another will follow.
    Retrying {
        job: JobId,
        fault: Fault,
        cause: String,
        time: Timestamp,
    },
    Unfinished(Failure),
    /// The failure waits for `taker`, which has it when `now` and is otherwise busy.
    HandedOver {
        taker: Name,
        now: bool,
    },
    /// The phase goes on after a failure or an interruption.
    SentAgain {
        by: Sender,
    },
    Steered {
        by: Sender,
        content: Content,
    },
    Interrupted {
        by: Sender,
    },
    /// The held delivery is to be done again.
    Redo {
        why: Content,
    },
    /// A gate's person asked for changes that only the owner can bring about.
    Proposed {
        by: Name,
        edge: Option<u32>,
        content: Content,
    },
    InnerStarted {
        job: JobId,
        inner: RunId,
        version: u32,
        joined: bool,
    },
    Reported {
        by: Sender,
        words: String,
    },
    Ticked {
        why: String,
        closing: bool,
    },
    /// A repeating phase or a line waits for its next occurrence.
    Rested {
        next: Option<Timestamp>,
        approvals: Vec<Signature>,
    },
    Closed {
        approvals: Vec<Signature>,
    },
    NotEntered {
        why: Absence,
    },
    CutOff,
    GivenUp {
        taken_by: Option<Name>,
    },
    /// Whatever the phase was doing stops. It is `parked` while a detour lasts.
    Withdrawn {
        parked: bool,
    },
    /// The phase will be decided afresh.
    Reopened,
    /// Carried over from the record that this one follows.
    Kept(Box<Kept>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RunId(pub i64);

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no run `{0}`: a run's id is a number, and `aproc status` lists them")]
pub struct BadRunId(String);

impl FromStr for RunId {
    type Err = BadRunId;

    fn from_str(text: &str) -> Result<Self, BadRunId> {
        text.parse().map(Self).map_err(|_| BadRunId(text.to_owned()))
    }
}

impl TryFrom<String> for RunId {
    type Error = BadRunId;

    fn try_from(text: String) -> Result<Self, BadRunId> {
        text.parse()
    }
}

impl From<RunId> for String {
    fn from(id: RunId) -> Self {
        id.to_string()
    }
}

/// Counts the sends of one run, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u32);

/// Names one life of one runner, so that another can tell whether its jobs are still looked after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Epoch(pub u64);

/// What the owner set a named moment to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Day(jiff::civil::Date),
    Instant(Timestamp),
}

/// Who sent a message. It comes from the channel, never from the text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub name: Name,
    pub identified: Identified,
}

impl Sender {
    /// The name on what it says or approves. A test case's never reads as a person's.
    pub fn signed(&self) -> Name {
        match self.identified {
            Identified::TestCase => format!("the test case {}", self.name).into(),
            _ => self.name.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identified {
    /// By this operating-system account, on its own word for the name.
    Account(Name),
    /// As coming from inside a holder's job, whatever name it gave.
    Job,
    /// By the program that embeds the runner.
    Library,
    TestCase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub job: JobId,
    /// The agent, or the id of the process for an inner run.
    pub to: Name,
    pub key: String,
    pub epoch: Epoch,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<Money>,
    /// The price is under a standing agreement, and not taken from the budget.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub agreed: bool,
    pub outside: bool,
    /// It may be sent again when its outcome is unknown.
    pub repeatable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeliveryKind {
    Work,
    Draft,
    StandIn,
    Simulated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    ModelOutput,
    Input,
    Setting,
    Internal,
    ModelService,
    Timeout,
    Crashed,
    Storage,
    Network,
    /// The runner stopped while the job was out.
    Lost,
    Refused,
    Rejected,
    Allowance,
    InnerRun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub fault: Fault,
    pub cause: String,
    /// The work may have been done, and is not safe to repeat.
    pub doubt: bool,
}

/// A phase is to be entered for a reason other than its turn having come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The reason, and any files that came with it.
    pub why: Content,
    pub when: CallWhen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallWhen {
    #[default]
    InTurn,
    /// The way that it was last entered, with no condition or delay.
    Again,
    /// The same, but its condition is asked anew.
    Afresh,
    /// As soon as no gate before it is open.
    AfterGates,
    Now,
    /// Now, to take the failure of the named phase.
    Taking(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Absence {
    /// Nothing that it waits on closed.
    NoReason,
    NoFailure,
    OnCall,
    Skipped(Sender),
    /// A gate with nothing to decide, on its own person's word.
    Waived(Sender),
    PassedOver {
        gate: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Backward,
    Forward,
    Sideways,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deviation {
    pub by: Sender,
    /// An index into the plan's edges.
    pub edge: u32,
    pub key: Option<String>,
    pub from: Vec<Name>,
    pub to: Name,
    pub direction: Direction,
    pub words: String,
    /// Phases whose priced or outside work will be done again.
    pub repeats: Vec<Name>,
    /// The detour that is under way from here on.
    pub detour: Option<Detour>,
}

/// A forward or sideways edge in progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detour {
    pub from: Vec<Name>,
    /// Phases to settle one after another, the current one last.
    pub stops: Vec<Name>,
    pub ending: DetourEnding,
}

/// What follows once a detour's last stop has settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DetourEnding {
    /// These sources are entered again.
    ReturnsTo(Vec<Name>),
    /// The run goes on from this phase, passing over the rest.
    LandsAt(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub standing: KeptAs,
    pub result: Option<Arc<Delivery>>,
    /// The holder's own last delivery, or the person's.
    pub last: Option<Content>,
    pub draft: Option<Content>,
    /// Who delivered `last`, if it still waits for its approval.
    pub held_from: Option<Name>,
    /// The draft still waits for its person.
    pub drafted: bool,
    /// Work was sent that may have been done, and is not safe to repeat.
    pub in_doubt: bool,
    pub costly: bool,
    pub stand_ins: Vec<Arc<Delivery>>,
    pub round: u32,
    pub way_in: CallWhen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KeptAs {
    Closed,
    /// Closed, on a delivery that has since been revised.
    Stale,
    NotEntered {
        passed_over: bool,
    },
    GivenUp {
        taken_by: Option<Name>,
    },
    /// Not done, and not this record's to do.
    Undone,
    ToDo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Completed,
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Close {
    pub outcome: Outcome,
    pub goal_reached: bool,
    pub why: String,
    /// The phases whose deliveries are the run's result.
    pub result: Vec<Name>,
    pub open: Vec<Open>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub phase: Name,
    pub left: Left,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Left {
    NotEntered,
    PassedOver,
    CutOff,
    Unfinished,
    /// Unfinished, with work sent that may have been done.
    OutcomeUnknown,
    Stale,
}

/// The stored spelling of a variant with no fields, which is also how people read it.
pub fn spelling(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}
