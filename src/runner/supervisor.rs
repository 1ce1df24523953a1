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
use super::job::{Place, Wire};
use super::rest::{Activity, Rest};
use super::{Committed, Desk, Error, Observer, ProgressHub, Runner};
use crate::engine::{Input, Reply, Signal};
use crate::event::{Event, Fact, JobId, RunId};
use crate::holder::{Holders, Recall, Work};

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

struct Out {
    wire: Arc<Wire>,
    /// `None` once its task has been recalled, for the job to be read back.
    keep: Option<watch::Sender<bool>>,
    /// The read-back, which starts when that task has ended.
    next: Option<Box<Work>>,
    has_ended: bool,
}

impl Out {
    /// Ends this runner's part in the job, and leaves the agent's as it is.
    fn let_go(&mut self) {
        self.keep.take().map(|keep| keep.send(true));
    }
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
        self.leave_unstarted();
        drop(self);
        stopping.into_iter().for_each(|answer| _ = answer.send(()));
    }

    /// Records which jobs never reached a holder, so that the next runner takes them over with no doubt.
    fn leave_unstarted(&mut self) {
        let unstarted: Vec<_> = self.recalls.values().filter(|out| !out.wire.has_started()).collect();
        let leave = |desk: &mut Desk| {
            unstarted.iter().map(|out| out.wire.place).try_for_each(|place| {
                desk.turn(place.run, |turn| turn.take(place.signal(Signal::Queued { started: false })))
            })
        };
        // If this cannot be recorded they are in doubt, as after a crash.
        let _ = (!unstarted.is_empty()).then(|| self.desk.transact(Timestamp::now, leave));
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
        recalls.iter().for_each(|job| drop(self.recalls.remove(job)));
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

    /// Tells a job of an event that speaks to it.
    fn pass_on(&self, run: RunId, event: &Event) -> Option<()> {
        use Fact::{Answered, AskDropped, Steered};
        let phase = event
            .phase
            .as_ref()
            .filter(|_| matches!(event.fact, Steered { .. } | Answered { .. } | AskDropped { .. }))?;
        let run = &self.desk.runs.get(&run)?.run;
        let job = run[run.process.find(phase)?].job()?.job;
        self.recalls.get(&(run.id, job)).map(|out| out.wire.tell(run))
    }

    fn give(&mut self, work: Work) {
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
        let task = self.tasks.spawn(wire.clone().carry(self.holders.clone(), work));
        self.jobs.insert(task.id(), wire.clone());
        self.recalls.insert(key, Out { wire, keep: Some(keep), next: None, has_ended: false });
        self.followed.entry(key.0).and_modify(|followed| followed.jobs += 1);
    }

    fn job_ended(&mut self, ended: Result<(task::Id, Result<(), Error>), JoinError>) {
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
            _ if self.desk.is_retrying(run) => Activity::Working,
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

    fn catch_up(&mut self) {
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
}
