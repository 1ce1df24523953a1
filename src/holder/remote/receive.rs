//! Reads a response within bounds: whole, as server-sent events, or into the store.

use std::io;
use std::time::Duration;

use futures_util::TryStreamExt as _;
use mime_guess::Mime;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, Response, Url};
use serde::de::DeserializeOwned;
use tokio::task::spawn_blocking;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::discretion::holds_key;
use super::{Polling, Remote, Trouble, client_for};
use crate::event::{Fault, Piece, PieceName};
use crate::holder::fetch;

const LARGEST_REPLY: u64 = 128 << 20;
const LARGEST_FILE: u64 = 16 << 30;

pub fn media_type(response: &Response) -> Option<Mime> {
    response.headers().get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()
}

pub fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(value).ok()?.timestamp();
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    };
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// A name for a file that came with none. A piece's type is read from its extension.
pub fn name_for(stem: &str, media: &str) -> String {
    let subtype = media.split(['/', '+', ';']).nth(1).unwrap_or_default().trim();
    match if subtype == "plain" { "txt" } else { subtype } {
        extension if !stem.contains('.') && !mime_guess::from_ext(extension).is_empty() => {
            format!("{stem}.{extension}")
        }
        _ => stem.to_owned(),
    }
}

fn within_bounds(size: u64) -> Result<(), Trouble> {
    match size > LARGEST_REPLY {
        true => Err(Trouble::bad_reply(format!("its reply is larger than {} MiB", LARGEST_REPLY >> 20))),
        false => Ok(()),
    }
}

impl Remote {
    pub async fn text(&self, mut response: Response, media: Option<&Mime>) -> Result<String, Trouble> {
        within_bounds(response.content_length().unwrap_or(0))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            within_bounds(bytes.len() as u64)?;
        }
        fetch::decoded(&bytes, media)
            .ok_or_else(|| Trouble::bad_reply("its reply is not in UTF-8, or in the encoding that its header names"))
    }

    pub async fn json<T: DeserializeOwned>(&self, response: Response) -> Result<T, Trouble> {
        self.parsed(&self.text(response, None).await?)
    }

    pub fn parsed<T: DeserializeOwned>(&self, json: &str) -> Result<T, Trouble> {
        serde_json::from_str(json)
            .map_err(|error| Trouble::bad_reply(format!("its reply cannot be read{}", self.quoted(&error.to_string()))))
    }

    /// Streams a response into the store.
    pub async fn keep_body(&self, name: PieceName, response: Response) -> Result<Piece, Trouble> {
        let too_large = format!("its file {name} is larger than {} GiB", LARGEST_FILE >> 30);
        if response.content_length().is_some_and(|size| size > LARGEST_FILE) {
            return Err(Trouble::bad_reply(too_large));
        }
        // Dropping this future drops `_reading`, which frees the thread from a response that has stalled.
        let (_reading, stopped) = tokio::sync::oneshot::channel::<()>();
        let chunks =
            futures_util::stream::try_unfold((response, stopped, 0), |(mut response, mut stopped, size)| async move {
                let chunk = tokio::select! {
                    chunk = response.chunk() => chunk.map_err(io::Error::other)?,
                    _ = &mut stopped => return Err(io::Error::from(io::ErrorKind::ConnectionAborted)),
                };
                let size = size + chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
                if size > LARGEST_FILE {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
                Ok(chunk.map(|chunk| (chunk, (response, stopped, size))))
            });
        let (mut lookout, holds_key) = (self.lookout(), holds_key(&name));
        let chunks = chunks.and_then(move |chunk| {
            std::future::ready(if lookout.sees_key(&chunk) {
                Err(io::ErrorKind::InvalidData.into())
            } else {
                Ok(chunk)
            })
        });
        let (source, pieces) =
            (SyncIoBridge::new(StreamReader::new(Box::pin(chunks.into_stream()))), self.pieces.clone());
        let kept = spawn_blocking(move || pieces.keep(name, source)).await.unwrap_or_else(|panic| Err(panic.into()));
        kept.map_err(|error| match error.downcast::<reqwest::Error>() {
            Ok(cut) => cut.into(),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Trouble::bad_reply(too_large),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => holds_key,
            Err(error) => Trouble::doubt(Fault::Crashed, format!("its reply could not be kept: {error}")),
        })
    }

    /// Fetches a file of a reply: with the key from the agent's own origin, and without from where `fetch` allows.
    pub async fn download(&self, name: PieceName, address: &str) -> Result<Piece, Trouble> {
        let url =
            self.url.join(address).map_err(|_| Trouble::bad_reply(format!("its file {name} has no sound address")))?;
        if !self.is_own(&url) && !fetch::is_allowed(&url, &self.fetchable) {
            return Err(Trouble::bad_reply(format!(
                "its file {name} is at {url}, which is neither its own address nor one that `fetch` under [run] lists"
            )));
        }
        let mut polling = Polling::new();
        loop {
            match self.try_download(&name, &url).await {
                Ok(piece) => return Ok(piece),
                Err(trouble) => {
                    let cause = format!("its file {name} could not be fetched: {}", trouble.cause);
                    polling.after_trouble(Trouble { cause, ..trouble }).await?;
                }
            }
        }
    }

    async fn try_download(&self, name: &PieceName, url: &Url) -> Result<Piece, Trouble> {
        let request = match self.is_own(url) {
            true => self.request(Method::GET, url.clone()).await?,
            false => client_for(url).await?.get(url.clone()),
        };
        self.keep_body(name.clone(), self.send(request).await?).await
    }
}

