//! The tokio side: one task owns the desk, groups whatever has come in into one commit, and then
//! starts and stops holders.

mod jobs;

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};
use tokio::task::{self, JoinSet};
use tokio::time::{Instant, sleep_until};

use self::jobs::Out;
use super::handle::{Command, Request, Setup};
use super::job::Wire;
use super::rest::{Activity, Rest};
use super::{Committed, Desk, Error, Observer, ProgressHub, Runner};
use crate::event::{JobId, RunId};
use crate::holder::Holders;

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
    jobs: HashMap<task::Id, Arc<Wire>>,
    /// Dropping one recalls its job.
    recalls: HashMap<(RunId, JobId), Out>,
    progress: ProgressHub,
    followed: HashMap<RunId, Followed>,
    timers: BTreeSet<(Timestamp, RunId)>,
    /// The store's generation when other processes' commits were last looked for.
    generation: Option<i64>,
    is_winding_down: bool,
    /// It looks after every run, so one that cannot be read must not stop it.
    is_keeping: bool,
    rest: Rest,
}

/// A run that has jobs out or a timer set.
struct Followed {
    root: RunId,
    jobs: usize,
    wake: Option<Timestamp>,
    activity: Activity,
    is_closed: bool,
}

impl Followed {
    fn new(root: RunId, wake: Option<Timestamp>) -> Self {
        Self { root, jobs: 0, wake, activity: Activity::Idle, is_closed: false }
    }

    fn is_busy(&self) -> bool {
        self.activity != Activity::Idle
    }
}

impl Supervisor {
    pub fn new(desk: Desk, holders: Holders, observer: Option<Observer>, runner: &Runner) -> Self {
        Self {
            desk,
            holders: Arc::new(holders),
            observer,
            commands: runner.commands.downgrade(),
            stopped: runner.stopped.clone(),
            progress: runner.progress.clone(),
            tasks: JoinSet::new(),
            jobs: HashMap::new(),
            recalls: HashMap::new(),
            followed: HashMap::new(),
            timers: BTreeSet::new(),
            generation: None,
            is_winding_down: false,
            is_keeping: false,
            rest: Rest::default(),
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
        self.recalls.values_mut().for_each(Out::let_go);
        while self.tasks.join_next().await.is_some() {}
        self.leave_jobs();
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
                    let Setup { workspace, library, keys, mut holders } = *setup;
                    holders.follow(&self.holders);
                    self.desk.reconfigure(&workspace, library, keys);
                    self.holders = Arc::new(holders);
                    let _ = answer.send(());
                }
                Command::WindDown => self.is_winding_down = true,
                Command::Drain => self.drain(),
                Command::Stop(answer) => stopping.push(answer),
            }
        }
        self.commit(requests);
        for (run, answer) in rests {
            let root = run.map(|run| self.followed.get(&run).map_or(run, |followed| followed.root));
            self.rest.wait(root, answer);
        }
    }

    fn keep(&mut self, wakes: Vec<(RunId, Timestamp)>) {
        self.is_keeping = true;
        for (run, wake) in wakes {
            if let Entry::Vacant(unknown) = self.followed.entry(run) {
                unknown.insert(Followed::new(run, Some(wake)));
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
        recalls.into_iter().for_each(|(run, job, afar)| self.recall(run, job, afar));
        for run in &touched {
            let followed = self.followed.entry(run.run).or_insert(Followed::new(run.root, None));
            if followed.wake != run.wake {
                followed.wake.map(|wake| self.timers.remove(&(wake, run.run)));
                self.timers.extend(run.wake.map(|wake| (wake, run.run)));
            }
            (followed.root, followed.wake, followed.is_closed) = (run.root, run.wake, run.is_closed);
        }
        sends.into_iter().for_each(|work| self.give(work));
        events.iter().for_each(|(run, event)| _ = self.pass_on(*run, event));
        // Runs that became busy are counted before any that came to rest can release a waiter.
        let rested: Vec<_> = touched.iter().filter_map(|run| self.recount(run.run)).collect();
        rested.into_iter().for_each(|root| self.rest.release(Some(root)));
        self.desk.trim(IDLE_RUNS_IN_MEMORY + 2 * self.rest.busy(), |run| {
            self.followed.get(&run).is_some_and(Followed::is_busy)
        });
        Ok(())
    }

    /// A reply that cannot be recorded leaves its job out under a live lease. Stopping frees the lease,
    /// so that the job can be recovered.
    fn stop_on(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            let _ = self.stopped.set(error.to_string());
        }
    }

    /// Notes what a run is doing. Returns its outermost run if that has changed.
    fn recount(&mut self, run: RunId) -> Option<RunId> {
        let followed = self.followed.get_mut(&run)?;
        let is = match followed.jobs {
            _ if !self.rest.is_draining && self.desk.is_retrying(run) => Activity::Working,
            0 => Activity::Idle,
            _ if self.desk.only_asks(run) => Activity::Asking,
            _ => Activity::Working,
        };
        let (root, was) = (followed.root, std::mem::replace(&mut followed.activity, is));
        let is_over = is == Activity::Idle && followed.wake.is_none();
        if is_over && self.followed.remove(&run).is_some_and(|followed| followed.is_closed) {
            self.holders.sweep(run);
        }
        (is != was).then(|| self.rest.count(root, was, is)).map(|()| root)
    }

    fn pause(&self) -> Duration {
        let next = self.timers.first().map(|(wake, _)| wake.duration_since(Timestamp::now()));
        next.map_or(POLL, |wait| Duration::try_from(wait).unwrap_or_default().min(POLL))
    }

    /// Fires due timers, and acts on what another process has decided about this runner's jobs.
    fn look_around(&mut self) {
        let now = Timestamp::now();
        if self.is_winding_down {
            self.timers.retain(|(_, run)| self.followed.get(run).is_some_and(Followed::is_busy));
        }
        let due = self.timers.iter().take_while(|(wake, _)| *wake <= now).take(MOST_TIMERS_AT_ONCE);
        let due: Vec<_> = due.map(|&(_, run)| run).collect();
        let generation = self.desk.store.generation().ok();
        let is_behind = std::mem::replace(&mut self.generation, generation) != generation;
        if due.is_empty() && !is_behind {
            return;
        }
        let busy = is_behind.then_some(&self.followed).into_iter().flatten();
        let busy = busy.filter(|(_, run)| run.is_busy()).map(|(&run, _)| run);
        let runs: Vec<_> = due.into_iter().chain(busy).collect();
        let looked = self.transact(|desk| runs.into_iter().try_for_each(|run| desk.act(run, |_| ())));
        if is_behind {
            self.catch_up();
        }
        match looked {
            Err(error @ Error::Broken { run, .. }) if self.is_keeping => {
                tracing::error!(%run, %error, "a run was left as it is");
                self.recalls.retain(|&(of, _), _| of != run);
                self.generation = None;
                let wake = self.followed.get_mut(&run).and_then(|followed| followed.wake.take());
                wake.map(|wake| self.timers.remove(&(wake, run)));
            }
            looked => self.stop_on(looked),
        }
    }
}
