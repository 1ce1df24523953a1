//! A driven run's record, as its driver reads it back.

use serde::{Deserialize, Serialize};

use super::{Desk, Error};
use crate::engine::Refusal;
use crate::event::{Offer, RunId};
use crate::plan::Name;
use crate::record::Head;

/// One moment of a run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    pub run: RunId,
    /// Who the platform takes the reader to be.
    pub driver: Name,
    pub head: Head,
    /// The plan that the run pinned, byte for byte. It comes with the first line only.
    pub plan: Option<String>,
    /// The record's lines that the reader lacks, byte for byte.
    pub lines: Vec<String>,
    pub waiting: Vec<Offer>,
    /// The records that revise or resume it.
    pub successors: Vec<RunId>,
}

impl Desk {
    /// What has followed the first `after` events, for the run's driver alone.
    pub fn reading(&mut self, id: RunId, driver: Name, after: u32) -> Result<Result<Reading, Refusal>, Error> {
        let run = self.run(id)?;
        if let Err(refusal) = run.require_driver(&driver) {
            return Ok(Err(refusal));
        }
        let (plan, waiting) = (run.state.start.plan, run.offers().collect());
        let text = |bytes| String::from_utf8(bytes).map_err(|error| Error::broken(id, error));
        Ok(Ok(Reading {
            run: id,
            driver,
            head: self.runs[&id].head,
            plan: if after == 0 { self.store.text(plan)?.map(text).transpose()? } else { None },
            lines: self.store.lines_after(id, after)?.into_iter().map(text).collect::<Result<_, _>>()?,
            waiting,
            successors: self.store.successors(id)?,
        }))
    }
}
