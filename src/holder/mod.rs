//! Holders: whatever does the work of a phase. Each kind of agent implements one trait.

mod a2a;
pub mod acp;
mod build;
mod command;
mod convert;
mod fetch;
mod folder;
mod http;
mod inputs;
mod line;
mod message;
mod model;
mod output;
mod process;
pub(crate) mod remote;
mod reply;
mod slots;
pub mod spoken;
mod veil;
mod work;

use std::collections::HashMap;
use std::future::Future;
use std::path::Path;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::Url;
use tokio::sync::watch;

pub use command::{Command, enclosing_job};
pub use folder::Jobs;
pub use line::{Awaited, Exchange, Line};
pub use slots::Taken;
pub use work::{Built, Errand, Work};

use crate::engine::{Directory, Reply};
use crate::event::{Fault, JobId, RunId};
use crate::plan::{Name, PhaseId};
use crate::store::Pieces;
use crate::workspace::Workspace;

/// A wait for a slot that is shorter than this, and than a hundredth of the job's time, is not worth recording.
const SHORT_WAIT: Duration = Duration::from_millis(250);

pub type Turn<'a> = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

pub trait Holder: Send + Sync {
    /// Takes one turn at a phase. Once `recall` fires the reply is no longer wanted, and the holder
    /// should stop what it started and return.
    fn work(&self, work: Work, recall: Recall) -> Turn<'_>;

    /// Learns the outcome of a job from the handle that was given to [`Line::keep`], and starts nothing new. It is
    /// called in place of [`Self::work`] after a crash or a time-out, and may wait for a job that is still going.
    /// [`Fault::Lost`] says that the outcome cannot be learnt. On a recall it only returns, and
    /// [`Self::cancel`] follows if the job is over.
    fn read_back(&self, work: Work, _handle: String, _recall: Recall) -> Turn<'_> {
        let cause = format!("{} has no way to say what became of a job", work.job.to);
        Box::pin(async { Reply::Failed { fault: Fault::Lost, cause } })
    }

    /// Stops the work that a handle names. It is called when a job is over and [`Self::work`] no longer has it.
    fn cancel<'a>(&'a self, _handle: &'a str) -> Awaited<'a, ()> {
        Box::pin(async {})
    }

    /// The job's outcome is on disk, so whatever was kept for it may go.
    fn tidy(&self, _run: RunId, _phase: PhaseId, _job: JobId, _delivered: bool) {}
}

/// Fires when a job is withdrawn or timed out, or its runner stops.
#[derive(Clone)]
pub struct Recall(watch::Receiver<bool>);

impl Recall {
    /// Dropping the first half fires the second, for good unless it has sent `true`.
    pub fn pair() -> (watch::Sender<bool>, Self) {
        let (keep, recall) = watch::channel(false);
        (keep, Self(recall))
    }

    pub fn has_fired(&self) -> bool {
        self.0.has_changed().is_err()
    }

    /// The job is over, so its work should be cancelled wherever it is. Otherwise it may yet be read back.
    pub fn is_for_good(&self) -> bool {
        self.has_fired() && !*self.0.borrow()
    }

    pub async fn fired(&mut self) {
        while self.0.changed().await.is_ok() {}
    }
}

fn recalled() -> Reply {
    Reply::Failed { fault: Fault::Lost, cause: "the job was recalled".into() }
}

/// An async function as a holder, in the runner's own process.
pub struct InProcess<F>(pub F);

impl<F, Replying> Holder for InProcess<F>
where
    F: Fn(Work) -> Replying + Send + Sync,
    Replying: Future<Output = Reply> + Send + 'static,
{
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        let replying = self.0(work);
        Box::pin(async move {
            tokio::select! {
                biased;
                reply = replying => reply,
                () = recall.fired() => recalled(),
            }
        })
    }
}

/// The holder of each agent, by name, and what is needed to build their inputs.
#[derive(Clone)]
pub struct Holders {
    by_agent: HashMap<Name, Arc<dyn Holder>>,
    directory: Directory,
    jobs: Jobs,
    pieces: Pieces,
    fetchable: Vec<Url>,
    slots: slots::Slots,
    /// Those that have taken their place.
    successors: Arc<OnceLock<Self>>,
}

impl Holders {
    /// The workspace's holders, with their jobs and pieces under `state_folder`.
    pub fn of(workspace: &Workspace, state_folder: &Path) -> Self {
        let (jobs, pieces) = (Jobs::new(state_folder), Pieces::new(state_folder));
        let by_agent = build::holders(workspace, &jobs, &pieces).collect();
        Self {
            by_agent,
            directory: workspace.directory.clone(),
            jobs,
            pieces,
            fetchable: workspace.fetchable.clone(),
            slots: slots::Slots::of(workspace),
            successors: Arc::default(),
        }
    }

