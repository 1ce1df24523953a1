//! The routes that move runs.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::given::{InPath, Key, Wait, json_body, parse};
use crate::digest::Digest;
use crate::event::{Content, Piece, RunId};
use crate::money::Money;
use crate::runner::{AskRef, RunState};
use crate::serve::App;
use crate::serve::form::{self, Form};
use crate::service::{Answered, Caller, Error, Say, StartRequest};

/// The parts of a multipart request: its JSON, its attachments, and before a key, the files of a carried item.
const JSON: &str = "json";
const ATTACH: &str = "attach";
const CARRY: &str = "carry.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    process: String,
    digest: Option<Digest>,
    #[serde(default)]
    words: String,
    #[serde(default)]
    carry: BTreeMap<String, String>,
    #[serde(default)]
    cast: BTreeMap<String, String>,
    subject: Option<String>,
    budget: Option<Money>,
    account: Option<String>,
    driver: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    message: String,
    phase: Option<String>,
    ask: Option<AskRef>,
}

async fn with_files<T: DeserializeOwned>(
    app: &App,
    caller: &Caller,
    request: Request,
) -> Result<(T, Vec<(String, Piece)>), Error> {
    if !form::is_multipart(&request) {
        return Ok((json_body(request).await?, Vec::new()));
    }
    let json = |form: &Form| match &form.fields[..] {
        [(name, json)] if name == JSON => parse::<T>(json.as_bytes()),
        _ => Err(Error::Bad(format!("a multipart request has one field, `{JSON}`, and then its files"))),
    };
    let form = Form::read(app, caller, request, |form| json(form).map(drop)).await?;
    let json = json(&form)?;
    form.left_out.map_or(Ok((json, form.files)), |why| Err(Error::Bad(why)))
}

fn stray(field: &str) -> Error {
    Error::Bad(format!("a file cannot go in the field {field:?}; attach it in `{ATTACH}`"))
}

/// A refusal is in the record, so it comes with the run's status.
fn respond(answered: Answered, refusal: Option<String>, otherwise: StatusCode) -> Response {
    #[derive(Serialize)]
    struct Body {
        #[serde(flatten)]
        answered: Answered,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }
    let status = if refusal.is_some() { StatusCode::UNPROCESSABLE_ENTITY } else { otherwise };
    let location = [(LOCATION, format!("/v1/runs/{}", answered.status.run))];
    (status, location, Json(Body { answered, error: refusal })).into_response()
}

pub async fn start(
    State(app): State<App>,
    caller: Caller,
    Key(key): Key,
    Wait(wait): Wait,
    request: Request,
) -> Result<Response, Error> {
    let (Start { process, digest, words, carry, cast, subject, budget, account, driver }, files) =
        with_files(&app, &caller, request).await?;
    let mut content = Content::words(words);
    let mut carried: BTreeMap<_, _> = carry.into_iter().map(|(key, words)| (key, Content::words(words))).collect();
    for (field, piece) in files {
        match field.strip_prefix(CARRY) {
            Some(key) => carried.entry(key.to_owned()).or_default().pieces.push(piece),
            None if field == ATTACH => content.pieces.push(piece),
            None => return Err(stray(&field)),
        }
    }
    let request = StartRequest { process, digest, content, carried, casts: cast, subject, budget, account, driver };
    let begun = app.service.start(&caller, request, key.as_deref()).await?;
    let answered = app.service.answer(&caller, begun, wait).await?;
    let refusal = (answered.status.state == RunState::Refused).then(|| answered.status.reasons.join("; "));
    let status = if answered.begun.joined { StatusCode::OK } else { StatusCode::CREATED };
    Ok(respond(answered, refusal, status))
}

pub async fn send(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    Key(key): Key,
    Wait(wait): Wait,
    request: Request,
) -> Result<Response, Error> {
    let (Message { message, phase, ask }, files) = with_files(&app, &caller, request).await?;
    let attached = |(field, piece): (String, Piece)| if field == ATTACH { Ok(piece) } else { Err(stray(&field)) };
    let say = Say {
        text: message,
        phase,
        ask,
        written: None,
        pieces: files.into_iter().map(attached).collect::<Result<_, _>>()?,
    };
    let begun = app.service.send(&caller, run, say, key.as_deref()).await?;
    let refusal = begun.refused.clone();
    Ok(respond(app.service.answer(&caller, begun, wait).await?, refusal, StatusCode::OK))
}

pub async fn carry_on(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    Wait(wait): Wait,
) -> Result<Json<Answered>, Error> {
    let begun = app.service.carry_on(&caller, run).await?;
    app.service.answer(&caller, begun, wait).await.map(Json)
}

pub async fn purge(State(app): State<App>, caller: Caller, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    Ok(Json(json!({ "run": run, "removed": app.service.purge(&caller, run).await? })).into_response())
}
