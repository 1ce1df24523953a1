//! Keeps one caller from using up what all share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Caller, Error, Service};
use crate::lock::locked;
use crate::plan::Name;

/// Each refusal is written to a record for good.
const REFUSALS_A_MINUTE: u32 = 120;
const MINUTE: Duration = Duration::from_secs(60);
const STREAMS_AND_UPLOADS: usize = 64;

#[derive(Default)]
pub(super) struct Limits {
    /// When each caller's minute began, and their refusals since.
    refusals: Mutex<HashMap<Name, (Instant, u32)>>,
    seats: Mutex<HashMap<Name, Arc<Semaphore>>>,
}

/// One of a caller's streams or uploads, for as long as it is held.
pub struct Seat(#[expect(dead_code, reason = "it is held to be dropped")] OwnedSemaphorePermit);

impl Limits {
    pub fn require_patience(&self, caller: &Caller) -> Result<(), Error> {
        match locked(&self.refusals).get(caller.name()) {
            Some((since, count)) if *count >= REFUSALS_A_MINUTE && since.elapsed() < MINUTE => Err(Error::TooMany(
                format!("{REFUSALS_A_MINUTE} of your requests were refused within a minute; wait a minute"),
            )),
            _ => Ok(()),
        }
    }

    pub fn note_refusal(&self, caller: &Caller) {
        let mut refusals = locked(&self.refusals);
        let (since, count) = refusals.entry(caller.name().clone()).or_insert((Instant::now(), 0));
        (*since, *count) = if since.elapsed() < MINUTE { (*since, *count + 1) } else { (Instant::now(), 1) };
    }
}

impl Service {
    pub fn seat(&self, caller: &Caller) -> Result<Seat, Error> {
        let mut seats = locked(&self.0.limits.seats);
        let theirs =
            seats.entry(caller.name().clone()).or_insert_with(|| Arc::new(Semaphore::new(STREAMS_AND_UPLOADS)));
        let full = |_| Error::TooMany(format!("you already have {STREAMS_AND_UPLOADS} streams and uploads open"));
        theirs.clone().try_acquire_owned().map(Seat).map_err(full)
    }
}
