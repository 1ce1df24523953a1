//! The inbox, and the list of runs.

use std::sync::Arc;

use askama::Template;
use axum::http::Uri;
use axum::response::Response;
use serde::Deserialize;

use super::frame::{Frame, page};
use super::guard::Visit;
use super::text::{Tag, capital, gist, heading, time};
use crate::event::RunId;
use crate::runner::{AskRef, InboxAsk, Summary};
use crate::serve::api::given::InQuery;
use crate::service::{Error, Page, Site};
use crate::store::Filter;

const ROWS: u32 = 30;

struct Names(Arc<Site>);

impl Names {
    /// A process's name, or its id if it has left the library.
    fn of(&self, id: &str) -> String {
        let document = self.0.document(id).ok();
        document.and_then(|found| Some(capital(&found.process.as_ref().ok()?.plan.name))).unwrap_or(id.to_owned())
    }
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox {
    frame: Frame,
    names: Names,
    rows: Vec<InboxAsk>,
    next: Option<String>,
    is_first: bool,
}

#[derive(Deserialize)]
pub struct After {
    after: Option<AskRef>,
}

pub async fn inbox(visit: Visit, uri: Uri, InQuery(After { after }): InQuery<After>) -> Result<Response, Error> {
    let Page { items: rows, next } = visit.app.service.inbox(&visit.caller, after, ROWS).await?;
    page(&Inbox {
        frame: visit.frame("/").following(None, uri.to_string()),
        names: Names(visit.app.service.site()),
        rows,
        next: next.map(|next| format!("/?after={next}")),
        is_first: after.is_none(),
    })
}

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    frame: Frame,
    names: Names,
    rows: Vec<Summary>,
    next: Option<String>,
    open_only: bool,
}

#[derive(Deserialize)]
pub struct Which {
    before: Option<RunId>,
    #[serde(default)]
    open: bool,
}

pub async fn runs(visit: Visit, uri: Uri, InQuery(Which { before, open }): InQuery<Which>) -> Result<Response, Error> {
    let filter = Filter { most: ROWS, before, open_only: open, process: None, parties: None };
    let Page { items: rows, next } = visit.app.service.runs(&visit.caller, filter).await?;
    page(&Runs {
        frame: visit.frame("/runs").following(None, uri.to_string()),
        names: Names(visit.app.service.site()),
        rows,
        next: next.map(|next| format!("/runs?open={open}&before={next}")),
        open_only: open,
    })
}
