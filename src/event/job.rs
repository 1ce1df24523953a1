//! Work sent to a holder, and how it can go wrong.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Epoch, JobId};
use crate::money::Money;
use crate::plan::Name;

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

impl Job {
    /// What it takes from the budget.
    pub fn charge(&self) -> Option<&Money> {
        self.price.as_ref().filter(|_| !self.agreed)
    }
}

/// A phase of a driven run that waits to be sent. Occasions count a run's offers from 1, so none comes twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub phase: Name,
    pub occasion: u32,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoteKind {
    Question,
    Answer,
    Steer,
    Changes,
    Occasion,
    Fault,
}
