//! Streams of what happens. Events are read from the store, so a stream can go on from any of them.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::Stream;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::{Caller, Error, Service, outline};
use crate::event::{Event, RunId};
use crate::runner::{self, Progress};
use crate::store::{EventId, Sight, Standing, Store};

const EVENTS_AT_ONCE: u32 = 1000;
const BYTES_AT_ONCE: usize = 1 << 20;
/// Commits come far faster than any reader needs to hear of them.
const GATHERING: Duration = Duration::from_millis(20);
/// How soon a quiet stream finds that its credential was revoked.
const RECHECK: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub enum Change {
    /// `line` is the record's own, for one who sees the whole run.
    Event {
        id: EventId,
        line: String,
    },
    Progress(Progress),
    /// Nothing follows: the run has closed, or the stream was only to catch up.
    End,
}

#[derive(Serialize, Deserialize)]
struct Numbered {
    run: RunId,
    seq: u32,
    #[serde(flatten)]
    event: Event,
}

/// How far a stream has got.
struct Place {
    after: EventId,
    /// The run that is followed, and those inside it. Empty for all runs.
    runs: Vec<Followed>,
    follows: bool,
    is_over: bool,
}

#[derive(Default)]
struct Followed {
    run: RunId,
    /// How many of its events have been passed, and how many searched for inner runs.
    read: u32,
    searched: u32,
}

impl Place {
    /// The next changes that the caller may see, and whether there may be more at once.
    fn advance(&mut self, store: &Store, caller: &Caller) -> Result<(Vec<Change>, bool), runner::Error> {
        let followed = self.runs.first().map(|first| first.run);
        let fresh = match followed {
            Some(_) => self.next_of_runs(store)?,
            None => store.events_after(self.after, EVENTS_AT_ONCE)?,
        };
        let (mut sights, mut changes, mut bytes) = (HashMap::new(), Vec::new(), 0);
        for &(id, run) in &fresh {
            let sight = match sights.get(&run) {
                Some(&known) => known,
                None => *sights.entry(run).or_insert(caller.sight_in(store, run)?),
            };
            if let Some(sight) = sight.filter(|_| id > self.after) {
                let line = store.line(id)?;
                bytes += line.len();
                changes.extend(shown(line, sight, caller).map(|line| Change::Event { id, line }));
            }
            self.after = self.after.max(id);
            self.runs.iter_mut().filter(|followed| followed.run == run).for_each(|followed| followed.read += 1);
            if bytes > BYTES_AT_ONCE {
                break;
            }
        }
        if let Some(run) = followed.filter(|_| fresh.is_empty()) {
            self.is_over = !store.standing(run)?.is_some_and(Standing::is_open);
        }
        self.is_over |= fresh.is_empty() && !self.follows;
        Ok((changes, !fresh.is_empty()))
    }

    fn next_of_runs(&mut self, store: &Store) -> Result<Vec<(EventId, RunId)>, runner::Error> {
        let mut fresh = Vec::new();
        for next in 0.. {
            let Some(Followed { run, read, searched }) = self.runs.get_mut(next) else { break };
            fresh.extend(store.events_of(*run, *read, EVENTS_AT_ONCE)?.into_iter().map(|id| (id, *run)));
            // An inner run's first events come before the one that names it.
            let inner = store.inner_runs_after(*run, *searched)?;
            *searched = store.head(*run)?.map_or(0, |head| head.events);
            self.runs.extend(inner.into_iter().map(|run| Followed { run, ..Followed::default() }));
        }
        fresh.sort_unstable();
        fresh.truncate(EVENTS_AT_ONCE as usize);
        Ok(fresh)
    }
}

fn shown(line: Vec<u8>, sight: Sight, caller: &Caller) -> Option<String> {
    match sight {
        Sight::Whole => String::from_utf8(line).ok(),
        Sight::Part => {
            let Numbered { run, seq, event } = serde_json::from_slice(&line).ok()?;
            serde_json::to_string(&Numbered { run, seq, event: outline::event(event, caller.name())? }).ok()
        }
    }
}

impl Service {
    /// The changes to one run and those inside it, from its start; or to all of the caller's runs, from now.
    /// `after` goes on from an event that was seen. The stream ends if the caller's credential does.
    pub fn changes(
        &self,
        caller: &Caller,
        run: Option<RunId>,
        after: Option<EventId>,
    ) -> Result<impl Stream<Item = Change> + use<>, Error> {
        self.changes_while(true, caller, run, after)
    }

    /// A stream that goes on after this misses nothing that happens from now on.
    pub fn last_event(&self) -> Result<EventId, Error> {
        Ok(self.quick().last_event()?)
    }

    /// Unless it `follows`, the stream ends as soon as it has caught up.
    pub fn changes_while(
        &self,
        follows: bool,
        caller: &Caller,
        run: Option<RunId>,
        after: Option<EventId>,
    ) -> Result<impl Stream<Item = Change> + use<>, Error> {
        run.map(|run| self.sight(caller, run)).transpose()?;
        let seat = self.seat(caller)?;
        let after = match (after, run) {
            (None, None) => self.quick().last_event()?,
            _ => after.unwrap_or_default(),
        };
        let place = Place {
            after,
            runs: Vec::from_iter(run.map(|run| Followed { run, ..Followed::default() })),
            follows,
            is_over: false,
        };
        let ((sender, mut receiver), service, caller) = (mpsc::channel(16), self.clone(), caller.clone());
        tokio::spawn(async move {
            tokio::select! {
                fed = service.feed(caller, place, &sender) => if let Err(Error::Failed(error)) = fed {
                    tracing::error!(error, "a stream failed");
                },
                () = sender.closed() => {}
                () = service.closing() => {}
            }
            drop(seat);
        });
        Ok(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)))
    }

    async fn feed(&self, mut caller: Caller, mut place: Place, sender: &mpsc::Sender<Change>) -> Result<(), Error> {
        let hub = self.0.runner.progress();
        let (mut committed, mut progress) = (self.0.committed.subscribe(), hub.subscribe());
        let mut untold = place.runs.first().map(|first| hub.so_far(first.run)).unwrap_or_default();
        loop {
            caller = self.reauthenticate(&caller)?;
            committed.mark_unchanged();
            let reader = caller.clone();
            let (changes, has_more);
            ((changes, has_more), place) =
                self.read(move |desk| Ok((place.advance(desk.store(), &reader)?, place))).await?;
            for change in changes.into_iter().chain(place.is_over.then_some(Change::End)) {
                let _ = sender.send(change).await;
            }
            if place.is_over {
                return Ok(());
            } else if has_more {
                continue;
            }
            let mut next = std::pin::pin!(async {
                let _ = tokio::time::timeout(RECHECK, committed.changed()).await;
                tokio::time::sleep(GATHERING).await;
            });
            loop {
                for said in untold.drain(..).filter(|said| place.runs.iter().any(|followed| followed.run == said.run)) {
                    if self.require_whole(&self.reauthenticate(&caller)?, said.run).is_ok() {
                        let _ = sender.send(Change::Progress(said)).await;
                    }
                }
                tokio::select! {
                    () = &mut next => break,
                    said = progress.recv(), if !place.runs.is_empty() => untold.extend(said),
                }
            }
        }
    }
}
