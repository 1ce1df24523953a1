//! A run as a task.

use std::collections::HashMap;

use a2a::{Artifact, Message, Part, Role, Task, TaskState, TaskStatus};
use tokio::task::spawn_blocking;

use super::Session;
use crate::agent::{Closing, Reply, Report};
use crate::event::{Outcome, RunId};
use crate::runner::{Begun, MaterialView, RunState, Status, WaitingFor};
use crate::service::Error;
use crate::store::Pieces;

/// Of all of a task's files together. The rest are given by address.
const MOST_INLINE: u64 = 8 << 20;

/// Only a person's `stop` or `reject:` abandons a run, so that is a cancellation and not a failure.
pub fn state_of(state: RunState, outcome: Option<Outcome>, needs_input: bool) -> TaskState {
    match (state, outcome) {
        (RunState::Refused, _) => TaskState::Rejected,
        (RunState::Closed, Some(Outcome::Completed)) => TaskState::Completed,
        (RunState::Closed, _) => TaskState::Canceled,
        (RunState::Queued, _) => TaskState::Submitted,
        (RunState::Waiting | RunState::Working, _) if needs_input => TaskState::InputRequired,
        (RunState::Waiting | RunState::Working, _) => TaskState::Working,
    }
}

pub fn message(Reply { text, data }: Reply, task: Option<RunId>, context: String) -> Message {
    let (task_id, context_id) = (task.map(|run| run.to_string()), Some(context));
    Message { task_id, context_id, ..Message::new(Role::Agent, vec![Part::text(text), Part::data(data)]) }
}

fn artifact(id: &str, name: &str, parts: Vec<Part>) -> Artifact {
    let (artifact_id, name) = (id.to_owned(), Some(name.to_owned()));
    Artifact { artifact_id, name, description: None, parts, metadata: None, extensions: None }
}

impl Session {
    pub async fn report(&self, begun: Begun) -> Result<Report, Error> {
        let caller = self.service.reauthenticate(&self.caller)?;
        Report::of(&self.service, &caller, begun, |piece| format!("{}{}", self.address, piece.path.display()).into())
            .await
    }

    /// While holders are at work, only an ask of the caller's own is input that is required.
    pub fn state(&self, Status { state, outcome, waiting, .. }: &Status) -> TaskState {
        let mut asks = waiting.iter().filter(|waiting| matches!(waiting.what, WaitingFor::Ask(_)));
        let needs_input = asks.any(|ask| *state == RunState::Waiting || ask.people.contains(self.caller.name()));
        state_of(*state, *outcome, needs_input)
    }

    pub async fn task(&self, report: Report) -> Result<Task, Error> {
        let (run, state) = (report.answered.status.run, self.state(&report.answered.status));
        let context_id = self.contexts(vec![run]).await?.remove(0);
        let reply = Reply { text: report.standing(), data: serde_json::to_value(&report.answered)? };
        let message = Some(message(reply, Some(run), context_id.clone()));
        let (pieces, address) = (self.service.pieces(), self.address.clone());
        let artifacts = match report.closing {
            None => None,
            Some(closing) => {
                let results = report.answered.status.result;
                let reading =
                    spawn_blocking(move || artifacts(results, closing, &pieces, &format!("{address}/v1/runs/{run}")));
                Some(reading.await.map_err(std::io::Error::other)??)
            }
        };
        let status = TaskStatus { state, message, timestamp: None };
        Ok(Task { id: run.to_string(), context_id, status, artifacts, history: None, metadata: None })
    }

    fn context_key(&self, run: RunId) -> String {
        format!("a2a-context {run} {}", self.caller.name())
    }

    /// The context that the caller put each run in, or else the run's own.
    pub async fn contexts(&self, runs: Vec<RunId>) -> Result<Vec<String>, Error> {
        let keys: Vec<_> = runs.into_iter().map(|run| (run, self.context_key(run))).collect();
        let contexts = self.service.runner().call(move |desk| {
            keys.iter().map(|(run, key)| Ok(desk.store().memo(key)?.unwrap_or_else(|| format!("run-{run}")))).collect()
        });
        Ok(contexts.await?)
    }

    /// The first context that a caller gives a run is the one that it keeps.
    pub async fn put_in_context(&self, run: RunId, context: String) -> Result<(), Error> {
        let key = self.context_key(run);
        let kept = self.service.runner().call(move |desk| match desk.store().memo(&key)? {
            Some(_) => Ok(()),
            None => Ok(desk.store().put_memo(&key, &context)?),
        });
        Ok(kept.await?)
    }
}

fn artifacts(results: Vec<MaterialView>, closing: Closing, pieces: &Pieces, run: &str) -> Result<Vec<Artifact>, Error> {
    let kept: HashMap<_, _> = closing.kept.iter().map(|piece| (piece.digest, piece)).collect();
    let (mut artifacts, mut room) = (Vec::new(), MOST_INLINE);
    for MaterialView { label, words, pieces: files } in results {
        let mut parts = Vec::from_iter((!words.is_empty()).then(|| Part::text(words)));
        for file in files {
            let part = match kept.get(&file.digest).filter(|piece| piece.size <= room) {
                None => Part::url(file.path.to_string_lossy()),
                Some(piece) => {
                    let mut bytes = Vec::new();
                    pieces.copy_to(piece, &mut bytes).map_err(|error| Error::Conflict(error.to_string()))?;
                    room -= piece.size;
                    Part::raw(bytes)
                }
            };
            let media = mime_guess::from_path(&file.name).first_or_octet_stream();
            parts.push(part.with_media_type(media.essence_str()).with_filename(file.name));
        }
        artifacts.extend((!parts.is_empty()).then(|| artifact(&format!("result/{label}"), &label, parts)));
    }
    let record = closing.record.map_or_else(|| Part::url(format!("{run}/record")), Part::text);
    artifacts.push(artifact("account", "account", vec![Part::text(closing.account)]));
    artifacts.push(artifact("record", "record", vec![record]));
    Ok(artifacts)
}
