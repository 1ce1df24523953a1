//! The driver's copy of a run, replayed from the platform's record and trusted no further than that bears out.

use std::collections::BTreeMap;

use super::{Error, Note, Remark};
use crate::engine::Run;
use crate::event::{Event, Fact, Offer, RunId};
use crate::record::Head;
use crate::runner::{Reading, pinned_process};

pub struct Replica {
    id: RunId,
    pub head: Head,
    /// How far an earlier driver had read. The record must still hold all of that.
    remembered: Option<Head>,
    pub run: Option<Run>,
    /// The runs that it has started or joined.
    pub inner: Vec<RunId>,
    /// The decisions that the platform has yet to take, by occasion, each with the last thing noted of it.
    pub standing: BTreeMap<u32, (Offer, Remark)>,
}

impl Replica {
    pub fn new(id: RunId, remembered: Option<Head>, notes: &[Note]) -> Self {
        let mut replica =
            Self { id, head: Head::default(), remembered, run: None, inner: Vec::new(), standing: BTreeMap::new() };
        notes.iter().for_each(|note| replica.take_note(note));
        replica
    }

    pub fn take_note(&mut self, note: &Note) {
        match (&note.offer, &note.remark) {
            (Some(offer), Remark::Taken | Remark::Lapsed) => _ = self.standing.remove(&offer.occasion),
            (Some(offer), remark) => _ = self.standing.insert(offer.occasion, (offer.clone(), remark.clone())),
            (None, _) => {}
        }
    }

    pub fn is_closed(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.state.close.is_some())
    }

    /// Replays what is new, and returns what that and the run's state call for the driver to note.
    pub fn follow(&mut self, reading: &Reading) -> Result<Vec<(Offer, Remark)>, Error> {
        let (id, mut requested) = (self.id, Vec::new());
        let unsound = |why: String| Error::Unsound { run: id, why };
        let rewritten = || unsound("it no longer holds what this driver read of it before".into());
        for line in &reading.lines {
            let event = self.head.follow(id, line.as_bytes()).map_err(|flaw| unsound(flaw.to_string()))?;
            if self.remembered.take_if(|read| read.events == self.head.events).is_some_and(|read| read != self.head) {
                return Err(rewritten());
            }
            match event.fact {
                Fact::Requested { occasion, .. } if self.standing.contains_key(&occasion) => requested.push(occasion),
                Fact::InnerStarted { inner, .. } => self.inner.push(inner),
                _ => {}
            }
            self.apply(&event, reading).map_err(|why| unsound(format!("at event {}, {why}", self.head.events)))?;
        }
        if self.remembered.is_some() || self.head != reading.head {
            let is_short = self.remembered.is_some() || reading.head.events < self.head.events;
            return Err(if is_short { rewritten() } else { unsound("it does not end where its head says".into()) });
        }
        let run = self.run.as_ref().ok_or_else(|| unsound("it is empty".into()))?;
        run.require_driver(&reading.driver).map_err(Error::NotMine)?;

        let offers: BTreeMap<_, _> = run.offers().map(|offer| (offer.occasion, offer)).collect();
        let settled = self.standing.iter().filter(|(occasion, _)| !offers.contains_key(occasion));
        let settled = settled.map(|(occasion, (offer, _))| {
            (offer.clone(), if requested.contains(occasion) { Remark::Taken } else { Remark::Lapsed })
        });
        let fresh = offers.values().filter(|offer| !self.standing.contains_key(&offer.occasion));
        Ok(settled.chain(fresh.map(|offer| (offer.clone(), Remark::Decided))).collect())
    }

    fn apply(&mut self, event: &Event, reading: &Reading) -> Result<(), String> {
        let run = match (&mut self.run, &event.fact) {
            (Some(run), _) => run,
            (none, Fact::Started(start)) => {
                let plan = reading.plan.as_deref().unwrap_or_default().as_bytes();
                let process = pinned_process(self.id, start, plan).map_err(|error| error.to_string())?;
                none.insert(Run::new(self.id, process, start.clone(), event.at))
            }
            (None, _) => return Err("there is no start".into()),
        };
        run.breach(event).filter(|_| run.state.start.driver.is_some()).map_or(Ok(()), Err)?;
        run.apply(event).then_some(()).ok_or_else(|| "a phase is named that the plan lacks".into())
    }
}
