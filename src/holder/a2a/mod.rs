//! A holder that is an A2A 1.0 agent. A job is a task, which a question leaves open and its answer continues.

mod calls;
mod card;
mod job;
mod parts;

use std::sync::{Arc, Mutex, MutexGuard};

use calls::Peer;
use card::Card;
use job::{Handle, Job};

use super::remote::{LAST_CALL, Polling, Remote, Trouble};
use super::{Awaited, Holder, Recall, Turn, Work, recalled};
use crate::engine::Reply;
use crate::lock::locked;

pub struct A2a {
    remote: Remote,
    /// Read once, and again after any trouble.
    card: Mutex<Option<Arc<Card>>>,
}

impl Holder for A2a {
    fn work(&self, work: Work, recall: Recall) -> Turn<'_> {
        Box::pin(async move { self.attend(&self.remote.veiled(work), None, recall).await })
    }

    fn read_back(&self, work: Work, handle: String, recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            match Handle::read(&handle, &self.remote) {
                Ok(handle) => self.attend(&self.remote.veiled(work), Some(handle), recall).await,
                Err(trouble) => self.remote.conclude(Err(trouble)),
            }
        })
    }

    fn cancel<'a>(&'a self, handle: &'a str) -> Awaited<'a, ()> {
        let cancelling = async {
            let (handle, card) = (Handle::read(handle, &self.remote)?, self.card(false).await?);
            Peer { remote: &self.remote, card: &card }.cancel(&handle.task).await
        };
        Box::pin(async { _ = cancelling.await })
    }
}

impl A2a {
    pub fn new(remote: Remote) -> Self {
        Self { remote, card: Mutex::default() }
    }

    fn known_card(&self) -> MutexGuard<'_, Option<Arc<Card>>> {
        locked(&self.card)
    }

    /// Work that is out already is worth waiting for an agent that is not up yet.
    async fn card(&self, is_out: bool) -> Result<Arc<Card>, Trouble> {
        let mut polling = Polling::new();
        loop {
            if let Some(card) = self.known_card().clone() {
                return Ok(card);
            }
            match Card::of(&self.remote).await {
                Ok(card) => *self.known_card() = Some(Arc::new(card)),
                Err(trouble) if is_out => polling.after_trouble(trouble).await.map_err(Trouble::lost_if_unknown)?,
                Err(trouble) => return Err(trouble),
            }
        }
    }

    async fn attend(&self, work: &Work, out: Option<Handle>, mut recall: Recall) -> Reply {
        let is_out = out.is_some();
        let card = tokio::select! {
            biased;
            () = recall.fired() => return recalled(),
            card = self.card(is_out) => match card {
                Ok(card) => card,
                Err(trouble) => return self.remote.conclude(Err(trouble)),
            },
        };
        let job = Job::new(Peer { remote: &self.remote, card: &card }, work);
        let mut turn = Box::pin(async {
            let outcome = job.see_through(out).await;
            if outcome.is_err() {
                *self.known_card() = None;
            }
            self.remote.conclude(outcome)
        });
        tokio::select! {
            biased;
            reply = &mut turn => return reply,
            () = recall.fired() => {}
        }
        // A message that is on its way may yet start a task, which must be known to be cancelled or read back.
        let wind_up = async {
            tokio::select! {
                biased;
                id = job.task_id() => {
                    if recall.is_for_good() && !is_out {
                        let _ = job.peer.cancel(&id).await;
                    }
                    recalled()
                }
                reply = &mut turn, if job.has_sent() => reply,
                () = async {}, if !job.has_sent() => recalled(),
            }
        };
        tokio::time::timeout(LAST_CALL, wind_up).await.unwrap_or_else(|_| recalled())
    }
}
