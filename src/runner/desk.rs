//! One transaction over any number of runs: loads them, gives them turns, and writes what they decide.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Audit, Error, listing};
use crate::digest::Digest;
use crate::engine::{Afar, Directory, Effect, Input, Process, Run, Stage, State, Turn, World};
use crate::event::{Event, JobId, Outcome, RunId};
use crate::holder::Work;
use crate::money::Purse;
use crate::plan::PhaseId;
use crate::record::Head;
use crate::store::{Keys, Lease, RunRow, Standing, Store};
use crate::workspace::{Library, Workspace};

/// A snapshot is taken once the events since the last would be slower to read than it is. That also
/// bounds its cost for each event.
const EVENTS_BETWEEN_SNAPSHOTS: u32 = 100;
const EVENTS_FOR_EACH_PHASE: u32 = 10;

pub struct Desk {
    pub(super) store: Store,
    pub(super) folder: PathBuf,
    pub(super) directory: Directory,
    pub(super) library: Library,
    pub(super) lease: Lease,
    pub(super) keys: Keys,
    pub(super) runs: HashMap<RunId, Loaded>,
    pub(super) processes: HashMap<Digest, Arc<Process>>,
    /// Changes whenever another process has committed.
    pub(super) generation: i64,
    pub(super) now: Timestamp,
    pub(super) effects: VecDeque<(RunId, Effect)>,
    pub(super) pending: Pending,
}

pub(super) struct Loaded {
    pub run: Run,
    pub head: Head,
    pub generation: i64,
    /// How many events its snapshot covers.
    pub snapshot: u32,
    pub is_reviewed: bool,
    /// Another runner may have jobs out in it.
    pub has_foreign_jobs: bool,
    pub is_written: bool,
}

/// What the open transaction has gathered.
#[derive(Default)]
pub(super) struct Pending {
    pub touched: Vec<RunId>,
    /// How many of them have had their rows written.
    pub written: usize,
    pub sends: Vec<(RunId, PhaseId, JobId)>,
    pub committed: Committed,
}

/// What is left to do once a transaction is on disk.
#[derive(Default)]
pub struct Committed {
    pub events: Vec<(RunId, Event)>,
    pub sends: Vec<Work>,
    /// Each with the work that this runner must see cancelled, if its agent may still have any.
    pub recalls: Vec<(RunId, JobId, Option<Box<Afar>>)>,
    pub touched: Vec<Touched>,
}

pub struct Touched {
    pub run: RunId,
    /// The outermost run around it, or itself.
    pub root: RunId,
    pub wake: Option<Timestamp>,
    pub is_closed: bool,
}

#[derive(Serialize, Deserialize)]
struct Snapshot<S> {
    head: Head,
    state: S,
}

impl Loaded {
    pub fn new(run: Run, head: Head, generation: i64) -> Self {
        Self {
            run,
            head,
            generation,
            snapshot: head.events,
            is_reviewed: false,
            has_foreign_jobs: true,
            is_written: true,
        }
    }
}

impl Desk {
    pub fn open(workspace: &Workspace) -> Result<Self, Error> {
        let folder = workspace.state_folder();
        Self::on(Store::open(&folder)?, workspace, &folder)
    }

    /// A desk on any store. Its lease, jobs and pieces are kept under `folder`.
    pub fn on(store: Store, workspace: &Workspace, folder: &Path) -> Result<Self, Error> {
        Ok(Self {
            store,
            folder: folder.to_owned(),
            directory: workspace.directory.clone(),
            library: Library::new(workspace.root.clone()),
            keys: Keys::read(folder)?,
            lease: Lease::take(folder)?,
            runs: HashMap::new(),
            processes: HashMap::new(),
            generation: 0,
            now: Timestamp::UNIX_EPOCH,
            effects: VecDeque::new(),
            pending: Pending::default(),
        })
    }

