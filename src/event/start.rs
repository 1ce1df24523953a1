//! All that a run is told when it starts.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Content, Delivery, JobId, Moment, RunId, Sender};
use crate::digest::Digest;
use crate::money::{Money, Purse};
use crate::plan::{Level, Name, Role};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub process: String,
    pub version: u32,
    /// The text digest of the document.
    pub text: Digest,
    pub plan: Digest,
    /// The instructor.
    pub by: Sender,
    /// The account that pays.
    pub account: String,
    /// The words and files that came with the trigger.
    pub content: Content,
    pub carried: Vec<Carried>,
    pub casts: Vec<Cast>,
    /// Runs of one process with the same claim never overlap.
    pub claim: Option<String>,
    pub purse: Purse,
    /// A budget that came from somebody other than the owner.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unheeded_budget: Option<Money>,
    /// Makes this run's idempotency keys unlike any other workspace's.
    pub nonce: String,
    pub not_enforced: Vec<String>,
    /// The test case that a test run follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_case: Option<Name>,
    /// Who must ask before any agent is sent work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inner: Option<Inner>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follows: Option<Inherited>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    pub key: String,
    /// `None` for an optional item that was not given.
    pub content: Option<Content>,
}

/// A holder named for one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cast {
    /// A role, or a phase's name.
    pub role: String,
    pub holder: Name,
    pub by_owner: bool,
}

/// The phase of an outer run that waits on an inner one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub run: RunId,
    pub phase: Name,
    pub job: JobId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inner {
    pub parent: Parent,
    /// The outermost run, whose budget this one spends.
    pub root: RunId,
    /// The owner of the outermost run, who alone gives that budget.
    pub payer: Role,
    /// The processes of the runs around this one, outermost first.
    pub chain: Vec<String>,
    /// The phases of those runs, outermost first.
    pub path: Vec<Name>,
    pub cap: Level,
    /// The outer roster, which stands in place of the document's own.
    pub roster: Vec<(String, String)>,
}

/// What a linked record takes over from the closed one before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inherited {
    pub run: RunId,
    pub origin: Origin,
    /// Who asked for the linked record.
    pub by: Sender,
    /// The revised phase, if its work is priced or reaches outside.
    pub repeats: Option<Name>,
    /// How often each edge was taken.
    pub taken: Vec<u32>,
    pub sends: u32,
    pub irregular: bool,
    pub moments: BTreeMap<String, Moment>,
    pub arrivals: Vec<(u32, Arc<Delivery>)>,
    pub joined: Vec<(Name, Content)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Revises,
    Resumes,
}
