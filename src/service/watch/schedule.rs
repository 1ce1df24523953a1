//! When a process's `watch: every=` lines come due. No clock is read here.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::check::{self, FileKind};
use crate::engine::shifted;
use crate::plan::{Duration, Unit};
use crate::workspace::Document;

/// More ticks than there are seconds before the last date that can be written.
const MOST_TICKS: i64 = 1 << 39;

/// One `watch: every=` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub every: String,
    /// Why it starts no run, if it starts none.
    pub inert: Option<String>,
    #[serde(skip)]
    interval: Option<Duration>,
}

/// The watches of one version of a process.
#[derive(Debug)]
struct Version {
    /// The start of its effective date, which its ticks count from.
    start: Timestamp,
    day: Date,
    watches: Vec<Watch>,
}

/// The watches of every version of a process, each for as long as that version is in effect.
#[derive(Debug)]
pub struct Schedule {
    /// The highest first.
    versions: Vec<Version>,
    zone: TimeZone,
}

/// What is remembered of a process between one look and the next, and across restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub due: Option<Timestamp>,
    /// The last tick that fired, so that none fires again if the clock is put back.
    pub fired: Option<Timestamp>,
}

/// Saves checking again the many documents that have none.
fn has_watch(text: &str) -> bool {
    text.contains('=') && text.to_ascii_lowercase().contains("watch")
}

impl Version {
    /// A document with errors still has its watches, so that each tick's refusal is recorded.
    fn of(document: &Document, zone: &TimeZone) -> Option<Self> {
        let checked = check::check(&document.text, FileKind::Document);
        let header = &checked.document().filter(|(document, _)| !document.header.reference)?.0.header;
        let watches = header.watch_cadences.iter().map(|cadence| {
            let inert = match cadence.interval {
                _ if header.watches_need_each_other => {
                    Some("an `and` joins the watches, and the server cannot see that all of them have happened")
                }
                Some(interval) if interval.count > 0 => None,
                _ => Some("it is no length of time, such as `day` or `2 weeks`"),
            };
            let interval = cadence.interval.filter(|_| inert.is_none());
            Watch { every: cadence.words.normalised(), inert: inert.map(str::to_owned), interval }
        });
        let day = header.effective?;
        let start = zone.to_timestamp(day.to_datetime(Time::midnight())).ok()?;
        Some(Self { start, day, watches: watches.collect() })
    }

    /// Each tick is counted from the start and not from the one before, so the 31st survives February.
    fn tick_after(&self, time: Timestamp, Duration { count, unit }: Duration, zone: &TimeZone) -> Option<Timestamp> {
        let tick = |number: i64| shifted(zone, self.start, number.saturating_mul(count.into()).min(MOST_TICKS), unit);
        let starts_on_a_day_off =
            unit == Unit::WorkingDays && matches!(self.day.weekday(), Weekday::Saturday | Weekday::Sunday);
        let (mut low, mut high) = (i64::from(starts_on_a_day_off), MOST_TICKS);
        while low < high {
            let middle = low.midpoint(high);
            if tick(middle) > time { high = middle } else { low = middle + 1 }
        }
        Some(tick(low)).filter(|&tick| tick > time && tick != Timestamp::MAX)
    }
}

impl Schedule {
    /// `documents` has the highest version first.
    pub fn of(documents: &[Arc<Document>], zone: &TimeZone) -> Self {
        let may_watch = documents.iter().any(|document| has_watch(&document.text));
        let versions = documents.iter().filter(|_| may_watch).filter_map(|document| Version::of(document, zone));
        Self { versions: versions.collect(), zone: zone.clone() }
    }

    /// The version in effect, or the first if none is yet.
    fn current(&self, now: Timestamp) -> Option<usize> {
        self.versions.iter().position(|version| version.start <= now).or(self.versions.len().checked_sub(1))
    }

    pub fn watches(&self, now: Timestamp) -> &[Watch] {
        self.current(now).map_or(&[], |current| &self.versions[current].watches)
    }

    /// The ticks still come, so that each refusal is recorded.
    pub fn note_refusal(&mut self, now: Timestamp, why: &str) {
        let Some(current) = self.current(now) else { return };
        for watch in &mut self.versions[current].watches {
            watch.inert.get_or_insert_with(|| format!("each tick is refused: {why}"));
        }
    }

    pub fn tick_after(&self, time: Timestamp) -> Option<Timestamp> {
        let (mut replaced, mut first) = (Timestamp::MAX, None);
        for version in &self.versions {
            let intervals = version.watches.iter().filter_map(|watch| watch.interval);
            let ticks = intervals.filter_map(|interval| version.tick_after(time, interval, &self.zone));
            first = ticks.filter(|&tick| tick < replaced).chain(first).min();
            replaced = replaced.min(version.start);
        }
        first
    }

    /// The tick that fires now, if one does, and what to remember. Only a tick that was awaited can
    /// fire, and it stands for any that were missed after it.
    pub fn step(&self, place: Place, now: Timestamp) -> (Option<Timestamp>, Place) {
        let is_watched = self.watches(now).iter().any(|watch| watch.interval.is_some());
        let fires = place.due.filter(|&due| due <= now && is_watched);
        let fired = fires.or(place.fired);
        (fires, Place { due: self.tick_after(fired.map_or(now, |fired| fired.max(now))), fired })
    }
}

#[cfg(test)]
#[path = "schedule_tests.rs"]
mod tests;
