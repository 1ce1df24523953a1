//! Keeps every run of the workspace going: after a restart, a change of roster, or another process's commit.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{Error, Service};
use crate::digest::Digest;
use crate::event::RunId;
use crate::runner::{self, Desk};
use crate::store::{EventId, Filter, Listed, Standing};

const TICK: Duration = Duration::from_millis(250);
const LEAST_BETWEEN_REFRESHES: Duration = Duration::from_secs(1);
/// Looking for changed files takes no more than one part in this many of the time.
const REFRESH_SHARE: u32 = 50;
/// Few enough that a request which waits behind them is not held up for long.
const RUNS_AT_ONCE: usize = 64;
const RUNS_IN_A_PAGE: u32 = 5000;
/// The roster that every open run was last reviewed under.
const ROSTER: &str = "roster";

/// The store as the runner last saw it.
#[derive(Clone, Copy)]
struct Seen {
    generation: i64,
    event: EventId,
}

impl Seen {
    fn now(desk: &Desk) -> Result<Self, runner::Error> {
        Ok(Self { generation: desk.generation(), event: desk.store().last_event()? })
    }
}

impl Service {
    /// Takes up every open run, and returns once their timers are set. Lost jobs are recovered from then on.
    pub async fn keep(&self) -> Result<(), Error> {
        let seen = self.0.runner.call(|desk| Seen::now(desk)).await?;
        let (mut working, mut before) = (BTreeSet::new(), None);
        loop {
            let runs = self.open_runs(before).await?;
            working.extend(runs.iter().filter(|run| run.standing == Standing::Working).map(|run| run.id));
            self.0.runner.keep(runs.iter().filter_map(|run| Some((run.id, run.wake?))).collect());
            let Some(last) = runs.last() else { break };
            before = Some(last.id);
        }
        let service = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = service.follow_others(seen, working) => {}
                () = service.follow_files() => {}
                () = service.follow_roster() => {}
                () = service.follow_watches() => {}
                () = service.closing() => {}
            }
        });
        Ok(())
    }

    async fn open_runs(&self, before: Option<RunId>) -> Result<Vec<Listed>, Error> {
        let filter = Filter { most: RUNS_IN_A_PAGE, before, open_only: true, ..Filter::default() };
        self.read(move |desk| Ok(desk.store().runs(&filter)?)).await
    }

    /// Gives each run a turn, and returns those in which another runner has a job out.
    async fn attend(&self, runs: &[RunId], turn: fn(&mut Desk, RunId) -> Result<(), runner::Error>) -> Vec<RunId> {
        let mut with_others = Vec::new();
        for some in runs.chunks(RUNS_AT_ONCE) {
            // A call for each, so that a broken record spoils no other run's turn. They still share a commit.
            let calls = some.iter().map(|&run| {
                self.0.runner.call(move |desk| match desk.store().standing(run)? {
                    Some(standing) if standing.is_open() => turn(desk, run).and_then(|()| desk.is_with_another(run)),
                    _ => Ok(false),
                })
            });
            for (&run, outcome) in some.iter().zip(futures_util::future::join_all(calls).await) {
                match outcome {
                    Ok(is_with_another) => with_others.extend(is_with_another.then_some(run)),
                    Err(error) => tracing::error!(%run, %error, "a run was left as it is"),
                }
            }
        }
        with_others
    }

    /// Another process may set a timer and leave, or die with a job out.
    async fn follow_others(&self, mut seen: Seen, mut runs: BTreeSet<RunId>) {
        loop {
            runs = self.attend(&Vec::from_iter(runs), Desk::carry_on).await.into_iter().collect();
            tokio::time::sleep(TICK).await;
            let looked = self.0.runner.call(move |desk| {
                let is_behind = desk.generation() != seen.generation;
                let events = if is_behind { desk.store().events_after(seen.event, u32::MAX)? } else { Vec::new() };
                Ok((Seen::now(desk)?, events))
            });
            let Ok((now, events)) = looked.await else { continue };
            if !events.is_empty() {
                let _ = self.0.committed.send(());
            }
            runs.extend(events.into_iter().map(|(_, run)| run));
            seen = now;
        }
    }

    async fn follow_files(&self) {
        loop {
            let began = Instant::now();
            if let Err(error) = self.refresh().await {
                tracing::error!(%error, "the workspace could not be looked at");
            }
            let pause = (began.elapsed() * REFRESH_SHARE).clamp(LEAST_BETWEEN_REFRESHES, 5 * LEAST_BETWEEN_REFRESHES);
            tokio::time::sleep(pause).await;
        }
    }

    /// An ask must reach its new person's inbox though nobody has looked at its run.
    async fn follow_roster(&self) {
        let mut reviewed = None;
        loop {
            let site = self.site();
            if reviewed.as_ref().is_none_or(|last| !std::sync::Arc::ptr_eq(last, &site)) {
                match self.review_all(site.roster_digest()).await {
                    Ok(()) => reviewed = Some(site),
                    Err(error) => tracing::error!(%error, "open runs could not be brought into line with the roster"),
                }
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn review_all(&self, roster: Digest) -> Result<(), Error> {
        if self.quick().memo(ROSTER)? == Some(roster.hex()) {
            return Ok(());
        }
        // A review that is cut short leaves runs under two rosters.
        self.change(|store, _| Ok(store.put_memo(ROSTER, "")?)).await?;
        let mut before = None;
        loop {
            let runs: Vec<_> = self.open_runs(before).await?.into_iter().map(|run| run.id).collect();
            let Some(&last) = runs.last() else { break };
            before = Some(last);
            self.attend(&runs, Desk::review).await;
        }
        self.change(move |store, _| Ok(store.put_memo(ROSTER, &roster.hex())?)).await
    }
}
