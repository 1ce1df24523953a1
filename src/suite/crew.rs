//! The holders that really work in a test run. They work side by side, and are heard one at a time.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Error;
use crate::engine::Reply;
use crate::event::{JobId, RunId};
use crate::holder::{Holders, Recall, Work};
use crate::money::Money;
use crate::workspace::Workspace;

/// What it takes to run phases for real.
pub struct Live {
    pub runtime: Runtime,
    /// Fires when the tests are to stop.
    pub interruption: Recall,
    /// The most that each case may pay priced agents.
    pub budget: Option<Money>,
}

impl Live {
    /// Lets the runtime notice an interruption that came while no holder was being waited for.
    pub(super) fn require_uninterrupted(&self) -> Result<(), Error> {
        self.runtime.block_on(tokio::task::yield_now());
        if self.interruption.has_fired() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

pub struct Finished {
    /// What was done to build the holder's inputs.
    pub notes: Vec<String>,
    pub reply: Reply,
}

pub struct Crew<'a> {
    live: &'a Live,
    holders: Arc<Holders>,
    jobs: HashMap<(RunId, JobId), JoinHandle<Finished>>,
    /// Dropping one recalls its job.
    wanted: HashMap<(RunId, JobId), watch::Sender<bool>>,
    runs: Vec<RunId>,
}

impl<'a> Crew<'a> {
    pub fn new(live: &'a Live, workspace: &Workspace, folder: &Path) -> Self {
        let holders = Arc::new(Holders::of(workspace, folder));
        Self { live, holders, jobs: HashMap::new(), wanted: HashMap::new(), runs: Vec::new() }
    }

    /// `sent` is on the virtual clock. The job gets as much real time as its time-out is from then.
    pub fn start(&mut self, work: Work, sent: Timestamp) {
        let (key, (keep, recall)) = ((work.run, work.job.job), Recall::pair());
        let limit = work.job.timeout.map_or(SignedDuration::MAX, |timeout| timeout.duration_since(sent));
        self.jobs.insert(key, self.live.runtime.spawn(within(limit, self.holders.clone(), work, recall)));
        self.wanted.insert(key, keep);
        self.runs.push(key.0);
    }

    pub fn recall(&mut self, run: RunId, job: JobId) {
        self.wanted.remove(&(run, job));
    }

    /// Waits for a job's reply. `None` for a job that was not started here.
    pub fn reply(&mut self, run: RunId, job: JobId) -> Result<Option<Finished>, Error> {
        let Some(working) = self.jobs.get_mut(&(run, job)) else { return Ok(None) };
        let mut interruption = self.live.interruption.clone();
        let ended = self.live.runtime.block_on(async {
            tokio::select! {
                biased;
                () = interruption.fired() => Err(Error::Interrupted),
                ended = working => Ok(ended),
            }
        })?;
        self.jobs.remove(&(run, job));
        Ok(Some(ended.unwrap_or_else(|panic| Finished { notes: Vec::new(), reply: Reply::panicked(panic) })))
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        self.wanted.clear();
        self.jobs.drain().for_each(|(_, working)| drop(self.live.runtime.block_on(working)));
        self.runs.sort_unstable();
        self.runs.dedup();
        let _inside = self.live.runtime.enter();
        self.runs.iter().for_each(|&run| self.holders.sweep(run));
    }
}

async fn within(limit: SignedDuration, holders: Arc<Holders>, work: Work, mut unwanted: Recall) -> Finished {
    let (run, phase, job, agent) = (work.run, work.phase_id, work.job.job, work.job.to.clone());
    let (keep, recall) = Recall::pair();
    let mut working = std::pin::pin!(async {
        let (notes, prepared) = holders.prepare(work, &recall).await;
        let reply = match prepared {
            Ok(work) => holders.give(work, recall.clone()).await,
            Err(reply) => reply,
        };
        holders.tidy(&agent, run, phase, job, matches!(reply, Reply::Delivered(_)));
        Finished { notes, reply }
    });
    let timed_out = tokio::select! {
        biased;
        () = unwanted.fired() => false,
        finished = &mut working => return finished,
        () = tokio::time::sleep(Duration::try_from(limit).unwrap_or_default()) => true,
    };
    drop(keep);
    let recalled = working.await;
    if timed_out { Finished { reply: Reply::timed_out(&agent, limit), ..recalled } } else { recalled }
}
