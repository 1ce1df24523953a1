//! The protocol's calls, over either of its two HTTP bindings.

use a2a::error_code as code;
use a2a::{StreamResponse, Task, methods};
use reqwest::header::ACCEPT;
use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::card::{Binding, Card};
use crate::event::Fault;
use crate::holder::remote::{Events, Holes, Remote, Trouble, media_type};

#[derive(Clone, Copy)]
pub struct Peer<'a> {
    pub remote: &'a Remote,
    pub card: &'a Card,
}

/// What comes of sending a message.
pub struct Updates {
    first: Option<StreamResponse>,
    stream: Option<Events>,
}

#[derive(Deserialize)]
struct Answered<T> {
    result: Option<T>,
    error: Option<Value>,
}

impl Peer<'_> {
    pub async fn send(self, message: Value, holes: Holes, streamed: bool) -> Result<Updates, Trouble> {
        let (method, path) = match streamed {
            true => (methods::SEND_STREAMING_MESSAGE, "message:stream"),
            false => (methods::SEND_MESSAGE, "message:send"),
        };
        let params = json!({"message": message, "configuration": {"returnImmediately": !streamed, "historyLength": 0}});
        let response = self.call(method, &[path], params, holes).await?;
        if Events::is_type(media_type(&response).as_ref()) {
            return Ok(Updates { first: None, stream: Some(Events::of(response)) });
        }
        Ok(Updates { first: Some(self.result(&self.remote.text(response, None).await?)?), stream: None })
    }

    pub async fn next(self, updates: &mut Updates) -> Result<Option<StreamResponse>, Trouble> {
        match &mut updates.stream {
            Some(events) => events.next().await?.map(|event| self.result(&event.data)).transpose(),
            None => Ok(updates.first.take()),
        }
    }

    pub async fn task(self, id: &str, with_history: bool) -> Result<Task, Trouble> {
        let params = if with_history { json!({"id": id}) } else { json!({"id": id, "historyLength": 0}) };
        let response = self.call(methods::GET_TASK, &["tasks", id], params, Holes::default()).await?;
        self.result(&self.remote.text(response, None).await?)
    }

    pub async fn cancel(self, id: &str) -> Result<(), Trouble> {
        let path = ["tasks", &format!("{id}:cancel")];
        self.call(methods::CANCEL_TASK, &path, json!({"id": id}), Holes::default()).await.map(drop)
    }

    async fn call(self, method: &str, path: &[&str], mut params: Value, holes: Holes) -> Result<Response, Trouble> {
        let (Self { remote, card }, mut url) = (self, self.card.url.clone());
        let is_get = card.binding == Binding::Rest && method == methods::GET_TASK;
        if let (Binding::Rest, Ok(mut segments)) = (card.binding, url.path_segments_mut()) {
            segments.pop_if_empty().extend(&card.tenant).extend(path);
        }
        if let Some(tenant) = &card.tenant {
            params["tenant"] = json!(tenant);
        }
        let accepted = if method == methods::SEND_STREAMING_MESSAGE { "text/event-stream" } else { "application/json" };
        let request = remote.request(if is_get { Method::GET } else { Method::POST }, url).await?;
        let request = request.header(a2a::SVC_PARAM_VERSION, a2a::VERSION).header(ACCEPT, accepted);
        let request = match card.binding {
            Binding::JsonRpc => {
                let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
                remote.with_json(request, &call, holes)
            }
            Binding::Rest if is_get => request.query(&[("historyLength", params["historyLength"].as_u64())]),
            Binding::Rest => remote.with_json(request, &params, holes),
        };
        remote.send(request).await
    }

    fn result<T: DeserializeOwned>(self, json: &str) -> Result<T, Trouble> {
        let Answered { result, error } = match self.card.binding {
            Binding::JsonRpc => self.remote.parsed(json)?,
            Binding::Rest => match self.remote.parsed::<Answered<()>>(json)?.error {
                None => return self.remote.parsed(json),
                error => Answered { result: None, error },
            },
        };
        let Some(error) = error else { return result.ok_or_else(|| Trouble::bad_reply("its answer has no result")) };
        let cause = format!("it answered with the error {}{}", error["code"], self.remote.quoted_json(&error));
        Err(match error["code"].as_i64().and_then(|code| code.try_into().ok()).unwrap_or(code::INTERNAL_ERROR) {
            code::TASK_NOT_FOUND => {
                Trouble { status: Some(StatusCode::NOT_FOUND), ..Trouble::unfit(Fault::Input, cause) }
            }
            code::INVALID_PARAMS | code::CONTENT_TYPE_NOT_SUPPORTED => Trouble::unfit(Fault::Input, cause),
            code::PARSE_ERROR
            | code::INVALID_REQUEST
            | code::METHOD_NOT_FOUND
            | code::UNSUPPORTED_OPERATION
            | code::EXTENSION_SUPPORT_REQUIRED
            | code::VERSION_NOT_SUPPORTED => Trouble::unfit(Fault::Setting, cause),
            _ => Trouble::doubt(Fault::Crashed, cause),
        })
    }
}
