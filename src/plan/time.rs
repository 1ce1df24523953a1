//! Deadlines, embargoes and intervals.

use serde::{Deserialize, Serialize};

use super::PhaseId;

/// A `by:`, `not-before:` or `bounded-by:` value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct When {
    pub words: String,
    pub anchor: Anchor,
    /// Negative when counted back from the anchor.
    pub offset: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Anchor {
    /// A bare duration: from when the phase could start, or from the trigger for `bounded-by:`.
    Start,
    /// When the run started.
    Trigger,
    /// A whole day in the workspace's time zone.
    Date(jiff::civil::Date),
    /// A time of day in the workspace's time zone.
    Local(jiff::civil::DateTime),
    Instant(jiff::Timestamp),
    Phase(PhaseId),
    /// A moment that the owner sets, by its words in lower case. It does not count before the
    /// phase that the words name, if any, has closed.
    Moment {
        name: String,
        fixed_in: Option<PhaseId>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Duration {
    pub count: i32,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Seconds,
    Minutes,
    Hours,
    Days,
    /// Monday to Friday.
    WorkingDays,
    Weeks,
    Months,
}
