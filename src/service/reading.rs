//! Reading runs: each call gives what its caller may see, and no more.

use std::collections::HashSet;
use std::fs::File;
use std::io::Seek as _;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Caller, Error, Role, Service, outline};
use crate::digest::Digest;
use crate::engine::Process;
use crate::event::{Event, Piece, RunId};
use crate::runner::{self, AskRef, Audit, Desk, InboxAsk, LogEntry, Progress, Status, Summary, Verified};
use crate::store::{Filter, Sight, Store};

pub const MOST_IN_A_PAGE: u32 = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the page after this one, if there is one.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// `items` holds one more than `most` if there is another page.
    pub fn of(mut items: Vec<T>, most: u32, cursor: impl FnOnce(&T) -> String) -> Self {
        let has_more = items.len() > most as usize;
        items.truncate(most as usize);
        Self { next: items.last().filter(|_| has_more).map(cursor), items }
    }
}

pub struct Timeline {
    pub sight: Sight,
    pub is_owner: bool,
    pub is_starter: bool,
    /// The plan and the text that the run is pinned to. `None` for a trigger that was refused.
    pub pinned: Option<(Arc<Process>, String)>,
    pub events: Vec<Event>,
    /// The run that this one is inside.
    pub outer: Option<RunId>,
    /// What the holders at work have said so far.
    pub progress: Vec<Progress>,
}

/// A piece that was found to be what the record says.
pub struct StoredPiece {
    pub piece: Piece,
    pub path: PathBuf,
}

/// No more of a status than its reader may see.
fn seen(status: Status, store: &Store, caller: &Caller, sight: Option<Sight>) -> Status {
    if sight == Some(Sight::Whole) { status } else { outline::status(status, |ask| caller.is_asked(store, ask)) }
}

/// Puts each piece's address in place of its path on this machine.
fn address_pieces(status: &mut Status) {
    let own = status.run;
    let asked = status.waiting.iter_mut().map(|waiting| (waiting.ask.and_then(|ask| ask.run), &mut waiting.materials));
    for (run, materials) in asked.chain([(None, &mut status.result)]) {
        for piece in materials.iter_mut().flat_map(|material| &mut material.pieces) {
            piece.path = format!("/v1/runs/{}/pieces/{}", run.unwrap_or(own), piece.digest).into();
        }
    }
}

impl Service {
    /// With a line for every phase, once the run is at rest or `wait` has passed.
    pub async fn status(&self, caller: &Caller, run: RunId, wait: Duration) -> Result<Status, Error> {
        self.sight(caller, run)?;
        self.standing(caller, run, wait, None, true).await
    }

    pub(super) async fn standing(
        &self,
        caller: &Caller,
        run: RunId,
        wait: Duration,
        at_least: Option<Sight>,
        with_phases: bool,
    ) -> Result<Status, Error> {
        let caller = if wait.is_zero() {
            caller.clone()
        } else {
            tokio::select! {
                rested = self.0.runner.rested(run) => rested?,
                () = tokio::time::sleep(wait) => {}
                () = self.closing() => {}
            }
            self.reauthenticate(caller)?
        };
        let status = self.0.runner.call(move |desk| {
            let status = desk.status_through(run, with_phases, |store, inner| {
                let sight = caller.sight_in(store, inner.run)?;
                Ok(seen(inner, store, &caller, sight))
            })?;
            let sight = caller.sight_in(desk.store(), run)?.or(at_least);
            Ok(sight.map(|_| seen(status, desk.store(), &caller, sight)))
        });
        let (mut status, site) = (status.await?.ok_or_else(|| Error::no_run(run))?, self.site());
        address_pieces(&mut status);
        status.reasons.iter_mut().for_each(|reason| *reason = site.relative(reason));
        Ok(status)
    }

    /// The caller's own runs, newest first. The filter's parties are not heeded.
    pub async fn runs(&self, caller: &Caller, filter: Filter) -> Result<Page<Summary>, Error> {
        let most = filter.most.clamp(1, MOST_IN_A_PAGE);
        let parties = (caller.rights.role != Role::Auditor).then(|| caller.parties.clone());
        let runs = self.read(move |desk| desk.summaries(&Filter { most: most + 1, parties, ..filter })).await?;
        Ok(Page::of(runs, most, |summary| summary.run.to_string()))
    }

    /// What waits on the caller, the oldest run first.
    pub async fn inbox(&self, caller: &Caller, after: Option<AskRef>, most: u32) -> Result<Page<InboxAsk>, Error> {
        let (name, most) = (caller.name().clone(), most.clamp(1, MOST_IN_A_PAGE));
        Ok(Page::of(self.read(move |desk| desk.inbox(&name, after, most + 1)).await?, most, |ask| ask.ask.to_string()))
    }

