//! Repeating phases and run-scoped lines: when they open, tick and close.

use jiff::{SignedDuration, Timestamp};

use super::step::Step;
use super::{Stage, Turn};
use crate::event::{Absence, Fact};
use crate::plan::{Cadence, PhaseId, Repeat, Until};

const SHORTEST_INTERVAL: SignedDuration = SignedDuration::from_secs(1);

impl Turn<'_> {
    pub(super) fn step_towards_opening(&self, from: Option<PhaseId>) -> Option<Step> {
        let from = &self.run[from?];
        match from.pass.entered {
            Some(_) => None,
            None if from.is_resolved() => Some(Step::Record(Fact::NotEntered { why: Absence::NoReason })),
            None => Some(Step::Wait),
        }
    }

    fn repeat(&self, id: PhaseId) -> Option<&Repeat> {
        self.run.process.plan[id].repeat.as_ref()
    }

    /// A line with no `every:` or `on:` gets one job at its opening and one at its closing.
    fn works_at_its_ends(&self, id: PhaseId) -> bool {
        self.run.process.plan[id].is_line()
            && self.repeat(id).is_some_and(|repeat| repeat.every.is_none() && repeat.on.is_none())
    }

    pub(super) fn rest_if_only_watching(&mut self, id: PhaseId) {
        if self.run.process.plan[id].is_line() && !self.works_at_its_ends(id) {
            self.emit(id, Fact::Rested { next: self.next_tick(id), approvals: Vec::new() });
        }
    }

    /// The next tick on the cadence. Ticks that were missed are not made up.
    pub(super) fn next_tick(&self, id: PhaseId) -> Option<Timestamp> {
        let Some(Cadence::Each(interval)) = self.repeat(id)?.every else { return None };
        let (pass, now) = (&self.run[id].pass, self.world.now);
        let after =
            |time: Timestamp| self.shifted(time, interval).max(time.saturating_add(SHORTEST_INTERVAL).unwrap_or(time));
        let on_cadence = match pass.next_tick {
            Some(coming) if coming > now => coming,
            last => after(last.or(pass.entered)?),
        };
        Some(if on_cadence > now { on_cadence } else { after(now) })
    }

    /// Wakes or closes a resting phase. Returns whether anything changed.
    pub(super) fn tick(&mut self, id: PhaseId) -> bool {
        let pass = &self.run[id].pass;
        let why = match (pass.reports.first(), pass.next_tick) {
            (Some(report), _) => format!("the owner reports: {report}"),
            _ if self.until_is_met(id) => return self.close_resting(id),
            (None, Some(due)) if due <= self.world.now => format!("its turn came round at {due:.0}"),
            _ => return false,
        };
        self.emit(id, Fact::Ticked { why, closing: false });
        true
    }

    fn until_is_met(&self, id: PhaseId) -> bool {
        self.run[id].pass.ended
            || matches!(self.repeat(id), Some(Repeat { until: Until::Phase(until), .. }) if self.run[*until].is_over())
    }

    fn close_resting(&mut self, id: PhaseId) -> bool {
        let last_job = Fact::Ticked { why: "the line is closing".into(), closing: true };
        self.emit(id, if self.works_at_its_ends(id) { last_job } else { Fact::Closed { approvals: Vec::new() } });
        true
    }

    pub(super) fn close_what_rests(&mut self) {
        for id in self.run.open().filter(|&id| self.run[id].stage == Stage::Resting).collect::<Vec<_>>() {
            self.close_resting(id);
        }
    }

    /// What is still live under an `until:` that only the owner can judge.
    pub(super) fn awaiting_end(&self) -> impl Iterator<Item = PhaseId> {
        let in_words = |id| matches!(self.repeat(id), Some(Repeat { until: Until::Words(_), .. }));
        self.run.open().filter(move |&id| in_words(id) && !self.run[id].pass.ended)
    }

    /// After the run has gone back, a line whose stretch is not over must be live again.
    pub(super) fn reopen_lines(&mut self) {
        let plan = &self.run.process.plan;
        let has_ended = |id: &PhaseId| {
            let line = &self.run[*id];
            (line.is_over() || line.pass.closing) && !line.is_lost() && !self.run.is_outside_revision(*id)
        };
        let lines = plan.ids().rev().take_while(|&id| plan[id].is_line());
        for id in lines.filter(has_ended).filter(|&id| !self.until_is_met(id)).collect::<Vec<_>>() {
            self.emit(id, Fact::Reopened);
        }
    }
}
