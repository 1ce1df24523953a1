//! One job in a runner: the task that carries it, and the runner's end of its line.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use super::{Desk, Error, Progress, Runner};
use crate::engine::{Input, Reply, Run, Signal};
use crate::event::{AskId, Content, JobId, RunId};
use crate::holder::{Awaited, Exchange, Holders, Line, Recall, Taken, Work};
use crate::lock::locked;
use crate::message::Sieve;
use crate::plan::{Name, PhaseId};

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub run: RunId,
    pub phase: PhaseId,
    pub job: JobId,
}

pub(super) struct Wire {
    pub place: Place,
    phase: Name,
    runner: Runner,
    recall: Recall,
    /// Some holder has been given the job, or an errand of it.
    has_started: AtomicBool,
    /// Something may have been decided about the job since its work was built.
    has_news: AtomicBool,
    /// `None` until the holder first says something.
    sieve: Mutex<Option<Sieve>>,
    told: Mutex<Told>,
    changed: Notify,
    /// Held while a permission is being asked for.
    asking: tokio::sync::Mutex<()>,
}

/// What people have said to the job, as last committed.
#[derive(Default)]
struct Told {
    /// How many asks the run had made.
    asks: u32,
    open: Option<AskId>,
    allowed: Option<AskId>,
    steers_heard: usize,
    /// The steers that come after those.
    steers: Vec<Content>,
    steers_taken: usize,
}

impl Place {
    pub fn signal(self, signal: Signal) -> Input {
        Input::Signal { phase: self.phase, job: self.job, signal }
    }
}

impl Wire {
    pub fn new(work: &Work, runner: Runner, recall: Recall) -> Arc<Self> {
        Arc::new(Self {
            place: Place { run: work.run, phase: work.phase_id, job: work.job.job },
            phase: work.phase().name.clone(),
            runner,
            recall,
            has_started: AtomicBool::new(work.read_back.is_some()),
            has_news: AtomicBool::new(false),
            sieve: Mutex::default(),
            told: Mutex::default(),
            changed: Notify::new(),
            asking: tokio::sync::Mutex::default(),
        })
    }

    /// Prepares the work, gives it to its holder, and records the reply. A read-back comes with its `slots`.
    pub async fn carry(
        self: Arc<Self>,
        holders: Arc<Holders>,
        work: Work,
        mut slots: Option<Taken>,
    ) -> Result<(), Error> {
        let (Place { run, phase, job }, agent, recall) = (self.place, work.job.to.clone(), &self.recall);
        let (notes, prepared) = holders.prepare(Work { line: Line::to(self.clone()), ..work }, recall).await;
        for note in notes.into_iter().filter(|_| !recall.has_fired()) {
            let noting =
                move |desk: &mut Desk| desk.give(run, Input::Prepared { phase, job, note: note.clone() }, None);
            self.runner.call(noting).await?;
        }
        let reply = match prepared {
            Ok(work) => holders.give_in(&mut slots, work, recall.clone()).await,
            Err(reply) => reply,
        };
        // A job that failed may be read back, and keeps its place until that is decided.
        let _slots = slots.take_if(|_| matches!(reply, Reply::Failed { .. }));
        drop(slots);
        let last_words = locked(&self.sieve).as_mut().map(Sieve::finish);
        self.publish(last_words.unwrap_or_default());
        let delivered = matches!(reply, Reply::Delivered(_) | Reply::Question(_) | Reply::Conflict(_));
        if delivered || !recall.has_fired() {
            self.runner
                .call(move |desk| desk.give(run, Input::Reply { phase, job, reply: reply.clone() }, None))
                .await?;
        }
        holders.tidy(&agent, run, phase, job, delivered);
        Ok(())
    }

    /// Its task has ended, however it did.
    pub fn hang_up(&self) {
        if locked(&self.sieve).is_some() {
            self.runner.progress.forget(self.place.run, self.place.job);
        }
    }

    pub fn has_started(&self) -> bool {
        self.has_started.load(Ordering::Relaxed)
    }

    pub fn is_asking(&self) -> bool {
        locked(&self.told).open.is_some()
    }

