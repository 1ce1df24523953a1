//! Lists of runs and asks, and the tables that say whose they are.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AskRef, Desk, Error, RunState, Summary, SummaryAsk};
use crate::engine::{Directory, Run};
use crate::event::{AskKind, Fact, Identified, Outcome, RunId, Sender};
use crate::store::{self, Filter, Listed, ListedAsk, Party, Sight, Standing, Store};

/// An ask in a person's inbox.
#[derive(Debug, Serialize, Deserialize)]
pub struct InboxAsk {
    pub ask: AskRef,
    pub run: RunId,
    pub process: String,
    pub phase: Option<String>,
    #[serde(rename = "for")]
    pub what: AskKind,
    pub since: Timestamp,
    pub question: String,
}

impl Desk {
    /// The latest runs, newest first.
    pub fn summaries(&self, filter: &Filter) -> Result<Vec<Summary>, Error> {
        let summary = |Listed { id, process, started, standing, wake }| {
            let ask = |ListedAsk { ask, person, phase, kind, .. }| SummaryAsk {
                ask: AskRef { run: Some(id), number: ask },
                phase,
                on: person,
                what: kind,
            };
            let waiting: Vec<_> = self.store.asks(id)?.into_iter().filter(|ask| !ask.counted).map(ask).collect();
            let (state, outcome) = match standing {
                Standing::Queued => (RunState::Queued, None),
                Standing::Working => (RunState::Working, None),
                Standing::Waiting => (RunState::Waiting, None),
                Standing::Reached | Standing::Completed => (RunState::Closed, Some(Outcome::Completed)),
                Standing::Abandoned => (RunState::Closed, Some(Outcome::Abandoned)),
                Standing::Refused => (RunState::Refused, None),
            };
            let goal_reached = outcome.map(|_| standing == Standing::Reached);
            Ok(Summary { run: id, process, started, state, outcome, goal_reached, wake, waiting })
        };
        self.store.runs(filter)?.into_iter().map(summary).collect()
    }

    /// What waits on a person, the oldest run first.
    pub fn inbox(&self, person: &str, after: Option<AskRef>, most: u32) -> Result<Vec<InboxAsk>, Error> {
        let after = after.map(|ask| (ask.run.unwrap_or_default(), ask.number));
        let view = |ListedAsk { run, process, ask, phase, kind, since, question, .. }| InboxAsk {
            ask: AskRef { run: Some(run), number: ask },
            run,
            process,
            phase,
            what: kind,
            since,
            question,
        };
        Ok(self.store.inbox(person, after, most)?.into_iter().map(view).collect())
    }

    /// Brings an open run, and the tables that list it, into line with the workspace as it now is.
    pub fn review(&mut self, id: RunId) -> Result<(), Error> {
        self.carry_on(id)?;
        self.store.remove_roles(id)?;
        let mut owned = Some(id);
        while let Some(next) = owned {
            owned = self.run(next)?.state.start.inner.as_ref().map(|inner| inner.parent.run);
            note_owner(&self.store, id, &self.runs[&next].run, &self.directory)?;
        }
        Ok(())
    }
}

/// Notes whom an event gives a part in its run. Those who are asked are noted with their ask.
pub(super) fn note_parties(store: &Store, run: &Run, directory: &Directory, fact: &Fact) -> Result<(), store::Error> {
    match fact {
        Fact::Started(start) => {
            let around = start.inner.iter().map(|inner| inner.parent.run);
            for other in around.chain(start.follows.iter().map(|earlier| earlier.run)) {
                store.share_parties(other, run.id)?;
            }
            note_sender(store, run.id, &start.by, Sight::Whole)?;
            if let Some(driver) = &start.driver {
                store.add_party(run.id, &Party::Named(driver.clone()), Sight::Whole)?;
            }
            note_owner(store, run.id, run, directory)
        }
        Fact::Joined { by, .. } => note_sender(store, run.id, by, Sight::Part),
        _ => Ok(()),
    }
}

pub(super) fn note_sender(store: &Store, run: RunId, by: &Sender, sight: Sight) -> Result<(), store::Error> {
    match by.identified {
        Identified::Job | Identified::Watch | Identified::TestCase => Ok(()),
        _ => store.add_party(run, &Party::Named(by.name.clone()), sight),
    }
}

/// The owner of `run` sees all of run `id`.
fn note_owner(store: &Store, id: RunId, run: &Run, directory: &Directory) -> Result<(), store::Error> {
    run.owner_key(directory).map_or(Ok(()), |key| store.add_party(id, &Party::Role(key), Sight::Whole))
}

/// Notes who has already answered each ask that takes several people.
pub(super) fn note_votes(store: &Store, run: &Run) -> Result<(), store::Error> {
    if run.state.votes.is_empty() {
        return Ok(());
    }
    for open in run.open().filter_map(|id| run[id].ask()).chain(&run.state.ask) {
        let silent = run.yet_to_answer(&open.ask);
        for person in &open.ask.on.names {
            store.set_counted(run.id, open.ask.ask, person, !silent.contains(person))?;
        }
    }
    Ok(())
}
