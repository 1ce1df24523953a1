//! The parts of a request, each refused in the API's own form when it cannot be read.

use std::time::Duration;

use axum::extract::{FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::serve::{App, form};
use crate::service::Error;

const LONGEST_WAIT: f64 = 300.0;

pub struct InPath<T>(pub T);
pub struct InQuery<T>(pub T);
/// The `Idempotency-Key`.
pub struct Key(pub Option<String>);
/// How long to wait for a run to come to rest, from a query that holds nothing else.
pub struct Wait(pub Duration);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for InPath<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let found = Path::from_request_parts(parts, app).await;
        found.map(|Path(found)| Self(found)).map_err(|why| Error::NotFound(why.body_text()))
    }
}

impl<T: DeserializeOwned> FromRequestParts<App> for InQuery<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Error> {
        Query::try_from_uri(&parts.uri).map(|Query(found)| Self(found)).map_err(|why| Error::Bad(why.body_text()))
    }
}

impl FromRequestParts<App> for Key {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Error> {
        let key = parts.headers.get("idempotency-key").map(|key| key.to_str().map(str::to_owned)).transpose();
        key.map(Self).map_err(|_| Error::Bad("an idempotency key is visible ASCII".into()))
    }
}

impl FromRequestParts<App> for Wait {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Asked {
            #[serde(default)]
            wait: f64,
        }
        let InQuery(Asked { wait }) = InQuery::from_request_parts(parts, app).await?;
        let bad = || Error::Bad(format!("`wait` is from 0 to {LONGEST_WAIT} seconds"));
        (0.0..=LONGEST_WAIT).contains(&wait).then(|| Self(Duration::from_secs_f64(wait))).ok_or_else(bad)
    }
}

/// No body at all is read as `{}`.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    let json = if json.is_empty() { b"{}" } else { json };
    serde_json::from_slice(json).map_err(|why| Error::Bad(format!("the JSON cannot be used: {why}")))
}

pub async fn json_body<T: DeserializeOwned>(request: Request) -> Result<T, Error> {
    parse(&form::bytes(request, form::MOST_TEXT).await?)
}
