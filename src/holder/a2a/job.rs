//! One job at an A2A agent: sending it, following its task by stream or by polling, and steering it.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use a2a::{Artifact, StreamResponse, Task, TaskState, TaskStatus};
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;

use super::calls::{Peer, Updates};
use super::parts::{Parts, text_of};
use crate::digest::Digest;
use crate::engine::{NoteKind, Reply};
use crate::event::{Content, Fault};
use crate::holder::Work;
use crate::holder::message::WorkMessage;
use crate::holder::remote::{Polling, Remote, Trouble};

/// What is kept to read a job back.
#[derive(Deserialize, Serialize)]
pub struct Handle {
    pub task: String,
    /// Stands for the agent's address, since another server may have a task of the same id.
    at: String,
    /// The status that this job's message answered. A task may go on showing it for a while.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    answered: Option<String>,
}

pub struct Job<'a> {
    pub peer: Peer<'a>,
    work: &'a Work,
    task_id: watch::Sender<Option<String>>,
    has_sent: AtomicBool,
    steers_sent: AtomicUsize,
}

impl<'a> Job<'a> {
    pub fn new(peer: Peer<'a>, work: &'a Work) -> Self {
        Self { peer, work, task_id: watch::Sender::new(None), has_sent: false.into(), steers_sent: 0.into() }
    }

    pub fn has_sent(&self) -> bool {
        self.has_sent.load(Ordering::Relaxed)
    }

    /// Waits until the agent has said which task the job is.
    pub async fn task_id(&self) -> String {
        let mut id = self.task_id.subscribe();
        id.wait_for(Option::is_some).await.ok().and_then(|id| id.clone()).unwrap_or_default()
    }

    /// Sends the work, or reads it back if it is `out` already.
    pub async fn see_through(&self, out: Option<Handle>) -> Result<Reply, Trouble> {
        let following = async {
            let Some(handle) = out else { return self.begin().await };
            self.task_id.send_replace(Some(handle.task.clone()));
            self.poll(&handle, None).await.map_err(Trouble::lost_if_unknown)
        };
        let outcome = tokio::select! {
            biased;
            outcome = following => outcome,
            never = self.steer() => match never {},
        };
        self.confirm_steers().await;
        outcome
    }

    async fn begin(&self) -> Result<Reply, Trouble> {
        let (peer, mut context) = (self.peer, None);
        if let Some((task, answer)) = self.asking_task().await? {
            if !task.status.state.is_terminal() {
                let parts = peer.content_parts(&answer).await?;
                return self.send(parts, Some(task.context_id.clone()), Some(task)).await;
            }
            context = Some(task.context_id.clone());
            // A task that went on to its result by itself, as when it was authorized, is not done again.
            if let Ok(delivered @ Reply::Delivered(_)) = peer.task_reply(task).await {
                return Ok(delivered);
            }
        }
        self.send(peer.work_parts(&WorkMessage::attached(self.work)).await?, context, None).await
    }

    /// The task whose question this job answers, if the agent still has it, and all that the owner said since.
    async fn asking_task(&self) -> Result<Option<(Task, Content)>, Trouble> {
        let since =
            self.work.notes.iter().rev().take_while(|note| matches!(note.kind, NoteKind::Answer | NoteKind::Steer));
        let since: Vec<_> = since.collect();
        let handle = self.work.earlier.as_deref().and_then(|handle| Handle::read(handle, self.peer.remote).ok());
        let Some(handle) = handle.filter(|_| since.iter().any(|note| note.kind == NoteKind::Answer)) else {
            return Ok(None);
        };
        let words: Vec<_> = since.iter().rev().map(|note| note.content.words.as_str()).collect();
        let files = since.iter().rev().fold(Content::default(), |all, note| all.overlaid(&note.content));
        match self.peer.task(&handle.task, false).await {
            Ok(task) => Ok(Some((task, Content { words: words.join("\n\n"), ..files }))),
            Err(trouble) if trouble.status == Some(StatusCode::NOT_FOUND) => Ok(None),
            Err(trouble) => Err(trouble.before_sending()),
        }
    }

    async fn send(
        &self,
        Parts(parts, holes): Parts,
        context: Option<String>,
        asking: Option<Task>,
    ) -> Result<Reply, Trouble> {
        let Work { run, job, .. } = self.work;
        let metadata = json!({"run": run, "phase": self.work.phase().name, "key": job.key});
        let mut message = json!({"messageId": job.key, "role": "ROLE_USER", "parts": parts, "metadata": metadata});
        context.into_iter().for_each(|context| message["contextId"] = json!(context));
        asking.iter().for_each(|task| message["taskId"] = json!(task.id));
        self.has_sent.store(true, Ordering::Relaxed);
        let mut updates = self.peer.send(message, holes, self.peer.card.streams).await?;
        let first = self.peer.next(&mut updates).await?;
        let first = first.ok_or_else(|| Trouble::doubt(Fault::Network, "its stream ended before it said anything"))?;
        let answered = asking.as_ref().and_then(|task| fingerprint(&task.status));
        let (id, context_id) = match &first {
            StreamResponse::Message(message) => return self.peer.message_reply(message.clone()).await,
            StreamResponse::Task(task) => (task.id.clone(), task.context_id.clone()),
            StreamResponse::StatusUpdate(update) => (update.task_id.clone(), update.context_id.clone()),
            StreamResponse::ArtifactUpdate(update) => (update.task_id.clone(), update.context_id.clone()),
        };
        let status = TaskStatus { state: TaskState::Working, message: None, timestamp: None };
        let artifacts = asking.and_then(|task| task.artifacts);
        let task = Task { id: id.clone(), context_id, status, artifacts, history: None, metadata: None };
        let handle = Handle { task: id.clone(), at: short_digest(self.peer.remote.url.as_str()), answered };
        self.work.line.keep(json!(handle).to_string()).await;
        self.task_id.send_replace(Some(id));
        self.follow(task, first, updates, &handle).await
    }

