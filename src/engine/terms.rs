//! A job's key and terms, and whether they still hold when it comes to start or to be tried again.

use super::state::Doubted;
use super::{Agent, Holder, Turn};
use crate::event::{Fact, Failure, Fault, Job};
use crate::plan::PhaseId;

impl Agent {
    pub(super) fn terms_for(&self, job: Job) -> Job {
        let (price, outside, repeatable) = (self.price.clone(), self.reaches_outside, self.is_repeatable());
        Job { price, agreed: self.agreed, outside, repeatable, ..job }
    }
}

impl Turn<'_> {
    pub(super) fn key(&self, id: PhaseId) -> String {
        format!("{}-{}-{}", self.run.state.start.nonce, self.run.process.plan[id].name, self.run[id].round)
    }

    /// The failure that stands if a retry, which was safe when it was decided, would now do the work a second time.
    pub(super) fn unsafe_retry(&self, id: PhaseId, name: &str, agent: &Agent) -> Option<Failure> {
        let Doubted { to, key, costly, fault, cause } = self.run[id].pass.doubted.as_deref()?;
        // After a faulty reply, the retry is meant to be new work.
        let is_steered = *fault != Fault::ModelOutput && *key != self.key(id);
        let why = match **to == *name {
            true if !agent.is_repeatable() => format!("the entry of {name} no longer says that it is safe to repeat"),
            true if is_steered && (*costly || agent.is_costly()) => {
                "with the steer, another try would be new work".into()
            }
            false if *costly => format!("another try would go to {name}"),
            _ => return None,
        };
        Some(Failure { fault: *fault, cause: format!("{cause}; {why}"), doubt: true })
    }

    /// Lets a job that has waited go on, or takes it back if it would not be sent so now. It has `started` if an
    /// errand of its has been run.
    pub(super) fn begin_job(&mut self, id: PhaseId, job: &Job, started: bool) {
        if let Some(why) = self.outdated(id, job) {
            return self.take_back(id, job, started, why);
        }
        let key = Some(self.key(id)).filter(|key| *key != job.key);
        let is_queued = self.run[id].out().is_some_and(|out| out.queued.is_some());
        if is_queued || key.is_some() || job.epoch != self.world.epoch {
            self.emit(id, Fact::JobBegun { job: job.job, epoch: self.world.epoch, key });
        }
    }

    fn outdated(&self, id: PhaseId, job: &Job) -> Option<String> {
        if !matches!(self.holder(id), Some(Holder::Agent(name)) if name == job.to) {
            return Some(format!("{} no longer holds the phase", job.to));
        }
        let agent = &self.world.directory.agents[&job.to];
        if agent.terms_for(job.clone()) != *job {
            return Some(format!("the terms of {} have changed", job.to));
        }
        self.unsafe_retry(id, &job.to, agent).map(|_| "it is no longer safe to try again".into())
    }

    fn take_back(&mut self, id: PhaseId, job: &Job, started: bool, why: String) {
        if let (Some(purse), Some(price)) = (&mut self.shared_purse, job.charge()) {
            purse.refund(price);
        }
        let cause = format!("{why}, and what it was handed had already been converted");
        self.emit(id, Fact::Unsent { job: job.job, why });
        if started && !job.repeatable {
            self.emit(id, Fact::Unfinished(Failure { fault: Fault::Setting, cause, doubt: false }));
        }
    }
}
