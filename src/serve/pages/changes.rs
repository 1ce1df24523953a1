//! What changed since a send-back, ready to show.

use std::collections::HashMap;

use super::diff::{Stretch, compare};
use super::material::{Material, Reader};
use super::review::{Delivered, SendBack};
use super::text::{shown, title};
use crate::event::{Content, Piece};

pub struct Changes {
    pub remarks: Vec<Material>,
    pub phases: Vec<PhaseChange>,
}

pub struct PhaseChange {
    pub phase: String,
    pub words: Vec<Stretch>,
    pub files: Vec<FileChange>,
}

pub struct FileChange {
    pub name: String,
    pub address: String,
    /// The address of the file that it replaces.
    pub earlier: Option<String>,
    /// Empty unless both are text.
    pub diff: Vec<Stretch>,
}

impl Changes {
    pub fn of(SendBack { remarks, before, is_first_look }: &SendBack, now: &[Delivered], reader: &mut Reader) -> Self {
        let before: HashMap<_, _> = before.iter().map(|was| (&was.phase, &was.content)).collect();
        let nothing = Content::default();
        let change = |is: &Delivered| {
            let (old, new) = (before.get(&is.phase).copied().or((!is_first_look).then_some(&nothing))?, &is.content);
            let earlier: HashMap<_, _> = old.pieces.iter().map(|piece| (piece.name.as_str(), piece)).collect();
            let files =
                new.pieces.iter().filter_map(|piece| file(earlier.get(piece.name.as_str()).copied(), piece, reader));
            let (files, words): (Vec<_>, _) = (files.collect(), compare(&old.words, &new.words));
            (!files.is_empty() || !words.is_empty()).then(|| PhaseChange { phase: title(&is.phase), words, files })
        };
        let phases = now.iter().filter_map(change).collect();
        Self { phases, remarks: remarks.iter().map(|remark| reader.delivered(String::new(), remark)).collect() }
    }
}

fn file(old: Option<&Piece>, new: &Piece, reader: &mut Reader) -> Option<FileChange> {
    if old.is_some_and(|old| old.digest == new.digest) {
        return None;
    }
    let texts = old.and_then(|old| Some((reader.text(old.digest, old.size)?, reader.text(new.digest, new.size)?)));
    Some(FileChange {
        name: shown(new.name.as_str()),
        address: reader.address(new.digest),
        earlier: old.map(|old| reader.address(old.digest)),
        diff: texts.map(|(old, new)| compare(&old, &new)).unwrap_or_default(),
    })
}
