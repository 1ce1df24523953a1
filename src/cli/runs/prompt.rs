//! Puts a person's own asks to them at the terminal.

use std::collections::HashSet;
use std::io::{self, Write as _};

use jiff::Timestamp;
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::oneshot;

use super::drive::Begun;
use super::show;
use crate::cli::print_error;
use crate::engine::Message;
use crate::event::Sender;
use crate::runner::{AskRef, Error, Runner, Status};

pub struct Prompt {
    me: Sender,
    left_for_later: HashSet<AskRef>,
    last_shown: Option<AskRef>,
    is_closed: bool,
}

impl Prompt {
    pub fn new(me: Sender) -> Self {
        Self { me, left_for_later: HashSet::new(), last_shown: None, is_closed: false }
    }

    /// Puts one ask, and sends the answer. Returns `false` if there was none to put.
    pub async fn ask(&mut self, runner: &Runner, status: &Status) -> Result<bool, Error> {
        let mine = status.waiting.iter().filter(|waiting| !self.is_closed && waiting.people.contains(&self.me.name));
        let mut unanswered = mine
            .filter_map(|waiting| Some((waiting.ask?, waiting)))
            .filter(|(ask, _)| !self.left_for_later.contains(ask));
        let Some((ask, waiting)) = unanswered.next() else { return Ok(false) };
        let earlier = self.last_shown.replace(ask);
        if earlier != Some(ask) {
            if earlier.is_some() {
                // What was typed before this ask was shown is no answer to it.
                _ = tcflush(io::stdin(), QueueSelector::IFlush);
            }
            _ = write!(io::stderr(), "\n{}", show::waiting(waiting, false));
        }
        _ = write!(io::stderr(), "Your answer (Enter leaves it for later): ");
        let Some(text) = read_line().await else {
            self.is_closed = true;
            _ = writeln!(io::stderr());
            return Ok(true);
        };
        if text.trim().is_empty() {
            self.left_for_later.insert(ask);
            return Ok(true);
        }
        let message = Message {
            by: self.me.clone(),
            text,
            phase: None,
            ask: Some(ask.number),
            pieces: Vec::new(),
            written: Timestamp::now(),
        };
        let run = status.run;
        let begun =
            Begun::after(runner.call(move |desk| desk.send(run, ask.run, message.clone())).await?, runner).await?;
        begun.refused.iter().for_each(print_error);
        _ = write!(io::stderr(), "{}", begun.text());
        Ok(true)
    }
}

/// On a thread of its own, so that holders go on meanwhile and an interrupt need not wait for a line.
async fn read_line() -> Option<String> {
    let (line, read) = oneshot::channel();
    std::thread::spawn(move || line.send(io::stdin().lines().next().and_then(Result::ok)));
    read.await.ok().flatten()
}
