//! Tells a live runner from a crashed one. The kernel drops a file lock when its process dies, so
//! there is no expiry to wait for.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Error, at};
use crate::event::Epoch;

pub struct Lease {
    pub epoch: Epoch,
    folder: PathBuf,
    _held: File,
}

impl Lease {
    pub fn take(state_folder: &Path) -> Result<Self, Error> {
        let folder = state_folder.join("leases");
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        // 53 bits, so that any JSON reader keeps the number exact.
        let epoch =
            Epoch(getrandom::u64().map_err(|error| at(&folder)(std::io::Error::other(error.to_string())))? >> 11);
        let path = folder.join(epoch.0.to_string());
        let held = File::create_new(&path).and_then(|file| file.lock().map(|()| file)).map_err(at(&path))?;
        Ok(Self { epoch, folder, _held: held })
    }

    /// When in doubt it says yes, since work must not be repeated on a guess.
    pub fn is_live(&self, epoch: Epoch) -> bool {
        let path = || self.folder.join(epoch.0.to_string());
        epoch == self.epoch
            || match File::open(path()).map(|file| file.try_lock_shared()) {
                Ok(Ok(())) => {
                    let _ = fs::remove_file(path());
                    false
                }
                Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => true,
                Err(error) => error.kind() != ErrorKind::NotFound,
            }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(self.epoch.0.to_string()));
    }
}
