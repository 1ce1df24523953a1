//! Changes as server-sent events.

use std::convert::Infallible;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt as _};

use super::App;
use crate::event::RunId;
use crate::service::{Caller, Change, Error};
use crate::store::EventId;

/// A `Last-Event-ID` outranks `after`, since a client that reconnects repeats its first address.
pub fn changes_while(
    follows: bool,
    app: &App,
    caller: &Caller,
    run: Option<RunId>,
    after: Option<EventId>,
    headers: &HeaderMap,
) -> Result<Response, Error> {
    let last = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let id = id.to_str().ok().and_then(|id| id.parse().ok());
        id.map(EventId).ok_or_else(|| Error::Bad("Last-Event-ID must be the id of an event".into()))
    });
    let changes = app.service.changes_while(follows, caller, run, last.transpose()?.or(after))?;
    Ok(events(changes.map(|change| match change {
        Change::Event { id, line } => Event::default().event("event").id(id.0.to_string()).data(line),
        Change::Progress(said) => Event::default().event("progress").json_data(said).unwrap_or_default(),
        Change::End => Event::default().event("end").data("{}"),
    })))
}

pub fn events(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    // The comment sends the head at once, and the header keeps nginx from holding events back.
    let opened = futures_util::stream::iter([Event::default().comment("")]);
    let stream = Sse::new(opened.chain(events).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    ([("x-accel-buffering", "no")], stream).into_response()
}
