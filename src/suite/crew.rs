//! The holders that really work in a test run. They work side by side, and are heard one at a time.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Error;
use crate::engine::Reply;
use crate::event::{Content, JobId, RunId};
use crate::holder::{Awaited, Exchange, Holders, Line, Recall, Work};
use crate::lock::locked;
use crate::money::Money;
use crate::plan::Name;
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
    /// The agent and the handle of work that was left going there.
    left: Option<(Name, String)>,
    pub said: Said,
    pub reply: Reply,
}

impl Finished {
    fn with(reply: Reply) -> Self {
        Self { left: None, said: Said::default(), reply }
    }
}

/// What a job said before its reply.
#[derive(Default)]
pub struct Said {
    /// What was done to build the holder's inputs, and what it was denied.
    pub notes: Vec<String>,
    pub handle: Option<String>,
}

/// A test run's end of the line. A case cannot speak to a holder at work.
#[derive(Default)]
struct Listener(Mutex<Said>);

impl Listener {
    fn said(&self) -> MutexGuard<'_, Said> {
        locked(&self.0)
    }
}

impl Exchange for Listener {
    fn progress(&self, _text: &str) {}

    fn steer(&self) -> Awaited<'_, Content> {
        Box::pin(std::future::pending())
    }

    fn steered(&self) -> Awaited<'_, ()> {
        Box::pin(async {})
    }

    fn permit(&self, what: String) -> Awaited<'_, bool> {
        let title = what.lines().next().unwrap_or_default();
        self.said().notes.push(format!("a permission was denied, since a test case cannot give one: {title}"));
        Box::pin(async { false })
    }

    fn keep(&self, handle: String) -> Awaited<'_, ()> {
        self.said().handle = Some(handle);
        Box::pin(async {})
    }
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
        Ok(Some(ended.unwrap_or_else(|panic| Finished::with(Reply::panicked(panic)))))
    }
}

impl Drop for Crew<'_> {
    fn drop(&mut self) {
        self.wanted.clear();
        for (_, working) in self.jobs.drain() {
            if let Ok(Finished { left: Some((agent, handle)), .. }) = self.live.runtime.block_on(working) {
                self.live.runtime.block_on(self.holders.cancel(&agent, &handle));
            }
        }
        self.runs.sort_unstable();
        self.runs.dedup();
        let _inside = self.live.runtime.enter();
        self.runs.iter().for_each(|&run| self.holders.sweep(run));
    }
}

async fn within(limit: SignedDuration, holders: Arc<Holders>, work: Work, mut unwanted: Recall) -> Finished {
    let (run, phase, job, agent) = (work.run, work.phase_id, work.job.job, work.job.to.clone());
    let ((keep, recall), listener) = (Recall::pair(), Arc::new(Listener::default()));
    let mut working = std::pin::pin!(async {
        let (notes, prepared) = holders.prepare(Work { line: Line::to(listener.clone()), ..work }, &recall).await;
        listener.said().notes.extend(notes);
        let reply = match prepared {
            Ok(work) => holders.give(work, recall.clone()).await,
            Err(reply) => reply,
        };
        holders.tidy(&agent, run, phase, job, matches!(reply, Reply::Delivered(_)));
        reply
    });
    let reply = tokio::select! {
        biased;
        () = unwanted.fired() => {
            drop(keep);
            return Finished::with(working.await);
        }
        reply = &mut working => reply,
        () = tokio::time::sleep(Duration::try_from(limit).unwrap_or_default()) => {
            // Work that has a handle is left going, to be read back.
            keep.send_replace(listener.said().handle.is_some());
            drop(keep);
            working.await;
            Reply::timed_out(&agent, limit)
        }
    };
    if let Reply::Busy { pause, .. } = reply {
        // The run's clock will jump over the pause, and the agent's will not.
        let _ = tokio::time::timeout(pause.unsigned_abs(), unwanted.fired()).await;
    }
    let said = std::mem::take(&mut *listener.said());
    let is_unknown = matches!(reply, Reply::Failed { .. });
    Finished { left: said.handle.clone().filter(|_| is_unknown).map(|handle| (agent.clone(), handle)), said, reply }
}
