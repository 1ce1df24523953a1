//! Tells the script that its page has changed, and what holders at work are saying.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use axum::response::Response;
use axum::response::sse::Event;
use futures_util::{StreamExt as _, stream};
use serde::Deserialize;

use super::guard::Visit;
use super::text::shown;
use crate::event::RunId;
use crate::serve::api::given::InQuery;
use crate::service::{Change, Error};

/// Changes that come faster than this are told together.
const PACE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
pub struct Followed {
    run: Option<RunId>,
}

pub async fn stream(visit: Visit, InQuery(Followed { run }): InQuery<Followed>) -> Result<Response, Error> {
    let service = visit.app.service;
    let signal = |name| Event::default().event(name).data("{}");
    let told = service.changes(&visit.caller, run, None)?.ready_chunks(1000).then(move |changes| {
        let (mut has_changed, mut is_over, mut speaking) = (false, false, BTreeSet::new());
        for change in changes {
            match change {
                Change::Event { .. } => has_changed = true,
                Change::Progress(said) => _ = speaking.insert(said.run),
                Change::End => is_over = true,
            }
        }
        // Each time the whole tail is sent, so nothing is shown twice or missed after a lost connection.
        let tails = speaking.into_iter().flat_map(|run| service.runner().progress().so_far(run));
        let tails: BTreeMap<_, _> = tails.map(|tail| (tail.phase, shown(&tail.text))).collect();
        let events = [
            has_changed.then(|| signal("changed")),
            Event::default().event("progress").json_data(&tails).ok().filter(|_| !tails.is_empty()),
            is_over.then(|| signal("end")),
        ];
        async move {
            tokio::time::sleep(PACE).await;
            stream::iter(events.into_iter().flatten())
        }
    });
    // Something may have happened between the page and its stream.
    Ok(crate::serve::stream::events(stream::iter([signal("changed")]).chain(told.flatten())))
}
