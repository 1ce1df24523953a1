//! Logs and counts each request, by its route: a path or a query may hold a secret.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;

use super::App;
use crate::event::CredentialId;
use crate::plan::Name;
use crate::service::Caller;

#[derive(Clone, Default)]
struct Identity(Arc<OnceLock<(Name, Option<CredentialId>)>>);

/// Puts the caller's name in the request's line of the log.
pub fn identify(parts: &Parts, caller: &Caller) {
    if let Some(Identity(identity)) = parts.extensions.get() {
        let _ = identity.set((caller.name().clone(), caller.credential()));
    }
}

pub async fn request(State(app): State<App>, mut request: Request, next: Next) -> Response {
    const METHODS: [Method; 6] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE];
    let (began, identity) = (Instant::now(), Identity::default());
    let (method, route) = (request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    request.extensions_mut().insert(identity.clone());
    let response = next.run(request).await;
    let method = if METHODS.contains(&method) { method.as_str() } else { "other" };
    let (route, status, took) =
        (route.as_ref().map_or("none", MatchedPath::as_str), response.status().as_u16(), began.elapsed());
    app.service.metrics().note_request(method, route, status, took);
    if route != "/health" {
        let (by, credential) = identity.0.get().map(|(name, id)| (&**name, id.map(|id| id.0))).unzip();
        let ms = took.as_micros() as f64 / 1000.0;
        tracing::info!(method, route, status, ms, by, credential = credential.flatten(), "a request was answered");
    }
    response
}
