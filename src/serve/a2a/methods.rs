//! The methods that take a message or name a task.

use a2a::{A2AError, Message, Part, PartContent, SendMessageRequest, Task, error_code};

use super::Session;
use super::task::message;
use crate::agent::{self, Handled, Incoming};
use crate::event::{Outcome, PieceName, RunId};
use crate::message::remove_credentials;
use crate::runner::{Begun, RunState, Status};
use crate::service::{Error, Say};

const MOST_PARTS: usize = 1000;
const LONGEST_CONTEXT: usize = 255;

pub enum Sent {
    Run(Begun),
    Told(Message),
}

impl Session {
    /// A run that the caller has a part in.
    pub fn run(&self, task: &str) -> Result<RunId, A2AError> {
        let run =
            task.parse().map_err(|_| A2AError::new(error_code::TASK_NOT_FOUND, "a task's id is a run's number"))?;
        Ok(self.service.sight(&self.caller, run).map(|_| run)?)
    }

    async fn status(&self, run: RunId) -> Result<Status, Error> {
        self.service.status(&self.caller, run, std::time::Duration::ZERO).await
    }

    pub async fn open_run(&self, task: &str) -> Result<RunId, A2AError> {
        let run = self.run(task)?;
        match self.status(run).await?.state {
            RunState::Closed | RunState::Refused => Err(A2AError::unsupported_operation(format!(
                "task {run} has ended; to speak of its run, send `run {run}: MESSAGE` with no taskId"
            ))),
            _ => Ok(run),
        }
    }

    pub async fn send(&self, request: SendMessageRequest) -> Result<Sent, A2AError> {
        let Message { message_id, context_id, task_id, parts, .. } = request.message;
        let (context, task) = (context_id.filter(|id| !id.is_empty()), task_id.filter(|id| !id.is_empty()));
        let is_unfit = |context: &String| {
            let mut cleaned = context.clone();
            remove_credentials(&mut cleaned);
            context.len() > LONGEST_CONTEXT || cleaned != *context
        };
        if request.configuration.is_some_and(|wanted| wanted.task_push_notification_config.is_some()) {
            return Err(A2AError::push_notification_not_supported());
        } else if message_id.is_empty() || parts.is_empty() || parts.len() > MOST_PARTS {
            return Err(A2AError::invalid_params(format!("a message has a messageId, and 1 to {MOST_PARTS} parts")));
        } else if context.as_ref().is_some_and(is_unfit) {
            return Err(A2AError::invalid_params(format!(
                "a contextId is at most {LONGEST_CONTEXT} bytes, and no secret"
            )));
        }
        let mut incoming = Incoming { id: Some(message_id), ..Incoming::default() };
        let mut context = context;
        if let Some(task) = &task {
            let run = self.open_run(task).await?;
            let own = self.contexts(vec![run]).await?.remove(0);
            if context.replace(own.clone()).is_some_and(|given| given != own) {
                return Err(A2AError::invalid_params(format!("task {run} is in the context {own}")));
            }
            incoming.run = Some(run);
        }
        for part in parts {
            self.take(part, &mut incoming).await?;
        }
        let run = incoming.run;
        Ok(match agent::handle(&self.service, &self.caller, incoming).await? {
            Handled::Told(reply) => Sent::Told(message(reply, run, context.unwrap_or_else(a2a::new_context_id))),
            Handled::Run(begun) => {
                if let (Some(context), None) = (context, run) {
                    self.put_in_context(begun.run, context).await?;
                }
                Sent::Run(begun)
            }
        })
    }

    /// A part with a file name is a file, whatever it holds.
    async fn take(&self, Part { content, filename, .. }: Part, incoming: &mut Incoming) -> Result<(), A2AError> {
        let (name, bytes) = match (content, filename.filter(|name| !name.is_empty())) {
            (PartContent::Url(_), _) => {
                let why = "this agent fetches no address; send the file's bytes as a raw part";
                return Err(A2AError::new(error_code::CONTENT_TYPE_NOT_SUPPORTED, why));
            }
            (PartContent::Text(text), None) => {
                incoming.text.extend([if incoming.text.is_empty() { "" } else { "\n" }, &text]);
                return Ok(());
            }
            (PartContent::Data(data), None) => {
                let second = || A2AError::invalid_params("a message has one data part; any other needs a filename");
                return incoming.data.replace(data).map_or(Ok(()), |_| Err(second()));
            }
            (PartContent::Raw(_), None) => return Err(A2AError::invalid_params("a raw part needs a filename")),
            (PartContent::Raw(bytes), Some(name)) => (name, bytes),
            (PartContent::Text(text), Some(name)) => (name, text.into_bytes()),
            (PartContent::Data(data), Some(name)) => (name, data.to_string().into_bytes()),
        };
        let name = PieceName::try_from(name).map_err(|bad| A2AError::invalid_params(bad.to_string()))?;
        self.service.admit(&self.caller)?;
        let pieces = self.service.pieces();
        let kept = tokio::task::spawn_blocking(move || pieces.keep(name, &bytes[..])).await;
        incoming.files.push(kept.map_err(std::io::Error::other).flatten().map_err(Error::from)?);
        Ok(())
    }

    pub async fn get(&self, task: &str) -> Result<Task, A2AError> {
        Ok(self.task(self.report(Begun::at(self.run(task)?)).await?).await?)
    }

    /// It is the message `stop`, and so is for whoever may say that.
    pub async fn cancel(&self, task: &str) -> Result<Task, A2AError> {
        let (run, cannot) = (self.run(task)?, |why| A2AError::new(error_code::TASK_NOT_CANCELABLE, why));
        let Status { state, outcome, .. } = self.status(run).await?;
        if outcome == Some(Outcome::Completed) || state == RunState::Refused {
            return Err(cannot(format!("task {run} has ended")));
        } else if outcome.is_none() {
            let stop = Say { text: "stop".into(), ..Say::default() };
            match self.service.send(&self.caller, run, stop, Some(&a2a::new_message_id())).await {
                Ok(Begun { refused: Some(why), .. }) | Err(Error::Forbidden(why)) => return Err(cannot(why)),
                stopped => drop(stopped?),
            }
        }
        self.get(task).await
    }
}
