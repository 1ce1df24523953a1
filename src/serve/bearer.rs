//! Finds the caller of the API. A cookie is never heeded here, so no other site can make a request count.

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;

use super::{App, observe};
use crate::service::{Caller, Error};

impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        let given = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, token) = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(Error::Unidentified("send a token, as `Authorization: Bearer TOKEN`"))?;
        let caller = app.service.authenticate(token.trim()).await?;
        observe::identify(parts, &caller);
        Ok(caller)
    }
}