    /// Does all of `work` or none of it. Nothing in [`Committed`] may be acted on before this returns.
    pub fn transact<T>(
        &mut self,
        now: impl FnOnce() -> Timestamp,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<(T, Committed), Error> {
        let attempt = |desk: &mut Self| {
            desk.generation = desk.store.begin()?;
            // Read with the lock held, so that times never run backwards between processes.
            desk.now = now();
            let value = work(desk)?;
            let committed = desk.conclude()?;
            desk.store.commit()?;
            Ok((value, committed))
        };
        let outcome = attempt(self);
        if outcome.is_err() {
            self.store.roll_back();
            self.runs.clear();
            self.effects.clear();
            self.pending = Pending::default();
        }
        outcome
    }

    fn conclude(&mut self) -> Result<Committed, Error> {
        self.write_rows()?;
        let Pending { mut touched, sends, mut committed, .. } = std::mem::take(&mut self.pending);
        for (run, phase, job) in sends {
            let budget_left = self.purse(run)?.left();
            let work = Work::of(self.run(run)?, phase, budget_left);
            committed.sends.extend(work.filter(|work| work.job.job == job));
        }
        touched.sort_unstable();
        touched.dedup();
        for Loaded { run, .. } in touched.iter().filter_map(|id| self.runs.get(id)) {
            let is_closed = run.state.close.is_some();
            committed.touched.push(Touched { run: run.id, root: root_of(run), wake: run.next_wake(), is_closed });
        }
        Ok(committed)
    }

    /// Brings the table of runs up to date with the events of this transaction.
    pub(super) fn write_rows(&mut self) -> Result<(), Error> {
        for id in &self.pending.touched[self.pending.written..] {
            let Some(loaded) = self.runs.get_mut(id).filter(|loaded| !loaded.is_written) else { continue };
            let (run, head) = (&loaded.run, loaded.head);
            let claim = run.state.start.claim.as_deref().filter(|_| run.state.close.is_none());
            self.store.update_run(&RunRow { id: *id, standing: standing(run), claim, wake: run.next_wake(), head })?;
            listing::note_votes(&self.store, run)?;
            if head.events - loaded.snapshot
                > EVENTS_BETWEEN_SNAPSHOTS + EVENTS_FOR_EACH_PHASE * run.state.phases.len() as u32
            {
                let snapshot = serde_json::to_string(&Snapshot { head, state: &run.state })
                    .map_err(|error| Error::broken(*id, error))?;
                self.store.put_snapshot(*id, &snapshot)?;
                loaded.snapshot = head.events;
            }
            loaded.is_written = true;
        }
        self.pending.written = self.pending.touched.len();
        Ok(())
    }

    pub(super) fn world(&self) -> World<'_> {
        World { directory: &self.directory, now: self.now, epoch: self.lease.epoch }
    }

    pub fn directory_mut(&mut self) -> &mut Directory {
        self.runs.values_mut().for_each(|loaded| loaded.is_reviewed = false);
        &mut self.directory
    }

