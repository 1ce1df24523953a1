//! What a person or a program may ask of a served workspace. Every channel comes in here, so who may
//! do what is decided once.

mod admin;
mod asks;
mod caller;
mod changes;
mod error;
pub mod forms;
mod keeping;
mod limits;
mod metrics;
mod moving;
mod outline;
mod platform;
mod processes;
mod reading;
mod rights;
mod site;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::Semaphore;
use tokio::sync::watch::Sender as Mark;

pub use admin::{AccessEntry, AccessEvent, Admin, Issued, PersonView};
pub use asks::AskView;
pub use caller::Caller;
pub use changes::Change;
pub use error::Error;
pub use limits::Seat;
pub use metrics::Metrics;
pub use moving::{Answered, Say, StartRequest};
pub use processes::ProcessView;
pub use reading::{MOST_IN_A_PAGE, Page, StoredPiece, Timeline};
pub use rights::{Grants, Rights, RightsChange, Role};
pub use site::Site;
pub use watch::Watch;

use crate::lock::locked;
use crate::runner::{self, Desk, Observer, Runner};
use crate::store::{Pieces, Store};
use crate::workspace::Workspace;

const MOST_READERS: usize = 16;
const IDLE_READERS: usize = 2;

/// Clones share one service.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

struct Shared {
    runner: Runner,
    site: site::Current,
    /// For look-ups that take a few microseconds.
    quick: Mutex<Store>,
    /// For all other reading, which must not hold up the writer.
    readers: Mutex<Vec<Desk>>,
    reading: Semaphore,
    /// Marked whenever an event is committed.
    committed: Mark<()>,
    closing: Mark<bool>,
    limits: limits::Limits,
    metrics: Arc<Metrics>,
}

impl Service {
    /// It touches only the runs that it is asked about, until [`Self::keep`] is called.
    pub async fn open(workspace: Workspace) -> Result<Self, Error> {
        let (mut desk, quick) = (Desk::open(&workspace)?, Store::open(&workspace.state_folder())?);
        let site = Site::read(workspace);
        let runner::Setup { workspace, library, keys, holders } = site.setup()?;
        desk.reconfigure(&workspace, library, keys);
        let (committed, metrics) = (Mark::new(()), Arc::new(Metrics::default()));
        let observer: Observer = Box::new({
            let (committed, metrics) = (committed.clone(), metrics.clone());
            move |run, event| {
                metrics.note(run, event);
                let _ = committed.send(());
            }
        });
        Ok(Self(Arc::new(Shared {
            runner: Runner::spawn_apart(desk, holders, Some(observer))?,
            site: site::Current::new(site),
            quick: Mutex::new(quick),
            readers: Mutex::default(),
            reading: Semaphore::new(MOST_READERS),
            committed,
            closing: Mark::new(false),
            limits: limits::Limits::default(),
            metrics,
        })))
    }

    /// It checks nobody's rights.
    pub fn runner(&self) -> &Runner {
        &self.0.runner
    }

    pub fn pieces(&self) -> Pieces {
        Pieces::new(&self.site().workspace.state_folder())
    }

    /// Ends every stream and every wait.
    pub fn close(&self) {
        self.0.closing.send_replace(true);
    }

    pub async fn closing(&self) {
        let _ = self.0.closing.subscribe().wait_for(|&closing| closing).await;
    }

    fn quick(&self) -> MutexGuard<'_, Store> {
        locked(&self.0.quick)
    }

    /// Looks at one moment of the store, on another thread. It checks nobody's rights.
    async fn read<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut Desk) -> Result<T, runner::Error> + Send + 'static,
    ) -> Result<T, Error> {
        let _turn = self.0.reading.acquire().await;
        let service = self.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let idle = locked(&service.0.readers).pop();
            let mut desk = idle.map_or_else(|| Desk::open(&service.site().workspace), Ok)?;
            let seen = desk.inspect(look);
            desk.trim(0, |_| false);
            let mut idle = locked(&service.0.readers);
            if idle.len() < IDLE_READERS {
                idle.push(desk);
            }
            seen
        });
        Ok(reading.await.map_err(std::io::Error::other)??)
    }
}
