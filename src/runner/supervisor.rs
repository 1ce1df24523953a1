//! The tokio side: one task owns the desk, groups whatever has come in into one commit, and then
//! starts and stops holders.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, sleep_until};

use super::handle::{Command, Request, Setup};
use super::{Committed, Desk, Error, Observer, Runner};
use crate::engine::{Input, Reply};
use crate::event::{JobId, RunId};
use crate::holder::{Holders, Recall, Work};
use crate::plan::PhaseId;

/// How often a runner with work out looks for what other processes have decided about it.
const POLL: Duration = Duration::from_millis(50);
const LARGEST_BATCH: usize = 1024;
/// After a long stop, requests are still served between the timers that fell due.
const MOST_TIMERS_AT_ONCE: usize = 128;
const IDLE_RUNS_IN_MEMORY: usize = 64;

pub(super) struct Supervisor {
    desk: Desk,
    holders: Arc<Holders>,
    observer: Option<Observer>,
    commands: mpsc::WeakUnboundedSender<Command>,
    stopped: Arc<OnceLock<String>>,
    tasks: JoinSet<Result<(), Error>>,
    jobs: HashMap<task::Id, Out>,
    /// Dropping one recalls its job.
    recalls: HashMap<(RunId, JobId), (PhaseId, watch::Sender<()>)>,
    followed: HashMap<RunId, Followed>,
    timers: BTreeSet<(Timestamp, RunId)>,
    /// The store's generation when other processes' commits were last looked for.
    generation: Option<i64>,
    is_winding_down: bool,
    /// It looks after every run, so one that cannot be read must not stop it.
    is_keeping: bool,
    /// For each outermost run, how many runs at or inside it are busy.
    busy: HashMap<RunId, usize>,
    resting: HashMap<Option<RunId>, Vec<oneshot::Sender<()>>>,
}

#[derive(Clone, Copy)]
struct Out {
    run: RunId,
    phase: PhaseId,
    job: JobId,
}

/// A run that has jobs out or a timer set.
struct Followed {
    root: RunId,
    jobs: usize,
    wake: Option<Timestamp>,
    is_busy: bool,
    is_closed: bool,
}

impl Supervisor {
    pub fn new(
        desk: Desk,
        holders: Holders,
        observer: Option<Observer>,
        commands: mpsc::WeakUnboundedSender<Command>,
        stopped: Arc<OnceLock<String>>,
    ) -> Self {
        Self {
            desk,
            holders: Arc::new(holders),
            observer,
            commands,
            stopped,
            tasks: JoinSet::new(),
            jobs: HashMap::new(),
            recalls: HashMap::new(),
            followed: HashMap::new(),
            timers: BTreeSet::new(),
            generation: None,
            is_winding_down: false,
            is_keeping: false,
            busy: HashMap::new(),
            resting: HashMap::new(),
        }
    }

