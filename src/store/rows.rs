//! The store's reads and writes.

use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{OptionalExtension, Params, Row, params};
use serde::{Deserialize, Serialize};

use super::{Error, Store};
use crate::digest::Digest;
use crate::event::{RunId, spelling};
use crate::record::{Head, Record};

/// Snapshots are only a short cut through replay, so each build trusts its own alone.
const BUILD: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Queued,
    /// It has a job out with an agent.
    Working,
    Waiting,
    /// Completed, with its goal reached.
    Reached,
    Completed,
    Abandoned,
    Refused,
}

impl Standing {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Queued | Self::Working | Self::Waiting)
    }
}

pub struct RunRow<'a> {
    pub id: RunId,
    pub standing: Standing,
    /// Held while the run is open or queued.
    pub claim: Option<&'a str>,
    pub wake: Option<Timestamp>,
    pub head: Head,
}

/// A variant stored by its spelling.
pub(super) struct Spelt<T>(pub T);

impl<T: serde::de::DeserializeOwned> FromSql for Spelt<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map(Self).map_err(FromSqlError::other)
    }
}

pub(super) fn time(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX)
}

pub(super) fn bytes(row: &Row<'_>) -> rusqlite::Result<Vec<u8>> {
    Ok(row.get_ref(0)?.as_bytes().unwrap_or_default().to_vec())
}

impl Store {
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<(), Error> {
        self.db.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, Error> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.db.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    pub fn put_text(&self, digest: Digest, body: &str) -> Result<(), Error> {
        self.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", params![digest.0, body])
    }

    pub fn text(&self, digest: Digest) -> Result<Option<Vec<u8>>, Error> {
        self.one("SELECT body FROM texts WHERE digest = ?", [digest.0], bytes)
    }

    pub fn add_run(&self, process: &str, started: Timestamp, follows: Option<RunId>) -> Result<RunId, Error> {
        let sql = "INSERT INTO runs (process, started, standing, follows, events) VALUES (?, ?, 'queued', ?, 0)";
        self.execute(sql, params![process, started.as_microsecond(), follows.map(|run| run.0)])?;
        Ok(RunId(self.db.last_insert_rowid()))
    }

    pub fn update_run(&self, row: &RunRow<'_>) -> Result<(), Error> {
        let sql = "UPDATE runs SET standing = ?, claim = ?, wake = ?, events = ?, head = ? WHERE id = ?";
        let (wake, digest) = (row.wake.map(Timestamp::as_microsecond), row.head.digest.map(|digest| digest.0));
        self.execute(sql, params![spelling(&row.standing), row.claim, wake, row.head.events, digest, row.id.0])
    }

    pub fn head(&self, run: RunId) -> Result<Option<Head>, Error> {
        let read = |row: &Row<'_>| Ok(Head { events: row.get(0)?, digest: row.get::<_, Option<_>>(1)?.map(Digest) });
        self.one("SELECT events, head FROM runs WHERE id = ?", [run.0], read)
    }

    /// The run that holds a claim, or else the first that is queued for it.
    pub fn claimant(&self, process: &str, claim: &str) -> Result<Option<(RunId, Standing)>, Error> {
        // Runs are admitted in order, so the oldest is the one that holds it.
        let sql = "SELECT id, standing FROM runs WHERE process = ? AND claim = ? ORDER BY id LIMIT 1";
        self.one(sql, [process, claim], |row| Ok((RunId(row.get(0)?), row.get::<_, Spelt<_>>(1)?.0)))
    }

    /// The records that revise or resume a run.
    pub fn successors(&self, run: RunId) -> Result<Vec<RunId>, Error> {
        self.all("SELECT id FROM runs WHERE follows = ? ORDER BY id", [run.0], |row| row.get(0).map(RunId))
    }

    /// Fails if the run already has an event of that number.
    pub fn append(&self, run: RunId, seq: u32, line: &str) -> Result<(), Error> {
        self.execute("INSERT INTO events (run, seq, body) VALUES (?, ?, ?)", params![run.0, seq, line])
    }

    pub fn lines_after(&self, run: RunId, seq: u32) -> Result<Vec<Vec<u8>>, Error> {
        self.all("SELECT body FROM events WHERE run = ? AND seq > ? ORDER BY seq", params![run.0, seq], bytes)
    }

    pub fn record(&self, run: RunId) -> Result<Option<Record>, Error> {
        self.head(run)?.map(|head| Ok(Record { run, lines: self.lines_after(run, 0)?, head })).transpose()
    }

    /// Calls `visit` with every line, of any run, that names a piece.
    pub fn lines_with_pieces(&self, mut visit: impl FnMut(RunId, &[u8])) -> Result<(), Error> {
        let sql = "SELECT body, run FROM events WHERE instr(body, '\"pieces\":')";
        self.all(sql, [], |row| row.get(1).and_then(|run| bytes(row).map(|line| visit(RunId(run), &line)))).map(drop)
    }

    pub fn put_snapshot(&self, run: RunId, body: &str) -> Result<(), Error> {
        self.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)", params![run.0, BUILD, body])
    }

    pub fn snapshot(&self, run: RunId) -> Result<Option<Vec<u8>>, Error> {
        self.one("SELECT body FROM snapshots WHERE run = ? AND build = ?", params![run.0, BUILD], bytes)
    }

    pub fn put_close(&self, run: RunId, body: &str) -> Result<(), Error> {
        self.execute("INSERT INTO closes VALUES (?, ?)", params![run.0, body])
    }

    pub fn close(&self, run: RunId) -> Result<Option<Vec<u8>>, Error> {
        self.one("SELECT body FROM closes WHERE run = ?", [run.0], bytes)
    }

    pub fn add_to_log(&self, run: RunId, body: &str) -> Result<(), Error> {
        self.execute("INSERT INTO log (run, body) VALUES (?, ?)", params![run.0, body])
    }

    pub fn log(&self, run: RunId) -> Result<Vec<Vec<u8>>, Error> {
        self.all("SELECT body FROM log WHERE run = ? ORDER BY id", [run.0], bytes)
    }

    /// The digest of the request that came with an idempotency key, and what it came to.
    pub fn request(&self, sender: &str, key: &str) -> Result<Option<(Digest, String)>, Error> {
        let sql = "SELECT request, answer FROM requests WHERE sender = ? AND key = ?";
        self.one(sql, [sender, key], |row| Ok((Digest(row.get(0)?), row.get(1)?)))
    }

    pub fn put_request(&self, sender: &str, key: &str, request: Digest, answer: &str) -> Result<(), Error> {
        self.execute("INSERT INTO requests VALUES (?, ?, ?, ?)", params![sender, key, request.0, answer])
    }

    pub fn memo(&self, name: &str) -> Result<Option<String>, Error> {
        self.one("SELECT body FROM memos WHERE name = ?", [name], |row| row.get(0))
    }

    /// What follows `prefix` in the name of each memo that has it.
    pub fn memos_under(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let sql = "SELECT substr(name, length(?1) + 1) FROM memos WHERE substr(name, 1, length(?1)) = ?1";
        self.all(sql, [prefix], |row| row.get(0))
    }

    pub fn put_memo(&self, name: &str, body: &str) -> Result<(), Error> {
        self.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", [name, body])
    }
}
