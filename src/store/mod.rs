//! Where runs are kept: a SQLite database, a folder of pieces, and the leases of live runners.

mod credentials;
mod keys;
mod lease;
mod lists;
mod pieces;
mod rows;

use std::fs::{self, File};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

pub use credentials::{Credential, CredentialKind};
pub use keys::Keys;
pub use lease::Lease;
pub use lists::{EventId, Filter, Listed, ListedAsk, Party, Sight};
pub use pieces::Pieces;
pub use rows::{RunRow, Standing};

/// Each takes a store from one format to the next.
const MIGRATIONS: [&str; 1] = [include_str!("service.sql")];
const FORMAT: usize = 1 + MIGRATIONS.len();
/// Every commit is synced. A longer log between checkpoints writes the busiest pages back less often.
const SETTINGS: &str =
    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -2000";
const APPEND_ONLY: [&str; 4] = ["texts", "events", "closes", "log"];
const LONGEST_WAIT_FOR_A_WRITER: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the store of runs failed: {0}{hint}", hint = hint(.0))]
    Database(#[from] rusqlite::Error),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("the runs here were stored by a newer aproc (format {0}; this one reads {FORMAT})")]
    Newer(usize),
}

fn hint(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::SystemIoFailure) => "; the disk may be full",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => "; `.aproc/` must be writable, even to read a run",
        _ => "",
    }
}

/// Names the file in an I/O error.
pub fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}

pub struct Store {
    db: Connection,
}

impl Store {
    pub fn exists(folder: &Path) -> bool {
        // A store that cannot be looked at is there, and opening it says what is wrong.
        folder.join("runs.db").try_exists().unwrap_or(true)
    }

    /// Opens the store in `folder`, and makes it if it is not there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at(folder))?;
        // Changing the journal mode does not wait for other connections, so they take turns to open.
        let turn = File::open(folder).and_then(|turn| turn.lock().map(|()| turn)).map_err(at(folder))?;
        let store = Self { db: Connection::open(folder.join("runs.db"))? };
        store.db.busy_timeout(LONGEST_WAIT_FOR_A_WRITER)?;
        store.db.execute_batch(SETTINGS)?;
        match store.db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize {
            0 => {
                fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).map_err(at(folder))?;
                fs::write(folder.join(".gitignore"), "*\n").map_err(at(folder))?;
                store.db.pragma_update(None, "journal_mode", "WAL")?;
                store.create_tables()?;
                let parent = folder.join("..");
                turn.sync_all().and_then(|()| File::open(&parent)?.sync_all()).map_err(at(folder))?;
            }
            FORMAT => {}
            older @ ..FORMAT => store.migrate("", older)?,
            newer => return Err(Error::Newer(newer)),
        }
        store.db.set_prepared_statement_cache_capacity(64);
        Ok(store)
    }

    /// A store that is gone when it is dropped, for runs that must stay out of the real ones.
    pub fn in_memory() -> Result<Self, Error> {
        let store = Self { db: Connection::open_in_memory()? };
        store.create_tables()?;
        Ok(store)
    }

    fn create_tables(&self) -> Result<(), Error> {
        let guard = |(table, act)| {
            format!(
                "CREATE TRIGGER no_{act}_{table} BEFORE {act} ON {table} BEGIN SELECT RAISE(ABORT, 'the record is append-only'); END;"
            )
        };
        let guards: String =
            APPEND_ONLY.into_iter().flat_map(|table| [(table, "update"), (table, "delete")]).map(guard).collect();
        let schema = include_str!("schema.sql");
        self.migrate(&format!("{schema} {guards}"), 1)
    }

    fn migrate(&self, first: &str, from: usize) -> Result<(), Error> {
        let steps = MIGRATIONS[from - 1..].concat();
        Ok(self
            .db
            .execute_batch(&format!("BEGIN IMMEDIATE; {first} {steps} PRAGMA user_version = {FORMAT}; COMMIT"))?)
    }

    /// Starts a transaction that may write, waiting for any other to end. Returns a number that
    /// differs from the last one if another connection has committed since.
    pub fn begin(&self) -> Result<i64, Error> {
        self.db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        self.generation()
    }

    /// Starts a transaction that only reads, and sees one moment of the store.
    pub fn begin_reading(&self) -> Result<i64, Error> {
        self.db.prepare_cached("BEGIN")?.execute([])?;
        self.generation()
    }

    pub fn generation(&self) -> Result<i64, Error> {
        Ok(self.db.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }

    /// Returns once the transaction is on disk.
    pub fn commit(&self) -> Result<(), Error> {
        self.db.prepare_cached("COMMIT")?.execute([])?;
        Ok(())
    }

    pub fn roll_back(&self) {
        // SQLite has already rolled back after some errors, and then this fails harmlessly.
        let _ = self.db.execute_batch("ROLLBACK");
    }
}
