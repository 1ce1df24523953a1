//! Pieces, kept byte for byte under their digests. They are streamed, and never held in memory.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest as _, Sha256};

use super::{Error, at};
use crate::digest::Digest;
use crate::event::{Piece, PieceName};
use crate::plan::MediaType;

const BUFFER: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Pieces {
    folder: PathBuf,
}

impl Pieces {
    pub fn new(state_folder: &Path) -> Self {
        Self { folder: state_folder.join("pieces") }
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(digest.hex())
    }

    /// Keeps all that `source` yields. The piece is on disk when this returns.
    pub fn keep(&self, name: PieceName, source: impl Read) -> io::Result<Piece> {
        let piece = self.place(name, source)?;
        self.sync().map(|()| piece)
    }

    fn sync(&self) -> io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }

    fn place(&self, name: PieceName, source: impl Read) -> io::Result<Piece> {
        fs::create_dir_all(&self.folder)?;
        let mut staged = tempfile::Builder::new().prefix("incoming-").tempfile_in(&self.folder)?;
        let (digest, size) = copy_hashing(source, &mut staged)?;
        staged.as_file().set_permissions(Permissions::from_mode(0o400))?;
        staged.as_file().sync_data()?;
        staged.persist(self.path(digest))?;
        Ok(Piece { media: media_type(&name, &self.path(digest))?, name, digest, size, executable: false })
    }

    pub fn keep_files(&self, files: Vec<(PieceName, PathBuf)>) -> Result<Vec<Piece>, Error> {
        let place = |name, path: &Path| {
            let file = File::open(path)?;
            let executable = file.metadata()?.permissions().mode() & 0o100 != 0;
            Ok(Piece { executable, ..self.place(name, file)? })
        };
        let pieces: Vec<_> =
            files.into_iter().map(|(name, path)| place(name, &path).map_err(at(&path))).collect::<Result<_, _>>()?;
        if !pieces.is_empty() {
            self.sync().map_err(at(&self.folder))?;
        }
        Ok(pieces)
    }

    /// Every file in the store, with when it was last stored.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, SystemTime)> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?)))
    }

    /// Writes a piece out, and fails if it is no longer what the record says.
    pub fn copy_to(&self, piece: &Piece, sink: impl Write) -> io::Result<()> {
        let explain = |why: &str| io::Error::other(format!("the stored piece {} ({}) {why}", piece.name, piece.digest));
        let source =
            File::open(self.path(piece.digest)).map_err(|error| explain(&format!("cannot be read: {error}")))?;
        let (digest, _) = copy_hashing(source, sink)?;
        if digest == piece.digest { Ok(()) } else { Err(explain("was altered")) }
    }

    /// Lays a copy in a folder, so that nothing done to it can reach the stored piece.
    pub fn lay(&self, piece: &Piece, folder: &Path) -> io::Result<()> {
        let path = folder.join(piece.name.as_str());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if piece.executable { 0o777 } else { 0o666 };
        self.copy_to(piece, File::options().write(true).create_new(true).mode(mode).open(path)?)
    }

    pub fn digest_of(path: &Path) -> io::Result<Digest> {
        Ok(copy_hashing(File::open(path)?, io::sink())?.0)
    }
}

fn copy_hashing(source: impl Read, sink: impl Write) -> io::Result<(Digest, u64)> {
    struct Hashing<W>(W, Sha256);
    impl<W: Write> Write for Hashing<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
        }

        fn flush(&mut self) -> io::Result<()> {
            self.0.flush()
        }
    }
    let mut hashing = Hashing(sink, Sha256::new());
    let size = io::copy(&mut BufReader::with_capacity(BUFFER, source), &mut hashing)?;
    Ok((Digest(hashing.1.finalize().into()), size))
}

/// By the name's extension. A file named as JSON counts as JSON only if it parses.
fn media_type(name: &PieceName, path: &Path) -> io::Result<MediaType> {
    const UNKNOWN: &str = "application/octet-stream";
    let named = mime_guess::from_path(name.as_str()).first_raw().unwrap_or(UNKNOWN);
    let parses = || {
        io::Result::Ok(serde_json::from_reader::<_, serde::de::IgnoredAny>(BufReader::new(File::open(path)?)).is_ok())
    };
    Ok(MediaType(if named.ends_with("json") && !parses()? { UNKNOWN } else { named }.to_lowercase()))
}
