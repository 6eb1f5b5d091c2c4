//! The config on disk: one writer at a time, and never half written.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guildhall_config::{ConfigError, ConfigErrors, Document, Home, read_text};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::{VersionError, masks};

const LOCK_WAIT: Duration = Duration::from_secs(60);
const LOCK_POLL: Duration = Duration::from_millis(10);
/// As many as there are stored versions.
const COPIES_KEPT: usize = 500;

/// The config file and `.env` at one moment.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct FileSnapshot {
    pub text: Result<String, ConfigError>,
    pub env_digest: String,
}

#[derive(Clone)]
pub(super) struct ConfigFile {
    home: Home,
}

impl ConfigFile {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone() }
    }

    pub fn read(&self) -> FileSnapshot {
        let env = read_text(&self.home.env_file()).unwrap_or_default();
        // The services read `.env` and the catalogue again at each version, so a change of either must make one.
        let updated = fs::metadata(self.home.catalogue_file()).and_then(|about| about.modified());
        let updated = updated.map(|time| format!("{time:?}")).unwrap_or_default();
        FileSnapshot { text: read_text(&self.home.config_file()), env_digest: digest(&(env + &updated)) }
    }

    pub fn workflow_agents(&self) -> Vec<String> {
        crate::lint::workflow_agents(&self.home)
    }

    /// Keeps other routers and commands out until the result is dropped. The lock is on the folder, since each
    /// save replaces the file.
    pub fn lock(&self) -> Result<File, VersionError> {
        let folder = File::open(self.home.root()).map_err(|cause| match self.read().text {
            Err(missing) => VersionError::Invalid(missing.into()),
            Ok(_) => self.failure(cause),
        })?;
        let deadline = Instant::now() + LOCK_WAIT;
        // Some network file systems have no locks. The stored version's number still keeps routers apart there.
        while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
            if Instant::now() > deadline {
                return Err(VersionError::Overtaken);
            }
            std::thread::sleep(LOCK_POLL);
        }
        Ok(folder)
    }

    /// Replaces the file in one step, unless an editor, which takes no lock, has saved it since it was read.
    pub fn replace(&self, read: &FileSnapshot, text: &str) -> Result<(), VersionError> {
        // A linked file is replaced where it really is, and stays linked.
        let path = fs::canonicalize(self.home.config_file()).unwrap_or_else(|_| self.home.config_file());
        let draft = draft_of(&path, text).map_err(|cause| self.failure(cause))?;
        if self.read().text != read.text {
            return Err(VersionError::Overtaken);
        }
        draft.persist(&path).map_err(|error| self.failure(error.error))?;
        Ok(())
    }

    /// Replaces `.env` in one step with what `change` makes of it. The caller holds the lock.
    pub fn change_env(&self, change: impl FnOnce(String) -> String) -> Result<(), VersionError> {
        let path = fs::canonicalize(self.home.env_file()).unwrap_or_else(|_| self.home.env_file());
        let text = if path.exists() { read_text(&path).map_err(ConfigErrors::from)? } else { String::new() };
        let written = draft_of(&path, change(text)).and_then(|draft| Ok(draft.persist(&path)?));
        written.map(drop).map_err(|cause| VersionError::File { path: path.display().to_string(), cause })
    }

    /// Stored versions have their secrets masked, so a rollback needs a private copy of a file that spells one out.
    pub fn keep_secrets_of(&self, document: &Document) -> io::Result<()> {
        if document.text() == document.masked_text() {
            return Ok(());
        }
        self.keep(&self.copy_path(document.masked_text()), document.text())
    }

    /// A stored version's text as it was written.
    pub fn with_secrets(&self, masked_text: &str) -> String {
        read_text(&self.copy_path(masked_text))
            .unwrap_or_else(|_| masks::restore(masked_text.to_owned(), &self.read().text.unwrap_or_default()))
    }

    /// Sets aside an edit that never became a version, before a rollback overwrites it.
    pub fn keep_refused(&self) -> Result<(), VersionError> {
        let Ok(bytes) = fs::read(self.home.config_file()) else { return Ok(()) };
        self.keep(&self.copies().join("refused.json5"), bytes).map_err(|cause| self.failure(cause))
    }

    fn copies(&self) -> PathBuf {
        self.home.data().join("config")
    }

    fn copy_path(&self, masked_text: &str) -> PathBuf {
        self.copies().join(format!("{}.json5", digest(masked_text)))
    }

    fn keep(&self, path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        fs::create_dir_all(self.copies())?;
        draft_of(path, content)?.persist(path)?;
        let mut copies: Vec<_> = fs::read_dir(self.copies())?.flatten().collect();
        copies.sort_by_cached_key(|copy| std::cmp::Reverse(copy.metadata().and_then(|about| about.modified()).ok()));
        copies.iter().skip(COPIES_KEPT).try_for_each(|oldest| fs::remove_file(oldest.path()))
    }

    fn failure(&self, cause: io::Error) -> VersionError {
        VersionError::File { path: self.home.config_file().display().to_string(), cause }
    }
}

/// A synced file beside `path`, with its permissions; for this user alone if `path` is new.
fn draft_of(path: &Path, content: impl AsRef<[u8]>) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(content.as_ref())?;
    if let Ok(existing) = fs::metadata(path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
