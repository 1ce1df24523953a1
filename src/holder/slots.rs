//! The bounds on how many jobs are going at once: each agent's own, and the runner's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::plan::Name;
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct Slots {
    all: Arc<Bound>,
    by_agent: HashMap<Name, Arc<Bound>>,
}

struct Bound {
    free: Semaphore,
    size: Mutex<Size>,
}

struct Size {
    most: usize,
    /// Slots in use that are not to be given out again, since the bound was lowered.
    excess: usize,
}

/// Frees its slot when dropped.
pub struct Slot<'a>(&'a Bound, Option<SemaphorePermit<'a>>);

/// The agent's slot, if it has a bound, and the runner's.
pub type Taken<'a> = (Option<Slot<'a>>, Slot<'a>);

impl Slots {
    pub fn of(workspace: &Workspace) -> Self {
        let bound = |most| Arc::new(Bound { free: Semaphore::new(most), size: Mutex::new(Size { most, excess: 0 }) });
        let agents = workspace.agents.iter();
        let by_agent = agents.map(|(name, setup)| (name.clone(), bound(setup.max_jobs.unwrap_or(workspace.max_jobs))));
        Self { all: bound(workspace.max_jobs), by_agent: by_agent.collect() }
    }

    /// Goes on from `earlier`, so that the jobs which hold or await its slots count against these bounds.
    pub fn follow(&mut self, earlier: &Self) {
        let agents = self.by_agent.iter_mut().filter_map(|(name, bound)| Some((bound, earlier.by_agent.get(name)?)));
        for (bound, earlier) in agents.chain([(&mut self.all, &earlier.all)]) {
            let most = bound.size().most;
            earlier.resize(most);
            *bound = earlier.clone();
        }
    }

    pub fn try_take(&self, agent: &str) -> Option<Taken<'_>> {
        let own = match self.by_agent.get(agent) {
            Some(bound) => Some(bound.try_take()?),
            None => None,
        };
        Some((own, self.all.try_take()?))
    }

    /// First come, first served. The agent's slot comes first, so that its queue holds up no other agent.
    pub async fn take(&self, agent: &str) -> Taken<'_> {
        let own = match self.by_agent.get(agent) {
            Some(bound) => Some(bound.take().await),
            None => None,
        };
        (own, self.all.take().await)
    }
}

impl Bound {
    fn try_take(&self) -> Option<Slot<'_>> {
        self.free.try_acquire().ok().map(|permit| Slot(self, Some(permit)))
    }

    async fn take(&self) -> Slot<'_> {
        Slot(self, self.free.acquire().await.ok())
    }

    fn resize(&self, most: usize) {
        let mut size = self.size();
        let existing = size.most + size.excess;
        self.free.add_permits(most.saturating_sub(existing));
        let surplus = existing.saturating_sub(most);
        *size = Size { most, excess: surplus - self.free.forget_permits(surplus) };
    }

    fn size(&self) -> MutexGuard<'_, Size> {
        self.size.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut size = self.0.size();
        if let Some(permit) = self.1.take().filter(|_| size.excess > 0) {
            permit.forget();
            size.excess -= 1;
        }
    }
}
