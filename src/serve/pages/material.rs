//! Words and files as a page shows them. Whatever they hold stays text.

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;

use super::review::Delivered;
use super::text::{shown, time, title};
use crate::digest::Digest;
use crate::event::{Content, Piece, RunId, Start};
use crate::runner::MaterialView;
use crate::serve::download::PICTURES;
use crate::store::Pieces;

const LARGEST_READ: u64 = 256 << 10;
const MOST_READ: u64 = 2 << 20;
/// A text file of at most this many bytes is unfolded.
const GLANCE: usize = 2000;
const MOST_PICTURES: usize = 12;

#[derive(Template)]
#[template(path = "material.html")]
pub struct Material {
    pub label: String,
    from: Option<(String, Timestamp)>,
    words: String,
    files: Vec<File>,
}

impl HtmlSafe for Material {}

pub struct File {
    pub name: String,
    pub address: String,
    size: u64,
    preview: Preview,
}

enum Preview {
    Text(String),
    Image,
    None,
}

/// Shows the pieces of one run that the service has named to the reader.
pub struct Reader {
    run: RunId,
    /// `None` where files are only linked to.
    pieces: Option<Pieces>,
    bytes_left: u64,
    pictures_left: usize,
}

impl Reader {
    pub fn linking(run: RunId) -> Self {
        Self { run, pieces: None, bytes_left: 0, pictures_left: 0 }
    }

    pub fn previewing(run: RunId, pieces: Pieces) -> Self {
        Self { run, pieces: Some(pieces), bytes_left: MOST_READ, pictures_left: MOST_PICTURES }
    }

    pub fn address(&self, digest: Digest) -> String {
        format!("/runs/{}/pieces/{digest}", self.run)
    }

    /// A file's text, if it is text, is what the record says, and is small enough to show.
    pub fn text(&mut self, digest: Digest, size: u64) -> Option<String> {
        let pieces = self.pieces.as_ref().filter(|_| size <= LARGEST_READ)?;
        // Each file costs something, however small it is.
        self.bytes_left = self.bytes_left.checked_sub(size.max(4096))?;
        let bytes = std::fs::read(pieces.path(digest)).ok().filter(|bytes| Digest::of(bytes) == digest)?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        (!is_malformed && !text.contains('\0')).then(|| text.into_owned())
    }

    fn file(&mut self, name: &str, digest: Digest, size: u64) -> File {
        let is_picture = mime_guess::from_path(name).first_raw().is_some_and(|media| PICTURES.contains(&media));
        let preview = if is_picture && self.pictures_left > 0 {
            self.pictures_left -= 1;
            Preview::Image
        } else {
            self.text(digest, size).map_or(Preview::None, |text| Preview::Text(shown(text.trim_end())))
        };
        File { name: shown(name), address: self.address(digest), size, preview }
    }

    pub fn files(&mut self, pieces: &[Piece]) -> Vec<File> {
        pieces.iter().map(|piece| self.file(piece.name.as_str(), piece.digest, piece.size)).collect()
    }

    pub fn content(&mut self, label: String, Content { words, pieces }: &Content) -> Material {
        Material { label, from: None, words: shown(words.trim_end()), files: self.files(pieces) }
    }

    pub fn material(&mut self, MaterialView { label, words, pieces }: &MaterialView) -> Material {
        let files = pieces.iter().map(|piece| self.file(&piece.name, piece.digest, piece.size)).collect();
        let label = match label.split_once(' ') {
            Some(("from", phase)) if phase.contains('-') => format!("From “{}”", title(phase)),
            Some(("carried", key)) => title(key),
            None => title(label),
            _ => label.clone(),
        };
        Material { label, from: None, words: shown(words.trim_end()), files }
    }

    pub fn delivered(&mut self, label: String, Delivered { by, at, content, .. }: &Delivered) -> Material {
        Material { from: Some((by.to_string(), *at)), ..self.content(label, content) }
    }
}

/// What a run was handed, each with a label.
pub fn handed(start: &Start) -> impl Iterator<Item = (String, &Content)> {
    let items = start.carried.iter().filter_map(|item| Some((title(&item.key), item.content.as_ref()?)));
    items.chain([("With the request".to_owned(), &start.content)]).filter(|(_, content)| !content.is_empty())
}
