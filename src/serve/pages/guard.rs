//! Who is visiting, and whether a form really came from one of these pages. A form can be read only through here.

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;

use super::controls::Draft;
use super::cookies::Jar;
use super::frame::{self, Frame, Me, error_page};
use super::text::{Notice, Tone, clipped};
use super::{kept, sign_in};
use crate::digest::Digest;
use crate::serve::failure::Told;
use crate::serve::form::{self, Form};
use crate::serve::{App, observe};
use crate::service::forms::Entries;
use crate::service::{Caller, Error};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// The script sends this header as it reads a page again.
const REREADING: &str = "aproc-rereading";

/// What a form held, so that whatever error follows, its page can give it back.
#[derive(Clone, Default)]
struct Unsent(Arc<OnceLock<String>>);

/// Refuses what another site sent, and turns every error into a page.
pub async fn surround(State(app): State<App>, request: Request, next: Next) -> Response {
    let ((mut parts, body), unsent) = (request.into_parts(), Unsent::default());
    parts.extensions.insert(unsent.clone());
    let was_sent = !parts.method.is_safe();
    let mut response = if was_sent && !is_from_here(&app, &parts.headers) {
        Error::Forbidden("that form was sent from another site, so it was not taken".into()).into_response()
    } else {
        next.run(Request::from_parts(parts.clone(), body)).await
    };
    let status = response.status();
    let wrong_method =
        (status == StatusCode::METHOD_NOT_ALLOWED).then(|| "this address cannot be used that way".into());
    if let Some(words) = response.extensions_mut().remove().map(|Told(words)| words).or(wrong_method) {
        let drawn = match status {
            StatusCode::UNAUTHORIZED => sign_in::instead_of(&parts),
            _ => error_page(
                Visit::of(&app, &parts).await.map(|visit| visit.frame("")).unwrap_or_default(),
                status,
                &words,
                was_sent.then(|| unsent.0.get().map_or("", String::as_str)),
            ),
        };
        response = drawn.into_response();
    }
    if !response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        return response;
    }
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        // An invitation's address is a secret. With `no-referrer`, a browser would not say where a form is from.
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    if notice(&app, &parts.headers).is_some() { Jar::Notice.set(&app, "", response) } else { response }
}

/// A browser says where a form is from in one of two ways. What is no browser has nobody's cookie but its own.
fn is_from_here(app: &App, headers: &HeaderMap) -> bool {
    match (headers.get("sec-fetch-site"), headers.get(header::ORIGIN)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
            *origin == app.origin()
                || host.is_some_and(|host| *origin == format!("{}://{host}", app.options.public_url.scheme()))
        }
        (None, None) => true,
    }
}

fn notice(app: &App, headers: &HeaderMap) -> Option<Notice> {
    let encoded = Jar::Notice.get(app, headers).filter(|_| !headers.contains_key(REREADING))?;
    Some(Notice(Tone::Good, percent_decode_str(&encoded).decode_utf8().ok()?.into_owned()))
}

/// A request from someone who is signed in.
pub struct Visit {
    pub app: App,
    pub caller: Caller,
    me: Me,
    notice: Option<Notice>,
}

impl Visit {
    async fn of(app: &App, parts: &Parts) -> Result<Self, Error> {
        let secret = Jar::Session.get(app, &parts.headers).unwrap_or_default();
        let caller = app.service.authenticate_session(&secret).await?;
        observe::identify(parts, &caller);
        let me = Me {
            name: caller.name().clone(),
            role: caller.rights.role,
            // The store has the digest of the secret alone, from which this cannot be made.
            form_token: Digest::of(format!("forms of {secret}")).hex(),
            most_uploaded: app.options.most_uploaded,
            once: getrandom::u64().map_err(|error| Error::Failed(error.to_string()))?,
        };
        Ok(Self { app: app.clone(), caller, me, notice: notice(app, &parts.headers) })
    }