    /// Follows a stream for as long as it lasts. The task outlives it.
    async fn follow(
        &self,
        mut task: Task,
        first: StreamResponse,
        mut updates: Updates,
        handle: &Handle,
    ) -> Result<Reply, Trouble> {
        let mut next = Some(first);
        while let Some(update) = next {
            let before = task.status.clone();
            match update {
                StreamResponse::Task(whole) => task = whole,
                StreamResponse::StatusUpdate(update) => task.status = update.status,
                StreamResponse::ArtifactUpdate(update) => {
                    self.show(&text_of(&update.artifact.parts));
                    add(task.artifacts.get_or_insert_default(), update.artifact, update.append == Some(true));
                }
                StreamResponse::Message(message) => self.show(&(text_of(&message.parts) + "\n")),
            }
            if handle.is_settled(&task.status) {
                return self.peer.task_reply(task).await;
            }
            self.show_status(Some(&before), &task.status);
            next = self.peer.next(&mut updates).await.unwrap_or_default();
        }
        drop(updates);
        self.poll(handle, Some(task.status)).await
    }

    async fn poll(&self, handle: &Handle, mut shown: Option<TaskStatus>) -> Result<Reply, Trouble> {
        let mut polling = Polling::new();
        loop {
            match self.peer.task(&handle.task, false).await {
                Ok(task) if handle.is_settled(&task.status) => return self.peer.task_reply(task).await,
                Ok(task) => {
                    self.show_status(shown.as_ref(), &task.status);
                    shown = Some(task.status);
                    polling.after_answer(None).await;
                }
                Err(trouble) => polling.after_trouble(trouble).await?,
            }
        }
    }

    fn show(&self, text: &str) {
        self.work.line.progress(text);
    }

    fn show_status(&self, before: Option<&TaskStatus>, status: &TaskStatus) {
        let is_new = status.state == TaskState::Working && before.is_none_or(|before| before.message != status.message);
        if let Some(message) = status.message.as_ref().filter(|_| is_new) {
            self.show(&(text_of(&message.parts) + "\n"));
        }
    }

    fn steer_id(&self, number: usize) -> String {
        format!("{}-steer-{}-{number}", self.work.job.key, self.work.job.job.0)
    }

    /// Sends each steer to the task as a further message, which an agent is free to turn down.
    async fn steer(&self) -> Infallible {
        let task = self.task_id().await;
        loop {
            let steer = self.work.line.steer().await;
            let id = self.steer_id(self.steers_sent.fetch_add(1, Ordering::Relaxed));
            if let Ok(Parts(parts, holes)) = self.peer.content_parts(&steer).await {
                let message = json!({"messageId": id, "taskId": task, "role": "ROLE_USER", "parts": parts});
                let _ = self.peer.send(message, holes, false).await;
            }
        }
    }

    /// A server may accept a message and never show it to its agent, so only the task's history is proof.
    async fn confirm_steers(&self) {
        let sent = self.steers_sent.load(Ordering::Relaxed);
        if sent == 0 {
            return;
        }
        let task = self.peer.task(&self.task_id().await, true).await;
        let history = task.ok().and_then(|task| task.history).unwrap_or_default();
        for _ in (0..sent).take_while(|&number| history.iter().any(|heard| heard.message_id == self.steer_id(number))) {
            self.work.line.steered().await;
        }
    }
}

impl Handle {
    pub fn read(kept: &str, remote: &Remote) -> Result<Self, Trouble> {
        match serde_json::from_str::<Self>(kept) {
            Ok(handle) if handle.at == short_digest(remote.url.as_str()) => Ok(handle),
            Ok(_) => Err(Trouble::doubt(Fault::Lost, "its address has changed since it took the work")),
            Err(_) => Err(Trouble::doubt(Fault::Lost, "it was another kind of agent")),
        }
    }

    /// Whether the task has ended, or newly waits on the runner.
    fn is_settled(&self, status: &TaskStatus) -> bool {
        let waits = matches!(status.state, TaskState::InputRequired | TaskState::AuthRequired);
        status.state.is_terminal() || (waits && (self.answered.is_none() || fingerprint(status) != self.answered))
    }
}

/// Tells one question from the next. A server may move a question into the history once it is answered, so the
/// time counts first.
fn fingerprint(status: &TaskStatus) -> Option<String> {
    let time = status.timestamp.map(|time| time.to_string());
    let mark = time.or_else(|| Some(status.message.as_ref()?.message_id.clone()))?;
    Some(short_digest(&mark))
}

fn short_digest(text: &str) -> String {
    Digest::of(text).hex()[..16].to_owned()
}

fn add(artifacts: &mut Vec<Artifact>, artifact: Artifact, append: bool) {
    match artifacts.iter_mut().rfind(|known| known.artifact_id == artifact.artifact_id) {
        Some(known) if append => known.parts.extend(artifact.parts),
        Some(known) => *known = artifact,
        None => artifacts.push(artifact),
    }
}
