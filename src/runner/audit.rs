//! Reads a whole record back, trusting nothing in it that its chain and digests do not bear out.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Desk, Error};
use crate::digest::Digest;
use crate::engine::{Process, Run};
use crate::event::{Event, Fact, Piece, RunId, Sender, Start};
use crate::plan::{self, Plan};
use crate::record::{self, Commitment, Head, History, Record, SignedClose, pieces_in};
use crate::store::{Pieces, Store};

pub struct Audit {
    pub record: Record,
    pub events: Vec<Event>,
    /// `None` for a trigger that was refused.
    pub run: Option<Run>,
}

/// What concerns a run once its record has closed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogEntry {
    Refused { at: Timestamp, refusal: Fact },
    Purged { at: Timestamp, by: Sender },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Verified {
    pub run: RunId,
    pub head: Head,
    pub closed: bool,
    pub pieces: usize,
    /// Pieces that were purged, and are known by their digests alone.
    pub purged: usize,
    /// The public key of its signed close, if it has one.
    pub signed_by: Option<String>,
    /// An export's readable files could not be compared with its events, as another version wrote them.
    pub text_unchecked: bool,
}

impl Audit {
    pub(super) fn read(store: &Store, id: RunId, known: &mut HashMap<Digest, Arc<Process>>) -> Result<Self, Error> {
        let record = store.record(id)?.ok_or(Error::UnknownRun(id))?;
        Self::of(record, |start| Self::process_of(store, id, start, known))
    }

    pub(super) fn of(
        record: Record,
        process: impl FnOnce(&Start) -> Result<Arc<Process>, Error>,
    ) -> Result<Self, Error> {
        let id = record.run;
        let events = record.events().map_err(|flaw| Error::Broken { run: id, flaw: flaw.into() })?;
        let Some(Event { at, fact: Fact::Started(start), .. }) = events.first() else {
            return Ok(Self { record, events, run: None });
        };
        let mut run = Run::new(id, process(start)?, start.clone(), *at);
        if let Some(index) = events.iter().position(|event| !run.apply(event)) {
            return Err(Error::broken(id, format!("event {} names a phase that the plan lacks", index + 1)));
        }
        Ok(Self { record, events, run: Some(run) })
    }

    pub(super) fn process_of(
        store: &Store,
        id: RunId,
        start: &Start,
        known: &mut HashMap<Digest, Arc<Process>>,
    ) -> Result<Arc<Process>, Error> {
        if let Some(process) = known.get(&start.plan) {
            return Ok(process.clone());
        }
        let process = pinned_process(id, start, &store.text(start.plan)?.unwrap_or_default())?;
        Ok(known.entry(start.plan).or_insert(process).clone())
    }

    pub fn text(&self) -> String {
        record::render(self.record.run, self.run.as_ref().map(|run| &*run.process), &self.events)
    }

    /// The text, and then what concerns the run since its close.
    pub fn text_with_log(&self, log: &[LogEntry]) -> String {
        let lines = log.iter().filter_map(|entry| match entry {
            LogEntry::Refused { at, refusal: Fact::Refused { by, message, reason } } => {
                Some(format!("{at:.3}, {} said \"{message}\", which was refused: {reason}", by.name))
            }
            LogEntry::Refused { .. } => None,
            LogEntry::Purged { at, by } => Some(format!("{at:.3}, {} purged the pieces", by.name)),
        });
        lines.fold(self.text(), |text, line| {
            text + "after the close, outside the record: " + &record::quoted(&line) + "\n"
        })
    }

    /// The same as JSON, with each event byte for byte as it was hashed.
    pub fn with_log<'a>(&'a self, log: &'a [LogEntry]) -> serde_json::Result<impl Serialize + 'a> {
        #[derive(Serialize)]
        struct Whole<'a> {
            run: RunId,
            head: Head,
            events: Vec<&'a serde_json::value::RawValue>,
            after_close: &'a [LogEntry],
        }
        let events = self.record.lines.iter().map(|line| serde_json::from_slice(line)).collect::<Result<_, _>>()?;
        Ok(Whole { run: self.record.run, head: self.record.head, events, after_close: log })
    }

    pub fn history(&self) -> History {
        History::of(self.record.run, &self.events)
    }

    /// The runs that this one started, and the record that it follows.
    pub fn related(&self, history: &History) -> Vec<RunId> {
        let earlier = self.run.as_ref().and_then(|run| run.state.start.follows.as_ref());
        history.inner.iter().copied().chain(earlier.map(|earlier| earlier.run)).collect()
    }

    /// Each piece that the record names, once for each digest, in the order of their first mention.
    pub fn pieces(&self) -> Vec<Piece> {
        let mut seen = HashSet::new();
        self.record.lines.iter().flat_map(|line| pieces_in(line)).filter(|piece| seen.insert(piece.digest)).collect()
    }

    /// Checks the signed close, if there is one, and sums up.
    pub(super) fn verified(&self, close: Option<&[u8]>, pieces: usize, purged: usize) -> Result<Verified, Error> {
        let signed_by = close.map(|close| SignedClose::check(close, &self.record, self.run.as_ref()));
        let signed_by =
            signed_by.transpose().map_err(|why| Error::broken(self.record.run, format!("its signed close {why}")))?;
        let closed = self.run.as_ref().is_none_or(|run| run.state.close.is_some());
        Ok(Verified {
            run: self.record.run,
            head: self.record.head,
            closed,
            pieces,
            purged,
            signed_by,
            text_unchecked: false,
        })
    }
}

