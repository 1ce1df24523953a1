//! The server as a platform: all that a driver may do is read its run's record, and ask for a waiting phase.

use super::{Caller, Error, Service};
use crate::event::{Offer, RunId};
use crate::runner::Reading;

impl Service {
    /// What has followed the first `after` events of a run that the caller drives.
    pub async fn reading(&self, caller: &Caller, run: RunId, after: u32) -> Result<Reading, Error> {
        self.sight(caller, run)?;
        let driver = caller.name().clone();
        self.read(move |desk| desk.reading(run, driver, after)).await?.map_err(Error::Forbidden)
    }

    /// Sends a waiting phase to its agent. The occasion is what makes a copy of the request harmless.
    pub async fn request(&self, caller: &Caller, run: RunId, offer: Offer) -> Result<(), Error> {
        let caller = self.reauthenticate(caller)?;
        self.sight(&caller, run)?;
        self.admit(&caller)?;
        let by = caller.sender.clone();
        let requesting = self.0.runner.call(move |desk| {
            let drives = desk.run(run)?.require_driver(&by.name).is_ok();
            Ok(desk.request(run, by.clone(), &offer)?.map_err(if drives { Error::Conflict } else { Error::Forbidden }))
        });
        requesting.await?.inspect_err(|_| self.0.limits.note_refusal(&caller))
    }
}
