//! Starts, tells and recalls a supervisor's jobs.

use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::watch;
use tokio::task::{self, JoinError};

use super::Supervisor;
use crate::engine::{Input, Reply, Signal};
use crate::event::{Event, Fact, RunId};
use crate::holder::{Recall, Work};
use crate::runner::job::{Place, Wire};
use crate::runner::{Desk, Error, Runner};

/// A job that this runner has out.
pub(super) struct Out {
    wire: Arc<Wire>,
    /// `None` once its task has been recalled, for the job to be read back.
    keep: Option<watch::Sender<bool>>,
    /// The read-back, which starts when that task has ended.
    next: Option<Box<Work>>,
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
        let key = (work.run, work.job.job);
        if let Some(earlier) = self.recalls.get_mut(&key).filter(|earlier| !earlier.has_ended) {
            earlier.let_go();
            earlier.next = Some(Box::new(work));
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
            return drop(self.recalls.insert(key, Out { wire, keep: None, next: None, has_ended: true }));
        }
        let task = self.tasks.spawn(wire.clone().carry(self.holders.clone(), work));
        self.jobs.insert(task.id(), wire.clone());
        self.recalls.insert(key, Out { wire, keep: Some(keep), next: None, has_ended: false });
        self.followed.entry(key.0).and_modify(|followed| followed.jobs += 1);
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
            out.next.take().into_iter().for_each(|read_back| self.give(*read_back));
        }
        self.followed.entry(run).and_modify(|followed| followed.jobs -= 1);
        if let Some(root) = self.recount(run).filter(|_| self.stopped.get().is_none()) {
            self.rest.release(Some(root));
        }
    }

    /// Tells a job of an event that speaks to it.
    pub(super) fn pass_on(&self, run: RunId, event: &Event) -> Option<()> {
        use Fact::{Answered, AskDropped, Steered};
        let phase = event
            .phase
            .as_ref()
            .filter(|_| matches!(event.fact, Steered { .. } | Answered { .. } | AskDropped { .. }))?;
        let run = &self.desk.runs.get(&run)?.run;
        let job = run[run.process.find(phase)?].job()?.job;
        self.recalls.get(&(run.id, job)).map(|out| out.wire.tell(run))
    }

    /// Holds each job against its run, once other processes' commits have been read.
    pub(super) fn catch_up(&mut self) {
        self.recalls.retain(|(run, job), out| {
            let Some(run) = self.desk.runs.get(run).map(|loaded| &loaded.run) else { return true };
            let epoch = run[out.wire.place.phase].still_out(*job).map(|job| job.epoch);
            match epoch {
                Some(epoch) if epoch == self.desk.lease.epoch => out.wire.tell(run),
                Some(_) => out.let_go(),
                None => {}
            }
            epoch == Some(self.desk.lease.epoch)
        });
    }

    /// From now on no job starts. Those that have not started are left for the next runner.
    pub(super) fn drain(&mut self) {
        (self.is_winding_down, self.rest.is_draining) = (true, true);
        self.recalls.values_mut().filter(|out| !out.wire.has_started()).for_each(Out::let_go);
        let busy: Vec<_> = self.followed.iter().filter(|(_, run)| run.is_busy()).map(|(&run, _)| run).collect();
        busy.into_iter().for_each(|run| _ = self.recount(run));
    }

    /// Records which jobs never reached a holder, so that the next runner takes them over with no doubt.
    pub(super) fn leave_unstarted(&mut self) {
        let unstarted: Vec<_> = self.recalls.values().filter(|out| !out.wire.has_started()).collect();
        let leave = |desk: &mut Desk| {
            unstarted.iter().map(|out| out.wire.place).try_for_each(|place| {
                desk.turn(place.run, |turn| turn.take(place.signal(Signal::Queued { started: false })))
            })
        };
        // If this cannot be recorded they are in doubt, as after a crash.
        let _ = (!unstarted.is_empty()).then(|| self.desk.transact(Timestamp::now, leave));
    }
}
