//! One job's conversation: what the agent says goes down the line, and steers and permissions come back.

use std::collections::VecDeque;
use std::future::pending;
use std::io;

use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::task::spawn_blocking;

use super::channel::Error;
use super::client::{Client, Event, Permission};
use super::said::Said;
use super::wire::StopReason;
use crate::event::Content;
use crate::holder::folder::JobFolder;
use crate::holder::message::quote;
use crate::holder::{Awaited, Line};
use crate::store::Pieces;

/// Why a conversation gave no reply.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("opened no session in 5 minutes; does that command speak the Agent Client Protocol?")]
    Silent,
    #[error("opened no session: {0}")]
    Unopened(Error),
    #[error("gave no reply: {0}")]
    Broken(#[from] Error),
    #[error("was cut short by its limit on {0}")]
    CutShort(&'static str),
    #[error("cancelled its own turn")]
    Cancelled,
    #[error("said more than 64 MiB, or attached more than 10,000 files; large results belong in out/")]
    TooMuch,
    #[error("could not be handed the files of a steer: {0}")]
    Steer(io::Error),
}

pub struct Conversation<'a> {
    client: &'a mut Client<Receiver, Sender>,
    line: &'a Line,
    folder: &'a JobFolder,
    pieces: &'a Pieces,
    said: Said,
    /// Only the first is being put to the owner.
    permissions: VecDeque<Awaited<'a, (Permission, bool)>>,
    /// Steers that wait for the cancelled turn to stop.
    steers: Vec<Content>,
    /// Steers that were sent, with no sign yet that they arrived.
    unconfirmed: usize,
    steers_sent: usize,
}

impl<'a> Conversation<'a> {
    pub fn new(
        client: &'a mut Client<Receiver, Sender>,
        line: &'a Line,
        folder: &'a JobFolder,
        pieces: &'a Pieces,
    ) -> Self {
        let (said, permissions, steers) = Default::default();
        Self { client, line, folder, pieces, said, permissions, steers, unconfirmed: 0, steers_sent: 0 }
    }

    pub async fn hold(mut self, work: &str) -> Result<Said, Stop> {
        self.client.prompt(work);
        loop {
            let decided = async {
                match self.permissions.front_mut() {
                    Some(permission) => permission.await,
                    None => pending().await,
                }
            };
            tokio::select! {
                biased;
                steer = self.line.steer() => {
                    self.steers.push(steer);
                    self.permissions.clear();
                    self.client.cancel();
                }
                (permission, is_allowed) = decided => {
                    self.permissions.pop_front();
                    self.client.answer(permission, is_allowed);
                }
                event = self.client.next() => {
                    let event = event?;
                    for _ in 0..std::mem::take(&mut self.unconfirmed) {
                        self.line.steered().await;
                    }
                    match self.hear(event)? {
                        None => {}
                        Some(reason) if self.steers.is_empty() => return self.finish(reason),
                        Some(reason) => self.steer(reason, work).await?,
                    }
                }
            }
        }
    }

    /// Returns the reason, if the turn has stopped.
    fn hear(&mut self, event: Event) -> Result<Option<StopReason>, Stop> {
        let line = self.line;
        match event {
            Event::Said(chunk) => line.progress(self.said.add(chunk)),
            Event::ToolStarted(name) => self.uses_tool("tool", &name),
            Event::ToolFailed(name) => line.progress(&format!("\n[failed: {name}]\n")),
            Event::AskedForGood(name) => self.uses_tool("denied, as it cannot be allowed just once", &name),
            Event::Asks(permission, call) => {
                self.uses_tool("asks permission", call.name());
                let what = call.description();
                self.permissions.push_back(Box::pin(async move { (permission, line.permit(what).await) }));
            }
            Event::Stopped(reason) => return Ok(Some(reason)),
        }
        if self.said.is_too_much() { Err(Stop::TooMuch) } else { Ok(None) }
    }

    /// What came before was narration.
    fn uses_tool(&mut self, how: &str, name: &str) {
        self.said = Said::default();
        self.line.progress(&format!("\n[{how}: {name}]\n"));
    }

    fn finish(mut self, reason: StopReason) -> Result<Said, Stop> {
        match reason {
            StopReason::EndTurn => {}
            StopReason::Refusal => self.said.is_refusal = true,
            StopReason::MaxTokens => return Err(Stop::CutShort("tokens")),
            StopReason::MaxTurnRequests => return Err(Stop::CutShort("requests in a turn")),
            StopReason::Cancelled => return Err(Stop::Cancelled),
        }
        Ok(self.said)
    }

    /// Starts the next turn of the session with the steers that came during the last.
    async fn steer(&mut self, stopped: StopReason, work: &str) -> Result<(), Stop> {
        // An agent forgets a prompt that it refused.
        let mut prompt = if stopped == StopReason::Refusal { format!("{work}\n") } else { String::new() };
        for Content { words, pieces } in std::mem::take(&mut self.steers) {
            (self.steers_sent, self.unconfirmed) = (self.steers_sent + 1, self.unconfirmed + 1);
            prompt += "The owner steers you:\n";
            _ = quote(&mut prompt, &words);
            let place = format!("steers/{}", self.steers_sent);
            prompt.extend(pieces.iter().map(|piece| format!("  file: {place}/{}\n", piece.name)));
            let (store, place) = (self.pieces.clone(), self.folder.given().join(place));
            let laid = spawn_blocking(move || pieces.iter().try_for_each(|piece| store.lay(piece, &place))).await;
            laid.map_err(io::Error::other).flatten().map_err(Stop::Steer)?;
        }
        prompt += "\nCarry on with the work accordingly, and then give your whole reply, as you were first asked to.\n";
        self.said = Said::default();
        self.line.progress("\n[steered]\n");
        self.client.prompt(&prompt);
        Ok(())
    }
}
