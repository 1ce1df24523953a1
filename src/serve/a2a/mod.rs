//! The runner as an agent, over the JSON-RPC binding of A2A 1.0.

mod card;
mod follow;
mod list;
mod methods;
mod task;

use a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, JsonRpcId, JsonRpcRequest, JsonRpcResponse, SendMessageRequest,
    SendMessageResponse, StreamResponse, SubscribeToTaskRequest, error_code, methods as method,
};
use axum::extract::{Request, State};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt as _};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::follow::Until;
use self::methods::Sent;
use super::{App, form, stream};
use crate::message::remove_credentials;
use crate::runner::Begun;
use crate::service::{Caller, Error, Service};

const MOST_BYTES: usize = 32 << 20;

pub fn routes() -> Router<App> {
    Router::new().route("/.well-known/agent-card.json", get(card)).route("/a2a", post(call))
}

/// One caller's request.
#[derive(Clone)]
struct Session {
    service: Service,
    caller: Caller,
    /// Where callers reach the server.
    address: String,
}

impl Session {
    fn new(app: &App, caller: Caller) -> Self {
        Self { service: app.service.clone(), caller, address: app.origin() }
    }
}

impl From<Error> for A2AError {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::NotFound(_) => error_code::TASK_NOT_FOUND,
            Error::Bad(_) | Error::TooLarge(_) => error_code::INVALID_PARAMS,
            Error::Forbidden(_) | Error::Unidentified(_) => error_code::INVALID_REQUEST,
            Error::Conflict(_) | Error::TooMany(_) | Error::Failed(_) => error_code::INTERNAL_ERROR,
        };
        Self::new(code, error.told().1)
    }
}

async fn card(State(app): State<App>, caller: Caller) -> Result<Response, Error> {
    Ok(Json(Session::new(&app, caller).card()?).into_response())
}

async fn call(State(app): State<App>, caller: Caller, request: Request) -> Result<Response, Error> {
    let (version, seat) = (version(&request), app.service.seat(&caller)?);
    let read = serde_json::from_slice::<JsonRpcRequest>(&form::bytes(request, MOST_BYTES).await?);
    drop(seat);
    let id = read.as_ref().map_or(JsonRpcId::Null, |request| request.id.clone());
    let answered = match read {
        Err(error) if error.is_data() => {
            Err(A2AError::invalid_request(format!("that is no JSON-RPC request: {error}")))
        }
        Err(error) => Err(A2AError::parse_error(format!("that is not JSON: {error}"))),
        Ok(request) if request.jsonrpc != "2.0" => Err(A2AError::invalid_request("`jsonrpc` must be \"2.0\"")),
        Ok(_) if !version.split('.').take(2).eq(a2a::VERSION.split('.')) => {
            let why = format!("this agent speaks A2A 1.0, and not {version}; send the header `A2A-Version: 1.0`");
            Err(A2AError::new(error_code::VERSION_NOT_SUPPORTED, why))
        }
        Ok(request) => Session::new(&app, caller).answer(request).await,
    };
    Ok(answered.unwrap_or_else(|error| Json(response(&id, Err::<(), _>(error))).into_response()))
}

/// The protocol reads a request that names no version as 0.3.
fn version(request: &Request) -> String {
    let header = request.headers().get(a2a::SVC_PARAM_VERSION).and_then(|value| value.to_str().ok());
    let in_query = || request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix("A2A-Version="));
    header.or_else(in_query).filter(|version| !version.is_empty()).unwrap_or("0.3").to_owned()
}

fn response(id: &JsonRpcId, result: Result<impl Serialize, A2AError>) -> JsonRpcResponse {
    match result.and_then(|result| Ok(serde_json::to_value(result).map_err(Error::from)?)) {
        Ok(result) => JsonRpcResponse::success(id.clone(), result),
        Err(mut error) => {
            remove_credentials(&mut error.message);
            JsonRpcResponse::error(id.clone(), error.into())
        }
    }
}

fn one(id: &JsonRpcId, result: impl Serialize) -> Response {
    Json(response(id, Ok(result))).into_response()
}

fn many(id: JsonRpcId, results: impl Stream<Item = Result<StreamResponse, Error>> + Send + 'static) -> Response {
    stream::events(
        results.map(move |result| {
            Event::default().json_data(response(&id, result.map_err(Into::into))).unwrap_or_default()
        }),
    )
}

fn given<T: DeserializeOwned>(params: Option<Value>) -> Result<T, A2AError> {
    let params = params.unwrap_or_else(|| serde_json::Map::new().into());
    serde_json::from_value(params).map_err(|error| A2AError::invalid_params(error.to_string()))
}

impl Session {
    async fn answer(self, JsonRpcRequest { id, method, params, .. }: JsonRpcRequest) -> Result<Response, A2AError> {
        Ok(match method.as_str() {
            method::SEND_MESSAGE => {
                let request: SendMessageRequest = given(params)?;
                let at_once = request.configuration.as_ref().and_then(|wanted| wanted.return_immediately) == Some(true);
                let report = match self.send(request).await? {
                    Sent::Told(message) => return Ok(one(&id, SendMessageResponse::Message(message))),
                    Sent::Run(begun) if at_once => self.report(begun).await?,
                    Sent::Run(begun) => self.rested(begun).await?,
                };
                one(&id, SendMessageResponse::Task(self.task(report).await?))
            }
            method::SEND_STREAMING_MESSAGE => match self.send(given(params)?).await? {
                Sent::Told(message) => many(id, futures_util::stream::iter([Ok(StreamResponse::Message(message))])),
                Sent::Run(begun) => many(id, self.follow(begun, Until::Interrupted)),
            },
            method::SUBSCRIBE_TO_TASK => {
                let run = self.open_run(&given::<SubscribeToTaskRequest>(params)?.id).await?;
                many(id, self.follow(Begun::at(run), Until::Closed))
            }
            method::GET_TASK => one(&id, self.get(&given::<GetTaskRequest>(params)?.id).await?),
            method::LIST_TASKS => one(&id, self.list(given(params)?).await?),
            method::CANCEL_TASK => one(&id, self.cancel(&given::<CancelTaskRequest>(params)?.id).await?),
            method::GET_EXTENDED_AGENT_CARD => {
                return Err(A2AError::unsupported_operation("there is no extended card"));
            }
            push if method::is_valid(push) => return Err(A2AError::push_notification_not_supported()),
            _ => return Err(A2AError::new(error_code::METHOD_NOT_FOUND, "A2A 1.0 has no such method")),
        })
    }
}