    pub async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Command>) {
        let (mut batch, mut stopping) = (Vec::new(), Vec::new());
        let mut alarm = std::pin::pin!(sleep_until(Instant::now() + POLL));
        while stopping.is_empty() && self.stopped.get().is_none() {
            tokio::select! {
                biased;
                () = &mut alarm, if !self.followed.is_empty() => {
                    self.look_around();
                    alarm.as_mut().reset(Instant::now() + self.pause().max(Duration::from_millis(1)));
                }
                Some(ended) = self.tasks.join_next_with_id() => self.job_ended(ended),
                count = inbox.recv_many(&mut batch, LARGEST_BATCH) => match count {
                    0 => break,
                    _ => self.obey(batch.drain(..), &mut stopping),
                },
            }
        }
        drop(inbox);
        self.recalls.clear();
        while self.tasks.join_next().await.is_some() {}
        drop(self);
        stopping.into_iter().for_each(|answer| _ = answer.send(()));
    }

    fn obey(&mut self, commands: impl Iterator<Item = Command>, stopping: &mut Vec<oneshot::Sender<()>>) {
        let (mut requests, mut rests) = (Vec::new(), Vec::new());
        for command in commands {
            match command {
                Command::Request(request) => requests.push(request),
                Command::Rest(run, answer) => rests.push((run, answer)),
                Command::Keep(wakes) => self.keep(wakes),
                Command::Reconfigure(setup, answer) => {
                    let Setup { workspace, library, keys, holders } = *setup;
                    self.desk.reconfigure(&workspace, library, keys);
                    self.holders = Arc::new(holders);
                    let _ = answer.send(());
                }
                Command::WindDown => self.is_winding_down = true,
                Command::Stop(answer) => stopping.push(answer),
            }
        }
        self.commit(requests);
        for (run, answer) in rests {
            let root = run.map(|run| self.followed.get(&run).map_or(run, |followed| followed.root));
            let waiters = self.resting.entry(root).or_default();
            waiters.retain(|waiter| !waiter.is_closed());
            waiters.push(answer);
            self.release(root);
        }
    }

    fn keep(&mut self, wakes: Vec<(RunId, Timestamp)>) {
        self.is_keeping = true;
        for (run, wake) in wakes {
            if let Entry::Vacant(unknown) = self.followed.entry(run) {
                unknown.insert(Followed { root: run, jobs: 0, wake: Some(wake), is_busy: false, is_closed: false });
                self.timers.insert((wake, run));
            }
        }
    }

    fn commit(&mut self, mut requests: Vec<Box<dyn Request>>) {
        if requests.is_empty() {
            return;
        }
        match self.transact(|desk| requests.iter_mut().try_for_each(|request| request.attempt(desk))) {
            Ok(()) => requests.into_iter().for_each(|request| request.finish(Ok(()))),
            Err(error) if requests.len() == 1 => requests.remove(0).finish(Err(error)),
            Err(_) => requests.into_iter().for_each(|request| self.commit(vec![request])),
        }
    }

    fn transact(&mut self, work: impl FnOnce(&mut Desk) -> Result<(), Error>) -> Result<(), Error> {
        let ((), Committed { events, sends, recalls, touched }) = self.desk.transact(Timestamp::now, work)?;
        if let Some(observer) = &mut self.observer {
            events.iter().for_each(|(run, event)| observer(*run, event));
        }
        recalls.iter().for_each(|job| drop(self.recalls.remove(job)));
        for run in &touched {
            let fresh = Followed { root: run.root, jobs: 0, wake: None, is_busy: false, is_closed: false };
            let followed = self.followed.entry(run.run).or_insert(fresh);
            if followed.wake != run.wake {
                followed.wake.map(|wake| self.timers.remove(&(wake, run.run)));
                self.timers.extend(run.wake.map(|wake| (wake, run.run)));
            }
            (followed.root, followed.wake, followed.is_closed) = (run.root, run.wake, run.is_closed);
        }
        sends.into_iter().for_each(|work| self.give(work));
        // Runs that became busy are counted before any that came to rest can release a waiter.
        let rested: Vec<_> = touched.iter().filter_map(|run| self.recount(run.run)).collect();
        rested.into_iter().for_each(|root| self.release(Some(root)));
        self.desk.trim(IDLE_RUNS_IN_MEMORY + 2 * self.busy.len(), |run| {
            self.followed.get(&run).is_some_and(|run| run.is_busy)
        });
        Ok(())
    }

    fn give(&mut self, work: Work) {
        let Some(commands) = self.commands.upgrade() else { return };
        let (runner, holders) = (Runner { commands, stopped: self.stopped.clone() }, self.holders.clone());
        let out @ Out { run, phase, job } = Out { run: work.run, phase: work.phase_id, job: work.job.job };
        let (keep, recall) = Recall::pair();
        let agent = work.job.to.clone();
        let task = self.tasks.spawn(async move {
            let (notes, prepared) = holders.prepare(work, &recall).await;
            for note in notes.into_iter().filter(|_| !recall.has_fired()) {
                runner
                    .call(move |desk| desk.give(run, Input::Prepared { phase, job, note: note.clone() }, None))
                    .await?;
            }
            let reply = match prepared {
                Ok(work) => holders.give(work, recall.clone()).await,
                Err(reply) => reply,
            };
            let delivered = matches!(reply, Reply::Delivered(_) | Reply::Question(_) | Reply::Conflict(_));
            if delivered || !recall.has_fired() {
                runner
                    .call(move |desk| desk.give(run, Input::Reply { phase, job, reply: reply.clone() }, None))
                    .await?;
            }
            holders.tidy(&agent, run, phase, job, delivered);
            Ok(())
        });
        self.jobs.insert(task.id(), out);
        self.recalls.insert((run, job), (phase, keep));
        self.followed.entry(run).and_modify(|followed| followed.jobs += 1);
    }

    fn job_ended(&mut self, ended: Result<(task::Id, Result<(), Error>), JoinError>) {
        let task = ended.as_ref().map_or_else(JoinError::id, |(task, _)| *task);
        let Some(Out { run, phase, job }) = self.jobs.remove(&task) else { return };
        let recorded = ended.map_or_else(
            |panic| {
                let reply = Reply::panicked(panic);
                self.transact(|desk| desk.give(run, Input::Reply { phase, job, reply }, None).map(drop))
            },
            |(_, recorded)| recorded,
        );
        self.stop_on(recorded);
        self.followed.entry(run).and_modify(|followed| followed.jobs -= 1);
        if let Some(root) = self.recount(run).filter(|_| self.stopped.get().is_none()) {
            self.release(Some(root));
        }
    }

    /// A reply that cannot be recorded leaves its job out under a live lease. Stopping frees the lease,
    /// so that the job can be recovered.
    fn stop_on(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            let _ = self.stopped.set(error.to_string());
        }
    }

    /// Notes whether a run is busy. Returns its outermost run if it has just come to rest.
    fn recount(&mut self, run: RunId) -> Option<RunId> {
        let followed = self.followed.get_mut(&run)?;
        let (root, is_busy) = (followed.root, followed.jobs > 0 || self.desk.is_retrying(run));
        let was_busy = std::mem::replace(&mut followed.is_busy, is_busy);
        if !is_busy && followed.wake.is_none() && self.followed.remove(&run).is_some_and(|followed| followed.is_closed)
        {
            self.holders.sweep(run);
        }
        if is_busy != was_busy {
            let count = self.busy.entry(root).or_default();
            *count = if is_busy { *count + 1 } else { *count - 1 };
            if *count == 0 {
                self.busy.remove(&root);
            }
        }
        (was_busy && !is_busy).then_some(root)
    }

    fn release(&mut self, root: Option<RunId>) {
        let rested = root.filter(|root| !self.busy.contains_key(root)).map(Some);
        for key in rested.into_iter().chain(self.busy.is_empty().then_some(None)) {
            self.resting.remove(&key).into_iter().flatten().for_each(|answer| _ = answer.send(()));
        }
    }

    fn pause(&self) -> Duration {
        let next = self.timers.first().map(|(wake, _)| wake.duration_since(Timestamp::now()));
        next.map_or(POLL, |wait| Duration::try_from(wait).unwrap_or_default().min(POLL))
    }

    /// Fires due timers, and recalls the jobs that another process has withdrawn.
    fn look_around(&mut self) {
        let now = Timestamp::now();
        if self.is_winding_down {
            self.timers.retain(|(_, run)| self.followed.get(run).is_some_and(|run| run.is_busy));
        }
        let due = self.timers.iter().take_while(|(wake, _)| *wake <= now).take(MOST_TIMERS_AT_ONCE);
        let due: Vec<_> = due.map(|&(_, run)| run).collect();
        let generation = self.desk.store.generation().ok();
        let is_behind = std::mem::replace(&mut self.generation, generation) != generation;
        if due.is_empty() && !is_behind {
            return;
        }
        let busy = is_behind.then_some(&self.followed).into_iter().flatten();
        let busy = busy.filter(|(_, run)| run.is_busy).map(|(&run, _)| run);
        let runs: Vec<_> = due.into_iter().chain(busy).collect();
        let jobs: Vec<_> = self.recalls.iter().map(|(&(run, job), &(phase, _))| Out { run, phase, job }).collect();
        let looked = self.transact(|desk| {
            runs.into_iter().try_for_each(|run| desk.act(run, |_| ()))?;
            for Out { run, phase, job } in jobs {
                if desk.run(run)?[phase].still_out(job).is_none() {
                    desk.pending.committed.recalls.push((run, job));
                }
            }
            Ok(())
        });
        match looked {
            Err(error @ Error::Broken { run, .. }) if self.is_keeping => {
                tracing::error!(%run, %error, "a run was left as it is");
                self.recalls.retain(|&(of, _), _| of != run);
                let wake = self.followed.get_mut(&run).and_then(|followed| followed.wake.take());
                wake.map(|wake| self.timers.remove(&(wake, run)));
            }
            looked => self.stop_on(looked),
        }
    }
}
