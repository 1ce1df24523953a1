//! Reads a request's body within the limits: text, or a multipart form whose files become pieces.

use std::io;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest as _, Multipart, Request};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use futures_util::{StreamExt as _, TryStreamExt as _};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::App;
use crate::event::{Piece, PieceName};
use crate::service::{Caller, Error};

/// Room for a message of the greatest length, with every byte escaped.
pub const MOST_TEXT: usize = 8 << 20;
const MOST_PARTS: usize = 2000;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// On a file's part, this header says that it is a program.
const EXECUTABLE: &str = "aproc-executable";

#[derive(Default)]
pub struct Form {
    pub fields: Vec<(String, String)>,
    /// Each with the name of its field.
    pub files: Vec<(String, Piece)>,
}

/// A body that fails once it has passed `most` bytes, or has stopped coming.
fn bounded(request: Request, most: u64, too_large: impl Fn() -> Error + Send + 'static) -> Result<Request, Error> {
    let declared = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared.is_some_and(|length| length > most) {
        return Err(too_large());
    }
    Ok(request.map(|body| {
        let start = (body.into_data_stream(), 0, too_large);
        Body::from_stream(futures_util::stream::try_unfold(start, move |(mut chunks, read, too_large)| async move {
            let cut = |why: &dyn std::fmt::Display| Error::Bad(format!("the request was cut short: {why}"));
            let chunk = tokio::time::timeout(LONGEST_PAUSE, chunks.next()).await.map_err(|why| cut(&why))?;
            let Some(chunk) = chunk.transpose().map_err(|why| cut(&why))? else { return Ok(None) };
            let read = read + chunk.len() as u64;
            if read > most { Err(too_large()) } else { Ok(Some((chunk, (chunks, read, too_large)))) }
        }))
    }))
}

/// The error that [`bounded`] raised, if that is the cause.
fn unreadable(error: &(dyn std::error::Error + 'static)) -> Error {
    let causes = || std::iter::successors(Some(error), |error| error.source());
    match causes().find_map(|cause| cause.downcast_ref()) {
        Some(Error::TooLarge(why)) => Error::TooLarge(why.clone()),
        _ => Error::Bad(format!("the body cannot be read: {}", causes().last().unwrap_or(error))),
    }
}

fn too_much_text() -> Error {
    Error::TooLarge(format!("a request holds at most {} MiB of text; attach more as a file", MOST_TEXT >> 20))
}

/// A body of at most `most` bytes.
pub async fn bytes(request: Request, most: usize) -> Result<Bytes, Error> {
    let too_large = move || match most {
        MOST_TEXT => too_much_text(),
        _ => Error::TooLarge(format!("this request holds at most {most} bytes")),
    };
    let body = bounded(request, most as u64, too_large)?.into_body();
    axum::body::to_bytes(body, usize::MAX).await.map_err(|error| unreadable(&error))
}

pub fn is_multipart(request: &Request) -> bool {
    request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/form-data"))
}

impl Form {
    /// `vet` sees the fields that came before the first file, and can refuse before any file is kept.
    pub async fn read(
        app: &App,
        caller: &Caller,
        request: Request,
        vet: impl Fn(&Self) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let (_seat, most) = (app.service.seat(caller)?, app.options.most_uploaded);
        let too_large = move || Error::TooLarge(format!("a request holds at most {} MiB of files", most >> 20));
        let mut request = bounded(request, most.saturating_add(MOST_TEXT as u64), too_large)?;
        DefaultBodyLimit::disable().apply(&mut request);
        let mut parts = Multipart::from_request(request, &()).await.map_err(|why| Error::Bad(why.body_text()))?;
        let (mut form, mut text_left, mut files_left) = (Self::default(), MOST_TEXT, most);
        let failed = |error: MultipartError| unreadable(&error);
        for _ in 0..=MOST_PARTS {
            let Some(mut part) = parts.next_field().await.map_err(failed)? else { return Ok(form) };
            let field = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                // A browser sends a file input that was left empty.
                Some(name) if name.is_empty() => {}
                Some(name) => {
                    if form.files.is_empty() {
                        app.service.admit(caller).and_then(|()| vet(&form))?;
                    }
                    let name = PieceName::try_from(name).map_err(|why| Error::Bad(why.to_string()))?;
                    if form.files_of(&field).any(|piece| piece.name == name) {
                        return Err(Error::Bad(format!("two files are both named {name}; rename one")));
                    }
                    let piece = keep(app, name, part)?;
                    files_left = files_left.checked_sub(piece.size).ok_or_else(too_large)?;
                    form.files.push((field, piece));
                }
                None => {
                    let mut text = Vec::new();
                    while let Some(chunk) = part.chunk().await.map_err(failed)? {
                        text_left = text_left.checked_sub(chunk.len()).ok_or_else(too_much_text)?;
                        text.extend_from_slice(&chunk);
                    }
                    let text = String::from_utf8(text).map_err(|_| Error::Bad(format!("{field:?} is not UTF-8")))?;
                    form.fields.push((field, text));
                }
            }
        }
        Err(Error::TooLarge(format!("a request holds at most {MOST_PARTS} fields and files")))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.iter().find(|(field, _)| field == name).map(|(_, text)| text.as_str())
    }

    pub fn files_of(&self, name: &str) -> impl Iterator<Item = &Piece> {
        self.files.iter().filter(move |(field, _)| field == name).map(|(_, piece)| piece)
    }
}

fn keep(app: &App, name: PieceName, part: Field<'_>) -> Result<Piece, Error> {
    let executable = part.headers().get(EXECUTABLE).is_some_and(|value| value == "true");
    let source = SyncIoBridge::new(StreamReader::new(part.map_err(io::Error::other)));
    let kept = tokio::task::block_in_place(|| app.service.pieces().keep(name, source));
    kept.map(|piece| Piece { executable, ..piece }).map_err(|error| match error.downcast::<MultipartError>() {
        Ok(error) => unreadable(&error),
        Err(error) => error.into(),
    })
}