/// A response as server-sent events, read in one pass however long a line is.
pub struct Events {
    response: Response,
    buffer: Vec<u8>,
    /// Where the next line starts, and how far its end has been sought.
    start: usize,
    sought: usize,
    begun: Event,
    size: u64,
}

#[derive(Default)]
pub struct Event {
    pub id: String,
    pub name: String,
    pub data: String,
}

impl Events {
    pub fn is_type(media: Option<&Mime>) -> bool {
        media.is_some_and(|media| media.subtype() == "event-stream")
    }

    pub fn of(response: Response) -> Self {
        Self { response, buffer: Vec::new(), start: 0, sought: 0, begun: Event::default(), size: 0 }
    }

    /// An event that the stream ends inside is no event. Cancel-safe.
    pub async fn next(&mut self) -> Result<Option<Event>, Trouble> {
        while let Some(line) = self.line().await? {
            let line = str::from_utf8(&self.buffer[line]).map_err(|_| Trouble::bad_reply("its stream is not UTF-8"))?;
            let (line, event) = (line.strip_suffix('\r').unwrap_or(line), &mut self.begun);
            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field.trim_start_matches('\u{feff}') {
                "event" => event.name = value.to_owned(),
                "id" => event.id = value.to_owned(),
                "data" => event.data.extend([value, "\n"]),
                _ if !line.is_empty() => {}
                _ if event.data.pop().is_some() => return Ok(Some(std::mem::take(event))),
                _ => event.name.clear(),
            }
        }
        Ok(None)
    }

    async fn line(&mut self) -> Result<Option<std::ops::Range<usize>>, Trouble> {
        loop {
            if let Some(length) = memchr::memchr(b'\n', &self.buffer[self.sought..]) {
                let line = self.start..self.sought + length;
                self.sought += length + 1;
                self.start = self.sought;
                return Ok(Some(line));
            }
            self.buffer.drain(..self.start);
            (self.start, self.sought) = (0, self.buffer.len());
            let Some(chunk) = self.response.chunk().await? else { return Ok(None) };
            self.size += chunk.len() as u64;
            within_bounds(self.size)?;
            self.buffer.extend_from_slice(&chunk);
        }
    }
}
