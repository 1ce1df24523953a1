//! Deadlines, embargoes and time-outs.

use jiff::civil::{self, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

use super::asks::Question;
use super::state::Deadline;
use super::step::Step;
use super::{Reply, Stage, Turn};
use crate::event::{Fact, Moment};
use crate::plan::{Anchor, Duration, Entry, PhaseId, Unit, When};

/// A day named as a deadline lasts to its end, and as an embargo lifts at its start.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Deadline,
    Embargo,
}

impl Turn<'_> {
    pub(super) fn record_missed_deadlines(&mut self) {
        let (now, state) = (self.world.now, &self.run.state);
        if state.bound == Deadline::Unknown
            && let Some(bound) = &self.run.process.plan.bounded_by
            && let Some(time) = self.resolve(bound, state.started, Use::Deadline)
        {
            self.emit(None, Fact::Due { time });
        }
        if let Some(due) = self.run.state.bound.due().filter(|&due| due <= now) {
            self.emit(None, Fact::Missed { due });
        }
        for id in self.run.woken(now) {
            if let Some(due) = self.run[id].pass.deadline.due().filter(|&due| due <= now) {
                self.emit(id, Fact::Missed { due });
            }
        }
    }

    pub(super) fn fix_deadline(&mut self, id: PhaseId) {
        if self.run.lacks_deadline(id)
            && let Some(by) = &self.run.process.plan[id].by
            && let Some(time) = self.resolve(by, self.run[id].since, Use::Deadline)
        {
            self.emit(id, Fact::Due { time });
        }
    }

    /// After a moment is set anew: embargoes follow it, and so do deadlines that have not been missed.
    pub(super) fn follow_moved_moments(&mut self) {
        let process = self.run.process.clone();
        let moved = |turn: &Self, when: &Option<When>, deadline: Deadline| {
            let when = when.as_ref().filter(|when| turn.moment_name(when).is_some())?;
            turn.resolve(when, turn.world.now, Use::Deadline)
                .filter(|&time| deadline.due().is_some_and(|due| due != time))
        };
        if let Some(time) = moved(self, &process.plan.bounded_by, self.run.state.bound) {
            self.emit(None, Fact::Due { time });
        }
        for id in self.run.open().collect::<Vec<_>>() {
            let state = &self.run[id];
            if let (Stage::Held { until, .. }, None) = (&state.stage, state.pass.entered) {
                if !matches!(self.step(id), Step::Record(Fact::Held { until: same, .. }) if same == *until) {
                    self.take_step(id);
                }
            } else if let Some(time) = moved(self, &process.plan[id].by, state.pass.deadline) {
                self.emit(id, Fact::Due { time });
            }
            self.fix_deadline(id);
        }
    }

    pub(super) fn ring_alarms(&mut self) {
        let now = self.world.now;
        for id in self.run.woken(now) {
            match &self.run[id].stage {
                Stage::Held { until, .. } if *until <= now => {
                    let has_moved = self.take_step(id);
                    if !has_moved {
                        self.emit(id, Fact::Deferred);
                    }
                }
                Stage::Resting => self.attend(id),
                Stage::Working { job, .. } if self.run[id].alarm().is_some_and(|timeout| timeout <= now) => {
                    self.receive(id, job.job, Reply::timed_out(&job.to, self.run[id].time_allowed()));
                }
                _ => {}
            }
        }
    }

    /// The delay or the `not-before:` that still holds a phase back.
    pub(super) fn embargo(&self, id: PhaseId, in_turn: bool) -> Option<Step> {
        let phase = &self.run.process.plan[id];
        let free_since = || {
            let settled = phase.waits.iter().filter(|wait| self.run[wait.phase].has_delivered());
            settled
                .filter_map(|wait| self.run[wait.phase].resolved_at())
                .max()
                .or(self.run.state.admitted)
                .unwrap_or(self.world.now)
        };
        let hold = |until, why| (until > self.world.now).then_some(Step::Record(Fact::Held { until, why }));
        if let (Entry::Delayed(delay), true) = (&phase.entry, in_turn)
            && let Some(held) = hold(self.shifted(free_since(), *delay), format!("after: {}", phase.after))
        {
            return Some(held);
        }
        let when = phase.not_before.as_ref()?;
        match self.resolve(when, free_since(), Use::Embargo) {
            _ if self.moment_is_early(when) => Some(Step::Wait),
            Some(until) => hold(until, format!("not-before: {}", when.words)),
            None => Some(Step::Ask(Question::Moment(self.moment_name(when)?.to_owned()))),
        }
    }

    /// The embargo counts from a phase that has yet to settle, as it may for a phase entered out of turn.
    fn moment_is_early(&self, when: &When) -> bool {
        let is_at_work = |anchor: PhaseId| self.run[anchor].is_open() && !self.run[anchor].is_resolved();
        matches!(when.anchor, Anchor::Phase(anchor) if !counts_back(when) && is_at_work(anchor))
    }

    /// The name under which the owner sets the moment that `when` counts from.
    pub(super) fn moment_name<'w>(&'w self, when: &'w When) -> Option<&'w str> {
        match &when.anchor {
            Anchor::Moment { name, .. } => Some(name),
            Anchor::Phase(anchor) => Some(&self.run.process.plan[*anchor].name),
            _ => None,
        }
    }

    fn resolve(&self, when: &When, start: Timestamp, purpose: Use) -> Option<Timestamp> {
        let set = || self.moment_name(when).and_then(|name| self.run.state.moments.get(name));
        let anchor = match &when.anchor {
            Anchor::Start => start,
            Anchor::Trigger => self.run.state.started,
            Anchor::Instant(instant) => *instant,
            Anchor::Local(local) => self.instant(*local),
            Anchor::Date(date) => self.read_as(&Moment::Day(*date), purpose),
            Anchor::Moment { fixed_in: Some(phase), .. }
                if purpose == Use::Deadline && !self.run[*phase].has_delivered() =>
            {
                return None;
            }
            Anchor::Moment { .. } => self.read_as(set()?, purpose),
            Anchor::Phase(phase) => {
                let state = &self.run[*phase];
                let is_until_it_starts = purpose == Use::Deadline && (when.offset.is_none() || counts_back(when));
                let happened = if is_until_it_starts { state.pass.entered } else { state.resolved_at() };
                let planned = set().map(|moment| self.read_as(moment, purpose));
                // A date that the owner sets never overrides the wait that follows a phase.
                if counts_back(when) || is_until_it_starts { planned.or(happened) } else { happened.or(planned) }?
            }
        };
        Some(when.offset.map_or(anchor, |offset| self.shifted(anchor, offset)))
    }

    fn read_as(&self, moment: &Moment, purpose: Use) -> Timestamp {
        match (moment, purpose) {
            (Moment::Instant(instant), _) => *instant,
            (Moment::Day(day), Use::Embargo) => self.instant(day.to_datetime(civil::Time::midnight())),
            (Moment::Day(day), Use::Deadline) => self.instant(day.at(23, 59, 59, 0)),
        }
    }

    fn instant(&self, local: civil::DateTime) -> Timestamp {
        self.world.directory.settings.time_zone.to_timestamp(local).unwrap_or(Timestamp::MAX)
    }

    /// A date, a local date and time, or an instant with its offset.
    pub(super) fn read_moment(&self, text: &str) -> Option<Moment> {
        const DATE: usize = "2031-05-01".len();
        if text.len() <= DATE {
            return text.parse().ok().map(Moment::Day);
        }
        text.parse().ok().or_else(|| Some(self.instant(text.parse().ok()?))).map(Moment::Instant)
    }

    pub(super) fn shifted(&self, time: Timestamp, by: Duration) -> Timestamp {
        shifted(&self.world.directory.settings.time_zone, time, by.count.into(), by.unit)
    }
}

