//! An open folder. Every step beneath it is a system call that refuses a link, so no check can be raced.

#[cfg(test)]
mod tests;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions, PermissionsExt};

use crate::draft::Draft;
use crate::entry::{Entry, Kind};
use crate::error::FileError;

type Result<T> = std::result::Result<T, FileError>;

/// Cheap to clone. Its methods take relative paths of plain names, and no path can lead out of it.
#[derive(Clone)]
pub struct Folder(Arc<Dir>);

/// A regular file or a folder, open for reading.
pub enum Opened {
    File(File),
    Folder(Folder),
}

impl Folder {
    /// Opens a path that the config names. That path may be a link, because a person chose it.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Dir::open_ambient_dir(path, cap_std::ambient_authority())?.into()))
    }

    pub fn folder(&self, path: &Path) -> Result<Self> {
        path.iter().try_fold(self.clone(), |parent, name| parent.child(name))
    }

    /// Like [`Self::folder`], and it makes the folders that are missing.
    pub fn make_folder(&self, path: &Path) -> Result<Self> {
        path.iter().try_fold(self.clone(), |parent, name| match parent.child(name) {
            Err(FileError::Missing) => match parent.0.create_dir(name) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
                _ => parent.child(name),
            },
            opened => opened,
        })
    }

    pub fn file_or_folder(&self, path: &Path) -> Result<Opened> {
        let (parent, name) = self.parent(path)?;
        parent.open_child(name, OpenOptions::new().read(true))
    }

    pub fn file(&self, path: &Path) -> Result<File> {
        self.file_or_folder(path).and_then(only_file)
    }

    /// What is at a path. A link is described, and not followed.
    pub fn entry(&self, path: &Path) -> Result<Entry> {
        let (parent, name) = self.parent(path)?;
        Ok(parent.0.symlink_metadata(name)?.into())
    }

    /// Whether it holds something of this name. A link counts only if it leads to something inside this folder.
    pub fn contains(&self, name: &str) -> bool {
        self.0.exists(name)
    }

    /// The name and kind of each entry, in no order. It reads the folder as it goes, so the caller can stop early.
    pub fn list(&self) -> Result<impl Iterator<Item = Result<(String, Kind)>> + use<>> {
        Ok(self.0.entries()?.map(|entry| {
            let entry = entry?;
            Ok((entry.file_name().to_string_lossy().into_owned(), entry.file_type().map_or(Kind::Other, Kind::from)))
        }))
    }

    /// Sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names = self.list()?.map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>>>()?;
        names.sort_unstable();
        Ok(names)
    }

    /// Sorted by name. An entry that is removed meanwhile is left out.
    pub fn entries(&self) -> Result<Vec<(String, Entry)>> {
        let describe = |name: String| self.0.symlink_metadata(&name).ok().map(|metadata| (name, metadata.into()));
        Ok(self.names()?.into_iter().filter_map(describe).collect())
    }

    /// Where a link points, as it is written.
    pub fn link_target(&self, path: &Path) -> Result<PathBuf> {
        let (parent, name) = self.parent(path)?;
        Ok(parent.0.read_link_contents(name)?)
    }

    pub fn make_link(&self, path: &Path, target: &Path) -> Result<()> {
        let (parent, name) = self.make_parent(path)?;
        Ok(parent.0.symlink_contents(target, name)?)
    }

    /// Opens a file to read and append. It makes the file and its folders if they are missing.
    pub fn append(&self, path: &Path) -> Result<File> {
        let (parent, name) = self.make_parent(path)?;
        parent.open_child(name, OpenOptions::new().read(true).append(true).create(true)).and_then(only_file)
    }

    /// Writes a file's next content beside it, and makes its folders. With no `mode`, the file keeps its present one.
    pub fn draft(&self, path: &Path, content: impl Read, mode: Option<u32>) -> Result<Draft> {
        let (parent, name) = self.make_parent(path)?;
        let mode = mode.or(parent.mode_unless_link(name)?);
        Ok(Draft::new(parent.0, name, content, mode)?)
    }

    /// Writes a file whole or not at all.
    pub fn replace(&self, path: &Path, content: &[u8]) -> Result<()> {
        self.draft(path, content, None)?.place()
    }

    /// Replaces whatever has the new name.
    pub fn rename(&self, name: &str, to: &Self, new_name: &str) -> Result<()> {
        Ok(self.0.rename(name, &to.0, new_name)?)
    }

    /// Moves a folder from elsewhere on the same file system to `path`.
    pub fn move_in(&self, path: &Path, source: &Path) -> Result<()> {
        let (parent, name) = self.make_parent(path)?;
        parent.mode_unless_link(name)?;
        Ok(rustix::fs::renameat(rustix::fs::CWD, source, &*parent.0, name).map_err(io::Error::from)?)
    }

    pub fn remove_file(&self, path: &Path) -> Result<()> {
        let (parent, name) = self.parent(path)?;
        parent.mode_unless_link(name)?;
        Ok(parent.0.remove_file(name)?)
    }

    /// Removes whatever is there, if anything is: a file, a link itself, or a folder with all that it holds.
    pub fn remove_all(&self, path: &Path) -> Result<()> {
        let (parent, name) = self.parent(path)?;
        match parent.0.symlink_metadata(name) {
            Ok(found) if found.is_dir() => Ok(parent.0.remove_dir_all(name)?),
            Ok(_) => Ok(parent.0.remove_file(name)?),
            Err(_) => Ok(()),
        }
    }

    fn parent<'a>(&self, path: &'a Path) -> Result<(Self, &'a OsStr)> {
        let (parent, name) = split(path);
        Ok((self.folder(parent)?, name))
    }

    fn make_parent<'a>(&self, path: &'a Path) -> Result<(Self, &'a OsStr)> {
        let (parent, name) = split(path);
        Ok((self.make_folder(parent)?, name))
    }

    fn child(&self, name: &OsStr) -> Result<Self> {
        Ok(Self(self.0.open_dir_nofollow(name).map_err(|error| self.explain(name, error))?.into()))
    }

    fn open_child(&self, name: &OsStr, options: &mut OpenOptions) -> Result<Opened> {
        // Without `nonblock`, opening a named pipe would wait for its writer.
        let opened = self.0.open_with(name, options.nonblock(true).follow(FollowSymlinks::No));
        let file = opened.map_err(|error| self.explain(name, error))?.into_std();
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(Opened::File(file)),
            kind if kind.is_dir() => Ok(Opened::Folder(Self(Dir::from_std_file(file).into()))),
            _ => Err(FileError::Special),
        }
    }

    /// Systems report a refused link with different errors, so this looks at the entry itself.
    fn explain(&self, name: &OsStr, error: io::Error) -> FileError {
        let is_link = error.kind() != ErrorKind::NotFound && self.mode_unless_link(name).is_err();
        if is_link { FileError::Link } else { error.into() }
    }

    /// An entry's mode, or `None` if there is no such entry.
    fn mode_unless_link(&self, name: &OsStr) -> Result<Option<u32>> {
        match self.0.symlink_metadata(name) {
            Ok(found) if found.is_symlink() => Err(FileError::Link),
            found => Ok(found.ok().map(|found| found.permissions().mode())),
        }
    }
}

fn only_file(opened: Opened) -> Result<File> {
    match opened {
        Opened::File(file) => Ok(file),
        Opened::Folder(_) => Err(FileError::Folder),
    }
}

fn split(path: &Path) -> (&Path, &OsStr) {
    match path.parent().zip(path.file_name()) {
        Some(parts) => parts,
        None => (path, OsStr::new(".")),
    }
}
