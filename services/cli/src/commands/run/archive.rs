//! The backup file: a tar of `store`, `objects/…`, `home/…` and, last, `manifest.json`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use guildhall_policy::is_disposable;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::Header;
use tempfile::NamedTempFile;

pub const STORE: &str = "store";
pub const OBJECTS: &str = "objects";
pub const HOME: &str = "home";
const MANIFEST: &str = "manifest.json";
/// Redis's own files, locks, earlier backups, launchd's log, and what is fetched or indexed again at need.
/// Objects are copied apart.
const LEFT_OUT: [&str; 7] =
    ["data/redis", "data/locks", "data/backups", "data/logs", "data/models", "data/memory", "data/objects"];

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The stored format.
    pub format: u32,
    /// The version that wrote it.
    pub guildhall: String,
    /// The Redis that dumped the keys. An older one may not read them.
    pub redis: String,
    pub keys: u64,
    #[serde(default)]
    pub objects: u64,
    /// Of all that comes before the manifest. Format 1 has none.
    pub checksum: Option<Checksum>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq)]
pub struct Checksum {
    bytes: u64,
    sha256: String,
}

/// Passes bytes on, and sums them.
struct Summing<W> {
    to: W,
    bytes: u64,
    digest: Sha256,
}

impl<W> Summing<W> {
    fn new(to: W) -> Self {
        Self { to, bytes: 0, digest: Sha256::new() }
    }

    fn checksum(&self) -> Checksum {
        Checksum { bytes: self.bytes, sha256: hex::encode(self.digest.clone().finalize()) }
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.to.write(bytes)?;
        self.digest.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}

/// The files, links and empty folders under `root` that a backup holds, relative to it. `apart` is left out too.
pub fn contents(root: &Path, apart: Option<&Path>) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let Some(entries) = unless_removed(fs::read_dir(root.join(&folder)))? else { continue };
        let entries = entries.collect::<io::Result<Vec<_>>>()?;
        if entries.is_empty() && folder.parent().is_some() {
            found.push(folder.clone());
        }
        for entry in entries.iter().filter(|entry| Some(entry.path().as_path()) != apart) {
            let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
            let is_left_out = || LEFT_OUT.iter().any(|left_out| path == Path::new(left_out)) || is_disposable(&path);
            if kind.is_dir() && !is_left_out() {
                folders.push(path);
            } else if kind.is_file() || kind.is_symlink() {
                found.push(path);
            }
        }
    }
    Ok(found)
}

/// An agent may remove a file while the home is copied.
fn unless_removed<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// A backup that is being written. Only its owner can read the file, which appears whole or not at all.
pub struct Writer(tar::Builder<Summing<BufWriter<NamedTempFile>>>);

impl Writer {
    pub fn new(draft: NamedTempFile) -> Self {
        let mut archive = tar::Builder::new(Summing::new(BufWriter::new(draft)));
        archive.follow_symlinks(false);
        Self(archive)
    }

    pub fn add(&mut self, name: &str, size: u64, content: impl Read) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_size(size);
        header.set_mode(0o600);
        self.0.append_data(&mut header, name, content)
    }

    pub fn add_from_home(&mut self, home: &Path, path: &Path) -> io::Result<()> {
        let (source, name) = (home.join(path), Path::new(HOME).join(path));
        if !unless_removed(source.symlink_metadata())?.is_some_and(|found| found.is_file()) {
            return unless_removed(self.0.append_path_with_name(source, name)).map(drop);
        }
        let Some(file) = unless_removed(File::open(source))? else { return Ok(()) };
        let (found, mut header) = (file.metadata()?, Header::new_gnu());
        header.set_metadata(&found);
        // A file that grows or shrinks meanwhile must still fill exactly the size in its header.
        self.0.append_data(&mut header, name, file.chain(io::repeat(0)).take(found.len()))
    }

    /// It never takes the place of another file.
    pub fn finish(mut self, file: &Path, manifest: &mut Manifest) -> io::Result<()> {
        manifest.checksum = Some(self.0.get_ref().checksum());
        let manifest = serde_json::to_vec(manifest)?;
        self.add(MANIFEST, manifest.len() as u64, manifest.as_slice())?;
        let draft = self.0.into_inner()?.to.into_inner()?;
        draft.as_file().sync_all()?;
        draft.persist_noclobber(file)?;
        Ok(())
    }
}

/// It is an error if the file was cut short or changed.
pub fn unpack(file: &Path, into: &Path) -> io::Result<Manifest> {
    tar::Archive::new(File::open(file)?).unpack(into)?;
    let manifest = fs::read(into.join(MANIFEST)).map_err(|_| io::Error::other("it has no manifest"))?;
    let manifest: Manifest = serde_json::from_slice(&manifest)?;
    if let Some(wanted) = &manifest.checksum {
        let mut found = Summing::new(io::sink());
        io::copy(&mut File::open(file)?.take(wanted.bytes), &mut found)?;
        if found.checksum() != *wanted {
            return Err(io::Error::other("its checksum is wrong"));
        }
    }
    Ok(manifest)
}
