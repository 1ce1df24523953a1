//! The client's side of one session with an agent. It knows nothing of runs or of how the agent was started.

use std::collections::HashMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use super::channel::{Channel, Error};
use super::wire::{
    Chunk, Frame, Initialized, Notification, OptionKind, PermissionOption, PermissionRequest, Prompted, RpcError,
    Session, StopReason, ToolCall, ToolStatus, Update, VERSION,
};

/// The most tool calls that are remembered, and the most permissions that may be open, at once.
const MOST_OPEN: usize = 256;

pub struct Client<R, W> {
    channel: Channel<R, W>,
    session: String,
    /// The id of the prompt whose turn is going on.
    turn: Option<Value>,
    is_cancelled: bool,
    tools: HashMap<String, ToolCall>,
    open: HashMap<Permission, (Value, Vec<PermissionOption>)>,
    asked: u64,
}

/// One request for permission. No other has its number, whatever ids the agent uses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Permission(u64);

pub enum Event {
    Said(Chunk),
    ToolStarted(String),
    ToolFailed(String),
    /// The agent waits for [`Client::answer`].
    Asks(Permission, ToolCall),
    /// It asked, and offered no way to allow just this once, so it was denied.
    AskedForGood(String),
    Stopped(StopReason),
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Client<R, W> {
    /// Opens a session in `cwd`. The agent is offered no files and no terminal: it uses its own.
    pub async fn open(from: R, to: W, cwd: &Path, also: &Path) -> Result<Self, Error> {
        let mut client = Self {
            channel: Channel::new(from, to),
            session: String::new(),
            turn: None,
            is_cancelled: false,
            tools: HashMap::new(),
            open: HashMap::new(),
            asked: 0,
        };
        let about = json!({"name": "aproc", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": about});
        let agent: Initialized = client.call("initialize", hello).await?;
        if agent.protocol_version != VERSION {
            return Err(Error::Version(agent.protocol_version));
        }
        let mut wanted = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
        if agent.takes_more_folders() {
            wanted["additionalDirectories"] = json!([also.to_string_lossy()]);
        }
        client.session = client.call::<Session>("session/new", wanted).await?.session_id;
        Ok(client)
    }

    async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T, Error> {
        let id = Some(self.channel.request(method, params));
        loop {
            match self.channel.next().await? {
                frame if frame.method.is_none() && frame.id == id => return outcome(frame),
                frame => drop(self.hear(frame)?),
            }
        }
    }

    /// Starts a turn. The one before must have stopped.
    pub fn prompt(&mut self, text: &str) {
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        (self.turn, self.is_cancelled) = (Some(self.channel.request("session/prompt", params)), false);
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// Asks the agent to end its turn, which it does with [`Event::Stopped`]. Nothing more is allowed in that turn.
    pub fn cancel(&mut self) {
        if !std::mem::replace(&mut self.is_cancelled, true) {
            self.channel.notify("session/cancel", json!({"sessionId": self.session}));
        }
        self.lapse();
    }

    fn lapse(&mut self) {
        for (id, _) in std::mem::take(&mut self.open).into_values() {
            self.choose(&id, None);
        }
    }

    /// Allows or denies one call of a tool, and never any later one.
    pub fn answer(&mut self, permission: Permission, is_allowed: bool) {
        if let Some((id, options)) = self.open.remove(&permission) {
            let wanted = if is_allowed { OptionKind::AllowOnce } else { OptionKind::RejectOnce };
            self.choose(&id, options.iter().find(|option| option.kind == wanted));
        }
    }

    fn choose(&mut self, id: &Value, option: Option<&PermissionOption>) {
        let selected = option.map(|option| json!({"outcome": "selected", "optionId": option.option_id}));
        self.channel.respond(id, json!({"outcome": selected.unwrap_or(json!({"outcome": "cancelled"}))}));
    }

    /// It is safe to cancel.
    pub async fn next(&mut self) -> Result<Event, Error> {
        loop {
            let frame = self.channel.next().await?;
            if frame.method.is_none() && frame.id.is_some() && frame.id == self.turn {
                self.turn = None;
                self.lapse();
                return match outcome::<Prompted>(frame) {
                    // Agents often let the cancellation out as an error.
                    Err(Error::Answered(_)) if self.is_cancelled => Ok(Event::Stopped(StopReason::Cancelled)),
                    outcome => outcome.map(|prompted| Event::Stopped(prompted.stop_reason)),
                };
            }
            if let Some(event) = self.hear(frame)? {
                return Ok(event);
            }
        }
    }

    fn hear(&mut self, Frame { id, method, params, error, .. }: Frame) -> Result<Option<Event>, Error> {
        match (method.as_deref(), id) {
            (Some("session/update"), None) => {
                let Notification { session_id, update } = from_value(params)?;
                return Ok((session_id == self.session).then(|| self.update(update)).flatten());
            }
            (Some("session/request_permission"), Some(id)) => match from_value(params) {
                Ok(request) => return Ok(self.asks(id, request)),
                Err(error) => self.channel.refuse(&id, RpcError::INVALID_PARAMS, &error.to_string()),
            },
            (Some(_), Some(id)) => self.channel.refuse(&id, RpcError::METHOD_NOT_FOUND, "Method not found"),
            // It could not read a request, and so will never answer it.
            (None, None) => return error.map_or(Ok(None), |error| Err(error.into())),
            (Some(_), None) | (None, Some(_)) => {}
        }
        Ok(None)
    }

    fn update(&mut self, update: Update) -> Option<Event> {
        let (call, is_new) = match update {
            Update::AgentMessageChunk(chunk) => return Some(Event::Said(chunk)),
            Update::ToolCall(call) => (call, true),
            Update::ToolCallUpdate(call) => (call, false),
            Update::Other => return None,
        };
        let earlier = self.tools.remove(&call.tool_call_id).filter(|_| !is_new);
        let call = call.over(earlier.unwrap_or_default());
        let (name, status) = (call.name().to_owned(), call.status.unwrap_or(ToolStatus::Open));
        if status == ToolStatus::Open {
            if self.tools.len() == MOST_OPEN {
                self.tools.clear();
            }
            self.tools.insert(call.tool_call_id.clone(), call);
        }
        if is_new {
            Some(Event::ToolStarted(name))
        } else {
            (status == ToolStatus::Failed).then_some(Event::ToolFailed(name))
        }
    }

    fn asks(&mut self, id: Value, PermissionRequest { tool_call, options }: PermissionRequest) -> Option<Event> {
        if self.is_cancelled || self.turn.is_none() || self.open.len() == MOST_OPEN {
            self.choose(&id, None);
            return None;
        }
        let earlier = self.tools.get(&tool_call.tool_call_id).cloned();
        let call = tool_call.over(earlier.unwrap_or_default());
        let can_allow_once = options.iter().any(|option| option.kind == OptionKind::AllowOnce);
        self.asked += 1;
        let permission = Permission(self.asked);
        self.open.insert(permission, (id, options));
        if can_allow_once {
            return Some(Event::Asks(permission, call));
        }
        self.answer(permission, false);
        Some(Event::AskedForGood(call.name().to_owned()))
    }
}

fn outcome<T: DeserializeOwned>(response: Frame) -> Result<T, Error> {
    response.error.map_or_else(|| Ok(from_value(response.result)?), |error| Err(error.into()))
}
