//! JSON-RPC, a line at a time. Reading and writing go on together, so that neither side's full pipe stops the other.

use std::collections::VecDeque;
use std::io;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, BufReader};

use super::wire::{Frame, RpcError};

const MOST_LINE: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it ended before it had answered")]
    Ended,
    #[error("it sent a line of more than 32 MiB; large results belong in files")]
    TooLong,
    #[error("what it sent is not the Agent Client Protocol: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it speaks version {0} of the Agent Client Protocol, and only version 1 is spoken here")]
    Version(u16),
    #[error("it answered with an error: {0}")]
    Answered(#[from] RpcError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct Channel<R, W> {
    from: BufReader<R>,
    to: W,
    line: Vec<u8>,
    unsent: VecDeque<u8>,
    last_id: u64,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> Channel<R, W> {
    pub fn new(from: R, to: W) -> Self {
        Self { from: BufReader::new(from), to, line: Vec::new(), unsent: VecDeque::new(), last_id: 0 }
    }

    /// Returns the id that the response will have.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.queue(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id.into()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.queue(json!({"method": method, "params": params}));
    }

    pub fn respond(&mut self, id: &Value, result: Value) {
        self.queue(json!({"id": id, "result": result}));
    }

    pub fn refuse(&mut self, id: &Value, code: i64, message: &str) {
        self.queue(json!({"id": id, "error": {"code": code, "message": message}}));
    }

    fn queue(&mut self, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        self.unsent.extend(format!("{frame}\n").as_bytes());
    }

    /// Sends what is queued while it waits for the next frame. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Frame, Error> {
        loop {
            let mut bounded = (&mut self.from).take((MOST_LINE + 1).saturating_sub(self.line.len()) as u64);
            tokio::select! {
                biased;
                written = self.to.write(self.unsent.as_slices().0), if !self.unsent.is_empty() => match written {
                    Ok(count) => drop(self.unsent.drain(..count)),
                    // What it wrote before it stopped listening is still to be read.
                    Err(_) => self.unsent.clear(),
                },
                // An agent that asks and never reads the answers must not fill the memory with them.
                read = bounded.read_until(b'\n', &mut self.line), if self.unsent.len() <= MOST_LINE => {
                    read?;
                    let line = std::mem::take(&mut self.line);
                    match line.trim_ascii_start().first() {
                        _ if line.len() > MOST_LINE => return Err(Error::TooLong),
                        _ if line.is_empty() => return Err(Error::Ended),
                        Some(b'{') => return Ok(serde_json::from_slice(&line)?),
                        // Launchers print banners.
                        _ => tokio::task::consume_budget().await,
                    }
                }
            }
        }
    }
}
