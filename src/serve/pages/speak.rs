//! What is said to a run from its page: its buttons, and its chat box.

use std::future::ready;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Response;
use futures_util::TryFutureExt as _;

use super::controls::Draft;
use super::guard::Posted;
use super::run::{self, Exchange};
use super::text::sentence;
use crate::event::RunId;
use crate::message::{self, Verb};
use crate::record;
use crate::runner::{Begun, wording};
use crate::serve::api::given::InPath;
use crate::service::{Error, Say};

/// Why a form was not taken, where its sender can try again with what they entered.
pub type Refusal = (StatusCode, String);

pub fn recoverable(outcome: Result<Begun, Error>) -> Result<Result<Begun, Refusal>, Error> {
    match outcome {
        Ok(Begun { refused: Some(why), .. }) => Ok(Err((StatusCode::UNPROCESSABLE_ENTITY, why))),
        Ok(begun) => Ok(Ok(begun)),
        Err(error @ (Error::Unidentified(_) | Error::NotFound(_))) => Err(error),
        Err(error) => Ok(Err(error.told())),
    }
}

pub async fn say(posted: &Posted, run: RunId, say: Say) -> Result<Result<Begun, Refusal>, Error> {
    let (key, say) = (posted.key(&(run, &say))?, Say { written: posted.drawn(), ..say });
    let sent = posted.visit.app.service.send(&posted.visit.caller, run, say, Some(&key));
    recoverable(ready(posted.require_whole()).and_then(|()| sent).await)
}

pub fn receipt(what: &str, begun: &Begun) -> String {
    match &begun.note {
        _ if begun.repeated => format!("{what} had already been sent, so nothing more has changed."),
        Some(note) => format!("{what} is in the record. {}", sentence(note)),
        None => format!("{what} is in the record."),
    }
}

/// The control that holds the words for steering a phase.
pub fn steering(phase: &str) -> String {
    format!("steer.{phase}")
}

pub async fn send(InPath(run): InPath<RunId>, posted: Posted) -> Result<Response, Error> {
    let (visit, entries) = (&posted.visit, &posted.entries);
    visit.app.service.sight(&visit.caller, run)?;
    let (action, phase) = (entries.text("do"), entries.text("phase"));
    let (control, label) = match action {
        "chat" => return chat(&posted, run).await,
        "steer" => (steering(phase), "Steer"),
        "interrupt" => (String::new(), "Interrupt"),
        "stop" => (action.to_owned(), "Stop the run"),
        "revise" => (action.to_owned(), "Have it done again"),
        "resume" => (String::new(), "Resume"),
        _ => {
            let draft = Draft::refused(entries.clone(), "", "Only a button sends this form.");
            return run::draw(visit, run, StatusCode::UNPROCESSABLE_ENTITY, draft, None, None).await;
        }
    };
    let words = entries.text(&control);
    let outcome = if words.is_empty() && matches!(action, "steer" | "revise") {
        Err((StatusCode::UNPROCESSABLE_ENTITY, format!("fill this in before you choose “{label}”")))
    } else {
        let phase = (!phase.is_empty()).then(|| phase.to_owned());
        say(&posted, run, Say { text: format!("{action}: {words}"), phase, ..Say::default() }).await?
    };
    match outcome {
        Ok(begun) => Ok(visit.done(&format!("/runs/{}", begun.run), &receipt(&format!("“{label}”"), &begun))),
        Err((status, why)) => {
            run::draw(visit, run, status, Draft::refused(entries.clone(), &control, sentence(&why)), None, None).await
        }
    }
}

async fn chat(posted: &Posted, run: RunId) -> Result<Response, Error> {
    let (visit, entries) = (&posted.visit, &posted.entries);
    let (text, pieces) = (entries.text("chat").to_owned(), entries.files("files").to_vec());
    let outcome = match text.as_str() {
        "" => Err((StatusCode::UNPROCESSABLE_ENTITY, "write a message first".to_owned())),
        _ => say(posted, run, Say { text: text.clone(), pieces, ..Say::default() }).await?,
    };
    let begun = match outcome {
        Ok(begun) if begun.run == run => begun,
        Ok(begun) => return Ok(visit.done(&format!("/runs/{}#main", begun.run), &receipt("Your message", &begun))),
        Err((status, why)) => {
            return run::draw(visit, run, status, Draft::refused(entries.clone(), "chat", sentence(&why)), None, None)
                .await;
        }
    };
    let reply = if let Some(commitments) = &begun.commitments {
        record::commitments(commitments).lines().map(str::trim).collect::<Vec<_>>().join("\n")
    } else if message::parse(&text).is_ok_and(|said| said.verb == Verb::Status) {
        let mut status = visit.app.service.status(&visit.caller, run, Duration::ZERO).await?;
        // The page has these in full.
        (status.phases, status.result) = Default::default();
        status.waiting.iter_mut().for_each(|waiting| (waiting.materials, waiting.choices) = Default::default());
        wording::status(&status)
    } else {
        receipt("Your message", &begun)
    };
    run::draw(visit, run, StatusCode::OK, Draft::default(), Some(Exchange { said: text, reply }), None).await
}
