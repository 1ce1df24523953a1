//! The routes of a run's driver.

use axum::extract::{Request, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;

use super::App;
use super::api::given::{InPath, InQuery, json_body};
use crate::event::{Offer, RunId};
use crate::runner::Reading;
use crate::service::{Caller, Error};

pub fn routes() -> Router<App> {
    Router::new().route("/v1/runs/{run}/platform", get(read)).route("/v1/runs/{run}/platform/sends", post(send))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    #[serde(default)]
    after: u32,
}

async fn read(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    InQuery(Read { after }): InQuery<Read>,
) -> Result<Json<Reading>, Error> {
    app.service.reading(&caller, run, after).await.map(Json)
}

async fn send(
    State(app): State<App>,
    caller: Caller,
    InPath(run): InPath<RunId>,
    request: Request,
) -> Result<Json<Offer>, Error> {
    let offer: Offer = json_body(request).await?;
    app.service.request(&caller, run, offer.clone()).await.map(|()| Json(offer))
}
