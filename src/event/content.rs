//! Words and named pieces: what holders deliver, people attach and handoffs carry.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Signature;
use crate::digest::Digest;
use crate::plan::{MediaType, Name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub words: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<Piece>,
}

impl Content {
    pub fn words(words: impl Into<String>) -> Self {
        Self { words: words.into(), pieces: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.words.trim().is_empty() && self.pieces.is_empty()
    }

    /// `newer` laid over this: its words if it has any, and its pieces in place of those of the same name.
    pub fn overlaid(self, newer: &Self) -> Self {
        let mut shelf = Shelf::default();
        newer.pieces.iter().for_each(|piece| shelf.replace(piece));
        self.pieces.iter().for_each(|piece| shelf.replace(piece));
        Self { words: if newer.words.is_empty() { self.words } else { newer.words.clone() }, pieces: shelf.pieces }
    }
}

/// A file, kept outside the record by its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub name: PieceName,
    pub digest: Digest,
    pub size: u64,
    pub media: MediaType,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

/// A relative path that cannot lead outside the folder it is joined to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PieceName(String);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} cannot name a piece: use a relative path with no `..`, backslash or control character")]
pub struct BadPieceName(String);

impl TryFrom<String> for PieceName {
    type Error = BadPieceName;

    fn try_from(name: String) -> Result<Self, BadPieceName> {
        let bad_part = name.split('/').any(|part| matches!(part, "" | "." | "..") || part.len() > 255);
        let bad_character = name.contains(|c: char| c.is_control() || c == '\\');
        if bad_part || bad_character { Err(BadPieceName(name)) } else { Ok(Self(name)) }
    }
}

impl PieceName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The same name inside a folder, which must itself be a sound name.
    pub fn under(&self, folder: &str) -> Self {
        Self(format!("{folder}/{self}"))
    }
}

impl fmt::Display for PieceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Any name, made fit to be part of a file's. A phase's name stays as it is.
pub fn slug(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(200).collect()
}

/// Pieces from several sources, under names that can all stand in one folder.
#[derive(Default)]
pub struct Shelf {
    pub pieces: Vec<Piece>,
    /// Each name in use: a piece's digest, or `None` for a folder.
    taken: HashMap<String, Option<Digest>>,
}

impl Shelf {
    /// Adds a piece, in a folder named for its source if another has its name. Returns where it went.
    pub fn add(&mut self, source: &str, piece: &Piece) -> PieceName {
        let source = slug(source);
        let mut name = piece.name.clone();
        for attempt in 1.. {
            if self.taken.get(name.as_str()) == Some(&Some(piece.digest)) || self.place(&name, piece) {
                break;
            }
            name = piece.name.under(&if attempt == 1 { source.clone() } else { format!("{source}-{attempt}") });
        }
        name
    }

    /// Adds a piece unless its name is taken: what is already here replaces it.
    pub fn replace(&mut self, piece: &Piece) {
        self.place(&piece.name, piece);
    }

    fn place(&mut self, name: &PieceName, piece: &Piece) -> bool {
        let folders = || name.0.match_indices('/').map(|(end, _)| &name.0[..end]);
        let is_file = |folder| matches!(self.taken.get(folder), Some(Some(_)));
        if self.taken.contains_key(name.as_str()) || folders().any(is_file) {
            return false;
        }
        self.taken.extend(folders().map(|folder| (folder.to_owned(), None)));
        self.taken.insert(name.0.clone(), Some(piece.digest));
        self.pieces.push(Piece { name: name.clone(), ..piece.clone() });
        true
    }
}

/// What a phase hands on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    /// The phase, or the counterparty.
    pub from: Name,
    pub by: Name,
    pub content: Content,
    pub approvals: Vec<Signature>,
    /// The words that came into a `never` gate, which pass on with its person's own.
    pub passed: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub from: Name,
    pub words: std::sync::Arc<str>,
    /// An earlier gate's remark, and not the work itself.
    pub remark: bool,
}

impl Delivery {
    /// The work itself: its [`Self::substance`], and its pieces.
    pub fn work(&self) -> Content {
        Content { words: self.substance(), pieces: self.content.pieces.clone() }
    }

    /// The words of the work itself: for a `never` gate, those that passed through it.
    pub fn substance(&self) -> String {
        let work: Vec<_> =
            self.passed.iter().filter(|passage| !passage.remark).map(|passage| &*passage.words).collect();
        if work.is_empty() { self.content.words.clone() } else { work.join("\n\n") }
    }
}
