//! Credentials, rights, and the log of changes to them.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::rows::{Spelt, time};
use super::{Error, Store};
use crate::digest::Digest;
use crate::event::{CredentialId, spelling};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CredentialKind {
    Token,
    /// It can be exchanged, once, for a session.
    Invitation,
    Session,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credential {
    pub id: CredentialId,
    /// The key of their name.
    #[serde(skip)]
    pub person: String,
    pub kind: CredentialKind,
    pub label: String,
    /// The token or invitation that a session was opened with.
    pub parent: Option<CredentialId>,
    pub issued: Timestamp,
    pub expires: Option<Timestamp>,
    pub revoked: Option<Timestamp>,
}

impl Credential {
    pub fn is_good(&self, now: Timestamp) -> bool {
        self.revoked.is_none() && self.expires.is_none_or(|expires| now < expires)
    }
}

const CREDENTIALS: &str = "SELECT id, person, kind, label, parent, issued, expires, revoked FROM credentials";

fn credential(row: &Row<'_>) -> rusqlite::Result<Credential> {
    Ok(Credential {
        id: CredentialId(row.get(0)?),
        person: row.get(1)?,
        kind: row.get::<_, Spelt<_>>(2)?.0,
        label: row.get(3)?,
        parent: row.get::<_, Option<_>>(4)?.map(CredentialId),
        issued: time(row.get(5)?),
        expires: row.get::<_, Option<_>>(6)?.map(time),
        revoked: row.get::<_, Option<_>>(7)?.map(time),
    })
}

impl Store {
    /// Returns it with its id.
    pub fn add_credential(&self, secret: Digest, new: Credential) -> Result<Credential, Error> {
        let (parent, expires) = (new.parent.map(|id| id.0), new.expires.map(Timestamp::as_microsecond));
        self.execute(
            "INSERT INTO credentials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
            params![secret.0, new.person, spelling(&new.kind), new.label, parent, new.issued.as_microsecond(), expires],
        )?;
        Ok(Credential { id: CredentialId(self.db.last_insert_rowid()), ..new })
    }

    pub fn credential_with(&self, secret: Digest) -> Result<Option<Credential>, Error> {
        self.one(&format!("{CREDENTIALS} WHERE secret = ?"), [secret.0], credential)
    }

    pub fn credential(&self, id: CredentialId) -> Result<Option<Credential>, Error> {
        self.one(&format!("{CREDENTIALS} WHERE id = ?"), [id.0], credential)
    }

    pub fn credentials_of(&self, person: &str) -> Result<Vec<Credential>, Error> {
        self.all(&format!("{CREDENTIALS} WHERE person = ? AND revoked IS NULL ORDER BY id"), [person], credential)
    }

    /// Also ends the sessions that were opened with it.
    pub fn revoke(&self, id: CredentialId, now: Timestamp) -> Result<(), Error> {
        let sql = "UPDATE credentials SET revoked = ?2 WHERE (id = ?1 OR parent = ?1) AND revoked IS NULL";
        self.execute(sql, [id.0, now.as_microsecond()])
    }

    pub fn set_expiry(&self, id: CredentialId, expires: Timestamp) -> Result<(), Error> {
        self.execute("UPDATE credentials SET expires = ? WHERE id = ?", [expires.as_microsecond(), id.0])
    }

    pub fn rights(&self, person: &str) -> Result<Option<String>, Error> {
        self.one("SELECT body FROM rights WHERE person = ?", [person], |row| row.get(0))
    }

    pub fn put_rights(&self, person: &str, body: &str) -> Result<(), Error> {
        self.execute("INSERT OR REPLACE INTO rights VALUES (?, ?)", [person, body])
    }

    pub fn log_access(&self, body: &str) -> Result<(), Error> {
        self.execute("INSERT INTO access_log (body) VALUES (?)", [body])
    }

    /// The latest entries with their numbers, newest first.
    pub fn access_log(&self, before: i64, most: u32) -> Result<Vec<(i64, String)>, Error> {
        let sql = "SELECT id, body FROM access_log WHERE id < ? ORDER BY id DESC LIMIT ?";
        self.all(sql, params![before, most], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
