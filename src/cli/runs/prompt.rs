//! Puts a person's own asks to them at the terminal.

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use jiff::Timestamp;
use rustix::process::{Signal, getpid, kill_process};
use rustix::termios::{OptionalActions, QueueSelector, Termios, tcflush, tcgetattr, tcsetattr};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::sync::oneshot;

use super::carry::{Given, Manner, Say};
use crate::cli::{print, print_error};
use crate::plan::Name;
use crate::runner::{AskRef, Begun, Status, Waiting, wording};

const PROMPT: &str = "Your answer (Enter leaves it for later): ";
const END_BRACKETED_PASTE: &str = "\x1b[?2004l\n";

pub struct Prompt {
    me: Name,
    left_for_later: HashSet<AskRef>,
    last_shown: Option<AskRef>,
    is_closed: bool,
    /// The line editor, from when it is opened until its line is taken.
    reading: Option<oneshot::Receiver<rustyline::Result<String>>>,
    terminal: Option<Termios>,
}

impl Prompt {
    /// Whether there is anybody to ask.
    pub fn is_wanted(manner: &Manner) -> bool {
        !manner.json && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn new(me: Name) -> Self {
        Self {
            me,
            left_for_later: HashSet::new(),
            last_shown: None,
            is_closed: false,
            reading: None,
            terminal: tcgetattr(io::stdin()).ok(),
        }
    }

    pub fn next_in<'s>(&self, status: &'s Status) -> Option<(AskRef, &'s Waiting)> {
        let mine = status.waiting.iter().filter(|waiting| !self.is_closed && waiting.people.contains(&self.me));
        mine.filter_map(|waiting| Some((waiting.ask?, waiting))).find(|(ask, _)| !self.left_for_later.contains(ask))
    }

    /// Puts one ask, and sends the answer. Returns `false` if there was none to put.
    /// `later` gives the status once it may have changed.
    pub async fn ask<E>(
        &mut self,
        status: &Status,
        mut later: impl AsyncFnMut() -> Result<Status, E>,
        send: impl AsyncFnOnce(Say) -> Result<Begun, E>,
    ) -> Result<bool, E> {
        let Some((ask, waiting)) = self.next_in(status) else { return Ok(false) };
        if self.reading.is_some() {
            // This line was begun for an ask that has gone, and must not answer another.
            _ = print("\nThere is another ask. Press Enter to see it.\n");
            self.is_closed = self.line().await.is_none();
            return Ok(true);
        }
        if self.last_shown.replace(ask) != Some(ask) {
            // What was typed before this ask was shown is no answer to it.
            _ = tcflush(io::stdin(), QueueSelector::IFlush);
            _ = print(format!("\n{}", wording::waiting(waiting, false)));
        }
        let gone = async {
            while later().await?.waiting.iter().any(|waiting| waiting.ask == Some(ask)) {}
            Ok(())
        };
        let line = tokio::select! {
            biased;
            line = self.line() => line,
            gone = gone => {
                gone?;
                _ = print(format!("\nAsk {ask} was answered or withdrawn meanwhile.\n"));
                return Ok(true);
            }
        };
        let Some(text) = line else {
            self.is_closed = true;
            return Ok(true);
        };
        if text.trim().is_empty() {
            self.left_for_later.insert(ask);
            return Ok(true);
        }
        let content = Given { words: text, files: Vec::new() };
        let begun = send(Say { content, phase: None, ask: Some(ask), written: Timestamp::now() }).await?;
        begun.refused.iter().for_each(print_error);
        self.last_shown.take_if(|_| begun.refused.is_none());
        _ = print(wording::begun(&begun));
        Ok(true)
    }

    /// On a thread of its own, so that holders go on meanwhile and a signal need not wait for a line.
    async fn line(&mut self) -> Option<String> {
        let reading = self.reading.get_or_insert_with(|| {
            let (line, reading) = oneshot::channel();
            std::thread::spawn(move || line.send(DefaultEditor::new().and_then(|mut editor| editor.readline(PROMPT))));
            reading
        });
        let line = reading.await;
        self.reading = None;
        match line.ok()? {
            Err(ReadlineError::Interrupted) => {
                // The editor takes Ctrl-C for itself, and it should stop the command here as anywhere.
                kill_process(getpid(), Signal::INT).ok()?;
                std::future::pending().await
            }
            line => line.ok(),
        }
    }
}

impl Drop for Prompt {
    /// The line editor cannot put the terminal right if the command ends while it is reading.
    fn drop(&mut self) {
        if self.reading.is_some() {
            self.terminal.iter().for_each(|modes| _ = tcsetattr(io::stdin(), OptionalActions::Now, modes));
            _ = print(END_BRACKETED_PASTE);
        }
    }
}
