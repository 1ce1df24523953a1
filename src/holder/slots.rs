//! The bounds on how many jobs are going at once: each agent's own, and the runner's.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::lock::locked;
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
    /// Slots in use that are not to be given out again, since the bound was lowered or overrun.
    excess: usize,
}

/// Frees its slot when dropped.
pub struct Slot(Arc<Bound>);

/// The agent's slot, if it has a bound, and the runner's.
pub type Taken = (Option<Slot>, Slot);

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

    pub fn try_take(&self, agent: &str) -> Option<Taken> {
        let own = match self.by_agent.get(agent) {
            Some(bound) => Some(bound.try_take()?),
            None => None,
        };
        Some((own, self.all.try_take()?))
    }

    /// Takes the slots at once, even over the bounds.
    pub fn seize(&self, agent: &str) -> Taken {
        (self.by_agent.get(agent).map(Bound::seize), self.all.seize())
    }

    /// First come, first served. The agent's slot comes first, so that its queue holds up no other agent.
    pub async fn take(&self, agent: &str) -> Taken {
        let own = match self.by_agent.get(agent) {
            Some(bound) => Some(bound.take().await),
            None => None,
        };
        (own, self.all.take().await)
    }
}

impl Bound {
    fn try_take(self: &Arc<Self>) -> Option<Slot> {
        self.free.try_acquire().ok()?.forget();
        Some(Slot(self.clone()))
    }

    async fn take(self: &Arc<Self>) -> Slot {
        self.free.acquire().await.into_iter().for_each(SemaphorePermit::forget);
        Slot(self.clone())
    }

    fn seize(self: &Arc<Self>) -> Slot {
        let mut size = self.size();
        size.excess += 1 - self.free.forget_permits(1);
        Slot(self.clone())
    }

    fn resize(&self, most: usize) {
        let mut size = self.size();
        let existing = size.most + size.excess;
        self.free.add_permits(most.saturating_sub(existing));
        let surplus = existing.saturating_sub(most);
        *size = Size { most, excess: surplus - self.free.forget_permits(surplus) };
    }

    fn size(&self) -> MutexGuard<'_, Size> {
        locked(&self.size)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut size = self.0.size();
        match size.excess {
            0 => self.0.free.add_permits(1),
            _ => size.excess -= 1,
        }
    }
}
