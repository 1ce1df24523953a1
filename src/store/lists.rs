//! The tables that lists, inboxes, streams and restarts read, with no replay.

use std::fmt;

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::rows::{Spelt, bytes, time};
use super::{Error, Standing, Store};
use crate::engine::OpenAsk;
use crate::event::{AskId, AskKind, RunId, spelling};
use crate::plan::Name;

/// Someone with a part in a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Party {
    Named(Name),
    /// Whoever holds the role with this key at the time of asking.
    Role(String),
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "person:{name}"),
            Self::Role(key) => write!(f, "role:{key}"),
        }
    }
}

/// How much of a run someone may see.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sight {
    /// Its outline, their own asks, and what is upstream of those.
    Part,
    Whole,
}

/// An event's place among those of all runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct EventId(pub i64);

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub most: u32,
    pub before: Option<RunId>,
    pub open_only: bool,
    pub process: Option<String>,
    /// `None` for every run.
    pub parties: Option<Vec<Party>>,
}

pub struct Listed {
    pub id: RunId,
    pub process: String,
    pub started: Timestamp,
    pub standing: Standing,
    pub wake: Option<Timestamp>,
}

pub struct ListedAsk {
    pub run: RunId,
    pub process: String,
    pub ask: AskId,
    pub person: String,
    pub phase: Option<String>,
    pub kind: AskKind,
    pub since: Timestamp,
    pub question: String,
    /// Their answer is counted, and the ask waits for others.
    pub counted: bool,
}

const RUN: &str = "id, process, started, standing, wake";
const IS_OPEN: &str = "standing IN ('working', 'waiting', 'queued')";
const ASKS: &str =
    "SELECT run, process, ask, person, phase, kind, since, question, counted FROM asks JOIN runs ON id = run";

fn listed(row: &Row<'_>) -> rusqlite::Result<Listed> {
    Ok(Listed {
        id: RunId(row.get(0)?),
        process: row.get(1)?,
        started: time(row.get(2)?),
        standing: row.get::<_, Spelt<_>>(3)?.0,
        wake: row.get::<_, Option<_>>(4)?.map(time),
    })
}

fn listed_ask(row: &Row<'_>) -> rusqlite::Result<ListedAsk> {
    Ok(ListedAsk {
        run: RunId(row.get(0)?),
        process: row.get(1)?,
        ask: AskId(row.get(2)?),
        person: row.get(3)?,
        phase: row.get(4)?,
        kind: row.get::<_, Spelt<_>>(5)?.0,
        since: time(row.get(6)?),
        question: row.get(7)?,
        counted: row.get(8)?,
    })
}

impl Store {
    /// The latest runs, newest first.
    pub fn runs(&self, Filter { most, before, open_only, process, parties }: &Filter) -> Result<Vec<Listed>, Error> {
        let before = before.map_or(i64::MAX, |run| run.0);
        let fits = format!("(NOT ?3 OR {IS_OPEN}) AND (?4 IS NULL OR process = ?4)");
        let Some(parties) = parties else {
            let sql = format!("SELECT {RUN} FROM runs WHERE id < ?1 AND {fits} ORDER BY id DESC LIMIT ?2");
            return self.all(&sql, params![before, most, open_only, process], listed);
        };
        // One query for each party reads its index in order, where one for all would sort every match.
        let sql = format!(
            "SELECT {RUN} FROM parties CROSS JOIN runs ON id = run
             WHERE who = ?5 AND run < ?1 AND {fits} ORDER BY run DESC LIMIT ?2"
        );
        let mut runs = Vec::new();
        for party in parties {
            runs.extend(self.all(&sql, params![before, most, open_only, process, party.to_string()], listed)?);
        }
        runs.sort_unstable_by_key(|run| std::cmp::Reverse(run.id));
        runs.dedup_by_key(|run| run.id);
        runs.truncate(*most as usize);
        Ok(runs)
    }

    pub fn standing(&self, run: RunId) -> Result<Option<Standing>, Error> {
        self.one("SELECT standing FROM runs WHERE id = ?", [run.0], |row| Ok(row.get::<_, Spelt<_>>(0)?.0))
    }

    pub fn count_runs(&self) -> Result<Vec<(Standing, i64)>, Error> {
        let sql = "SELECT standing, count(*) FROM runs GROUP BY standing";
        self.all(sql, [], |row| Ok((row.get::<_, Spelt<_>>(0)?.0, row.get(1)?)))
    }

    pub fn add_party(&self, run: RunId, party: &Party, sight: Sight) -> Result<(), Error> {
        let sql =
            "INSERT INTO parties VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET whole = 1 WHERE excluded.whole > whole";
        self.execute(sql, params![party.to_string(), run.0, sight == Sight::Whole])
    }

