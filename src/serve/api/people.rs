//! The admin's routes.

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;

use super::given::{InPath, InQuery, json_body};
use super::paged;
use super::reading::Paging;
use crate::event::CredentialId;
use crate::serve::App;
use crate::service::{Caller, Error, Issued, PersonView, Rights, RightsChange};

pub async fn me(State(app): State<App>, caller: Caller) -> Result<Json<serde_json::Value>, Error> {
    let (name, credential, last_event) = (caller.name(), caller.credential(), app.service.last_event()?.0.to_string());
    Ok(Json(json!({ "name": name, "credential": credential, "rights": caller.rights, "last_event": last_event })))
}

pub async fn list(State(app): State<App>, caller: Caller) -> Result<Response, Error> {
    Ok(Json(json!({ "people": app.service.people(&caller).await? })).into_response())
}

pub async fn set_rights(
    State(app): State<App>,
    caller: Caller,
    InPath(name): InPath<String>,
    request: Request,
) -> Result<Json<PersonView>, Error> {
    caller.require_admin()?;
    let given: Rights = json_body(request).await?;
    app.service
        .administer(&caller, move |admin| admin.set_rights(&name, |rights| *rights = given.clone()))
        .await
        .map(Json)
}

pub async fn change_rights(
    State(app): State<App>,
    caller: Caller,
    InPath(name): InPath<String>,
    request: Request,
) -> Result<Json<PersonView>, Error> {
    caller.require_admin()?;
    let change: RightsChange = json_body(request).await?;
    app.service.administer(&caller, move |admin| admin.set_rights(&name, |rights| change.apply(rights))).await.map(Json)
}

pub async fn invite(
    State(app): State<App>,
    caller: Caller,
    InPath(name): InPath<String>,
) -> Result<(StatusCode, Json<Issued>), Error> {
    Ok((StatusCode::CREATED, Json(app.service.administer(&caller, move |admin| admin.invite(&name)).await?)))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TokenWanted {
    label: String,
    days: Option<u16>,
}

pub async fn issue_token(
    State(app): State<App>,
    caller: Caller,
    InPath(name): InPath<String>,
    request: Request,
) -> Result<(StatusCode, Json<Issued>), Error> {
    caller.require_admin()?;
    let TokenWanted { label, days } = json_body(request).await?;
    let issued = app.service.administer(&caller, move |admin| admin.issue_token(&name, &label, days)).await?;
    Ok((StatusCode::CREATED, Json(issued)))
}

pub async fn revoke(
    State(app): State<App>,
    caller: Caller,
    InPath(id): InPath<CredentialId>,
) -> Result<StatusCode, Error> {
    app.service.administer(&caller, move |admin| admin.revoke(id)).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn revoke_all(
    State(app): State<App>,
    caller: Caller,
    InPath(name): InPath<String>,
) -> Result<Response, Error> {
    let revoked = app.service.administer(&caller, move |admin| admin.revoke_all(&name)).await?;
    Ok(Json(json!({ "revoked": revoked })).into_response())
}

pub async fn log(
    State(app): State<App>,
    caller: Caller,
    InQuery(Paging { cursor, limit }): InQuery<Paging<i64>>,
) -> Result<Response, Error> {
    Ok(paged("entries", app.service.access_log(&caller, cursor, limit).await?))
}
