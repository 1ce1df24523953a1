//! The plan: a checked document with no spans, and all that the engine knows of it.
//!
//! Plans are stored with their runs, so a change to these types is a change of stored format.
//! Text is whitespace-normalised: a wrapped value is one line with single spaces.

mod time;
mod types;

use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use time::{Anchor, Duration, Unit, When};
pub use types::{Conversion, MapSource, Mapping, MediaType, Via, Way};

pub const FORMAT: u32 = 1;

/// The name of a phase, a role, a person or an agent.
pub type Name = Arc<str>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub name: String,
    pub id: String,
    pub version: u32,
    pub owner: Role,
    pub effective: jiff::civil::Date,
    pub trigger: String,
    pub items: Vec<Item>,
    pub concurrency: Concurrency,
    pub goal: String,
    pub bounded_by: Option<When>,
    pub confidential_under: Option<String>,
    /// Phases, each after all that it needs, with ties broken by name so that listing order leaves
    /// no trace; then the run-scoped lines, by name.
    pub phases: Vec<Phase>,
    pub handoffs: Vec<Handoff>,
    /// The declared deviations in document order, then each return path that none of them repeats.
    pub edges: Vec<Edge>,
    /// The `role: holder` pairs of `roster:`, as written.
    pub roster: Vec<(String, String)>,
    /// Each grant of `systems:`, as written. Empty for `none …`.
    pub systems: Vec<String>,
    pub data: String,
    pub policy: Vec<String>,
    pub conversions: Vec<Conversion>,
    pub mappings: Vec<Mapping>,
    /// `name vN` of each extension that has no meaning here.
    pub ignored_extensions: Vec<String>,
}

/// An index into [`Plan::phases`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PhaseId(pub u32);

impl PhaseId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<PhaseId> for Plan {
    type Output = Phase;

    fn index(&self, id: PhaseId) -> &Phase {
        &self.phases[id.index()]
    }
}

impl Plan {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PhaseId> + use<> {
        (0..self.phases.len() as u32).map(PhaseId)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// `whoever starts the run`.
    Starter,
    /// As written, with any trailing `(person)`.
    Named(Name),
}

/// A role or a name without its case, its spacing or a trailing `(person)`.
pub fn role_key(role: &str) -> String {
    let lower = role.trim().to_lowercase();
    if !lower.contains(|c: char| c.is_whitespace() || c == '(') {
        return lower;
    }
    lower.strip_suffix("(person)").unwrap_or(&lower).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub key: String,
    pub words: String,
    pub required: bool,
    /// Empty when any type will do.
    pub types: Vec<MediaType>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concurrency {
    pub words: String,
    pub overlap: Overlap,
    pub clash: Clash,
    /// The line says more than `overlap` and `clash` capture, such as "up to six live at once".
    pub says_more: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Overlap {
    Free,
    OneAtATime,
    OnePerSubject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clash {
    Queue,
    Join,
    Refuse,
}

/// A phase, or a run-scoped line (see [`Entry::Line`]).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub name: Name,
    pub form: Form,
    pub words: String,
    pub owner: Role,
    /// `autonomous` for a run-scoped line that states no level.
    pub level: Level,
    /// The whole `after:` value.
    pub after: String,
    pub entry: Entry,
    /// `after:` names `trigger`.
    pub after_trigger: bool,
    /// The names in `after:` that are waits, not return paths. Sorted by phase.
    pub waits: Vec<Wait>,
    /// `after:` joins its names with `+`.
    pub plus_join: bool,
    /// All that must settle first: the waits, each handoff's senders except along a return path,
    /// and the phase that `not-before:` counts forward from. Sorted, with no repeats.
    pub needs: Vec<PhaseId>,
    pub by: Option<When>,
    pub not_before: Option<When>,
    pub under: Option<String>,
    pub cap: Option<String>,
    /// Set on every run-scoped line, and on a phase with `every:` or `until:`.
    pub repeat: Option<Repeat>,
}

impl Phase {
    pub fn is_line(&self) -> bool {
        matches!(self.entry, Entry::Line { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// `harness:`, or the older `runs APPROACH:`.
    Harness {
        approach: Option<String>,
    },
    Human,
    System,
    Convenes {
        pattern: String,
    },
    Process {
        id: String,
        version: u32,
    },
}

/// The first four are a ladder, lowest first. `Never` is off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Manual,
    Assisted,
    Supervised,
    Autonomous,
    Never,
}

impl Level {
    pub const ALL: [Self; 5] = [Self::Manual, Self::Assisted, Self::Supervised, Self::Autonomous, Self::Never];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::Assisted => "assisted",
            Self::Supervised => "supervised",
            Self::Autonomous => "autonomous",
            Self::Never => "never",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.as_str() == name)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Manual => "a person does the work",
            Self::Assisted => "an agent drafts, and a person decides and acts",
            Self::Supervised => "an agent does the work, and a person approves it before it goes on",
            Self::Autonomous => "an agent does the work, and nobody approves it",
            Self::Never => "a person signs, however capable agents become",
        }
    }

    pub fn is_gate(self) -> bool {
        matches!(self, Self::Supervised | Self::Never)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub phase: PhaseId,
    /// Marked `?`, `when it ran` or `when one ran`.
    pub optional: bool,
}

/// How a phase comes to be entered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Plain,
    Delayed(Duration),
    /// When one of its waits stops unfinished.
    Exception,
    /// The owner judges the words, unless one of `unasked_after` closed: `a` in `a, or b when …`.
    Conditional {
        unasked_after: Vec<PhaseId>,
    },
    OnCall,
    /// A run-scoped line, which opens with `from`, or with the run.
    Line {
        from: Option<PhaseId>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub every: Option<Cadence>,
    pub on: Option<String>,
    pub until: Until,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cadence {
    Each(Duration),
    /// Words that give no interval. The owner reports each occurrence.
    Words(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Until {
    RunClose,
    Phase(PhaseId),
    Words(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    /// The phases that send it. Empty when only a counterparty does.
    pub from: Vec<PhaseId>,
    pub counterparty: Option<String>,
    /// The phases that receive it. Empty when it only leaves the process.
    pub to: Vec<PhaseId>,
    pub destination: Option<String>,
    pub key: Option<String>,
    pub words: String,
    /// Empty when any type will do.
    pub types: Vec<MediaType>,
}

/// A deviation or a return path: an edge that only the owner takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// `None` for `any`.
    pub from: Option<PhaseId>,
    pub to: PhaseId,
    pub key: Option<String>,
    pub words: String,
    pub limit: Option<u32>,
    /// A handoff or an `after:` name leads back along it, whether or not it is also a deviation.
    pub return_path: bool,
}