    /// Takes the place of `earlier`, whose jobs go on counting against the bounds. Those that have not started
    /// will come to these holders.
    pub fn follow(&mut self, earlier: &Self) {
        self.slots.follow(&earlier.slots);
        let _ = earlier.successors.set(self.clone());
    }

    fn latest(&self) -> &Self {
        self.successors.get().map_or(self, Self::latest)
    }

    pub fn add(&mut self, agent: &str, holder: impl Holder + 'static) {
        self.by_agent.insert(agent.into(), Arc::new(holder));
    }

    pub fn tidy(&self, agent: &str, run: RunId, phase: PhaseId, job: JobId, delivered: bool) {
        self.by_agent.get(agent).into_iter().for_each(|holder| holder.tidy(run, phase, job, delivered));
        self.successors.get().into_iter().for_each(|later| later.tidy(agent, run, phase, job, delivered));
    }

    /// Stops any command that is still at work on a closed run.
    pub fn sweep(&self, run: RunId) {
        self.jobs.sweep(run);
    }

    /// The slots of work that its agent has already, even over the bounds.
    pub fn seize(&self, agent: &str) -> Taken {
        self.slots.seize(agent)
    }

    pub async fn cancel(&self, agent: &str, handle: &str) {
        if let Some(holder) = self.by_agent.get(agent) {
            let _ = tokio::time::timeout(remote::LAST_CALL, holder.cancel(handle)).await;
        }
    }

    /// Gives the work to its agent's holder, once there is a slot for it. [`Self::prepare`] comes first.
    pub async fn give(&self, work: Work, recall: Recall) -> Reply {
        self.give_in(&mut None, work, recall).await
    }

    /// The same, leaving the slots that it took in `slots`. A read-back waits for none.
    pub async fn give_in(&self, slots: &mut Option<Taken>, mut work: Work, mut recall: Recall) -> Reply {
        if let Some(handle) = work.read_back.clone() {
            return Box::pin(self.read_back(work, handle, recall)).await;
        }
        *slots = match self.slots.try_take(&work.job.to) {
            None => tokio::select! {
                biased;
                () = recall.fired() => None,
                slots = Box::pin(self.queue(&work)) => Some(slots),
            },
            free => free,
        };
        let has_news = work.line.exchange.as_ref().is_some_and(|exchange| exchange.has_news());
        let is_settled = !has_news && self.successors.get().is_none();
        let current = if is_settled { Some(self) } else { Box::pin(self.bring_up_to_date(&mut work)).await };
        let Some(current) = current.filter(|_| !recall.has_fired()) else { return recalled() };
        let agent = &work.job.to;
        // The run has judged the terms of its own job, but knows nothing of an errand's.
        if work.errand.is_some() && current.directory.agents.get(agent) != self.directory.agents.get(agent) {
            let cause = format!("the entry of {agent} changed while the work waited");
            return Reply::Failed { fault: Fault::Setting, cause };
        }
        let Some(holder) = current.by_agent.get(agent) else { return nothing_to_run(agent) };
        work.line.exchange.iter().for_each(|exchange| exchange.starts());
        holder.work(work, recall).await
    }

    /// The holders under whose workspace the job was found to be still wanted, if it was.
    async fn bring_up_to_date(&self, work: &mut Work) -> Option<&Self> {
        let Some(exchange) = work.line.exchange.clone() else { return Some(self.latest()) };
        loop {
            let current = self.latest();
            exchange.begin(work).await.then_some(())?;
            if current.successors.get().is_none() {
                return Some(current);
            }
        }
    }

    async fn read_back(&self, work: Work, handle: String, recall: Recall) -> Reply {
        let agent = work.job.to.clone();
        let Some(holder) = self.by_agent.get(&agent) else { return nothing_to_run(&agent) };
        let reply = holder.read_back(work, handle.clone(), recall.clone()).await;
        if recall.is_for_good() {
            self.cancel(&agent, &handle).await;
        }
        reply
    }

    /// Waits for a job's slots, with its time-out standing still.
    async fn queue(&self, work: &Work) -> Taken {
        let mut taking = pin!(self.slots.take(&work.job.to));
        let Some(exchange) = &work.line.exchange else { return taking.await };
        let left = work.job.timeout.unwrap_or(Timestamp::MAX).duration_since(Timestamp::now());
        let short = Duration::try_from(left / 100).unwrap_or_default().min(SHORT_WAIT);
        if let Ok(slots) = tokio::time::timeout(short, &mut taking).await {
            return slots;
        }
        tokio::join!(taking, exchange.queued()).0
    }
}

fn nothing_to_run(agent: &str) -> Reply {
    Reply::Failed { fault: Fault::Setting, cause: format!("the agent {agent} has nothing to run") }
}
