//! Work that one memory replica does at a time.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use guildhall_config::Home;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use crate::Error;

const WAIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(20);

/// A lock of the kernel's, on a file in the home. It ends with its process.
pub struct ReplicaLock {
    file: PathBuf,
    /// This replica's own callers queue here, and do not poll.
    local: Mutex<()>,
}

pub struct Held<'a> {
    _file: File,
    _local: MutexGuard<'a, ()>,
}

impl ReplicaLock {
    pub fn new(home: &Home, name: &str) -> Self {
        Self { file: home.locks().join(name), local: Mutex::default() }
    }

    pub async fn take(&self) -> Result<Held<'_>, Error> {
        let (local, deadline) = (self.local.lock().await, Instant::now() + WAIT);
        let open = || File::options().append(true).create(true).open(&self.file);
        let file = self
            .file
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| open())
            .map_err(Error::at(&self.file))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Held { _file: file, _local: local }),
                Err(TryLockError::Error(error)) => return Err(Error::at(&self.file)(error)),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => sleep(POLL).await,
                Err(TryLockError::WouldBlock) => {
                    let why =
                        format!("another memory replica has held {} for five minutes; restart it", self.file.display());
                    return Err(Error::Precondition(why));
                }
            }
        }
    }
}
