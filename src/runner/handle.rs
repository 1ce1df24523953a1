//! The handle through which channels and jobs reach a supervisor.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot};

use super::supervisor::Supervisor;
use super::{Desk, Error, Opened, ProgressHub, Receipt, Status};
use crate::engine::{Message, Trigger};
use crate::event::{Event, RunId};
use crate::holder::Holders;
use crate::store::Keys;
use crate::workspace::{Document, Library, Workspace};

/// Sees each event once it is on disk.
pub type Observer = Box<dyn FnMut(RunId, &Event) + Send>;

/// A handle on a running supervisor. Clones share it.
#[derive(Clone)]
pub struct Runner {
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) stopped: Arc<OnceLock<String>>,
    pub(super) progress: ProgressHub,
}

pub(super) enum Command {
    Request(Box<dyn Request>),
    /// Answers once the run and those inside it can go no further, or once nothing is out for any run.
    Rest(Option<RunId>, oneshot::Sender<()>),
    /// Fire these runs' timers too, and carry on past a run whose record is broken.
    Keep(Vec<(RunId, Timestamp)>),
    Reconfigure(Box<Setup>, oneshot::Sender<()>),
    WindDown,
    Drain,
    Stop(oneshot::Sender<()>),
}

/// All that a runner takes from its workspace.
pub struct Setup {
    pub workspace: Workspace,
    pub library: Library,
    pub keys: Keys,
    pub holders: Holders,
}

/// Work for a transaction. It is attempted again, alone, if another request spoils their shared commit.
pub(super) trait Request: Send {
    fn attempt(&mut self, desk: &mut Desk) -> Result<(), Error>;
    fn finish(self: Box<Self>, committed: Result<(), Error>);
}

struct Call<F, T> {
    work: F,
    value: Option<T>,
    answer: oneshot::Sender<Result<T, Error>>,
}

impl<F: FnMut(&mut Desk) -> Result<T, Error> + Send, T: Send> Request for Call<F, T> {
    fn attempt(&mut self, desk: &mut Desk) -> Result<(), Error> {
        (self.work)(desk).map(|value| self.value = Some(value))
    }

    fn finish(self: Box<Self>, committed: Result<(), Error>) {
        let Self { value, answer, .. } = *self;
        if let Some(outcome) = committed.map(|()| value).transpose() {
            let _ = answer.send(outcome);
        }
    }
}

impl Runner {
    /// Starts the supervisor on the current tokio runtime. It commits on that runtime's thread.
    pub fn spawn(desk: Desk, holders: Holders, observer: Option<Observer>) -> Self {
        let (runner, supervising) = Self::new(desk, holders, observer);
        tokio::spawn(supervising);
        runner
    }

    /// Starts it on a thread of its own, so that no job or request on the current runtime waits for the disk.
    pub fn spawn_apart(desk: Desk, holders: Holders, observer: Option<Observer>) -> std::io::Result<Self> {
        let ((runner, supervising), runtime) = (Self::new(desk, holders, observer), tokio::runtime::Handle::current());
        std::thread::Builder::new().name("commits".into()).spawn(move || runtime.block_on(supervising))?;
        Ok(runner)
    }

    fn new(desk: Desk, holders: Holders, observer: Option<Observer>) -> (Self, impl Future<Output = ()>) {
        let (commands, inbox) = mpsc::unbounded_channel();
        let runner = Self { commands, stopped: Arc::default(), progress: ProgressHub::default() };
        let supervisor = Supervisor::new(desk, holders, observer, &runner);
        (runner, supervisor.run(inbox))
    }

    /// What this runner's holders say while they work.
    pub fn progress(&self) -> &ProgressHub {
        &self.progress
    }

    /// Runs `work` before whatever is called for later, and does not wait for it.
    pub(super) fn post<T: Send + 'static>(&self, work: impl FnMut(&mut Desk) -> Result<T, Error> + Send + 'static) {
        let _ =
            self.commands.send(Command::Request(Box::new(Call { work, value: None, answer: oneshot::channel().0 })));
    }

    /// Runs `work` in a transaction, and returns once that is on disk.
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Desk) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.ask(|answer| Command::Request(Box::new(Call { work, value: None, answer }))).await?
    }

    async fn ask<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        let _ = self.commands.send(command(answer));
        answered.await.map_err(|_| self.why_stopped())
    }

    pub async fn start(&self, document: Arc<Document>, trigger: Trigger) -> Result<Opened, Error> {
        self.call(move |desk| desk.start(&document, trigger.clone())).await
    }

    pub async fn send(&self, run: RunId, message: Message) -> Result<Receipt, Error> {
        self.call(move |desk| desk.send(run, None, message.clone())).await
    }

    pub async fn carry_on(&self, run: RunId) -> Result<(), Error> {
        self.call(move |desk| desk.carry_on(run)).await
    }

    /// Waits until this runner has carried a run as far as it can go, and says where that is. A job that waits for
    /// a permission is as far as it can go, and needs this runner to stay.
    pub async fn rest(&self, run: RunId) -> Result<Status, Error> {
        self.rested(run).await?;
        self.call(move |desk| desk.status(run)).await
    }

    pub async fn rested(&self, run: RunId) -> Result<(), Error> {
        self.ask(|answer| Command::Rest(Some(run), answer)).await
    }

    /// Takes on the timers of runs that this runner has not touched.
    pub fn keep(&self, wakes: Vec<(RunId, Timestamp)>) {
        let _ = self.commands.send(Command::Keep(wakes));
    }

    /// Jobs that have started stay with the holders that they were given to.
    pub async fn reconfigure(&self, setup: Setup) -> Result<(), Error> {
        self.ask(|answer| Command::Reconfigure(Box::new(setup), answer)).await
    }

    /// Waits until the supervisor has stopped, and says why.
    pub async fn stopped(&self) -> Error {
        self.commands.closed().await;
        self.why_stopped()
    }

    fn why_stopped(&self) -> Error {
        Error::Stopped(self.stopped.get().cloned().unwrap_or("it was shut down".into()))
    }

    /// Waits until this runner has no job out and no retry to make, in any run.
    pub async fn idle(&self) -> Result<(), Error> {
        self.ask(|answer| Command::Rest(None, answer)).await
    }

    /// Like [`Self::idle`], but from now on no timer starts new work in a run that is at rest.
    pub async fn wind_down(&self) -> Result<(), Error> {
        let _ = self.commands.send(Command::WindDown);
        self.idle().await
    }

    /// Starts no more jobs, and waits for those that are at work. [`Self::stop`] comes next, and leaves the rest
    /// for another runner to take over.
    pub async fn drain(&self) -> Result<(), Error> {
        let _ = self.commands.send(Command::Drain);
        self.idle().await
    }

    /// Stops every holder. Their jobs are recovered when their runs are next carried on.
    pub async fn stop(&self) {
        let _ = self.ask(Command::Stop).await;
    }
}
