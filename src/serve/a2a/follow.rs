//! Follows a run: its task first, and then each change in how it stands.

use std::collections::HashMap;
use std::pin::pin;

use a2a::TaskStatusUpdateEvent;
use a2a::{Message, Part, Role, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus};
use futures_util::{Stream, StreamExt as _};
use tokio::sync::mpsc;

use super::Session;
use crate::agent::Report;
use crate::runner::{Begun, Progress, RunState};
use crate::service::{Change, Error};

const CHANGES_AT_ONCE: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Until {
    /// It has closed, or needs input.
    Interrupted,
    Closed,
}

impl Until {
    fn has_come(self, state: &TaskState) -> bool {
        state.is_terminal() || (self == Self::Interrupted && *state == TaskState::InputRequired)
    }
}

type Updates = mpsc::Sender<Result<StreamResponse, Error>>;

fn update(task: &Task, status: TaskStatus, metadata: Option<HashMap<String, serde_json::Value>>) -> StreamResponse {
    let (task_id, context_id) = (task.id.clone(), task.context_id.clone());
    StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata })
}

impl Session {
    /// The report once no holder is at work, or the caller is asked something.
    pub async fn rested(&self, begun: Begun) -> Result<Report, Error> {
        let is_at_rest = |report: &Report| {
            let status = &report.answered.status;
            status.state != RunState::Working || self.state(status) == TaskState::InputRequired
        };
        let mut report = self.report(begun.clone()).await?;
        // The message was taken, so a caller who has no room for a stream is told how things stand.
        let changes = (!is_at_rest(&report)).then(|| self.service.changes(&self.caller, Some(begun.run), None));
        let Some(Ok(changes)) = changes else { return Ok(report) };
        let events = changes.filter(|change| std::future::ready(!matches!(change, Change::Progress(_))));
        let mut batches = pin!(events.ready_chunks(CHANGES_AT_ONCE));
        while !is_at_rest(&report) && batches.next().await.is_some() {
            report = self.report(begun.clone()).await?;
        }
        Ok(report)
    }

    pub fn follow(self, begun: Begun, until: Until) -> impl Stream<Item = Result<StreamResponse, Error>> {
        let (updates, mut receiver) = mpsc::channel(16);
        tokio::spawn(async move {
            tokio::select! {
                fed = self.feed(begun, until, &updates) => if let Err(error) = fed {
                    _ = updates.send(Err(error)).await;
                },
                () = updates.closed() => {}
            }
        });
        futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))
    }

    async fn feed(&self, begun: Begun, until: Until, updates: &Updates) -> Result<(), Error> {
        let send = async |response| _ = updates.send(Ok(response)).await;
        let report = self.report(begun.clone()).await?;
        let (mut told, mut task) = (report.standing(), self.task(report).await?);
        send(StreamResponse::Task(task.clone())).await;
        if until.has_come(&task.status.state) {
            return Ok(());
        }
        let mut batches =
            pin!(self.service.changes(&self.caller, Some(begun.run), None)?.ready_chunks(CHANGES_AT_ONCE));
        while let Some(batch) = batches.next().await {
            let has_moved = batch.iter().any(|change| !matches!(change, Change::Progress(_)));
            for change in batch {
                let Change::Progress(Progress { phase, text, .. }) = change else { continue };
                let message = Some(Message::new(Role::Agent, vec![Part::text(text)]));
                let status = TaskStatus { state: task.status.state.clone(), message, timestamp: None };
                send(update(&task, status, Some([("progress".into(), phase.to_string().into())].into()))).await;
            }
            let report = if has_moved { self.report(begun.clone()).await? } else { continue };
            if std::mem::replace(&mut told, report.standing()) == told {
                continue;
            }
            task = self.task(report).await?;
            for artifact in task.artifacts.take().into_iter().flatten() {
                let (task_id, context_id, last_chunk) = (task.id.clone(), task.context_id.clone(), Some(true));
                let event =
                    TaskArtifactUpdateEvent { task_id, context_id, artifact, append: None, last_chunk, metadata: None };
                send(StreamResponse::ArtifactUpdate(event)).await;
            }
            send(update(&task, task.status.clone(), None)).await;
            if until.has_come(&task.status.state) {
                return Ok(());
            }
        }
        self.service.reauthenticate(&self.caller)?;
        Err(Error::Conflict("the server is stopping; the run is kept, so subscribe to it again".into()))
    }
}
