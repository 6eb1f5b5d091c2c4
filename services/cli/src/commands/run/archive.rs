//! The backup file: a tar of `store`, `home/…` and, last, `manifest.json`.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

pub const STORE: &str = "store";
pub const HOME: &str = "home";
const MANIFEST: &str = "manifest.json";
/// Redis's own files, locks, earlier backups, and what is fetched or indexed again at need.
const LEFT_OUT: [&str; 5] = ["data/redis", "data/locks", "data/backups", "data/models", "data/memory"];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The stored format.
    pub format: u32,
    /// The version that wrote it.
    pub guildhall: String,
    /// The Redis that dumped the keys. An older one may not read them.
    pub redis: String,
    pub keys: u64,
}

/// The files, links and empty folders of a home that a backup holds, relative to it.
pub fn contents(home: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(home.join(&folder))?.collect::<io::Result<Vec<_>>>()?;
        if entries.is_empty() && folder.parent().is_some() {
            found.push(folder.clone());
        }
        for entry in entries {
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            if kind.is_dir() && !LEFT_OUT.iter().any(|left_out| path == Path::new(left_out)) {
                folders.push(path);
            } else if kind.is_file() || kind.is_symlink() {
                found.push(path);
            }
        }
    }
    Ok(found)
}

/// Only its owner can read the file, which appears whole or not at all, and never in place of another.
pub fn write(file: &Path, store: &Path, home: &Path, manifest: &Manifest) -> io::Result<()> {
    let paths = contents(home)?;
    let draft = NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(home))?;
    let mut archive = tar::Builder::new(BufWriter::new(draft.as_file()));
    archive.follow_symlinks(false);
    archive.append_path_with_name(store, STORE)?;
    for path in paths {
        match archive.append_path_with_name(home.join(&path), Path::new(HOME).join(&path)) {
            // An agent removed it meanwhile.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            appended => appended?,
        }
    }
    let manifest = serde_json::to_vec(manifest)?;
    let mut header = tar::Header::new_gnu();
    header.set_size(manifest.len() as u64);
    header.set_mode(0o600);
    archive.append_data(&mut header, MANIFEST, manifest.as_slice())?;
    archive.into_inner()?.into_inner()?.sync_all()?;
    draft.persist_noclobber(file)?;
    Ok(())
}

/// A file that was cut short has no manifest, and so is an error.
pub fn unpack(file: &Path, into: &Path) -> io::Result<Manifest> {
    tar::Archive::new(File::open(file)?).unpack(into)?;
    let manifest = fs::read(into.join(MANIFEST)).map_err(|_| io::Error::other("it has no manifest"))?;
    Ok(serde_json::from_slice(&manifest)?)
}
