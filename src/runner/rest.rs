//! Who waits for a run, or for the whole runner, to have nothing more to do.

use std::collections::HashMap;

use tokio::sync::oneshot;

use crate::event::RunId;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Activity {
    #[default]
    Idle,
    /// It has jobs out, and each waits for a person's permission.
    Asking,
    Working,
}

#[derive(Default)]
pub(super) struct Rest {
    /// The runner is about to stop, so it waits for no permission.
    pub is_draining: bool,
    /// How many runs are not idle.
    busy: usize,
    /// For each outermost run, how many runs at or inside it are working.
    working: HashMap<RunId, usize>,
    waiters: HashMap<Option<RunId>, Vec<oneshot::Sender<()>>>,
}

impl Rest {
    pub fn busy(&self) -> usize {
        self.busy
    }

    /// Counts a change in a run at or inside `root`.
    pub fn count(&mut self, root: RunId, was: Activity, is: Activity) {
        self.busy = self.busy + usize::from(is != Activity::Idle) - usize::from(was != Activity::Idle);
        let count = self.working.entry(root).or_default();
        *count = *count + usize::from(is == Activity::Working) - usize::from(was == Activity::Working);
        if *count == 0 {
            self.working.remove(&root);
        }
    }

    /// Answers once nothing at or inside `root` is working, or with no root, once every run is idle.
    pub fn wait(&mut self, root: Option<RunId>, answer: oneshot::Sender<()>) {
        let waiters = self.waiters.entry(root).or_default();
        waiters.retain(|waiter| !waiter.is_closed());
        waiters.push(answer);
        self.release(root);
    }

    pub fn release(&mut self, root: Option<RunId>) {
        let rested = root.filter(|root| !self.working.contains_key(root)).map(Some);
        let is_done = self.busy == 0 || (self.is_draining && self.working.is_empty());
        for key in rested.into_iter().chain(is_done.then_some(None)) {
            self.waiters.remove(&key).into_iter().flatten().for_each(|answer| _ = answer.send(()));
        }
    }
}
