//! The pages that people use. They are drawn here, and work with scripts off.

mod answers;
mod ask;
mod assets;
mod changes;
mod controls;
mod cookies;
mod diff;
mod fields;
mod frame;
mod guard;
mod kept;
mod library;
mod lists;
mod live;
mod material;
mod people;
mod review;
mod run;
mod sign_in;
mod speak;
mod start;
mod text;
mod timeline;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};

use super::App;
use crate::service::Error;

pub fn routes(app: &App) -> Router<App> {
    Router::new()
        .route("/", get(lists::inbox))
        .route("/asks/{ask}", get(ask::show).post(ask::answer))
        .route("/runs", get(lists::runs))
        .route("/runs/{run}", get(run::show).post(speak::send))
        .route("/runs/{run}/graph", get(run::graph))
        .route("/runs/{run}/record", get(run::record))
        .route("/runs/{run}/account", get(run::account))
        .route("/runs/{run}/export", get(run::export))
        .route("/runs/{run}/pieces/{digest}", get(run::piece))
        .route("/live", get(live::stream))
        .route("/library", get(library::list))
        .route("/library/{*id}", get(library::process))
        .route("/graph/{*id}", get(library::graph))
        .route("/start/{*id}", get(start::show).post(start::start))
        .route("/people", get(people::list))
        .route("/people/{name}", get(people::person).post(people::change))
        .route("/access-log", get(people::log))
        .route("/sign-in", get(sign_in::form).post(sign_in::enter))
        .route("/sign-in/{secret}", get(sign_in::invitation))
        .route("/sign-out", post(sign_in::leave))
        .route("/assets/{name}", get(assets::serve))
        .fallback(async |_: guard::Visit| Error::NotFound("there is no page at this address".into()))
        .layer(from_fn_with_state(app.clone(), guard::surround))
}
