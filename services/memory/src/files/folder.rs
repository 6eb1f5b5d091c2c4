//! An open folder. Every step beneath it is a system call that refuses a link, so no check can be raced.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Unusable;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);
/// Longer than a tick of the clock that file times come from.
const CLOCK_TICK: Duration = Duration::from_millis(25);

/// Cheap to clone. Its methods take paths of plain names, as [`guildhall_policy::Access`] gives them.
#[derive(Clone)]
pub struct Folder(Arc<OwnedFd>);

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

impl From<Stat> for Entry {
    fn from(stat: Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Other,
        };
        let stamp = Stamp {
            size: stat.st_size as u64,
            inode: stat.st_ino,
            modified: (stat.st_mtime, stat.st_mtime_nsec as u32),
            changed: (stat.st_ctime, stat.st_ctime_nsec as u32),
        };
        Self { kind, stamp }
    }
}

impl Folder {
    /// Opens a path that the config names. That one may be a link: a person chose it.
    pub fn open(path: &Path) -> Result<Self, Unusable> {
        Ok(Self(rustix::fs::open(path, FOLDER | OFlags::CLOEXEC, Mode::empty())?.into()))
    }

    pub fn folder(&self, path: &Path) -> Result<Self, Unusable> {
        path.iter().try_fold(self.clone(), |parent, name| Ok(Self(parent.open_child(name, FOLDER)?.into())))
    }

    /// Like [`Self::folder`], making what is missing.
    pub fn make_folder(&self, path: &Path) -> Result<Self, Unusable> {
        path.iter().try_fold(self.clone(), |parent, name| {
            match rustix::fs::mkdirat(&parent.0, name, Mode::from_raw_mode(0o777)) {
                Ok(()) | Err(Errno::EXIST) => parent.folder(Path::new(name)),
                Err(errno) => Err(errno.into()),
            }
        })
    }

    pub fn file(&self, path: &Path) -> Result<File, Unusable> {
        let (parent, name) = split(path);
        self.folder(parent)?.open_file(name, OFlags::RDONLY)
    }

    pub fn entry(&self, path: &Path) -> Result<Entry, Unusable> {
        let (parent, name) = split(path);
        Ok(rustix::fs::statat(&self.folder(parent)?.0, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    /// Sorted.
    pub fn names(&self) -> Result<Vec<String>, Unusable> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.0)? {
            names.push(entry?.file_name().to_string_lossy().into_owned());
        }
        names.retain(|name| name != "." && name != "..");
        names.sort_unstable();
        Ok(names)
    }

    /// Sorted by name. One that vanishes meanwhile is left out.
    pub fn entries(&self) -> Result<Vec<(String, Entry)>, Unusable> {
        let stat = |name: &str| rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW).ok();
        Ok(self.names()?.into_iter().filter_map(|name| stat(&name).map(|stat| (name, stat.into()))).collect())
    }

    /// Opens a file to read and append, making it and its folders if need be.
    pub fn append(&self, path: &Path) -> Result<File, Unusable> {
        let (parent, name) = split(path);
        self.make_folder(parent)?.open_file(name, OFlags::RDWR | OFlags::APPEND | OFlags::CREATE)
    }

    /// Writes a file whole or not at all, making its folders if need be.
    pub fn replace(&self, path: &Path, content: &[u8]) -> Result<(), Unusable> {
        let (parent, name) = split(path);
        let folder = self.make_folder(parent)?;
        let draft = format!(".{}.tmp", uuid::Uuid::new_v4().simple());
        let mut file = folder.open_file(draft.as_ref(), OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let written = file.write_all(content).and_then(|()| file.sync_data());
        let placed = written.and_then(|()| Ok(rustix::fs::renameat(&folder.0, &draft, &folder.0, name)?));
        if placed.is_err() {
            rustix::fs::unlinkat(&folder.0, &draft, AtFlags::empty()).ok();
        }
        Ok(placed?)
    }

    /// Replaces whatever has the new name.
    pub fn rename(&self, name: &str, to: &Self, new_name: &str) -> Result<(), Unusable> {
        Ok(rustix::fs::renameat(&self.0, name, &to.0, new_name)?)
    }

    fn open_file(&self, name: &OsStr, flags: OFlags) -> Result<File, Unusable> {
        // Without NONBLOCK, opening a named pipe would wait for its writer.
        let file = File::from(self.open_child(name, flags | OFlags::NONBLOCK)?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(Unusable::NotAFile) }
    }

    fn open_child(&self, name: &OsStr, flags: OFlags) -> Result<OwnedFd, Unusable> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::openat(&self.0, name, flags, Mode::from_raw_mode(0o666)).map_err(|errno| match errno {
            Errno::LOOP => Unusable::Link,
            Errno::NOTDIR if self.entry(Path::new(name)).is_ok_and(|entry| entry.kind == Kind::Link) => Unusable::Link,
            other => other.into(),
        })
    }
}

fn split(path: &Path) -> (&Path, &OsStr) {
    (path.parent().unwrap_or(Path::new("")), path.file_name().unwrap_or(OsStr::new(".")))
}
