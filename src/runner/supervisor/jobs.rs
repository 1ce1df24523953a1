//! Starts, tells and recalls a supervisor's jobs.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::{self, JoinError};

use super::Supervisor;
use crate::engine::{Afar, Input, Reply, Signal};
use crate::event::{Event, Fact, JobId, RunId};
use crate::holder::{Recall, Taken, Work};
use crate::plan::Name;
use crate::runner::job::{Place, Wire};
use crate::runner::{Desk, Error, Runner};

/// A job that this runner has out.
pub(super) struct Out {
    wire: Arc<Wire>,
    /// `None` once its task has been recalled, for the job to be read back.
    keep: Option<watch::Sender<bool>>,
    /// The read-back, which starts when that task has ended, and its slots.
    next: Option<Box<(Work, Option<Taken>)>>,
    has_ended: bool,
}

impl Out {
    /// Ends this runner's part in the job, and leaves the agent's as it is.
    pub fn let_go(&mut self) {
        self.keep.take().map(|keep| keep.send(true));
    }
}

impl Supervisor {
    pub(super) fn give(&mut self, work: Work) {
        // The agent has such work already, so no job that waits may have its place meanwhile.
        let slots = work.read_back.is_some().then(|| self.holders.seize(&work.job.to));
        self.launch(work, slots);
    }

    fn launch(&mut self, work: Work, slots: Option<Taken>) {
        let key = (work.run, work.job.job);
        if let Some(earlier) = self.recalls.get_mut(&key).filter(|earlier| !earlier.has_ended) {
            earlier.let_go();
            earlier.next = Some(Box::new((work, slots)));
            return;
        }
        let Some(commands) = self.commands.upgrade() else { return };
        let runner = Runner { commands, stopped: self.stopped.clone(), progress: self.progress.clone() };
        let (keep, recall) = Recall::pair();
        let wire = Wire::new(&work, runner, recall);
        if let Some(loaded) = work.read_back.as_ref().and_then(|_| self.desk.runs.get(&work.run)) {
            wire.tell(&loaded.run);
        }
        if self.rest.is_draining {
            let next = work.read_back.is_some().then(|| Box::new((work, slots)));
            return drop(self.recalls.insert(key, Out { wire, keep: None, next, has_ended: true }));
        }
        let task = self.tasks.spawn(wire.clone().carry(self.holders.clone(), work, slots));
        self.jobs.insert(task.id(), wire.clone());
        self.recalls.insert(key, Out { wire, keep: Some(keep), next: None, has_ended: false });
        self.followed.entry(key.0).and_modify(|followed| followed.jobs += 1);
    }

    /// A job's own task cancels its work at the agent. This does, where it has none.
    pub(super) fn recall(&mut self, run: RunId, job: JobId, afar: Option<Box<Afar>>) {
        let out = self.recalls.remove(&(run, job));
        if let Some(afar) = afar.filter(|_| out.as_ref().is_none_or(|out| out.keep.is_none())) {
            self.cancel(afar.agent, afar.handle);
        }
    }

    fn cancel(&mut self, agent: Name, handle: String) {
        let holders = self.holders.clone();
        self.tasks.spawn(async move {
            holders.cancel(&agent, &handle).await;
            Ok(())
        });
    }

    pub(super) fn job_ended(&mut self, ended: Result<(task::Id, Result<(), Error>), JoinError>) {
        let task = ended.as_ref().map_or_else(JoinError::id, |(task, _)| *task);
        let Some(wire) = self.jobs.remove(&task) else { return };
        let Place { run, phase, job } = wire.place;
        wire.hang_up();
        let recorded = ended.map_or_else(
            |panic| {
                let reply = Reply::panicked(panic);
                self.transact(|desk| desk.give(run, Input::Reply { phase, job, reply }, None).map(drop))
            },
            |(_, recorded)| recorded,
        );
        self.stop_on(recorded);
        if let Some(out) = self.recalls.get_mut(&(run, job)).filter(|out| Arc::ptr_eq(&out.wire, &wire)) {
            out.has_ended = true;
            out.next.take().into_iter().for_each(|next| self.launch(next.0, next.1));
        }
        self.followed.entry(run).and_modify(|followed| followed.jobs -= 1);
        if let Some(root) = self.recount(run).filter(|_| self.stopped.get().is_none()) {
            self.rest.release(Some(root));
        }
    }

    /// Tells a job of an event that speaks to it.
    pub(super) fn pass_on(&self, run: RunId, event: &Event) -> Option<()> {
        use Fact::{Answered, AskDropped, Asked, Cast, JobBegun, Steered};
        let phase = event.phase.as_ref().filter(|_| {
            matches!(
                event.fact,
                Steered { .. } | Cast { .. } | JobBegun { .. } | Asked(_) | Answered { .. } | AskDropped { .. }
            )
        })?;
        let run = &self.desk.runs.get(&run)?.run;
        let job = run[run.process.find(phase)?].job()?.job;
        self.recalls.get(&(run.id, job)).map(|out| out.wire.tell(run))
    }

    /// Holds each job against its run, once other processes' commits have been read.
    pub(super) fn catch_up(&mut self) {
        let mut unattended = Vec::new();
        self.recalls.retain(|(run, job), out| {
            let Some(run) = self.desk.runs.get(run).map(|loaded| &loaded.run) else { return true };
            let epoch = run[out.wire.place.phase].still_out(*job).map(|job| job.epoch);
            match epoch {
                Some(epoch) if epoch == self.desk.lease.epoch => out.wire.tell(run),
                Some(_) => out.let_go(),
                None => unattended.extend(out.next.take().map(|next| (next.0.job.to, next.0.read_back))),
            }
            epoch == Some(self.desk.lease.epoch)
        });
        for (agent, handle) in unattended {
            handle.into_iter().for_each(|handle| self.cancel(agent.clone(), handle));
        }
    }

    /// From now on no job starts. Those that have not started are left for the next runner.
    pub(super) fn drain(&mut self) {
        (self.is_winding_down, self.rest.is_draining) = (true, true);
        self.recalls.values_mut().filter(|out| !out.wire.has_started()).for_each(Out::let_go);
        let busy: Vec<_> = self.followed.iter().filter(|(_, run)| run.is_busy()).map(|(&run, _)| run).collect();
        busy.into_iter().for_each(|run| _ = self.recount(run));
    }

    /// Records which jobs never reached a holder, so that the next runner takes them over with no doubt, and
    /// withdraws the others' requests for permission, which nobody could now be told the answer to.
    pub(super) fn leave_jobs(&mut self) {
        let last_signal = |Out { wire, .. }: &Out| match wire.has_started() {
            true => wire.is_asking().then(|| (wire.place, Signal::PermissionWithdrawn)),
            false => Some((wire.place, Signal::Queued { started: false })),
        };
        let signals: Vec<_> = self.recalls.values().filter_map(last_signal).collect();
        if signals.is_empty() {
            return;
        }
        let leave = |desk: &mut Desk| {
            for (place, signal) in signals {
                desk.turn(place.run, |turn| turn.take(place.signal(signal)))?;
            }
            desk.carry_effects()
        };
        // If this cannot be recorded, they are left as after a crash.
        let _ = self.desk.transact(Timestamp::now, leave);
    }
}
