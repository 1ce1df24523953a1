//! How a run closes, and what a linked record keeps of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CallWhen, Content, Delivery, NoteKind};
use crate::plan::Name;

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
    /// What its holder is told with its next turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<(NoteKind, Content)>,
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
