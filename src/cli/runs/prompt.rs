//! Puts a person's own asks to them at the terminal.

use std::collections::HashSet;
use std::io;

use jiff::Timestamp;
use rustix::process::{Signal, getpid, kill_process};
use rustix::termios::{OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::sync::oneshot;

use super::drive::Begun;
use crate::cli::{print, print_error};
use crate::engine::Message;
use crate::event::Sender;
use crate::runner::{AskRef, Error, Runner, Status, wording};

const END_BRACKETED_PASTE: &str = "\x1b[?2004l\n";

pub struct Prompt {
    me: Sender,
    left_for_later: HashSet<AskRef>,
    last_shown: Option<AskRef>,
    is_closed: bool,
    is_reading: bool,
    terminal: Option<Termios>,
}

impl Prompt {
    pub fn new(me: Sender) -> Self {
        Self {
            me,
            left_for_later: HashSet::new(),
            last_shown: None,
            is_closed: false,
            is_reading: false,
            terminal: tcgetattr(io::stdin()).ok(),
        }
    }

    /// Puts one ask, and sends the answer. Returns `false` if there was none to put.
    pub async fn ask(&mut self, runner: &Runner, status: &Status) -> Result<bool, Error> {
        let mine = status.waiting.iter().filter(|waiting| !self.is_closed && waiting.people.contains(&self.me.name));
        let mut unanswered = mine
            .filter_map(|waiting| Some((waiting.ask?, waiting)))
            .filter(|(ask, _)| !self.left_for_later.contains(ask));
        let Some((ask, waiting)) = unanswered.next() else { return Ok(false) };
        if self.last_shown.replace(ask) != Some(ask) {
            // What was typed before this ask was shown is no answer to it.
            _ = tcflush(io::stdin(), QueueSelector::IFlush);
            _ = print(format!("\n{}", wording::waiting(waiting, false)));
        }
        self.is_reading = true;
        let line = read_line().await;
        self.is_reading = false;
        let Some(text) = line else {
            self.is_closed = true;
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
        self.last_shown.take_if(|_| begun.refused.is_none());
        _ = print(begun.text());
        Ok(true)
    }
}

impl Drop for Prompt {
    /// The line editor cannot put the terminal right if the command ends while it is reading.
    fn drop(&mut self) {
        if self.is_reading {
            self.terminal.iter().for_each(|modes| _ = tcsetattr(io::stdin(), OptionalActions::Now, modes));
            _ = print(END_BRACKETED_PASTE);
        }
    }
}

/// On a thread of its own, so that holders go on meanwhile and a signal need not wait for a line.
async fn read_line() -> Option<String> {
    let (line, read) = oneshot::channel();
    std::thread::spawn(move || {
        line.send(
            DefaultEditor::new().and_then(|mut editor| editor.readline("Your answer (Enter leaves it for later): ")),
        )
    });
    match read.await.ok()? {
        Err(ReadlineError::Interrupted) => {
            // The editor takes Ctrl-C for itself, and it should stop the command here as anywhere.
            kill_process(getpid(), Signal::INT).ok()?;
            std::future::pending().await
        }
        line => line.ok(),
    }
}
