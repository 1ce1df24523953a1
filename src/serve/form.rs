//! Reads a request's body within the limits: text, or a multipart form whose files become pieces.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest as _, Multipart, Request};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use futures_util::StreamExt as _;
use tokio::sync::mpsc;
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
    /// Why a file was not kept. The rest of the form was still read, so that it can be shown again.
    pub left_out: Option<String>,
}

/// How many more bytes of a body may be read. Bytes that go to disk are given back, so it bounds memory.
#[derive(Clone)]
struct Allowance(Arc<AtomicIsize>);

impl Allowance {
    fn of(bytes: usize) -> Self {
        Self(Arc::new(AtomicIsize::new(bytes as isize)))
    }

    fn take(&self, bytes: usize) -> bool {
        self.0.fetch_sub(bytes as isize, Ordering::Relaxed) >= bytes as isize
    }

    fn give_back(&self, bytes: usize) {
        self.0.fetch_add(bytes as isize, Ordering::Relaxed);
    }
}

fn declares_more(request: &Request, most: u64) -> bool {
    let declared = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    declared.is_some_and(|length| length > most)
}

/// A body that fails once it has used its allowance, or has stopped coming.
fn bounded(body: Body, most: usize, allowance: Allowance) -> Body {
    let start = (body.into_data_stream(), allowance);
    Body::from_stream(futures_util::stream::try_unfold(start, move |(mut chunks, allowance)| async move {
        let cut = |why: &dyn std::fmt::Display| Error::Bad(format!("the request was cut short: {why}"));
        let chunk = tokio::time::timeout(LONGEST_PAUSE, chunks.next()).await.map_err(|why| cut(&why))?;
        let Some(chunk) = chunk.transpose().map_err(|why| cut(&why))? else { return Ok(None) };
        if allowance.take(chunk.len()) { Ok(Some((chunk, (chunks, allowance)))) } else { Err(too_much_text(most)) }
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

fn too_much_text(most: usize) -> Error {
    Error::TooLarge(match most {
        MOST_TEXT => format!("a request holds at most {} MiB of text; attach more as a file", MOST_TEXT >> 20),
        _ => format!("this request holds at most {most} bytes"),
    })
}

/// A body of at most `most` bytes.
pub async fn bytes(request: Request, most: usize) -> Result<Bytes, Error> {
    if declares_more(&request, most as u64) {
        return Err(too_much_text(most));
    }
    let body = bounded(request.into_body(), most, Allowance::of(most));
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
        if declares_more(&request, most + MOST_TEXT as u64) {
            return Err(too_large());
        }
        let allowance = Allowance::of(MOST_TEXT);
        let mut request = request.map(|body| bounded(body, MOST_TEXT, allowance.clone()));
        DefaultBodyLimit::disable().apply(&mut request);
        let mut parts = Multipart::from_request(request, &()).await.map_err(|why| Error::Bad(why.body_text()))?;
        let (mut form, mut files_left) = (Self::default(), most);
        let failed = |error: MultipartError| unreadable(&error);
        for _ in 0..=MOST_PARTS {
            let Some(part) = parts.next_field().await.map_err(failed)? else { return Ok(form) };
            let field = part.name().unwrap_or_default().to_owned();
            match part.file_name().map(str::to_owned) {
                // A browser sends a file input that was left empty.
                Some(name) if name.is_empty() => {}
                Some(name) => {
                    if form.files.is_empty() {
                        app.service.admit(caller).and_then(|()| vet(&form))?;
                    }
                    let name = PieceName::try_from(name).map_err(|why| why.to_string()).and_then(|name| {
                        let is_taken = form.files_of(&field).any(|piece| piece.name == name);
                        if is_taken { Err(format!("two files are both named {name}; rename one")) } else { Ok(name) }
                    });
                    let Ok(name) = name else {
                        form.left_out = name.err();
                        let size = discard(part, files_left, &allowance).await?;
                        files_left = files_left.checked_sub(size).ok_or_else(too_large)?;
                        continue;
                    };
                    let piece = keep(app, name, part, files_left, &allowance).await?.ok_or_else(too_large)?;
                    files_left -= piece.size;
                    form.files.push((field, piece));
                }
                None => {
                    let text = String::from_utf8(part.bytes().await.map_err(failed)?.into());
                    let text = text.map_err(|_| Error::Bad(format!("{field:?} is not UTF-8")))?;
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

/// Says how many bytes there were, and stops once that is more than `most`.
async fn discard(mut part: Field<'_>, most: u64, allowance: &Allowance) -> Result<u64, Error> {
    let mut size = 0;
    while let Some(chunk) = part.chunk().await.map_err(|error| unreadable(&error))?.filter(|_| size <= most) {
        allowance.give_back(chunk.len());
        size += chunk.len() as u64;
    }
    Ok(size)
}

/// The connection is read by the task that calls this, so the file must be written by another.
/// `None` if it has more than `most` bytes.
async fn keep(
    app: &App,
    name: PieceName,
    mut part: Field<'_>,
    most: u64,
    allowance: &Allowance,
) -> Result<Option<Piece>, Error> {
    let executable = part.headers().get(EXECUTABLE).is_some_and(|value| value == "true");
    // `None` marks the end, so that a file that was cut short is not kept.
    let (sender, mut receiver) = mpsc::channel::<Option<Bytes>>(4);
    let chunks = futures_util::stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|sent| sent.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof)).transpose())
    });
    let source = SyncIoBridge::new(StreamReader::new(chunks.fuse()));
    let (pieces, mut size) = (app.service.pieces(), 0);
    let keeping = tokio::task::spawn_blocking(move || pieces.keep(name, source));
    loop {
        let chunk = part.chunk().await.map_err(|error| unreadable(&error))?;
        let (length, is_last) = (chunk.as_ref().map_or(0, Bytes::len), chunk.is_none());
        allowance.give_back(length);
        size += length as u64;
        if size > most {
            return Ok(None);
        } else if sender.send(chunk).await.is_err() || is_last {
            return Ok(Some(Piece { executable, ..keeping.await.map_err(io::Error::other)?? }));
        }
    }
}
