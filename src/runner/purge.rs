//! Lets go of a closed run's pieces.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::{Desk, Error, LogEntry};
use crate::event::{Identified, RunId, Sender};
use crate::record::pieces_in;
use crate::store::Pieces;

/// A file stored this recently may belong to an event that is not yet committed.
const ARRIVING: SignedDuration = SignedDuration::from_mins(10);

impl Desk {
    /// Logs that the pieces of a closed run and of its inner runs are to go. Returns the files that no
    /// other run needs, to be removed once that is committed.
    pub fn purge(&mut self, id: RunId, mut by: Sender) -> Result<Vec<PathBuf>, Error> {
        self.respell(&mut by);
        self.run(id)?;
        let run = &self.runs[&id].run;
        if run.state.close.is_none() {
            return Err(Error::Unable(format!("run {id} is still open, and needs its pieces")));
        } else if by.identified == Identified::Job
            || run.owner(&self.directory).is_some_and(|owner| !owner.names.contains(&by.name))
        {
            return Err(Error::Unable(format!("only the owner of run {id} may purge it")));
        }
        let (store, mut runs, mut own, mut closed) =
            (Pieces::new(&self.folder), vec![id], HashSet::new(), Timestamp::MIN);
        while let Some(id) = runs.pop() {
            let audit = self.audit(id)?;
            self.log(id, &LogEntry::Purged { at: self.now, by: by.clone() })?;
            own.extend(audit.pieces().iter().map(|piece| store.path(piece.digest)));
            closed = audit.events.last().map_or(closed, |last| closed.max(last.at));
            runs.extend(audit.history().inner);
        }
        let mut named: HashMap<RunId, Vec<PathBuf>> = HashMap::new();
        self.store.lines_with_pieces(|run, line| {
            named.entry(run).or_default().extend(pieces_in(line).iter().map(|piece| store.path(piece.digest)));
        })?;
        let mut needed = HashSet::new();
        for (run, paths) in named {
            if !self.is_purged(run)? {
                needed.extend(paths);
            }
        }
        // This also takes files that no record names, such as those attached to a refused message.
        let is_settled = |path: &PathBuf, stored: Timestamp| {
            (own.contains(path) && stored <= closed) || self.now.duration_since(stored) > ARRIVING
        };
        let unneeded = store.files().filter(|(path, stored)| {
            !needed.contains(path) && Timestamp::try_from(*stored).is_ok_and(|stored| is_settled(path, stored))
        });
        Ok(unneeded.map(|(path, _)| path).collect())
    }
}
