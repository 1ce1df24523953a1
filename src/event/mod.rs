//! What a run's record is made of. Events hold decisions, so replaying them decides nothing.
//!
//! These types are stored: a change to them is a change of stored format.

mod ask;
mod close;
mod content;
mod course;
mod ids;
mod job;
mod sender;
mod start;

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use ask::{Answer, Ask, AskId, AskKind, Choice, People, Signature};
pub use close::{Close, Kept, KeptAs, Left, Open, Outcome};
pub use content::{BadPieceName, Content, Delivery, Passage, Piece, PieceName, Shelf, slug};
pub use course::{Absence, Call, CallWhen, Detour, DetourEnding, Deviation, Direction};
pub use ids::{BadRunId, Epoch, JobId, RunId};
pub use job::{DeliveryKind, Failure, Fault, Job, NoteKind, Offer};
pub use sender::{CredentialId, Identified, Sender};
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
    /// An inner run took back a send that it had been charged for.
    Refunded {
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
    /// In a driven run, the phase has work for an agent and waits for the driver to ask for it.
    Offered {
        occasion: u32,
    },
    Requested {
        by: Sender,
        occasion: u32,
    },
    Sent(Job),
    /// The job waits for a slot, and its time-out stands still. Unless it has `started`, none of it has been done.
    JobQueued {
        job: JobId,
        started: bool,
    },
    /// A job that waited goes on, under this runner and with every note so far. A steer has given it a new `key`.
    JobBegun {
        job: JobId,
        epoch: Epoch,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key: Option<String>,
    },
    /// A job that its agent was never given is taken back, with its price, and the phase is decided afresh.
    Unsent {
        job: JobId,
        why: String,
    },
    /// What the holder needs to read the job's outcome back.
    HandleKept {
        job: JobId,
        handle: String,
    },
    /// The job went wrong, and this runner asks its holder what became of it.
    ReadingBack {
        job: JobId,
        epoch: Epoch,
        timeout: Timestamp,
        fault: Fault,
        cause: String,
    },
    /// The oldest steer that the holder had not been given has reached it.
    SteerHeard {
        job: JobId,
    },
    /// The holder's turn ended before this steer reached it.
    SteerUnheard {
        words: String,
    },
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
    /// A try failed and another will follow. With `doubt`, the try that failed may have done the work.
    Retrying {
        job: JobId,
        fault: Fault,
        cause: String,
        time: Timestamp,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        doubt: bool,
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

/// What the owner set a named moment to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Day(jiff::civil::Date),
    Instant(Timestamp),
}

/// The stored spelling of a variant with no fields, which is also how people read it.
pub fn spelling(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}
