//! The keys that sign closes: one PKCS #8 file for each person who has one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use ed25519_dalek::SigningKey;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey as _, EncodePrivateKey as _, KeypairBytes};

use super::{Error, at};
use crate::engine::role_key;
use crate::record::OwnerKey;

pub struct Keys {
    folder: PathBuf,
    by_file: HashMap<PathBuf, OwnerKey>,
}

impl Keys {
    /// Reads them all, so that a bad one is found before a run needs it to close.
    pub fn read(state_folder: &Path) -> Result<Self, Error> {
        let folder = Self::folder(state_folder);
        let files = fs::read_dir(&folder).into_iter().flatten().flatten();
        let files =
            files.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"._")).map(|entry| entry.path());
        let read = |path: PathBuf| {
            let not_a_key = |_| io::Error::other("this is not an Ed25519 private key in PKCS #8 PEM");
            let key = fs::read_to_string(&path).and_then(|pem| SigningKey::from_pkcs8_pem(&pem).map_err(not_a_key));
            Ok((path.clone(), OwnerKey(key.map_err(at(&path))?)))
        };
        let by_file = files
            .filter(|path| path.extension().is_some_and(|pem| pem == "pem"))
            .map(read)
            .collect::<Result<_, Error>>()?;
        Ok(Self { folder, by_file })
    }

    pub fn folder(state_folder: &Path) -> PathBuf {
        state_folder.join("keys")
    }

    pub fn is_empty(&self) -> bool {
        self.by_file.is_empty()
    }

    pub fn path(&self, person: &str) -> PathBuf {
        self.folder.join(role_key(person).replace('%', "%25").replace('/', "%2F") + ".pem")
    }

    pub fn of(&self, person: &str) -> Option<&OwnerKey> {
        self.by_file.get(&self.path(person))
    }

    /// Makes a key, readable by this user alone. It never replaces one.
    pub fn make(&self, person: &str) -> Result<OwnerKey, Error> {
        let path = self.path(person);
        let make = || {
            let mut secret_key = [0; 32];
            getrandom::fill(&mut secret_key).map_err(|error| io::Error::other(error.to_string()))?;
            // With no public half, this is the form that OpenSSL also reads.
            let pem = KeypairBytes { secret_key, public_key: None }
                .to_pkcs8_pem(LineEnding::LF)
                .map_err(|error| io::Error::other(error.to_string()))?;
            fs::create_dir_all(&self.folder)?;
            let mut staged = tempfile::NamedTempFile::new_in(&self.folder)?;
            staged.write_all(pem.as_bytes()).and_then(|()| staged.as_file().sync_all())?;
            staged.persist_noclobber(&path)?;
            File::open(&self.folder)?.sync_all()?;
            Ok(OwnerKey(SigningKey::from_bytes(&secret_key)))
        };
        make().map_err(at(&path))
    }
}
