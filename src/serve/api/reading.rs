//! The routes that only read.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::given::{InPath, InQuery, Wait};
use super::{default_limit, paged};
use crate::digest::Digest;
use crate::event::{Event, RunId};
use crate::runner::{AskRef, Status, Waiting};
use crate::serve::{App, download, stream};
use crate::service::{Caller, Error, MOST_IN_A_PAGE, Page, ProcessView};
use crate::store::{EventId, Filter};

/// `cursor` is the `next` of the page before.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Paging<C> {
    pub cursor: Option<C>,
    #[serde(default = "default_limit")]
    pub limit: u32,
}

pub async fn processes(
    State(app): State<App>,
    caller: Caller,
    InQuery(Paging { cursor, limit }): InQuery<Paging<String>>,
) -> Result<Response, Error> {
    let mut processes = app.service.processes(&caller)?;
    processes.retain(|process| cursor.as_ref().is_none_or(|after| process.id > *after));
    Ok(paged("processes", Page::of(processes, limit.clamp(1, MOST_IN_A_PAGE), |process| process.id.clone())))
}

pub async fn process(State(app): State<App>, caller: Caller, InPath(id): InPath<String>) -> Result<Response, Error> {
    #[derive(Serialize)]
    struct WithText<'a> {
        #[serde(flatten)]
        process: &'a ProcessView,
        text: Option<&'a str>,
    }
    let process = &app.service.process(&caller, &id).await?;
    Ok(Json(WithText { process, text: process.document.as_ref().map(|document| &*document.text) }).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunsWanted {
    cursor: Option<RunId>,
    #[serde(default = "default_limit")]
    limit: u32,
    #[serde(default)]
    open: bool,
    process: Option<String>,
}

pub async fn runs(
    State(app): State<App>,
    caller: Caller,
    InQuery(wanted): InQuery<RunsWanted>,
) -> Result<Response, Error> {
    let RunsWanted { cursor: before, limit: most, open: open_only, process } = wanted;
    Ok(paged("runs", app.service.runs(&caller, Filter { most, before, open_only, process, parties: None }).await?))
}

pub async fn status(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    Wait(wait): Wait,
) -> Result<Json<Status>, Error> {
    app.service.status(&caller, run, wait).await.map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordWanted {
    format: Format,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Format {
    #[default]
    Json,
    Text,
}

pub async fn record(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    InQuery(RecordWanted { format }): InQuery<RecordWanted>,
) -> Result<Response, Error> {
    let (audit, log) = app.service.record(&caller, run).await?;
    Ok(match format {
        Format::Json => Json(audit.with_log(&log)?).into_response(),
        Format::Text => audit.text_with_log(&log).into_response(),
    })
}

pub async fn account(State(app): State<App>, caller: Caller, InPath(run): InPath<RunId>) -> Result<String, Error> {
    app.service.account(&caller, run).await
}

pub async fn verify(State(app): State<App>, caller: Caller, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    let verdict = match app.service.verify(&caller, run).await? {
        Ok(verified) => json!({ "verified": true, "runs": [verified] }),
        Err(flaw) => json!({ "verified": false, "run": run, "flaw": flaw }),
    };
    Ok(Json(verdict).into_response())
}

pub async fn export(State(app): State<App>, caller: Caller, InPath(run): InPath<RunId>) -> Result<Response, Error> {
    download::export(&app, &caller, run).await
}

pub async fn piece(
    State(app): State<App>,
    caller: Caller,
    InPath((run, digest)): InPath<(RunId, Digest)>,
) -> Result<Response, Error> {
    download::piece(&app, &caller, run, digest).await
}

pub async fn inbox(
    State(app): State<App>,
    caller: Caller,
    InQuery(Paging { cursor, limit }): InQuery<Paging<AskRef>>,
) -> Result<Response, Error> {
    Ok(paged("asks", app.service.inbox(&caller, cursor, limit).await?))
}

pub async fn ask(State(app): State<App>, caller: Caller, InPath(ask): InPath<AskRef>) -> Result<Response, Error> {
    #[derive(Serialize)]
    struct Shown<'a> {
        run: RunId,
        process: &'a str,
        mine: bool,
        #[serde(flatten)]
        waiting: Waiting,
        upstream: Vec<Event>,
    }
    let view = app.service.ask(&caller, ask).await?;
    let waiting = view.waiting.ok_or_else(|| Error::Conflict(format!("ask {ask} was answered or withdrawn")))?;
    let (run, process, mine) = (view.run, &view.process.plan.id, view.is_mine);
    Ok(Json(Shown { run, process, mine, waiting, upstream: view.upstream }).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Since {
    after: Option<EventId>,
    follow: Option<bool>,
}

pub async fn events(
    State(app): State<App>,
    caller: Caller,
    InQuery(Since { after, follow }): InQuery<Since>,
    headers: HeaderMap,
) -> Result<Response, Error> {
    stream::changes_while(follow.unwrap_or(true), &app, &caller, None, after, &headers)
}

pub async fn events_of_run(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    InQuery(Since { after, follow }): InQuery<Since>,
    headers: HeaderMap,
) -> Result<Response, Error> {
    stream::changes_while(follow.unwrap_or(true), &app, &caller, Some(run), after, &headers)
}
