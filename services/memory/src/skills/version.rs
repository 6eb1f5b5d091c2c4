//! A skill's files, and its version: the hash of them all.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use moka::sync::Cache;
use sha2::{Digest, Sha256};

use crate::{Error, View};
use guildhall_workspace::{Folder, Kind, Stamp, read_bytes};

const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 16;
const MAX_CACHED_FILES: u64 = 200_000;

/// The files of a skill's folder, in the order of their paths.
pub struct Files {
    folder: Folder,
    /// As messages name the folder.
    root: PathBuf,
    pub stamps: Vec<(PathBuf, Stamp)>,
}

impl Files {
    pub fn of(view: &View, path: &str) -> Result<Self, Error> {
        let folder = view.folder(path)?;
        let mut files = Self { folder: folder.clone(), root: path.into(), stamps: Vec::new() };
        files.add(&folder, Path::new(""), &mut Tally::default())?;
        Ok(files)
    }

    fn add(&mut self, folder: &Folder, inside: &Path, tally: &mut Tally) -> Result<(), Error> {
        for (name, entry) in folder.entries().map_err(Error::at(self.root.join(inside)))? {
            if is_ignored(&name) {
                continue;
            }
            let inside = inside.join(&name);
            tally.count(&self.root, &inside, entry.stamp.size)?;
            if entry.kind == Kind::Folder {
                self.add(&folder.folder(name.as_ref()).map_err(Error::at(self.root.join(&inside)))?, &inside, tally)?;
            } else {
                self.stamps.push((inside, entry.stamp));
            }
        }
        Ok(())
    }

    pub fn read(&self, inside: &Path) -> Result<Vec<u8>, Error> {
        self.folder.file(inside).and_then(|file| read_bytes(file, MAX_BYTES)).map_err(Error::at(self.root.join(inside)))
    }

    fn version(&self) -> Result<String, Error> {
        let mut hash = Sha256::new();
        for (inside, _) in &self.stamps {
            hash.update(format!("{}\0", inside.display()));
            hash.update(Sha256::digest(self.read(inside)?));
        }
        Ok(hex::encode(hash.finalize()))
    }
}

/// Whether a file or folder of this name is no part of a skill.
pub fn is_ignored(name: &str) -> bool {
    name == ".git" || name == ".DS_Store"
}

/// Counts a skill's files and folders against its limits.
#[derive(Default)]
pub struct Tally {
    entries: usize,
    bytes: u64,
}

impl Tally {
    pub fn count(&mut self, root: &Path, inside: &Path, bytes: u64) -> Result<(), Error> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + bytes);
        if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || inside.iter().count() > MAX_DEPTH {
            let root = root.display();
            return Err(Error::Precondition(format!(
                "{root} has over {MAX_ENTRIES} files, 32 MiB or {MAX_DEPTH} levels"
            )));
        }
        Ok(())
    }
}

/// The same files give the same version on any machine.
pub fn of(view: &View, path: &str) -> Result<String, Error> {
    Files::of(view, path)?.version()
}

/// Saves each command of a skill from hashing its files again. Any change to a file changes its stamp. Cheap to clone.
#[derive(Clone)]
pub struct Versions(Cache<PathBuf, Arc<Hashed>>);

struct Hashed {
    stamps: Vec<(PathBuf, Stamp)>,
    version: String,
}

impl Default for Versions {
    fn default() -> Self {
        let files = |_: &PathBuf, hashed: &Arc<Hashed>| hashed.stamps.len() as u32 + 1;
        Self(Cache::builder().max_capacity(MAX_CACHED_FILES).weigher(files).build())
    }
}

impl Versions {
    pub fn of(&self, view: &View, path: &str) -> Result<String, Error> {
        let (files, folder) = (Files::of(view, path)?, view.locate(path)?);
        if let Some(hashed) = self.0.get(&folder).filter(|hashed| hashed.stamps == files.stamps) {
            return Ok(hashed.version.clone());
        }
        let is_settled = files.stamps.iter().all(|(_, stamp)| stamp.settled().is_some());
        let version = files.version()?;
        if is_settled {
            self.0.insert(folder, Arc::new(Hashed { stamps: files.stamps, version: version.clone() }));
        }
        Ok(version)
    }
}