    pub fn frame(&self, section: &'static str) -> Frame {
        Frame { me: Some(self.me.clone()), section, notice: self.notice.clone(), live: None }
    }

    /// Goes on to a page that says what was done.
    pub fn done(&self, address: &str, words: &str) -> Response {
        let words = utf8_percent_encode(&clipped(words, 300), NON_ALPHANUMERIC).to_string();
        Jar::Notice.set(&self.app, &words, Redirect::to(address).into_response())
    }
}

impl FromRequestParts<App> for Visit {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Error> {
        Self::of(app, parts).await
    }
}

/// A form that holds its session's token.
pub struct Posted {
    pub visit: Visit,
    pub entries: Entries,
    /// Why one of its files is missing, if one is.
    left_out: Option<String>,
}

impl Posted {
    fn new(visit: Visit, Form { fields, files, mut left_out }: Form) -> Self {
        let (mut entries, pieces) = (Entries::default(), visit.app.service.pieces());
        files.into_iter().for_each(|(name, piece)| entries.files.entry(name).or_default().push(piece));
        for (name, text) in fields {
            let Some(control) = name.strip_prefix(kept::PREFIX) else {
                // A browser ends each line with CR LF, whatever was typed.
                entries.texts.insert(name, text.replace("\r\n", "\n"));
                continue;
            };
            let files = entries.files.entry(control.into()).or_default();
            match kept::piece(&text).filter(|piece| pieces.path(piece.digest).exists()) {
                Some(piece) if files.iter().any(|chosen| chosen.name == piece.name) => {}
                Some(piece) => files.push(piece),
                None => left_out = Some("a file from your last try is no longer kept; choose it again".into()),
            }
        }
        Self { visit, entries, left_out }
    }

    pub fn require_whole(&self) -> Result<(), Error> {
        self.left_out.clone().map_or(Ok(()), |why| Err(Error::Bad(why)))
    }

    /// The same for a form that is sent twice, and for nothing else.
    pub fn key(&self, request: &impl Serialize) -> Result<String, Error> {
        Ok(Digest::of(serde_json::to_vec(&(self.entries.text(frame::ONCE), request))?).hex())
    }

    /// When its page was drawn.
    pub fn drawn(&self) -> Option<Timestamp> {
        self.entries.text(frame::DRAWN).parse().ok()
    }
}

impl FromRequest<App> for Posted {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self, Error> {
        let (parts, body) = request.into_parts();
        let (visit, unsent) = (Visit::of(app, &parts).await?, parts.extensions.get::<Unsent>().cloned());
        let request = Request::from_parts(parts, body);
        let vet = |form: &Form| {
            // Digests are compared, so that the time taken says nothing of the token.
            let is_ours = form.field(frame::TOKEN).map(Digest::of) == Some(Digest::of(&visit.me.form_token));
            let why = "that form is not from your present sign-in, so it was not taken; load its page again";
            is_ours.then_some(()).ok_or_else(|| Error::Forbidden(why.into()))
        };
        let form = match form::is_multipart(&request) {
            true => Form::read(app, &visit.caller, request, vet).await?,
            false => plain_form(request, form::MOST_TEXT).await?,
        };
        vet(&form)?;
        let posted = Self::new(visit, form);
        let _ =
            unsent.map(|Unsent(text)| text.set(Draft { entries: posted.entries.clone(), ..Draft::default() }.unsent()));
        Ok(posted)
    }
}

pub(super) async fn plain_form(request: Request, most: usize) -> Result<Form, Error> {
    let (parts, body) = request.into_parts();
    let bytes = form::bytes(Request::from_parts(parts.clone(), body), most).await?;
    let mut request = Request::from_parts(parts, Body::from(bytes));
    DefaultBodyLimit::disable().apply(&mut request);
    let axum::Form(fields) = axum::Form::from_request(request, &()).await.map_err(|why| Error::Bad(why.body_text()))?;
    Ok(Form { fields, ..Form::default() })
}