    /// Passes on what has been committed about the job.
    pub fn tell(&self, run: &Run) {
        let state = &run[self.place.phase];
        let Some(out) = state.still_out(self.place.job).and(state.out()) else { return };
        let mut told = locked(&self.told);
        *told = Told {
            asks: run.state.asks,
            open: out.permission.as_ref().map(|open| open.ask.ask),
            allowed: out.allowed,
            steers_heard: out.steers_heard,
            steers: state.unheard_steers().cloned().collect(),
            steers_taken: told.steers_taken.max(out.steers_heard),
        };
        self.has_news.store(true, Ordering::Relaxed);
        self.changed.notify_waiters();
    }

    async fn until<T>(&self, mut look: impl FnMut(&mut Told) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut locked(&self.told)) {
                return found;
            }
            changed.await;
        }
    }

    /// Commits a signal. Unless the job is no longer this runner's, returns the ask that is then open at its phase.
    async fn signal(&self, signal: Signal) -> Option<Option<AskId>> {
        let place = self.place;
        let signalling = move |desk: &mut Desk| {
            desk.give(place.run, place.signal(signal.clone()), None)?;
            let epoch = desk.lease.epoch;
            let state = &desk.run(place.run)?[place.phase];
            Ok(state
                .still_out(place.job)
                .filter(|job| job.epoch == epoch)
                .map(|_| state.ask().map(|open| open.ask.ask)))
        };
        if self.recall.has_fired() { None } else { self.runner.call(signalling).await.ok()? }
    }

    fn publish(&self, text: String) {
        if !text.is_empty() && !self.recall.has_fired() {
            let more = Progress { run: self.place.run, phase: self.phase.clone(), text };
            self.runner.progress.publish(self.place.job, more);
        }
    }
}

impl Exchange for Wire {
    fn progress(&self, text: &str) {
        self.publish(locked(&self.sieve).get_or_insert_default().pour(text));
    }

    fn steer(&self) -> Awaited<'_, Content> {
        Box::pin(self.until(|told| {
            let next = told.steers.get(told.steers_taken - told.steers_heard)?.clone();
            told.steers_taken += 1;
            Some(next)
        }))
    }

    fn steered(&self) -> Awaited<'_, ()> {
        Box::pin(async { _ = self.signal(Signal::SteerHeard).await })
    }

    fn permit(&self, what: String) -> Awaited<'_, bool> {
        Box::pin(async {
            let _alone = self.asking.lock().await;
            let mut unanswered = Unanswered(Some(self));
            let allowed = async {
                let ask = self.signal(Signal::Permission(what)).await??;
                let is_settled = |told: &Told| told.asks >= ask.0 && told.open != Some(ask);
                Some(self.until(|told| is_settled(told).then_some(told.allowed == Some(ask))).await)
            };
            let mut recall = self.recall.clone();
            let allowed = tokio::select! {
                biased;
                () = recall.fired() => None,
                allowed = allowed => allowed,
            };
            unanswered.0 = None;
            allowed.unwrap_or(false)
        })
    }

    fn keep(&self, handle: String) -> Awaited<'_, ()> {
        Box::pin(async { _ = self.signal(Signal::Handle(handle)).await })
    }

    fn queued(&self) -> Awaited<'_, ()> {
        self.has_news.store(true, Ordering::Relaxed);
        Box::pin(async { _ = self.signal(Signal::Queued { started: self.has_started() }).await })
    }

    fn has_news(&self) -> bool {
        self.has_news.load(Ordering::Relaxed)
    }

    fn begin<'a>(&'a self, work: &'a mut Work) -> Awaited<'a, bool> {
        let (place, started) = (self.place, self.has_started());
        let beginning = move |desk: &mut Desk| {
            desk.give(place.run, place.signal(Signal::Begun { started }), None)?;
            let (epoch, budget_left) = (desk.lease.epoch, desk.purse(place.run)?.left());
            let work = Work::of(desk.run(place.run)?, place.phase, budget_left);
            Ok(work.filter(|work| (work.job.job, work.job.epoch) == (place.job, epoch)))
        };
        Box::pin(async move {
            let now = if self.recall.has_fired() { None } else { self.runner.call(beginning).await.ok().flatten() };
            now.map(|now| work.follow(now)).is_some()
        })
    }

    fn starts(&self) {
        self.has_started.store(true, Ordering::Relaxed);
    }
}

/// Withdraws the ask if the holder stops waiting for its answer.
struct Unanswered<'a>(Option<&'a Wire>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(&Wire { place, ref runner, .. }) = self.0.filter(|wire| !wire.recall.has_fired()) {
            runner.post(move |desk| desk.give(place.run, place.signal(Signal::PermissionWithdrawn), None));
        }
    }
}
