//! Request bodies with files in them. A file is streamed from the store, and never held in memory.

use std::io::{self, BufWriter, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use futures_util::{StreamExt as _, stream};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::multipart::Part;
use reqwest::{Body, RequestBuilder};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::{Remote, Trouble};
use crate::event::{Fault, Piece};
use crate::holder::fetch;

const CHUNK: usize = 64 << 10;
/// The most text from files that one prompt holds.
const MOST_INLINED: u64 = 2 << 20;

/// Places in a JSON body that are filled with pieces, in base64, as it is sent.
#[derive(Default)]
pub struct Holes {
    /// Random, so that nobody's words can hold it.
    mark: String,
    pieces: Vec<Piece>,
}

impl Holes {
    /// What stands for the piece in a string. Holes must stand in the body in the order that they are made.
    pub fn of(&mut self, piece: &Piece) -> String {
        if self.mark.is_empty() {
            self.mark = a2a::new_message_id();
        }
        self.pieces.push(piece.clone());
        self.mark.clone()
    }
}

impl Remote {
    pub fn with_json(&self, request: RequestBuilder, body: &impl Serialize, holes: Holes) -> RequestBuilder {
        let mut json = Vec::with_capacity(4096);
        serde_json::to_writer(&mut json, body).expect("a request has only string keys");
        let request = request.header(CONTENT_TYPE, "application/json");
        let Holes { mark, pieces } = holes;
        if pieces.is_empty() {
            return request.body(json);
        }
        let filled: u64 = pieces.iter().map(|piece| piece.size.div_ceil(3) * 4).sum();
        // Many small servers cannot read a body whose length is not given.
        let length = (json.len() - pieces.len() * mark.len()) as u64 + filled;
        let store = self.pieces.clone();
        request.header(CONTENT_LENGTH, length).body(written_by(move |out| {
            let mut from = 0;
            for (hole, piece) in memchr::memmem::find_iter(&json, &mark).zip(&pieces) {
                out.write_all(&json[from..hole])?;
                let mut encoder = EncoderWriter::new(&mut *out, &BASE64_STANDARD);
                store.copy_to(piece, &mut encoder)?;
                encoder.finish()?;
                from = hole + mark.len();
            }
            out.write_all(&json[from..])
        }))
    }

    pub fn part(&self, piece: &Piece) -> Result<Part, Trouble> {
        let (store, sent) = (self.pieces.clone(), piece.clone());
        let part = Part::stream_with_length(written_by(move |out| store.copy_to(&sent, out)), piece.size);
        Ok(part.file_name(piece.name.to_string()).mime_str(&piece.media.0)?)
    }

    /// The text of each file, for an agent that takes no attachments. None is ever left out.
    pub async fn inlined(&self, files: Vec<Piece>) -> Result<Vec<(Piece, String)>, Trouble> {
        if files.is_empty() {
            return Ok(Vec::new());
        } else if files.iter().map(|piece| piece.size).sum::<u64>() > MOST_INLINED {
            let largest = files.iter().max_by_key(|piece| piece.size).map_or("", |piece| piece.name.as_str());
            let limit = format!("it takes files only as text, and at most {} MiB in all", MOST_INLINED >> 20);
            return Err(Trouble::unfit(Fault::Input, format!("{limit}; the largest here is {largest}")));
        }
        let store = self.pieces.clone();
        let read = move |piece: Piece| {
            let mut bytes = Vec::new();
            store.copy_to(&piece, &mut bytes).map_err(|error| Trouble::unfit(Fault::Input, error))?;
            match fetch::decoded(&bytes, None) {
                Some(text) if !text.contains('\0') && piece.media.0 != "application/pdf" => Ok((piece, text)),
                _ => Err(Trouble::unfit(
                    Fault::Input,
                    format!("it cannot take the file {} ({}), which is not UTF-8 text", piece.name, piece.media),
                )),
            }
        };
        let read = spawn_blocking(move || files.into_iter().map(read).collect()).await;
        read.map_err(|panic| Trouble::unfit(Fault::Internal, panic))?
    }
}

/// A body that `write` makes on another thread, from when it is first read and no faster than it is sent.
fn written_by(write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static) -> Body {
    struct Chunks(mpsc::Sender<io::Result<Vec<u8>>>);
    impl Write for Chunks {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.blocking_send(Ok(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let start = async {
        let (sender, mut chunks) = mpsc::channel(2);
        spawn_blocking(move || {
            let mut out = BufWriter::with_capacity(CHUNK, Chunks(sender.clone()));
            if let Err(error) = write(&mut out).and_then(|()| out.flush()) {
                let _ = sender.blocking_send(Err(error));
            }
        });
        stream::poll_fn(move |context| chunks.poll_recv(context))
    };
    Body::wrap_stream(stream::once(start).flatten())
}
