//! What surrounds every page: who is signed in, a notice, and the hidden fields of its forms.

use askama::Template;
use askama::filters::Safe;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use jiff::Timestamp;

use super::text::Notice;
use crate::event::RunId;
use crate::plan::Name;
use crate::service::{Error, Role};

pub const TOKEN: &str = "form-token";
pub const ONCE: &str = "form-once";
pub const DRAWN: &str = "form-drawn";

#[derive(Clone, Default)]
pub struct Frame {
    pub me: Option<Me>,
    /// The address of the part of the site that the page is in.
    pub section: &'static str,
    pub notice: Option<Notice>,
    pub live: Option<Live>,
}

#[derive(Clone)]
pub struct Me {
    pub name: Name,
    pub role: Role,
    pub form_token: String,
    /// Tells a form that is sent twice from one that is filled in twice.
    pub once: u64,
    pub most_uploaded: u64,
}

/// Where the script hears of changes, and where it then reads the page again.
#[derive(Clone)]
pub struct Live {
    pub stream: String,
    pub page: String,
}

impl Me {
    pub fn sections(&self) -> Vec<(&'static str, &'static str)> {
        let people = (self.role != Role::Member).then_some(("/people", "People"));
        [("/", "Inbox"), ("/runs", "Runs"), ("/library", "Library")].into_iter().chain(people).collect()
    }
}

impl Frame {
    /// Follows one run, or all of the reader's.
    pub fn following(self, run: Option<RunId>, page: String) -> Self {
        let stream = run.map_or("/live".into(), |run| format!("/live?run={run}"));
        Self { live: Some(Live { stream, page }), ..self }
    }

    /// These open every form, so that they are read before any file is kept.
    pub fn guard(&self) -> Safe<String> {
        let hidden = |name: &str, value: &str| format!(r#"<input type="hidden" name="{name}" value="{value}">"#);
        let fields = |me: &Me| {
            let drawn = Timestamp::now().to_string();
            hidden(TOKEN, &me.form_token) + &hidden(ONCE, &me.once.to_string()) + &hidden(DRAWN, &drawn)
        };
        Safe(self.me.as_ref().map(fields).unwrap_or_default())
    }
}

pub fn page(template: &impl Template) -> Result<Response, Error> {
    page_with(StatusCode::OK, template)
}

pub fn page_with(status: StatusCode, template: &impl Template) -> Result<Response, Error> {
    let html = template.render().map_err(|error| Error::Failed(error.to_string()))?;
    Ok((status, Html(html)).into_response())
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    frame: Frame,
    heading: &'a str,
    words: &'a str,
    was_sent: bool,
    unsent: &'a str,
}

/// `sent` is what is known of the form that it answers, if it answers one.
pub fn error_page(frame: Frame, status: StatusCode, words: &str, sent: Option<&str>) -> Result<Response, Error> {
    let heading = match status {
        StatusCode::NOT_FOUND => "There is nothing here for you",
        StatusCode::FORBIDDEN => "That is not allowed",
        StatusCode::PAYLOAD_TOO_LARGE => "That is too large",
        StatusCode::TOO_MANY_REQUESTS => "That is too much at once",
        _ if status.is_server_error() => "Something went wrong",
        _ => "That cannot be done",
    };
    page_with(status, &ErrorPage { frame, heading, words, was_sent: sent.is_some(), unsent: sent.unwrap_or_default() })
}

/// Text that is laid out already, such as a record.
#[derive(Template)]
#[template(path = "text.html")]
pub struct TextPage {
    pub frame: Frame,
    pub heading: String,
    pub back: String,
    pub text: String,
}
