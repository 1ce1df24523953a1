//! Byte offsets as lines and columns. A line ends at LF, CRLF or CR.

use serde::Serialize;

/// Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Answers in logarithmic time, however long the line.
pub struct LineIndex {
    starts: Vec<u32>,
    /// The offset of every byte that continues a character.
    continuations: Vec<u32>,
    length: u32,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let starts = [0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect();
        let mut continuations = Vec::new();
        if !text.is_ascii() {
            continuations.extend((0..text.len()).filter(|&at| !text.is_char_boundary(at)).map(|at| at as u32));
        }
        Self { starts, continuations, length: text.len() as u32 }
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line(offset);
        Position { line: line as u32, column: self.characters(offset) - self.characters(self.starts[line - 1]) + 1 }
    }

    /// The offset at which a line starts.
    pub fn start(&self, line: u32) -> Option<u32> {
        self.starts.get((line as usize).checked_sub(1)?).copied()
    }

    /// How many characters come before `offset`.
    fn characters(&self, offset: u32) -> u32 {
        offset - self.continuations.partition_point(|&at| at < offset) as u32
    }

    /// The length in bytes of the line that holds `offset`.
    pub fn line_length(&self, offset: u32) -> u32 {
        let line = self.line(offset);
        self.starts.get(line).unwrap_or(&self.length) - self.starts[line - 1]
    }

    fn line(&self, offset: u32) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }
}
