//! Signing in and out. Opening an invitation changes nothing, since mail scanners and link previews open links too.

use askama::Template;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};

use super::controls::{Draft, Shape};
use super::cookies::Jar;
use super::frame::{Frame, page, page_with};
use super::guard::{Posted, Visit, plain_form};
use super::text::{Notice, Tone, sentence};
use crate::plan::Name;
use crate::serve::App;
use crate::serve::api::given::InPath;
use crate::service::Error;
use crate::service::forms::Entries;

const LARGEST_FORM: usize = 16 << 10;

#[derive(Default, Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    frame: Frame,
    /// Where to go afterwards.
    next: String,
    invitation: Option<Invitation>,
    draft: Draft,
}

struct Invitation {
    person: Name,
    secret: String,
}

fn refused(form: &SignIn) -> Result<Response, Error> {
    Ok(([(header::WWW_AUTHENTICATE, "Cookie")], page_with(StatusCode::UNAUTHORIZED, form)?).into_response())
}

/// The form, in place of a page that needs a session.
pub fn instead_of(parts: &Parts) -> Result<Response, Error> {
    let wanted = parts.uri.path_and_query().map_or("/", |path| path.as_str());
    let lost = "You are not signed in, so nothing was sent. Your browser’s Back button may still have what you wrote.";
    let notice = (!parts.method.is_safe()).then(|| Notice(Tone::Bad, lost.into()));
    refused(&SignIn { frame: Frame { notice, ..Frame::default() }, next: local(wanted).into(), ..SignIn::default() })
}

pub async fn form() -> Result<Response, Error> {
    page(&SignIn::default())
}

pub async fn invitation(
    State(app): State<App>,
    visit: Result<Visit, Error>,
    InPath(secret): InPath<String>,
) -> Result<Response, Error> {
    match app.service.invitee(&secret) {
        Ok(person) => page(&SignIn { invitation: Some(Invitation { person, secret }), ..SignIn::default() }),
        // People go on using the link that first let them in.
        Err(Error::Unidentified(_)) if visit.is_ok() => Ok(Redirect::to("/").into_response()),
        Err(Error::Unidentified(why)) => {
            let frame = Frame { notice: Some(Notice(Tone::Bad, sentence(why))), ..Frame::default() };
            refused(&SignIn { frame, ..SignIn::default() })
        }
        Err(error) => Err(error),
    }
}

pub async fn enter(State(app): State<App>, request: Request) -> Result<Response, Error> {
    let form = plain_form(request, LARGEST_FORM).await?;
    let (pasted, next) = (form.field("secret").unwrap_or_default(), local(form.field("next").unwrap_or_default()));
    match app.service.sign_in(pasted.trim().rsplit('/').next().unwrap_or_default()).await {
        Ok(session) => Ok(Jar::Session.set(&app, &session.secret, Redirect::to(next).into_response())),
        Err(Error::Unidentified(why)) => {
            let draft = Draft::refused(Entries::default(), "secret", sentence(why));
            refused(&SignIn { next: next.into(), draft, ..SignIn::default() })
        }
        Err(error) => Err(error),
    }
}

pub async fn leave(Posted { visit, .. }: Posted) -> Result<Response, Error> {
    visit.app.service.sign_out(&visit.caller).await?;
    Ok(Jar::Session.set(&visit.app, "", Redirect::to("/sign-in").into_response()))
}

/// `address` if it is a page of this server, and otherwise the inbox. Browsers read a backslash as a slash.
fn local(address: &str) -> &str {
    let is_plain = address.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let is_path = address.starts_with('/') && !address.contains("//");
    if is_plain && is_path && !address.starts_with("/sign-") { address } else { "/" }
}
