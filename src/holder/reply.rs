//! Reads a command's reply from what it printed and what it left in its folder.

use std::fs;
use std::io::{self, Read as _, Seek as _};
use std::path::Path;

use serde::Deserialize;

use super::folder::JobFolder;
use super::output::Output;
use crate::engine::Reply;
use crate::event::{BadPieceName, Content, Fault, Piece, PieceName};
use crate::files;
use crate::message::MOST_WORDS;
use crate::store::Pieces;

pub const MOST_PIECES: usize = 10_000;

impl JobFolder {
    /// What a holder that exited well has to say.
    pub(super) fn read_reply(&self, printed: Output, pieces: &Pieces) -> Result<Reply, Unread> {
        let printed = as_content(printed, pieces)?;
        let with_files =
            |words| Ok::<_, Unread>(printed.clone().overlaid(&Content { words, pieces: self.made(pieces)? }));
        let Some(ReplyFile { status, text, retry }) = self.reply_file()? else {
            return match retry_line(&printed.words) {
                None => with_files(String::new()).map(Reply::Delivered),
                retry => Ok(Reply::Refused { words: printed.words, retry }),
            };
        };
        let words = if text.trim().is_empty() { printed.words.clone() } else { text };
        match status {
            Status::Refused => Ok(Reply::Refused { retry: retry.or_else(|| retry_line(&words)), words }),
            _ if words.is_empty() => Err(Unread::Bad("reply.json has no `text`".into())),
            Status::Question => with_files(words).map(Reply::Question),
            Status::Conflict => with_files(words).map(Reply::Conflict),
        }
    }

    /// The reasons that a holder gave before it exited badly.
    pub(super) fn last_words(&self, printed: &Output, errors: &Output) -> String {
        let replied = self.reply_file().ok().flatten().map(|reply| reply.text);
        let said = [errors, printed].into_iter().map(Output::tail).find(|tail| !tail.is_empty());
        replied.into_iter().chain(said).map(|words| format!(": {words}")).collect()
    }

    fn reply_file(&self) -> Result<Option<ReplyFile>, Unread> {
        // A refusal left among the pieces by mistake must not close the phase as a delivery.
        let misplaced = || read_reply_file(&self.given().join("out/reply.json")).ok().flatten();
        Ok(read_reply_file(&self.given().join("reply.json"))?.or_else(misplaced))
    }

    /// The files in `out/`. A link could lead anywhere, so none is followed.
    pub(super) fn made(&self, pieces: &Pieces) -> Result<Vec<Piece>, Unread> {
        let out = self.given().join("out");
        let (mut files, mut paths) = (Vec::new(), Vec::from_iter(out.exists().then(|| out.clone())));
        while let Some(path) = paths.pop() {
            let (kind, name) = (fs::symlink_metadata(&path)?.file_type(), path.strip_prefix(&out).unwrap_or(&path));
            if kind.is_dir() {
                paths.extend(fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?);
            } else if !kind.is_file() {
                return Err(Unread::Bad(format!(
                    "out/{} is a link or a special file, and only plain files are delivered",
                    name.display()
                )));
            } else if files.len() == MOST_PIECES {
                return Err(Unread::too_many());
            } else {
                files.push((piece_name(name)?, path));
            }
        }
        files.sort();
        Ok(pieces.keep_files(files).map_err(io::Error::other)?)
    }
}

fn read_reply_file(path: &Path) -> Result<Option<ReplyFile>, Unread> {
    let Ok(found) = fs::symlink_metadata(path) else { return Ok(None) };
    if !found.is_file() || found.len() > MOST_WORDS as u64 {
        return Err(Unread::Bad("reply.json must be a plain file of at most 1 MiB".into()));
    }
    let unreadable = |why: String| Unread::Bad(format!("reply.json cannot be read: {why}"));
    let text = files::read_text(path).map_err(|error| unreadable(error.problem.to_string()))?;
    let reply: ReplyFile = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
    match reply.retry {
        Some(fault) if !may_be_claimed(fault) => {
            Err(unreadable("its `retry` is not a kind that a holder may give".into()))
        }
        _ => Ok(Some(reply)),
    }
}

/// Standard output as words, or as a piece when it is too long to be words or is not text.
fn as_content(Output { bytes, earlier, .. }: Output, pieces: &Pieces) -> Result<Content, Unread> {
    if let (Ok(words), true) = (str::from_utf8(&bytes), bytes.len() <= MOST_WORDS) {
        return Ok(Content::words(words.trim_end()));
    }
    let name = piece_name(Path::new("standard-output"))?;
    let words = format!("The output is longer than 1 MiB or is not UTF-8, and is in the file {name}.");
    let piece = match earlier {
        Some(mut file) => file.rewind().and_then(|()| pieces.keep(name, file.chain(&bytes[..])))?,
        None => pieces.keep(name, &bytes[..])?,
    };
    Ok(Content { words, pieces: vec![piece] })
}

#[derive(Debug, thiserror::Error)]
pub enum Unread {
    #[error("{0}")]
    Bad(String),
    #[error("its reply could not be kept: {0}")]
    Storage(#[from] io::Error),
}

impl Unread {
    pub fn too_many() -> Self {
        Self::Bad(format!("a delivery holds at most {MOST_PIECES} files; deliver an archive"))
    }

    /// The agent has acted, so either fault leaves the work in doubt.
    pub fn fault(&self) -> Fault {
        if matches!(self, Self::Bad(_)) { Fault::ModelOutput } else { Fault::Crashed }
    }

    pub fn failure(self, agent: &str) -> Reply {
        Reply::Failed { fault: self.fault(), cause: format!("{agent}: {self}") }
    }
}

impl From<BadPieceName> for Unread {
    fn from(bad: BadPieceName) -> Self {
        Self::Bad(bad.to_string())
    }
}

#[derive(Deserialize)]
struct ReplyFile {
    status: Status,
    #[serde(default)]
    text: String,
    retry: Option<Fault>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Question,
    Conflict,
    Refused,
}

fn piece_name(path: &Path) -> Result<PieceName, Unread> {
    let name = path.to_str().ok_or_else(|| Unread::Bad(format!("the name of out/{} is not UTF-8", path.display())))?;
    Ok(PieceName::try_from(name.to_owned())?)
}

pub fn may_be_claimed(fault: Fault) -> bool {
    fault.is_infrastructure() || matches!(fault, Fault::ModelOutput | Fault::Input | Fault::Setting | Fault::Internal)
}

/// The kind in a last line `Retry: could help (<kind>).`
pub fn retry_line(words: &str) -> Option<Fault> {
    let kind = words
        .lines()
        .next_back()?
        .trim_matches(|c: char| c.is_whitespace() || "*`\"".contains(c))
        .strip_prefix("Retry: could help (")?
        .trim_end_matches('.')
        .strip_suffix(')')?;
    serde_json::from_value(kind.into()).ok().filter(|&fault| may_be_claimed(fault))
}