    pub fn remove_roles(&self, run: RunId) -> Result<(), Error> {
        self.execute("DELETE FROM parties WHERE run = ? AND who LIKE 'role:%'", [run.0])
    }

    /// Whoever sees all of one run sees all of another.
    pub fn share_parties(&self, from: RunId, to: RunId) -> Result<(), Error> {
        let sql = "INSERT OR REPLACE INTO parties SELECT who, ?, 1 FROM parties WHERE run = ? AND whole";
        self.execute(sql, [to.0, from.0])
    }

    pub fn sight(&self, run: RunId, parties: &[Party]) -> Result<Option<Sight>, Error> {
        let read = |row: &Row<'_>| Ok((row.get::<_, String>(0)?, row.get::<_, bool>(1)?));
        let rows = self.all("SELECT who, whole FROM parties WHERE run = ?", [run.0], read)?;
        let parties: Vec<_> = parties.iter().map(Party::to_string).collect();
        let theirs = rows.iter().filter(|(who, _)| parties.contains(who));
        Ok(theirs.map(|&(_, whole)| if whole { Sight::Whole } else { Sight::Part }).max())
    }

    pub fn set_ask(&self, run: RunId, ask: AskId, open: Option<(Option<&str>, &OpenAsk)>) -> Result<(), Error> {
        self.execute("DELETE FROM asks WHERE run = ? AND ask = ?", params![run.0, ask.0])?;
        let Some((phase, open)) = open else { return Ok(()) };
        let (kind, since) = (spelling(&open.ask.kind), open.since.as_microsecond());
        for person in &open.ask.on.names {
            let row = params![run.0, ask.0, person, phase, kind, since, open.ask.question];
            self.execute("INSERT INTO asks VALUES (?, ?, ?, ?, ?, ?, ?, 0)", row)?;
            self.add_party(run, &Party::Named(person.clone()), Sight::Part)?;
        }
        Ok(())
    }

    /// An ask leaves the inbox of someone whose answer is counted.
    pub fn set_counted(&self, run: RunId, ask: AskId, person: &str, counted: bool) -> Result<(), Error> {
        let sql = "UPDATE asks SET counted = ? WHERE run = ? AND ask = ? AND person = ?";
        self.execute(sql, params![counted, run.0, ask.0, person])
    }

    pub fn asks(&self, run: RunId) -> Result<Vec<ListedAsk>, Error> {
        self.all(&format!("{ASKS} WHERE run = ?"), [run.0], listed_ask)
    }

    /// What waits on a person, the oldest run first.
    pub fn inbox(&self, person: &str, after: Option<(RunId, AskId)>, most: u32) -> Result<Vec<ListedAsk>, Error> {
        let (run, ask) = after.map_or((0, 0), |(run, ask)| (run.0, ask.0));
        let sql = format!("{ASKS} WHERE person = ? AND (run, ask) > (?, ?) AND NOT counted ORDER BY run, ask LIMIT ?");
        self.all(&sql, params![person, run, ask, most], listed_ask)
    }

    pub fn last_event(&self) -> Result<EventId, Error> {
        Ok(EventId(self.one("SELECT max(id) FROM events", [], |row| row.get(0))?.flatten().unwrap_or(0)))
    }

    pub fn events_after(&self, after: EventId, most: u32) -> Result<Vec<(EventId, RunId)>, Error> {
        let sql = "SELECT id, run FROM events WHERE id > ? ORDER BY id LIMIT ?";
        self.all(sql, params![after.0, most], |row| Ok((EventId(row.get(0)?), RunId(row.get(1)?))))
    }

    /// The events of a run after its first `seq`.
    pub fn events_of(&self, run: RunId, seq: u32, most: u32) -> Result<Vec<EventId>, Error> {
        let sql = "SELECT id FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.all(sql, params![run.0, seq, most], |row| row.get(0).map(EventId))
    }

    /// The runs that a run started in the events after its first `seq`.
    pub fn inner_runs_after(&self, run: RunId, seq: u32) -> Result<Vec<RunId>, Error> {
        let sql = "SELECT CAST(body ->> '$.inner' AS INTEGER) FROM events WHERE run = ? AND seq > ?
                   AND instr(body, '\"event\":\"inner-started\"') AND NOT body ->> '$.joined'";
        self.all(sql, params![run.0, seq], |row| row.get(0).map(RunId))
    }

    pub fn line(&self, event: EventId) -> Result<Vec<u8>, Error> {
        Ok(self.one("SELECT body FROM events WHERE id = ?", [event.0], bytes)?.unwrap_or_default())
    }
}
