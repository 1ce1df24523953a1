//! The driver's own record: what it decided, what came of that, and how far it has read.

use std::fmt;
use std::fs;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension as _, params};
use serde::{Deserialize, Serialize};

use super::Error;
use crate::digest::Digest;
use crate::event::{Offer, RunId};
use crate::record::{Head, quoted};
use crate::store::at;

const SCHEMA: &str = "
PRAGMA synchronous = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    platform TEXT, run INTEGER, events INTEGER NOT NULL, head BLOB NOT NULL, closed INTEGER NOT NULL,
    PRIMARY KEY (platform, run));
CREATE TABLE IF NOT EXISTS notes (platform TEXT NOT NULL, run INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS notes_of_run ON notes (platform, run);
COMMIT";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub run: RunId,
    pub at: Timestamp,
    /// The decision that it is about. `None` for a note on the whole run.
    pub offer: Option<Offer>,
    #[serde(flatten)]
    pub remark: Remark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", content = "reason", rename_all = "kebab-case")]
pub enum Remark {
    /// The phase is to be sent. This is on disk before the platform is asked.
    Decided,
    /// The platform's record shows the request.
    Taken,
    /// The platform said no, or did not have the phase waiting. The decision stands.
    Refused(String),
    /// Nobody knows whether the request arrived. The decision stands.
    Unanswered(String),
    /// The phase was withdrawn before the platform took the request.
    Lapsed,
    /// The driver will not drive the run.
    Declined(String),
}

impl Remark {
    pub fn is_setback(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Unanswered(_))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = self.offer.as_ref().map(|offer| format!(" {} (occasion {})", offer.phase, offer.occasion));
        let what = match &self.remark {
            Remark::Decided => "decided to have it sent".into(),
            Remark::Taken => "the platform took the request".into(),
            Remark::Refused(why) => format!("the platform refused, and will be asked again: {why}"),
            Remark::Unanswered(why) => format!("the platform did not answer: {why}"),
            Remark::Lapsed => "it no longer waits to be sent".into(),
            Remark::Declined(why) => format!("not driven: {why}"),
        };
        f.write_str(&quoted(&format!("run {}{}: {what}", self.run, about.unwrap_or_default())))
    }
}

/// What is kept about one platform.
pub struct Ledger {
    db: Connection,
    platform: String,
}

impl Ledger {
    pub fn open(folder: &Path, platform: String) -> Result<Self, Error> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at(folder))?;
        let is_new = fs::read_dir(folder).map_err(at(folder))?.next().is_none();
        if is_new {
            fs::write(folder.join(".gitignore"), "*\n").map_err(at(folder))?;
        }
        let db = Connection::open(folder.join("driver.db"))?;
        db.busy_timeout(Duration::from_secs(60))?;
        db.execute_batch(SCHEMA)?;
        Ok(Self { db, platform })
    }

    /// Oldest first.
    pub fn notes(&self, run: RunId) -> Result<Vec<Note>, Error> {
        let mut query =
            self.db.prepare_cached("SELECT body FROM notes WHERE platform = ? AND run = ? ORDER BY rowid")?;
        let bodies = query.query_map(params![self.platform, run.0], |row| row.get::<_, String>(0))?;
        bodies.map(|body| Ok(serde_json::from_str(&body?)?)).collect()
    }

    /// The runs that have been read; with `open_only`, those that were then still open.
    pub fn runs(&self, open_only: bool) -> Result<Vec<RunId>, Error> {
        let mut query =
            self.db.prepare_cached("SELECT run FROM runs WHERE platform = ? AND NOT (? AND closed) ORDER BY run")?;
        Ok(query
            .query_map(params![self.platform, open_only], |row| row.get(0).map(RunId))?
            .collect::<Result<_, _>>()?)
    }

    pub(super) fn head(&self, run: RunId) -> Result<Option<Head>, Error> {
        let sql = "SELECT events, head FROM runs WHERE platform = ? AND run = ?";
        let read = |row: &rusqlite::Row<'_>| Ok(Head { events: row.get(0)?, digest: Some(Digest(row.get(1)?)) });
        Ok(self.db.query_row(sql, params![self.platform, run.0], read).optional()?)
    }

    /// Commits notes, with how far the run has been read and whether it had then closed.
    pub(super) fn write(&mut self, notes: &[Note], read: Option<(RunId, Head, bool)>) -> Result<(), Error> {
        let writing = self.db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        for note in notes {
            let row = params![self.platform, note.run.0, serde_json::to_string(note)?];
            writing.execute("INSERT INTO notes VALUES (?, ?, ?)", row)?;
        }
        if let Some((run, head, is_closed)) = read {
            writing.execute(
                "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET events = ?3, head = ?4, closed = ?5 WHERE ?3 > events",
                params![self.platform, run.0, head.events, head.digest.map(|digest| digest.0), is_closed],
            )?;
        }
        Ok(writing.commit()?)
    }
}
