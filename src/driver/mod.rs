//! Drives runs through a platform's record. The driver only decides: the platform sends, and witnesses what comes back.

mod ledger;
mod replica;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::StatusCode;
use serde::Serialize;

pub use ledger::{Ledger, Note, Remark};
use replica::Replica;

use crate::client::{self, Client};
use crate::event::{Offer, Outcome, RunId, spelling};
use crate::runner::Reading;
use crate::store;

/// The pause between turns starts short whenever a record has moved, and doubles while none does.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A refusal may itself go in the platform's record, so after one the pause grows further.
const LONGEST_PAUSE_AFTER_SETBACK: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The run has another driver or none, or is not there.
    #[error("{0}")]
    NotMine(String),
    #[error("the platform's record of run {run} is not to be driven from: {why}")]
    Unsound { run: RunId, why: String },
    #[error(transparent)]
    Platform(#[from] client::Error),
    #[error("the driver's own record cannot be used: {0}")]
    Ledger(#[from] rusqlite::Error),
    #[error("the driver's own record cannot be read: {0}")]
    Note(#[from] serde_json::Error),
    #[error(transparent)]
    Folder(#[from] store::Error),
}

impl Error {
    /// The driver will not go on with the run, though it may with others.
    pub fn declines(&self) -> bool {
        matches!(self, Self::NotMine(_) | Self::Unsound { .. })
    }
}

/// One turn over a run, the runs inside it, and the records that follow it.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub run: RunId,
    /// All of them had closed.
    pub is_closed: bool,
    /// How the last of its linked records closed.
    pub outcome: Option<Outcome>,
    /// What was decided in this turn, and what came of that and of earlier decisions.
    pub notes: Vec<Note>,
    #[serde(skip)]
    has_moved: bool,
}

impl Report {
    /// Some decision was not taken, and will be offered again.
    pub fn has_setback(&self) -> bool {
        self.notes.iter().any(|note| note.remark.is_setback())
    }

    pub fn standing(&self) -> String {
        let closed = self.outcome.filter(|_| self.is_closed).map(|outcome| format!("closed, {}", spelling(&outcome)));
        format!("run {}: {}", self.run, closed.as_deref().unwrap_or("open"))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        writeln!(f, "{}", self.standing())
    }
}

pub struct Driver {
    client: Client,
    ledger: Ledger,
    replicas: HashMap<RunId, Replica>,
}

impl Driver {
    /// Its own record is kept in `folder`. Losing that loses its notes, and sends nothing twice.
    pub fn open(client: Client, folder: &Path) -> Result<Self, Error> {
        let ledger = Ledger::open(folder, client.address().to_string())?;
        Ok(Self { client, ledger, replicas: HashMap::new() })
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Reads the platform's record back, and asks for each phase that is to be sent.
    pub async fn turn(&mut self, run: RunId) -> Result<Report, Error> {
        let mut report = Report { run, is_closed: true, ..Report::default() };
        let (mut family, mut seen) = (vec![(run, false)], HashSet::from([run]));
        for next in 0.. {
            let Some(&(id, is_inner)) = family.get(next) else { break };
            let mut replica = match self.replicas.remove(&id) {
                Some(replica) => replica,
                None => Replica::new(id, self.ledger.head(id)?, &self.ledger.notes(id)?),
            };
            // Nothing follows an inner run's close.
            let successors = match is_inner && replica.is_closed() {
                true => Vec::new(),
                false => self.drive(id, &mut replica, &mut report).await.or_else(|error| self.decline(id, error))?,
            };
            let related = replica.inner.iter().map(|&inner| (inner, true));
            let related = related.chain(successors.into_iter().map(|successor| (successor, false)));
            family.extend(related.filter(|&(related, _)| seen.insert(related)));
            let close = replica.run.as_ref().and_then(|run| run.state.close.as_ref());
            report.is_closed &= close.is_some();
            if !is_inner {
                report.outcome = close.map(|close| close.outcome);
            }
            self.replicas.insert(id, replica);
        }
        if report.is_closed {
            family.iter().for_each(|(id, _)| drop(self.replicas.remove(id)));
        }
        Ok(report)
    }

    /// Takes turns until each run has closed or is declined, and outlasts a platform that is away. `tell` hears of
    /// every turn. Returns the last of each run's turns.
    pub async fn until_closed(
        &mut self,
        runs: &[RunId],
        mut tell: impl FnMut(Result<&Report, &Error>),
    ) -> Result<Vec<Result<Report, Error>>, Error> {
        let start = tokio::time::Instant::now();
        let mut due: Vec<_> = runs.iter().map(|&run| (start, run, SHORTEST_PAUSE)).collect();
        let mut ended = Vec::new();
        while let Some(next) = (0..due.len()).min_by_key(|&index| due[index].0) {
            let (time, run, pause) = due.swap_remove(next);
            tokio::time::sleep_until(time).await;
            let turn = self.turn(run).await;
            tell(turn.as_ref());
            let pause = match &turn {
                Ok(report) if report.is_closed => None,
                Ok(report) if report.has_setback() => Some(longer(pause, LONGEST_PAUSE_AFTER_SETBACK)),
                Ok(report) if report.has_moved => Some(SHORTEST_PAUSE),
                Ok(_) => Some(longer(pause, LONGEST_PAUSE)),
                Err(Error::Platform(error)) if error.may_pass() => Some(longer(pause, LONGEST_PAUSE_AFTER_SETBACK)),
                Err(error) if error.declines() => None,
                Err(_) => return turn.map(|_| ended),
            };
            match pause {
                Some(pause) => due.push((tokio::time::Instant::now() + pause, run, pause)),
                None => ended.push(turn),
            }
        }
        Ok(ended)
    }

    /// One run's part of a turn. Returns the records that follow it.
    async fn drive(&mut self, id: RunId, replica: &mut Replica, report: &mut Report) -> Result<Vec<RunId>, Error> {
        let (run, read) = (id.to_string(), replica.head.events.to_string());
        let reading = self.client.get::<Reading>(&["runs", &run, "platform"], &[("after", &read)]).await;
        let reading = reading.map_err(|error| match error.status() {
            Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::CONFLICT) => {
                Error::NotMine(error.to_string())
            }
            _ => error.into(),
        })?;
        let noted = |(offer, remark)| Note { run: id, at: Timestamp::now(), offer: Some(offer), remark };
        let notes: Vec<_> = replica.follow(&reading)?.into_iter().map(noted).collect();
        if !reading.lines.is_empty() {
            self.ledger.write(&notes, Some((id, replica.head, replica.is_closed())))?;
            report.has_moved = true;
        }
        notes.iter().for_each(|note| replica.take_note(note));
        report.notes.extend(notes);

        for (offer, last) in replica.standing.values().cloned().collect::<Vec<_>>() {
            let remark = match reading.waiting.contains(&offer) {
                true => ask(&self.client, &run, &offer).await,
                false => Remark::Refused("it does not have the phase waiting, so it was not asked".into()),
            };
            let note = noted((offer, remark));
            if note.remark != last {
                self.ledger.write(std::slice::from_ref(&note), None)?;
            }
            replica.take_note(&note);
            report.notes.push(note);
        }
        Ok(reading.successors)
    }

    fn decline<T>(&mut self, run: RunId, error: Error) -> Result<T, Error> {
        if error.declines() {
            let note = Note { run, at: Timestamp::now(), offer: None, remark: Remark::Declined(error.to_string()) };
            if self.ledger.notes(run)?.last().is_none_or(|last| last.remark != note.remark) {
                self.ledger.write(&[note], None)?;
            }
        }
        Err(error)
    }
}

async fn ask(client: &Client, run: &str, offer: &Offer) -> Remark {
    match client.post::<Offer>(&["runs", run, "platform", "sends"], &[], offer, &[]).await {
        Ok(taken) if taken == *offer => Remark::Taken,
        Ok(_) => Remark::Unanswered("its answer was about another phase".into()),
        Err(error @ client::Error::Refused { .. }) => Remark::Refused(error.to_string()),
        Err(error) => Remark::Unanswered(error.to_string()),
    }
}

fn longer(pause: Duration, longest: Duration) -> Duration {
    (pause * 2).min(longest)
}
