//! Schedules on a virtual clock.

use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::{Place, Schedule};
use crate::workspace::Document;

/// Clocks go forward on 30 March 2031, and back on 26 October.
fn zone() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

fn at(local: &str) -> Timestamp {
    zone().to_timestamp(local.parse().unwrap()).unwrap()
}

/// Each version's effective date and `watch:` lines, the lowest first.
fn schedule(versions: &[(&str, &str)]) -> Schedule {
    let document = |(index, (effective, watches)): (usize, &(&str, &str))| {
        let text = format!(
            "PROCESS: sample   id: team/sample   v{}\nowner: dana   effective: {effective}\ntrigger: the clock\n  {watches}\n\
             concurrency: runs may overlap\ngoal: done\nphases:\n  work - human: work   owner: dana   automation: never   after: trigger\n",
            index + 1
        );
        Arc::new(Document::of(Path::new("p.process.txt"), &text))
    };
    Schedule::of(&versions.iter().enumerate().map(document).rev().collect::<Vec<_>>(), &zone())
}

/// The next ticks, in local time.
fn ticks(schedule: &Schedule, after: &str, count: usize) -> Vec<String> {
    let ticks = std::iter::successors(schedule.tick_after(at(after)), |&tick| schedule.tick_after(tick));
    ticks.take(count).map(|tick| zone().to_datetime(tick).to_string()[5..16].to_owned()).collect()
}

#[test]
fn days_keep_midnight_across_clock_changes_and_hours_keep_their_length() {
    let daily = schedule(&[("2031-01-06", "watch: every=day")]);
    assert_eq!(ticks(&daily, "2031-03-29T12:00", 2), ["03-30T00:00", "03-31T00:00"]);
    assert_eq!(ticks(&daily, "2031-10-25T12:00", 2), ["10-26T00:00", "10-27T00:00"]);
    let hourly = schedule(&[("2031-01-06", "watch: every=hour")]);
    assert_eq!(ticks(&hourly, "2031-03-30T00:30", 2), ["03-30T01:00", "03-30T03:00"]);
    assert_eq!(ticks(&hourly, "2031-10-26T01:30", 3), ["10-26T02:00", "10-26T02:00", "10-26T03:00"]);
}

#[test]
fn ticks_count_from_the_effective_date() {
    let from = |effective, every| ticks(&schedule(&[(effective, &format!("watch: every={every}"))]), "2031-01-01", 3);
    assert_eq!(from("2031-01-31", "month"), ["01-31T00:00", "02-28T00:00", "03-31T00:00"]);
    assert_eq!(from("2030-12-02", "other week"), ["01-13T00:00", "01-27T00:00", "02-10T00:00"]);
    assert_eq!(from("2031-01-02", "weekday"), ["01-02T00:00", "01-03T00:00", "01-06T00:00"]);
    assert_eq!(from("2031-01-04", "working day"), ["01-06T00:00", "01-07T00:00", "01-08T00:00"]);
    assert_eq!(from("1950-01-01", "60 seconds"), ["01-01T00:01", "01-01T00:02", "01-01T00:03"]);
    assert_eq!(schedule(&[("9990-01-01", "watch: every=100 years")]).tick_after(at("9991-01-01")), None);
}

#[test]
fn a_later_version_takes_over_on_its_date() {
    let changed = schedule(&[("2031-01-01", "watch: every=day"), ("2031-01-04", "watch: every=week")]);
    assert_eq!(ticks(&changed, "2031-01-02T12:00", 3), ["01-03T00:00", "01-04T00:00", "01-11T00:00"]);
    let ended = schedule(&[("2031-01-01", "watch: every=day"), ("2031-01-04", "carries: bill - the bill, optional")]);
    assert_eq!(ticks(&ended, "2031-01-02T12:00", 3), ["01-03T00:00"]);
}

#[test]
fn only_a_length_of_time_that_stands_alone_ticks() {
    let record = "watch: record=bill system=ledger change=paid";
    let either = schedule(&[("2031-01-01", &format!("watch: every=2 days\n  or {record}\n  or watch: every=3 days"))]);
    assert_eq!(
        ticks(&either, "2031-01-01", 5),
        ["01-03", "01-04", "01-05", "01-07", "01-09"].map(|day| format!("{day}T00:00"))
    );
    for (lines, why) in [
        ("watch: every=first Monday".to_owned(), "no length of time"),
        ("watch: every=0 days".to_owned(), "no length of time"),
        (format!("watch: every=day\n  and {record}"), "`and`"),
        (format!("{record} and\n  watch: every=day"), "`and`"),
        (format!("watch: every=day\n  or {record}\n  and {record}"), "`and`"),
    ] {
        let inert = schedule(&[("2031-01-01", &lines)]);
        assert_eq!(inert.tick_after(at("2031-01-01")), None, "{lines}");
        assert!(inert.watches(at("2031-01-01"))[0].inert.as_ref().unwrap().contains(why), "{lines}");
    }
}

#[test]
fn no_tick_fires_at_first_sight_or_on_an_edit_and_those_missed_fire_once() {
    let daily = schedule(&[("2031-01-01", "watch: every=day")]);
    let (fired, place) = daily.step(Place::default(), at("2031-02-01T09:00"));
    assert_eq!((fired, place.due), (None, Some(at("2031-02-02"))));
    let (fired, edited) = schedule(&[("2031-01-01", "watch: every=hour")]).step(place, at("2031-02-01T15:30"));
    assert_eq!((fired, edited.due), (None, Some(at("2031-02-01T16:00"))));
    assert_eq!(schedule(&[]).step(place, at("2031-02-09")), (None, Place::default()));
    let (fired, place) = daily.step(place, at("2031-02-09T09:00"));
    assert_eq!((fired, place.due), (Some(at("2031-02-02")), Some(at("2031-02-10"))));
}

#[test]
fn no_tick_fires_early_or_twice_however_the_clock_jumps() {
    let (hourly, mut random) = (schedule(&[("2031-01-01", "watch: every=hour")]), fastrand::Rng::with_seed(7));
    let (mut now, mut place, mut fired) = (at("2031-03-01"), Place::default(), Vec::new());
    for _ in 0..2000 {
        now += SignedDuration::from_mins(random.i64(-150..200));
        let (tick, next) = hourly.step(place, now);
        assert!(tick.is_none_or(|tick| tick <= now) && next.due.unwrap() > now);
        fired.extend(tick);
        place = next;
    }
    assert!(fired.len() > 100 && fired.is_sorted_by(|earlier, later| earlier < later));
}