    pub async fn timeline(&self, caller: &Caller, run: RunId) -> Result<Timeline, Error> {
        let (sight, site, name) = (self.sight(caller, run)?, self.site(), caller.name().clone());
        let progress = if sight == Sight::Whole { self.0.runner.progress().so_far(run) } else { Vec::new() };
        self.read(move |desk| {
            let Audit { mut events, run, .. } = desk.audit(run)?;
            if sight == Sight::Part {
                events = events.into_iter().filter_map(|event| outline::event(event, &name)).collect();
            }
            let start = run.as_ref().map(|run| &run.state.start);
            let text = start.map(|start| desk.store().text(start.text)).transpose()?.flatten().unwrap_or_default();
            let owner = run.as_ref().and_then(|run| run.owner(&site.workspace.directory));
            Ok(Timeline {
                sight,
                is_owner: owner.is_some_and(|owner| owner.names.contains(&name)),
                is_starter: start.is_some_and(|start| start.by.name == name),
                pinned: run.as_ref().map(|run| (run.process.clone(), String::from_utf8_lossy(&text).into_owned())),
                events,
                outer: start.and_then(|start| Some(start.inner.as_ref()?.parent.run)),
                progress,
            })
        })
        .await
    }

    /// The whole record, and what concerns the run since its close.
    pub async fn record(&self, caller: &Caller, run: RunId) -> Result<(Audit, Vec<LogEntry>), Error> {
        self.require_whole(caller, run)?;
        self.read(move |desk| Ok((desk.audit(run)?, desk.log_of(run)?))).await
    }

    pub async fn account(&self, caller: &Caller, run: RunId) -> Result<String, Error> {
        self.require_whole(caller, run)?;
        self.read(move |desk| desk.audit(run).and_then(|audit| desk.account(&audit))).await
    }

    /// What was verified, or else the flaw.
    pub async fn verify(&self, caller: &Caller, run: RunId) -> Result<Result<Verified, String>, Error> {
        self.require_whole(caller, run)?;
        self.read(move |desk| match desk.verify(run) {
            Err(runner::Error::Broken { flaw, .. }) => Ok(Err(flaw.to_string())),
            verified => verified.map(Ok),
        })
        .await
    }

    /// The run's export as a tar archive, in a file that has no name.
    pub async fn export(&self, caller: &Caller, run: RunId) -> Result<File, Error> {
        self.require_whole(caller, run)?;
        let state = self.site().workspace.state_folder();
        let (folder, archive) = (tempfile::tempdir_in(&state)?, tempfile::tempfile_in(&state)?);
        let packed = self.read(move |desk| {
            desk.export(run, folder.path())?;
            let mut archive = tar::Builder::new(archive);
            archive.mode(tar::HeaderMode::Deterministic);
            Ok(archive.append_dir_all(".", folder.path()).and_then(|()| archive.into_inner()))
        });
        let mut archive = packed.await??;
        archive.rewind()?;
        Ok(archive)
    }

    /// A piece of the run, or of one inside or before it.
    pub async fn piece(&self, caller: &Caller, run: RunId, digest: Digest) -> Result<StoredPiece, Error> {
        let (sight, reader, pieces) = (self.sight(caller, run)?, caller.clone(), self.pieces());
        let absent = |why: &str| Error::NotFound(format!("run {run} has no piece {digest} {why}"));
        let found = self.read(move |desk| {
            let named = match sight {
                Sight::Whole => piece_anywhere(desk, run, digest)?,
                Sight::Part => reader.pieces_shown(desk, run)?.into_iter().find(|piece| piece.digest == digest),
            };
            let Some(piece) = named else { return Ok(None) };
            let is_purged = desk.log_of(run)?.iter().any(|entry| matches!(entry, LogEntry::Purged { .. }));
            let path = pieces.path(digest);
            Ok(Some(
                (!is_purged).then(|| pieces.copy_to(&piece, std::io::sink()).map(|()| StoredPiece { piece, path })),
            ))
        });
        let kept = found.await?.ok_or_else(|| absent("that you may open"))?;
        kept.ok_or_else(|| absent("any more: its pieces were purged"))?
            .map_err(|error| Error::Conflict(error.to_string()))
    }
}

fn piece_anywhere(desk: &mut Desk, run: RunId, digest: Digest) -> Result<Option<Piece>, runner::Error> {
    let (mut unread, mut seen) = (vec![run], HashSet::from([run]));
    while let Some(run) = unread.pop() {
        let audit = desk.audit(run)?;
        if let Some(piece) = audit.pieces().into_iter().find(|piece| piece.digest == digest) {
            return Ok(Some(piece));
        }
        unread.extend(audit.related(&audit.history()).into_iter().filter(|&other| seen.insert(other)));
    }
    Ok(None)
}
