//! What a command prints, gathered while it runs.

use std::fs::File;
use std::io::{self, Write as _};
use std::path::Path;

use tokio::net::unix::pipe::Receiver;

use super::Line;
use crate::message::{MOST_WORDS, remove_credentials};

const MOST_PRINTED: u64 = 1 << 30;
const TAIL: usize = 2000;

#[derive(Default)]
pub struct Output {
    /// All of it, or its end if it is longer than words may be.
    pub bytes: Vec<u8>,
    /// All that came before `bytes`, if that is wanted.
    pub earlier: Option<File>,
    length: u64,
    shown_on: Option<(Line, encoding_rs::Decoder)>,
}

impl Output {
    /// Output that is also the job's progress.
    pub fn shown_on(line: Line) -> Self {
        Self { shown_on: Some((line, encoding_rs::UTF_8.new_decoder())), ..Self::default() }
    }

    /// Reads until every writer has gone. What memory should not hold goes to a file in `spill`, or is dropped.
    pub async fn gather(&mut self, pipe: &Receiver, spill: Option<&Path>) -> io::Result<()> {
        loop {
            pipe.readable().await?;
            if self.take(|chunk| pipe.try_read(chunk), spill)? == Some(0) {
                return Ok(());
            }
            tokio::task::consume_budget().await;
        }
    }

    /// Takes what is in the pipe now, however long the runner was kept from looking.
    pub fn drain(&mut self, pipe: &Receiver, spill: Option<&Path>) -> io::Result<()> {
        let end = self.length + rustix::io::ioctl_fionread(pipe)?;
        while self.length < end && self.take(|chunk| Ok(rustix::io::read(pipe, chunk)?), spill)? > Some(0) {}
        Ok(())
    }

    /// How many bytes one read gave, or `None` if there were none to be had yet.
    fn take(
        &mut self,
        read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
        spill: Option<&Path>,
    ) -> io::Result<Option<usize>> {
        let mut chunk = [0; 16 << 10];
        let count = match read(&mut chunk) {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                return Ok(None);
            }
            outcome => outcome?,
        };
        self.length += count as u64;
        if self.length > MOST_PRINTED {
            return Err(io::Error::other("it printed more than 1 GiB; large results belong in out/"));
        }
        self.bytes.extend(&chunk[..count]);
        if let Some((line, decoder)) = &mut self.shown_on {
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(count).unwrap_or_default());
            let _ = decoder.decode_to_string(&chunk[..count], &mut text, false);
            line.progress(&text);
        }
        if self.bytes.len() > 3 * MOST_WORDS {
            let old = self.bytes.drain(..2 * MOST_WORDS);
            if let Some(folder) = spill {
                let file = self.earlier.take().map_or_else(|| tempfile::tempfile_in(folder), Ok)?;
                self.earlier.insert(file).write_all(old.as_slice())?;
            }
        }
        Ok(Some(count))
    }

    /// Its last lines. Credentials go before it is cut short, so that none is parted from what gives it away.
    pub fn tail(&self) -> String {
        let mut text = String::from_utf8_lossy(&self.bytes).into_owned();
        remove_credentials(&mut text);
        text[text.floor_char_boundary(text.len().saturating_sub(TAIL))..].trim().to_owned()
    }
}