/// Days and longer follow the calendar, so they keep their time of day across a clock change.
pub fn shifted(zone: &TimeZone, time: Timestamp, count: i64, unit: Unit) -> Timestamp {
    let local = time.to_zoned_datetime(zone.clone());
    let span = match unit {
        Unit::Seconds => Span::new().try_seconds(count),
        Unit::Minutes => Span::new().try_minutes(count),
        Unit::Hours => Span::new().try_hours(count),
        Unit::Days => Span::new().try_days(count),
        Unit::WorkingDays => Span::new().try_days(calendar_days(local.date(), count)),
        Unit::Weeks => Span::new().try_weeks(count),
        Unit::Months => Span::new().try_months(count),
    };
    let limit = if count < 0 { Timestamp::MIN } else { Timestamp::MAX };
    span.and_then(|span| local.checked_add(span)).map_or(limit, |later| later.timestamp())
}

pub fn counts_back(when: &When) -> bool {
    when.offset.is_some_and(|offset| offset.count < 0)
}

/// How many calendar days hold that many working days.
fn calendar_days(from: civil::Date, working: i64) -> i64 {
    let whole_weeks = (working - working.signum()) / 5;
    let (mut left, mut days) = ((working - whole_weeks * 5).abs(), 0);
    while left > 0 {
        days += working.signum();
        left -= i64::from(!matches!(from.saturating_add(days.days()).weekday(), Weekday::Saturday | Weekday::Sunday));
    }
    whole_weeks * 7 + days
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::calendar_days;

    #[test]
    fn working_days_step_over_weekends() {
        let (friday, saturday) = (date(2031, 5, 2), date(2031, 5, 3));
        assert_eq!([0, 1, 5, 6, 10, -1, -5].map(|days| calendar_days(friday, days)), [0, 3, 7, 10, 14, -1, -7]);
        assert_eq!([1, 5, -1].map(|days| calendar_days(saturday, days)), [2, 6, -1]);
    }
}
