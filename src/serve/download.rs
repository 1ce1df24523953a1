//! Sends a file so that nothing in it can run in a browser.

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::fs::File;
use tokio_util::io::ReaderStream;

use super::App;
use crate::digest::Digest;
use crate::event::RunId;
use crate::service::{Caller, Error, StoredPiece};

const BUFFER: usize = 256 << 10;
const IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
/// A browser shows these, and runs nothing in them.
pub const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const PLAIN: [&str; 4] = ["text/plain", "text/markdown", "text/x-markdown", "application/json"];

pub async fn piece(app: &App, caller: &Caller, run: RunId, digest: Digest) -> Result<Response, Error> {
    let StoredPiece { piece, path } = app.service.piece(caller, run, digest).await?;
    let (kind, disposition) = match piece.media.0.as_str() {
        picture if PICTURES.contains(&picture) => (picture, "inline"),
        text if PLAIN.contains(&text) => ("text/plain; charset=utf-8", "inline"),
        _ => ("application/octet-stream", "attachment"),
    };
    let name = piece.name.as_str().rsplit('/').next().unwrap_or_default();
    file(File::open(path).await?, kind, disposition, name).await
}

pub async fn export(app: &App, caller: &Caller, run: RunId) -> Result<Response, Error> {
    let archive = File::from_std(app.service.export(caller, run).await?);
    file(archive, "application/x-tar", "attachment", &format!("run-{run}.tar")).await
}

async fn file(file: File, kind: &str, disposition: &str, name: &str) -> Result<Response, Error> {
    let headers = [
        (CONTENT_TYPE, kind.to_owned()),
        (CONTENT_LENGTH, file.metadata().await?.len().to_string()),
        (CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{}", utf8_percent_encode(name, IN_A_NAME))),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(file, BUFFER))).into_response())
}
