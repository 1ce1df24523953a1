//! Stays with a run on a server while it moves, with the same progress and prompts as on this machine.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use reqwest::StatusCode;
use serde::Deserialize;

use super::backend::Backend as _;
use super::carry::{Manner, Request, is_due, unless_interrupted};
use super::progress::Progress;
use super::prompt::Prompt;
use super::remote::{Remote, failure};
use crate::cli::{Exit, Failure};
use crate::client::{self, Client, Events, Notice};
use crate::event::{Event, Fact, RunId};
use crate::plan::Name;
use crate::runner::{RunState, Status};
use crate::service::Answered;

/// How long one request waits for the run to come to rest. A proxy allows a minute, as a rule.
const WAIT: Duration = Duration::from_secs(30);
const LEAST_BETWEEN_LOOKS: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct Me {
    name: Name,
    last_event: String,
}

/// The run's events, each shown once.
struct Feed<'a> {
    client: &'a Client,
    run: String,
    /// The id of the last event that was seen.
    after: u64,
    live: Option<Events>,
    progress: Option<Progress>,
}

pub async fn carry(remote: &Remote, request: Request, manner: &Manner) -> Result<Answered, Failure> {
    let followed = Cell::new(None);
    let carried = async {
        let me: Me = remote.client.get(&["me"], &[]).await.map_err(failure)?;
        let mut answered = remote.ask(request).await?;
        if answered.begun.refused.is_none() && answered.status.state != RunState::Refused {
            followed.set(Some(answered.status.run));
            match follow(remote, answered.status.run, me, manner).await {
                // Someone who was asked in an inner run may have no part in the outer one.
                Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {}
                status => answered.status = status.map_err(failure)?,
            }
        }
        Ok(answered)
    };
    let Failure { exit, message } = match (unless_interrupted(carried).await?, followed.get()) {
        (Some(Ok(answered)), _) => return Ok(answered),
        (Some(Err(failure)), _) => failure,
        (None, Some(_)) => Failure::new(Exit::Waiting, "interrupted"),
        (None, None) => Failure::new(Exit::Waiting, "interrupted; the request may have arrived"),
    };
    let goes_on = followed.get().map(|run| {
        format!(
            "\nthe server took the request; `{}` shows run {run}",
            remote.commands().line(&["status", &run.to_string()])
        )
    });
    Err(Failure::new(exit, message + &goes_on.unwrap_or_default()))
}

async fn follow(remote: &Remote, run: RunId, me: Me, manner: &Manner) -> Result<Status, client::Error> {
    let mut prompt = Prompt::is_wanted(manner).then(|| Prompt::new(me.name));
    let progress = (!manner.json).then(|| Progress::of(run));
    let after = me.last_event.parse().unwrap_or_default();
    let mut feed = Feed { client: &remote.client, run: run.to_string(), after, live: None, progress };
    let look = async |wait: Duration| -> Result<Status, client::Error> {
        remote.client.get(&["runs", &run.to_string()], &[("wait", &wait.as_secs().to_string())]).await
    };
    loop {
        if let Some(prompt) = &mut prompt {
            let status = remote.located(look(Duration::ZERO).await?);
            if feed.catch_up().await? {
                continue;
            }
            let later = async || {
                feed.until(|_| true).await?;
                look(Duration::ZERO).await
            };
            if prompt.ask(&status, later, async |say| remote.send(run, say, &[]).await.map(|said| said.begun)).await? {
                continue;
            }
        }
        let (began, is_prompting) = (Instant::now(), prompt.is_some());
        let status = tokio::select! {
            status = look(WAIT) => status?,
            asked = feed.until(|fact| is_prompting && matches!(fact, Fact::Asked(_))), if !manner.json => {
                asked?;
                continue;
            }
        };
        if prompt.as_ref().is_some_and(|prompt| prompt.next_in(&status).is_some()) || began.elapsed() >= WAIT {
            continue;
        } else if status.state == RunState::Working {
            // Another process has the job, or the server is stopping.
            tokio::time::sleep(LEAST_BETWEEN_LOOKS).await;
        } else if manner.wait && is_due(&status) {
            // The stream may be an outline, with no sign of a timer.
            let until_due =
                status.wake.map(|wake| wake.duration_since(Timestamp::now()).try_into().unwrap_or_default());
            let pause = until_due.unwrap_or(WAIT).clamp(LEAST_BETWEEN_LOOKS, WAIT);
            tokio::time::timeout(pause, feed.until(|_| true)).await.unwrap_or(Ok(()))?;
        } else {
            return feed.catch_up().await.map(|_| status);
        }
    }
}

impl Feed<'_> {
    /// Shows what happens until an event is `wanted`. Cancel-safe.
    async fn until(&mut self, wanted: impl Fn(&Fact) -> bool) -> Result<(), client::Error> {
        loop {
            let live = match &mut self.live {
                Some(live) => live,
                None => self.live.insert(self.open(&[]).await?),
            };
            let notice = live.next().await?;
            if self.show(notice).is_some_and(|fact| wanted(&fact)) {
                return Ok(());
            }
        }
    }

    /// Shows all that has happened so far. Says whether that includes an ask, which an earlier status may lack.
    async fn catch_up(&mut self) -> Result<bool, client::Error> {
        let mut was_asked = false;
        if self.progress.is_some() {
            let mut past = self.open(&[("follow", "false")]).await?;
            while let notice = past.next().await?
                && notice.name != "end"
            {
                was_asked |= matches!(self.show(notice), Some(Fact::Asked(_)));
            }
        }
        Ok(was_asked)
    }

    async fn open(&self, query: &[(&str, &str)]) -> Result<Events, client::Error> {
        self.client.events(&["runs", &self.run, "events"], query, Some(self.after.to_string())).await
    }

    /// Returns the fact, if it is an event that was not yet seen.
    fn show(&mut self, Notice { name, data, id }: Notice) -> Option<Fact> {
        #[derive(Deserialize)]
        struct Line {
            run: RunId,
            #[serde(flatten)]
            event: Event,
        }
        if name == "progress" {
            self.progress.as_mut()?.relay(serde_json::from_str(&data).ok()?);
            return None;
        }
        self.after = id.parse().ok().filter(|&id| id > self.after)?;
        let Line { run, event } = serde_json::from_str(&data).ok()?;
        self.progress.iter_mut().for_each(|progress| progress.show(run, &event));
        Some(event.fact)
    }
}
