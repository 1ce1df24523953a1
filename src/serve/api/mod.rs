//! The JSON API. `openapi.json` describes it.

pub(super) mod given;
mod people;
mod reading;
mod runs;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, delete, get, post};
use axum::{Json, Router};
use serde::Serialize;
use serde_json::json;

use super::App;
use crate::service::{Caller, Error, Page};

pub fn routes() -> Router<App> {
    let spec = ([(CONTENT_TYPE, "application/json")], include_str!("../openapi.json"));
    Router::new()
        .route("/openapi.json", get(spec))
        .route("/health", get(health))
        .route("/metrics", get(metrics))
        .route("/v1/me", get(people::me))
        .route("/v1/processes", get(reading::processes))
        .route("/v1/processes/{*id}", get(reading::process))
        .route("/v1/runs", get(reading::runs).post(runs::start))
        .route("/v1/runs/{run}", get(reading::status))
        .route("/v1/runs/{run}/messages", post(runs::send))
        .route("/v1/runs/{run}/continue", post(runs::carry_on))
        .route("/v1/runs/{run}/purge", post(runs::purge))
        .route("/v1/runs/{run}/record", get(reading::record))
        .route("/v1/runs/{run}/account", get(reading::account))
        .route("/v1/runs/{run}/verify", get(reading::verify))
        .route("/v1/runs/{run}/export", get(reading::export))
        .route("/v1/runs/{run}/events", get(reading::events_of_run))
        .route("/v1/runs/{run}/pieces/{digest}", get(reading::piece))
        .route("/v1/asks", get(reading::inbox))
        .route("/v1/asks/{ask}", get(reading::ask))
        .route("/v1/events", get(reading::events))
        .route("/v1/people", get(people::list))
        .route("/v1/people/{name}", axum::routing::put(people::set_rights).patch(people::change_rights))
        .route("/v1/people/{name}/invitations", post(people::invite))
        .route("/v1/people/{name}/tokens", post(people::issue_token))
        .route("/v1/people/{name}/credentials", delete(people::revoke_all))
        .route("/v1/credentials/{id}", delete(people::revoke))
        .route("/v1/access-log", get(people::log))
        .route("/v1/{*unknown}", any(unknown))
        .method_not_allowed_fallback(wrong_method)
}

/// It goes through the writer, so that a runner that has stopped or stuck is not called well.
async fn health(State(app): State<App>) -> Result<Response, Error> {
    app.service.runner().call(|_| Ok(())).await?;
    Ok(Json(json!({ "status": "ok" })).into_response())
}

async fn metrics(State(app): State<App>, caller: Caller) -> Result<Response, Error> {
    let kind = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, app.service.metrics_text(&caller).await?).into_response())
}

async fn unknown(_: Caller) -> Error {
    Error::NotFound("there is no such route; /openapi.json lists them".into())
}

async fn wrong_method() -> Response {
    (StatusCode::METHOD_NOT_ALLOWED, Json(json!({ "error": "this route does not take that method" }))).into_response()
}

/// A page, with its items under `name`.
fn paged<T: Serialize>(name: &'static str, Page { items, next }: Page<T>) -> Response {
    #[derive(Serialize)]
    struct Paged<T> {
        #[serde(flatten)]
        items: std::collections::HashMap<&'static str, Vec<T>>,
        more: bool,
        next: Option<String>,
    }
    Json(Paged { items: [(name, items)].into(), more: next.is_some(), next }).into_response()
}

fn default_limit() -> u32 {
    50
}
