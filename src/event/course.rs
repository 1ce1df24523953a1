//! How a run leaves its ordinary course: calls, absences and deviations.

use serde::{Deserialize, Serialize};

use super::{Content, Sender};
use crate::plan::Name;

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
