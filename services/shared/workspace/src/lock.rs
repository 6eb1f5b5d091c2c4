//! One writer of a file at a time, whichever service or replica it is in.
//!
//! The locks are the kernel's, on files in the home, which all who write workspaces mount. So a lock ends with its
//! process, and a writer that was only paused never loses its lock.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use guildhall_config::Home;

/// Files share this many locks, so that no lock file ever has to be removed.
const LOCKS: u8 = 64;
const TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(2);

/// Held from reading files to replacing them. Dropping it lets the next writer in.
#[derive(Debug)]
pub struct WriteLock {
    _held: Vec<File>,
}

impl WriteLock {
    /// Blocks until no other writer has any of these files, which need not exist.
    pub fn on(home: &Home, files: impl IntoIterator<Item = PathBuf>) -> io::Result<Self> {
        let number = |file: PathBuf| {
            // Some file systems take a name in any letter case and Unicode form.
            let name: String = real_path(&file).to_string_lossy().nfkd().collect();
            Sha256::digest(name.to_uppercase())[0] % LOCKS
        };
        // Every writer takes its locks in one order, so no two wait for each other.
        let numbers: BTreeSet<u8> = files.into_iter().map(number).collect();
        let (folder, deadline) = (home.locks(), Instant::now() + TIMEOUT);
        let held = numbers.into_iter().map(|number| take(&folder, number, deadline)).collect::<io::Result<_>>();
        let explain = |cause| io::Error::other(format!("its lock in the home's data/locks can't be taken: {cause}"));
        Ok(Self { _held: held.map_err(explain)? })
    }
}

fn take(folder: &Path, number: u8, deadline: Instant) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::options().append(true).create(true).open(folder.join(number.to_string()))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL),
            Err(TryLockError::WouldBlock) => return Err(io::Error::other("another writer holds it; try again")),
        }
    }
}

/// Where a path really is, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let existing =
        path.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    existing.map_or_else(|| path.to_owned(), |real| real.components().collect())
}
