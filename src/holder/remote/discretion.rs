//! Keeps an agent's key out of all that it sends back: its progress, its words and its files.

use memchr::memmem;

use super::{Remote, Trouble};
use crate::engine::Reply;
use crate::event::{Piece, PieceName};
use crate::holder::Work;
use crate::holder::spoken::{self, Kind};
use crate::holder::veil::REMOVED;

/// A shorter key may be a placeholder such as `ollama`, and a word of the work itself.
const SHORTEST_KEY_IN_WORK: usize = 12;

/// Looks for the key in a file that comes in chunks.
pub struct Lookout {
    key: Option<Vec<u8>>,
    tail: Vec<u8>,
}

impl Lookout {
    pub fn sees_key(&mut self, chunk: &[u8]) -> bool {
        let Some(key) = &self.key else { return false };
        self.tail.drain(..self.tail.len().saturating_sub(key.len()));
        self.tail.extend_from_slice(chunk);
        memmem::find(&self.tail, key).is_some()
    }
}

pub fn holds_key(name: &PieceName) -> Trouble {
    Trouble::bad_reply(format!("its file {name} has the agent's key in it, and was not kept"))
}

impl Remote {
    fn key_of_at_least(&self, shortest: usize) -> Option<&str> {
        Some(self.secret.as_ref().ok()?.as_ref()?.text.as_str()).filter(|key| key.len() >= shortest)
    }

    pub(super) fn without_key(&self, text: String, shortest: usize) -> String {
        match self.key_of_at_least(shortest).filter(|key| text.contains(key)) {
            Some(key) => text.replace(key, REMOVED),
            None => text,
        }
    }

    pub(super) fn cleaned(&self, text: String) -> String {
        self.without_key(text, SHORTEST_KEY_IN_WORK)
    }

    pub(super) fn lookout(&self) -> Lookout {
        Lookout { key: self.key_of_at_least(SHORTEST_KEY_IN_WORK).map(Vec::from), tail: Vec::new() }
    }

    /// The work, with a line that does not show the key.
    pub fn veiled(&self, mut work: Work) -> Work {
        self.key_of_at_least(SHORTEST_KEY_IN_WORK).into_iter().for_each(|key| work.line.hide(key));
        work
    }

    /// A reply in text, with the files that the protocol itself carried.
    pub async fn spoken(&self, text: String, attached: Vec<Piece>) -> Result<Reply, Trouble> {
        Ok(spoken::try_read(self.cleaned(text), attached, &self.pieces).await?)
    }

    /// A reply whose kind is known.
    pub async fn reply(&self, kind: Kind, words: String, files: Vec<Piece>) -> Result<Reply, Trouble> {
        Ok(spoken::reply(kind, self.cleaned(words), files, &self.pieces).await?)
    }

    /// Only from text can the key be taken out without spoiling the file.
    pub async fn keep(&self, name: PieceName, bytes: Vec<u8>) -> Result<Piece, Trouble> {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => self.cleaned(text).into_bytes(),
            Err(binary) if self.lookout().sees_key(binary.as_bytes()) => return Err(holds_key(&name)),
            Err(binary) => binary.into_bytes(),
        };
        Ok(spoken::keep(&self.pieces, name, bytes).await?)
    }
}
