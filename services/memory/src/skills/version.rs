//! A skill's version: the hash of every file in its folder.

use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, View};
use guildhall_workspace::{Folder, Kind};

const MAX_ENTRIES: usize = 2000;
const MAX_BYTES: u64 = 32 << 20;
const MAX_DEPTH: usize = 16;

/// The same files give the same version on any machine.
pub fn of(view: &View, path: &str) -> Result<String, Error> {
    let mut walk = Walk { hash: Sha256::new(), entries: 0, bytes: 0, root: path.into() };
    walk.add(&view.folder(path)?, Path::new(""))?;
    Ok(hex::encode(walk.hash.finalize()))
}

struct Walk {
    hash: Sha256,
    entries: usize,
    bytes: u64,
    root: PathBuf,
}

impl Walk {
    fn add(&mut self, folder: &Folder, inside: &Path) -> Result<(), Error> {
        for (name, entry) in folder.entries().map_err(Error::at(self.root.join(inside)))? {
            if name == ".git" || name == ".DS_Store" {
                continue;
            }
            let (name, inside) = (Path::new(&name), inside.join(&name));
            let shown = self.root.join(&inside);
            (self.entries, self.bytes) = (self.entries + 1, self.bytes + entry.stamp.size);
            if self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES || inside.iter().count() > MAX_DEPTH {
                let root = self.root.display();
                return Err(Error::Precondition(format!(
                    "{root} has over {MAX_ENTRIES} files, 32 MiB or {MAX_DEPTH} levels"
                )));
            }
            if entry.kind == Kind::Folder {
                self.add(&folder.folder(name).map_err(Error::at(&shown))?, &inside)?;
                continue;
            }
            let mut content = Vec::new();
            let file = folder.file(name).map_err(Error::at(&shown))?;
            file.take(MAX_BYTES).read_to_end(&mut content).map_err(Error::at(&shown))?;
            self.hash.update(format!("{}\0", inside.display()));
            self.hash.update(Sha256::digest(content));
        }
        Ok(())
    }
}
