//! The reply about a run: where it stands, and once it has closed, its account and its record.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::Piece;
use crate::message::MOST_WORDS;
use crate::runner::{Begun, LogEntry, PieceView, RunState, WaitingFor, wording};
use crate::service::{Answered, Caller, Error, Service};
use crate::store::Sight;

#[derive(Serialize, Deserialize)]
pub struct Report {
    #[serde(flatten)]
    pub answered: Answered,
    /// Only for someone who sees the whole run.
    #[serde(flatten)]
    pub closing: Option<Closing>,
}

#[derive(Serialize, Deserialize)]
pub struct Closing {
    pub account: String,
    /// `None` if it is too long to be words.
    pub record: Option<String>,
    /// The pieces that can still be read.
    #[serde(skip)]
    pub kept: Vec<Piece>,
}

impl Report {
    /// `place` says where its reader finds a piece.
    pub async fn of(
        service: &Service,
        caller: &Caller,
        begun: Begun,
        place: impl Fn(&PieceView) -> PathBuf,
    ) -> Result<Self, Error> {
        let mut answered = service.answer(caller, begun, Duration::ZERO).await?;
        let (status, run) = (&mut answered.status, answered.begun.run);
        for waiting in &mut status.waiting {
            let Some(ask) = waiting.ask else {
                waiting.command =
                    if waiting.what == WaitingFor::Time { format!("run {run}: continue") } else { String::new() };
                continue;
            };
            let prefix = format!("run {run} ask {ask}");
            waiting.choices.iter_mut().for_each(|choice| choice.command = format!("{prefix}: {}", choice.say));
            waiting.command = waiting.choices.first().map(|first| first.command.clone()).unwrap_or_default();
        }
        let materials = status.waiting.iter_mut().flat_map(|waiting| &mut waiting.materials).chain(&mut status.result);
        materials.flat_map(|material| &mut material.pieces).for_each(|piece| piece.path = place(piece));
        if status.state != RunState::Closed || !matches!(service.sight(caller, run), Ok(Sight::Whole)) {
            return Ok(Self { answered, closing: None });
        }
        let (account, (audit, log)) = (service.account(caller, run).await?, service.record(caller, run).await?);
        let is_purged = log.iter().any(|entry| matches!(entry, LogEntry::Purged { .. }));
        let kept = if is_purged { Vec::new() } else { audit.pieces() };
        let record = Some(audit.text()).filter(|record| record.len() <= MOST_WORDS);
        Ok(Self { answered, closing: Some(Closing { account, record, kept }) })
    }

    /// What came of the message, and where the run stands.
    pub fn standing(&self) -> String {
        let Answered { status, begun } = &self.answered;
        let repeated =
            if begun.repeated { "note: this message had come before, and nothing was done again\n" } else { "" };
        format!("{repeated}{}{}", wording::begun(begun), wording::status(status))
    }

    pub fn text(&self) -> String {
        let Some(Closing { account, record, .. }) = &self.closing else { return self.standing() };
        let long = format!("The record is long; `run {}: record` gives it.\n", self.answered.status.run);
        format!("{}\n{account}\n{}", self.standing(), record.as_ref().unwrap_or(&long))
    }
}
