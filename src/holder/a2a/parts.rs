//! Work as the parts of a message, and a task's parts as a reply.

use a2a::{Artifact, Message, Part, PartContent, Task, TaskState};
use serde_json::{Value, json};

use super::calls::Peer;
use crate::engine::Reply;
use crate::event::{Content, Fault, Piece, PieceName, Shelf};
use crate::holder::message::{WorkMessage, with_files};
use crate::holder::remote::{Holes, Trouble, name_for};
use crate::holder::reply::{MOST_PIECES, Unread};
use crate::holder::spoken::Kind;
use crate::plan::MediaType;

/// A message's parts, whose files are filled in as it is sent.
pub struct Parts(pub Vec<Value>, pub Holes);

/// The words and files of a reply, before any file is kept.
#[derive(Default)]
struct Gathered {
    words: Vec<String>,
    data: Vec<(String, Value)>,
    files: Vec<(String, Source)>,
}

enum Source {
    Bytes(Vec<u8>),
    Address(String),
}

impl Peer<'_> {
    pub async fn work_parts(self, message: &WorkMessage<'_>) -> Result<Parts, Trouble> {
        let Parts(mut parts, holes) = self.parts(&message.pieces, |inlined| message.prompt(inlined)).await?;
        if self.card.takes(&MediaType("application/json".into())) {
            parts.insert(1, json!({"data": message, "mediaType": "application/json"}));
        }
        Ok(Parts(parts, holes))
    }

    pub async fn content_parts(self, content: &Content) -> Result<Parts, Trouble> {
        self.parts(&content.pieces, |inlined| with_files(content.words.clone(), inlined)).await
    }

    /// A file of a type that the card does not list goes inside the text, since the agent might pass it over.
    async fn parts(self, files: &[Piece], text: impl FnOnce(&[(Piece, String)]) -> String) -> Result<Parts, Trouble> {
        let (attached, others): (Vec<_>, _) = files.iter().cloned().partition(|piece| self.card.takes(&piece.media));
        let mut holes = Holes::default();
        let mut parts = vec![json!({"text": text(&self.remote.inlined(others).await?)})];
        let raw = |piece: &Piece| json!({"raw": holes.of(piece), "filename": piece.name, "mediaType": piece.media});
        parts.extend(attached.iter().map(raw));
        Ok(Parts(parts, holes))
    }

    pub async fn message_reply(self, message: Message) -> Result<Reply, Trouble> {
        let (words, files) = self.keep(Gathered::of(Vec::new(), Some(message))).await?;
        self.remote.spoken(words, files).await
    }

    /// The reply of a task that has ended, or that waits on the runner.
    pub async fn task_reply(self, Task { status, artifacts, .. }: Task) -> Result<Reply, Trouble> {
        let kind = match status.state {
            TaskState::Completed => {
                let (words, files) = self.keep(Gathered::of(artifacts.unwrap_or_default(), status.message)).await?;
                return self.remote.spoken(words, files).await;
            }
            TaskState::InputRequired | TaskState::AuthRequired => Kind::Question,
            TaskState::Rejected => Kind::Refused,
            state => {
                let how = if state == TaskState::Canceled { "was cancelled" } else { "failed" };
                let said =
                    self.remote.quoted(&status.message.map(|message| text_of(&message.parts)).unwrap_or_default());
                return Err(Trouble::doubt(Fault::Crashed, format!("its task {how}{said}")));
            }
        };
        let (words, files) = self.keep(Gathered::of(Vec::new(), status.message)).await?;
        let words = match status.state {
            TaskState::AuthRequired => {
                format!("It needs to be authorized. See to that outside this run, and then answer.\n{words}")
            }
            TaskState::InputRequired if words.trim().is_empty() => "It needs more input, and did not say what.".into(),
            _ => words,
        };
        self.remote.reply(kind, words, files).await
    }

    async fn keep(
        self,
        Gathered { mut words, mut data, mut files }: Gathered,
    ) -> Result<(String, Vec<Piece>), Trouble> {
        if words.is_empty() && data.len() == 1 {
            words.extend(data.pop().map(|(_, value)| value.to_string()));
        }
        files.extend(data.into_iter().map(|(name, value)| (name, Source::Bytes(value.to_string().into_bytes()))));
        if files.len() > MOST_PIECES {
            return Err(Unread::too_many().into());
        }
        // An agent that refines a file gives it the same name again, so the last keeps the name.
        let mut shelf = Shelf::default();
        for (index, (name, source)) in files.into_iter().enumerate().rev() {
            let name = PieceName::try_from(name)?;
            let piece = match source {
                Source::Bytes(bytes) => self.remote.keep(name, bytes).await?,
                Source::Address(address) => self.remote.download(name, &address).await?,
            };
            shelf.add(&format!("earlier-{}", index + 1), &piece);
        }
        Ok((words.join("\n\n"), shelf.pieces))
    }
}

impl Gathered {
    /// A closing message such as "Done" is the words only when the artifacts have no words or data of their own.
    fn of(artifacts: Vec<Artifact>, message: Option<Message>) -> Self {
        let mut all = Self::default();
        for artifact in artifacts {
            // An artifact's text parts are the chunks that it was streamed in.
            let text = all.add(artifact.name.as_deref(), artifact.parts).concat();
            all.words.extend(Some(text).filter(|text| !text.trim().is_empty()));
        }
        let has_result = !all.words.is_empty() || !all.data.is_empty();
        let said = all.add(None, message.map(|message| message.parts).unwrap_or_default()).join("\n");
        all.words.extend(Some(said).filter(|said| !has_result && !said.trim().is_empty()));
        all
    }

    /// Takes the files and data, and returns the text.
    fn add(&mut self, title: Option<&str>, parts: Vec<Part>) -> Vec<String> {
        let title = title.filter(|title| PieceName::try_from((*title).to_owned()).is_ok());
        let (mut texts, first) = (Vec::new(), self.files.len());
        for Part { content, filename, media_type, .. } in parts {
            let filename = filename.filter(|name| !name.is_empty());
            let number = self.files.len() + self.data.len() + 1;
            let unnamed = |media| name_for(&title.map_or_else(|| format!("file-{number}"), str::to_owned), media);
            let source = match content {
                PartContent::Text(text) if filename.is_none() => {
                    texts.push(text);
                    continue;
                }
                PartContent::Data(value) if filename.is_none() => {
                    self.data.push((unnamed("application/json"), value));
                    continue;
                }
                PartContent::Text(text) => Source::Bytes(text.into_bytes()),
                PartContent::Data(value) => Source::Bytes(value.to_string().into_bytes()),
                PartContent::Raw(bytes) => Source::Bytes(bytes),
                PartContent::Url(address) => Source::Address(address),
            };
            match (self.files[first..].last_mut(), source) {
                (Some((name, Source::Bytes(bytes))), Source::Bytes(more)) if filename.as_ref() == Some(name) => {
                    bytes.extend(more);
                }
                (_, source) => {
                    let name = filename.unwrap_or_else(|| unnamed(media_type.as_deref().unwrap_or_default()));
                    self.files.push((name, source));
                }
            }
        }
        texts
    }
}

pub fn text_of(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect()
}