/// The process of a run, from the bytes of the plan that it pinned.
pub fn pinned_process(id: RunId, start: &Start, plan: &[u8]) -> Result<Arc<Process>, Error> {
    if Digest::of(plan) != start.plan {
        return Err(Error::broken(id, "the plan that it ran under was altered or removed"));
    }
    let plan: Plan =
        serde_json::from_slice(plan).map_err(|error| Error::broken(id, format!("its plan cannot be read: {error}")))?;
    if plan.format > plan::FORMAT {
        return Err(Error::Unable(format!("run {id} was made by a newer aproc")));
    }
    Ok(Arc::new(Process::new(plan, start.plan, start.text)))
}

pub(super) fn require_document(id: RunId, start: &Start, text: &[u8]) -> Result<(), Error> {
    (Digest::of(text) == start.text)
        .then_some(())
        .ok_or_else(|| Error::broken(id, "the document that it ran under was altered or removed"))
}

impl Desk {
    /// Reads without taking the writer's lock, so that a long audit holds no run up.
    pub fn inspect<T>(&mut self, look: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        self.generation = self.store.begin_reading()?;
        let outcome = look(self);
        self.store.roll_back();
        outcome
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn audit(&mut self, id: RunId) -> Result<Audit, Error> {
        Audit::read(&self.store, id, &mut self.processes)
    }

    /// Signs a record that has just closed, if its owner has a key. It is part of the closing commit.
    pub(super) fn sign_close(&mut self, id: RunId) -> Result<(), Error> {
        self.run(id)?;
        let run = &self.runs[&id].run;
        let owner = (!self.keys.is_empty()).then(|| run.owner(&self.directory)).flatten();
        let Some(key) = owner.iter().flat_map(|owner| &owner.names).find_map(|name| self.keys.of(name)) else {
            return Ok(());
        };
        let close = SignedClose::of(run, &self.store.lines_after(id, 0)?, self.now, key);
        Ok(self.store.put_close(id, &close.ok_or_else(|| Error::broken(id, "it cannot be signed"))?)?)
    }

    pub fn log_of(&self, id: RunId) -> Result<Vec<LogEntry>, Error> {
        self.store
            .log(id)?
            .iter()
            .map(|entry| serde_json::from_slice(entry).map_err(|error| Error::broken(id, error)))
            .collect()
    }

    pub(super) fn is_purged(&self, id: RunId) -> Result<bool, Error> {
        Ok(self.log_of(id)?.iter().any(|entry| matches!(entry, LogEntry::Purged { .. })))
    }

    /// Every send of a run, of the runs that it started, and of the records that it follows.
    pub fn commitments(&mut self, id: RunId) -> Result<Vec<Commitment>, Error> {
        let audit = self.audit(id)?;
        self.commitments_from(&audit, &audit.history())
    }

    fn commitments_from(&mut self, audit: &Audit, history: &History) -> Result<Vec<Commitment>, Error> {
        let (mut sends, mut runs) = (history.commitments.clone(), audit.related(history));
        while let Some(id) = runs.pop() {
            let audit = self.audit(id)?;
            let history = audit.history();
            runs.extend(audit.related(&history));
            sends.extend(history.commitments);
        }
        sends.sort_by_key(|send| send.at);
        Ok(sends)
    }

    pub fn account(&mut self, audit: &Audit) -> Result<String, Error> {
        let (run, history) = (audit.run.as_ref().ok_or(Error::NeverStarted(audit.record.run))?, audit.history());
        Ok(record::account(run, &history, &self.commitments_from(audit, &history)?))
    }

    /// Checks the chain, the pinned document and plan, every piece, and any signed close.
    pub fn verify(&mut self, id: RunId) -> Result<Verified, Error> {
        self.processes.clear();
        let audit = self.audit(id)?;
        if let Some(run) = &audit.run {
            require_document(id, &run.state.start, &self.store.text(run.state.start.text)?.unwrap_or_default())?;
        }
        let (store, is_purged) = (Pieces::new(&self.folder), self.is_purged(id)?);
        let (purged, kept): (Vec<_>, Vec<_>) =
            audit.pieces().into_iter().partition(|piece| is_purged && !store.path(piece.digest).exists());
        kept.iter()
            .try_for_each(|piece| store.copy_to(piece, std::io::sink()))
            .map_err(|error| Error::broken(id, error))?;
        audit.verified(self.store.close(id)?.as_deref(), kept.len(), purged.len())
    }
}
