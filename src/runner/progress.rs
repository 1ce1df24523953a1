//! What holders say while they work. It lives in this process's memory, and only while the job does.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

use crate::event::{JobId, RunId};
use crate::lock::locked;
use crate::plan::Name;

/// The most bytes that are kept for a job, or sent at once.
const TAIL: usize = 16 << 10;
/// How far a subscriber may fall behind before it misses some.
const BACKLOG: usize = 256;

/// More of a holder's text, with credentials removed. It may hold control characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub run: RunId,
    pub phase: Name,
    pub text: String,
}

#[derive(Clone)]
pub struct ProgressHub {
    live: broadcast::Sender<Progress>,
    tails: Arc<Mutex<BTreeMap<(RunId, JobId), Progress>>>,
}

impl Default for ProgressHub {
    fn default() -> Self {
        Self { live: broadcast::Sender::new(BACKLOG), tails: Arc::default() }
    }
}

impl ProgressHub {
    /// All that is said from now on, in every run.
    pub fn subscribe(&self) -> broadcast::Receiver<Progress> {
        self.live.subscribe()
    }

    /// The end of what each job that is out in a run has said, oldest job first.
    pub fn so_far(&self, run: RunId) -> Vec<Progress> {
        self.tails().range((run, JobId(0))..=(run, JobId(u32::MAX))).map(|(_, tail)| tail.clone()).collect()
    }

    pub(super) fn publish(&self, job: JobId, mut more: Progress) {
        keep_end(&mut more.text);
        let mut tails = self.tails();
        let tail = tails.entry((more.run, job)).or_insert_with(|| Progress { text: String::new(), ..more.clone() });
        tail.text.push_str(&more.text);
        keep_end(&mut tail.text);
        let _ = self.live.send(more);
    }

    pub(super) fn forget(&self, run: RunId, job: JobId) {
        self.tails().remove(&(run, job));
    }

    fn tails(&self) -> MutexGuard<'_, BTreeMap<(RunId, JobId), Progress>> {
        locked(&self.tails)
    }
}

fn keep_end(text: &mut String) {
    text.drain(..text.ceil_char_boundary(text.len().saturating_sub(TAIL)));
}
