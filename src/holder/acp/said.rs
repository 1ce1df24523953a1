//! What an agent has said since it last used a tool, which is its reply if it says no more.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use tokio::task::spawn_blocking;

use super::wire::{Block, Chunk, Resource};
use crate::engine::Reply;
use crate::event::{Piece, PieceName, slug};
use crate::holder::folder::JobFolder;
use crate::holder::reply::{MOST_PIECES, Unread};
use crate::holder::spoken;
use crate::store::Pieces;

const MOST_SAID: usize = 64 << 20;

#[derive(Default)]
pub struct Said {
    text: String,
    /// Each file's name, and its bytes in base64.
    files: Vec<(String, String)>,
    file_bytes: usize,
    message: Option<String>,
    pub is_refusal: bool,
}

impl Said {
    /// Returns the text that was added.
    pub fn add(&mut self, Chunk { content, message_id }: Chunk) -> &str {
        let from = self.text.len();
        if message_id.is_some() && std::mem::replace(&mut self.message, message_id.clone()) != message_id && from > 0 {
            self.text += "\n\n";
        }
        match content {
            Block::Text { text } | Block::Resource { resource: Resource { text: Some(text), .. } } => {
                self.text += &text
            }
            Block::ResourceLink { uri } => self.text += &uri,
            Block::Image { data, mime_type } => {
                let kind = mime_type.split(['/', '+', ';']).nth(1).unwrap_or("bin");
                self.attach(format!("attachment-{}.{}", self.files.len() + 1, slug(kind)), data);
            }
            Block::Resource { resource: Resource { uri, blob, .. } } => {
                let name = uri.rsplit('/').find(|part| !part.is_empty()).unwrap_or("attachment");
                self.attach(name.to_owned(), blob.unwrap_or_default());
            }
            Block::Other => {}
        }
        &self.text[from..]
    }

    fn attach(&mut self, name: String, data: String) {
        self.file_bytes += name.len() + data.len();
        self.files.push((name, data));
    }

    pub fn is_too_much(&self) -> bool {
        self.text.len() + self.file_bytes > MOST_SAID || self.files.len() > MOST_PIECES
    }

    pub async fn reply(self, agent: &str, folder: JobFolder, pieces: &Pieces) -> Reply {
        if self.is_refusal {
            let said = self.text[..self.text.floor_char_boundary(crate::message::MOST_WORDS)].trim();
            return Reply::Refused {
                words: if said.is_empty() { "it gave no reason" } else { said }.into(),
                retry: None,
            };
        }
        let (files, keeping) = (self.files, pieces.clone());
        let kept = spawn_blocking(move || {
            let attached = files.into_iter().map(|(name, data)| keep(name, &data, &keeping));
            folder.made(&keeping)?.into_iter().map(Ok).chain(attached).collect()
        });
        match kept.await.unwrap_or_else(|panic| Err(std::io::Error::other(panic).into())) {
            Ok(attached) => spoken::read(agent, self.text, attached, pieces).await,
            Err(unread) => Unread::failure(unread, agent),
        }
    }
}

fn keep(name: String, data: &str, pieces: &Pieces) -> Result<Piece, Unread> {
    let bytes =
        STANDARD.decode(data).map_err(|error| Unread::Bad(format!("its file {name} is not base64: {error}")))?;
    Ok(pieces.keep(PieceName::try_from(name)?, &bytes[..])?)
}