    /// Goes on with the workspace and the documents as they now are.
    pub fn reconfigure(&mut self, workspace: &Workspace, library: Library, keys: Keys) {
        *self.directory_mut() = workspace.directory.clone();
        (self.library, self.keys) = (library, keys);
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Differs from its last value if another process has committed since.
    pub fn generation(&self) -> i64 {
        self.generation
    }

    /// Whether another runner has a job out in the run.
    pub fn is_with_another(&mut self, id: RunId) -> Result<bool, Error> {
        let own = self.lease.epoch;
        Ok(self.run(id)?.agent_jobs().any(|(_, job)| job.epoch != own))
    }

    /// A run as it stands in this transaction.
    pub fn run(&mut self, id: RunId) -> Result<&Run, Error> {
        if self.runs.get(&id).is_none_or(|loaded| loaded.generation != self.generation) {
            let cached = self.runs.remove(&id).or_else(|| self.snapshot(id));
            // Whatever stops the short cut, the whole record is read, and names the flaw if it has one.
            let loaded = cached.and_then(|loaded| self.caught_up(loaded)).map_or_else(|| self.replayed(id), Ok)?;
            self.runs.insert(id, loaded);
        }
        Ok(&self.runs[&id].run)
    }

    fn snapshot(&mut self, id: RunId) -> Option<Loaded> {
        let Snapshot::<State> { head, state } = serde_json::from_slice(&self.store.snapshot(id).ok()??).ok()?;
        let process = Audit::process_of(&self.store, id, &state.start, &mut self.processes).ok()?;
        Some(Loaded::new(Run::restore(id, process, state), head, self.generation))
    }

    fn caught_up(&self, mut loaded: Loaded) -> Option<Loaded> {
        let id = loaded.run.id;
        for line in self.store.lines_after(id, loaded.head.events).ok()? {
            loaded.run.apply(&loaded.head.follow(id, &line).ok()?).then_some(())?;
            loaded.has_foreign_jobs = true;
        }
        loaded.generation = self.generation;
        (self.store.head(id).ok()? == Some(loaded.head)).then_some(loaded)
    }

    fn replayed(&mut self, id: RunId) -> Result<Loaded, Error> {
        let audit = Audit::read(&self.store, id, &mut self.processes)?;
        let run = audit.run.ok_or(Error::NeverStarted(id))?;
        Ok(Loaded { snapshot: 0, ..Loaded::new(run, audit.record.head, self.generation) })
    }

    /// The purse that a run spends from: its own, or the outermost run's.
    pub(super) fn purse(&mut self, id: RunId) -> Result<&Purse, Error> {
        let root = root_of(self.run(id)?);
        Ok(&self.run(root)?.state.purse)
    }

    /// Gives a run one turn and appends its events. Its effects are left for the coordinator.
    pub(super) fn turn<T>(&mut self, id: RunId, act: impl FnOnce(&mut Turn<'_>) -> T) -> Result<T, Error> {
        let root = root_of(self.run(id)?);
        let shared_purse = if root == id { None } else { Some(self.purse(id)?.clone()) };
        let world = World { directory: &self.directory, now: self.now, epoch: self.lease.epoch };
        let loaded = self.runs.get_mut(&id).ok_or(Error::UnknownRun(id))?;
        let mut turn = Turn::new(&mut loaded.run, world, shared_purse);
        let value = act(&mut turn);
        let (events, effects) = turn.finish();
        loaded.is_written &= events.is_empty();
        for event in events {
            let line = loaded.head.append(id, &event);
            self.store.append(id, loaded.head.events, &line)?;
            listing::note_parties(&self.store, &loaded.run, &self.directory, &event.fact)?;
            self.pending.committed.events.push((id, event));
        }
        self.pending.touched.push(id);
        for effect in effects {
            match effect {
                // Charged at once, so that no other turn can spend the same money.
                Effect::Spent(price) if root != id => self.tell(root, Input::Charged { inner: id, price })?,
                Effect::Refunded(price) if root != id => self.tell(root, Input::Refunded { inner: id, price })?,
                effect => self.effects.push_back((id, effect)),
            }
        }
        Ok(value)
    }

    fn tell(&mut self, id: RunId, input: Input) -> Result<(), Error> {
        self.turn(id, |turn| turn.take(input))
    }

    /// Whether the run, as last seen, will try a phase again by itself.
    pub fn is_retrying(&self, id: RunId) -> bool {
        let retrying = |run: &Run| {
            run.open().any(|id| matches!(run[id].stage, Stage::Held { .. }) && run[id].pass.entered.is_some())
        };
        self.runs.get(&id).is_some_and(|loaded| retrying(&loaded.run))
    }

    /// Whether each job that this runner has out in the run, as last seen, waits for a person's permission.
    pub(super) fn only_asks(&self, id: RunId) -> bool {
        let Some(Loaded { run, .. }) = self.runs.get(&id) else { return false };
        let mut own = run.agent_jobs().filter(|(_, job)| job.epoch == self.lease.epoch).peekable();
        own.peek().is_some() && own.all(|(phase, _)| run[phase].ask().is_some())
    }

    /// Drops runs from memory once there are more than `most`, but for those in use.
    pub fn trim(&mut self, most: usize, in_use: impl Fn(RunId) -> bool) {
        if self.runs.len() > most {
            self.runs.retain(|&id, _| in_use(id));
            self.processes.retain(|_, process| Arc::strong_count(process) > 1);
        }
    }
}

fn root_of(run: &Run) -> RunId {
    run.state.start.inner.as_ref().map_or(run.id, |inner| inner.root)
}

fn standing(run: &Run) -> Standing {
    match run.state.close.as_deref() {
        Some(close) if close.goal_reached => Standing::Reached,
        Some(close) if close.outcome == Outcome::Completed => Standing::Completed,
        Some(_) => Standing::Abandoned,
        None if run.state.admitted.is_none() => Standing::Queued,
        None if run.agent_jobs().next().is_some() => Standing::Working,
        None => Standing::Waiting,
    }
}
