//! What a folder's entry is, and whether it has changed.

use std::time::{Duration, SystemTime};

use cap_std::fs::{FileType, Metadata, MetadataExt};
use serde::{Deserialize, Serialize};

/// Longer than a tick of the clock that file times come from.
const CLOCK_TICK: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub stamp: Stamp,
}

/// Changes whenever a file does, even if its editor puts the old modification time back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    inode: u64,
    modified: (i64, u32),
    changed: (i64, u32),
}

impl Stamp {
    pub fn modified(&self) -> SystemTime {
        time(self.modified)
    }

    /// The stamp, unless the file is so fresh that a further change could leave it the same.
    pub fn settled(self) -> Option<Self> {
        let age = time(self.changed).elapsed().unwrap_or_else(|ahead| ahead.duration());
        (age > CLOCK_TICK).then_some(self)
    }
}

fn time((seconds, nanos): (i64, u32)) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(seconds.try_into().unwrap_or(0), nanos)
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

impl From<Metadata> for Entry {
    fn from(metadata: Metadata) -> Self {
        let stamp = Stamp {
            size: metadata.len(),
            inode: metadata.ino(),
            modified: (metadata.mtime(), metadata.mtime_nsec() as u32),
            changed: (metadata.ctime(), metadata.ctime_nsec() as u32),
        };
        Self { kind: metadata.file_type().into(), stamp }
    }
}
