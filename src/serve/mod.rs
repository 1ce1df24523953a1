//! The HTTP server. It only turns requests into calls of [`Service`], and their results into responses.

mod a2a;
mod api;
mod bearer;
mod download;
mod failure;
mod form;
mod listen;
mod observe;
mod pages;
mod platform;
mod stream;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use reqwest::Url;

pub use listen::serve;

use crate::service::Service;

/// What every handler is given.
#[derive(Clone)]
pub struct App {
    pub service: Service,
    pub options: Arc<Options>,
}

pub struct Options {
    /// Where people reach the server: a scheme, a host and a port.
    pub public_url: Url,
    /// The most bytes of files in one request.
    pub most_uploaded: u64,
}

impl App {
    /// With no slash at the end.
    pub fn origin(&self) -> String {
        self.options.public_url.origin().ascii_serialization()
    }
}

fn router(app: App) -> Router {
    Router::new()
        .merge(platform::routes())
        .merge(api::routes())
        .merge(pages::routes(&app))
        .merge(a2a::routes())
        .layer(map_response(guarded))
        .layer(from_fn_with_state(app.clone(), observe::request))
        .with_state(app)
}

/// A response that sets none of these is not kept, framed, sniffed or run.
async fn guarded(mut response: Response) -> Response {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'; sandbox"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
