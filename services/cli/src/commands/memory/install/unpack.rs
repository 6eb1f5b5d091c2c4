//! Takes one skill's files out of a folder or an archive. They go into memory, so no name or link can lead anywhere.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use guildhall_proto::memory::SkillFile;

use super::source::is_manifest;

/// Of the whole source, which may hold many skills and much else.
const MAX_ENTRIES: usize = 200_000;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
const MAX_PATH_BYTES: usize = 1024;
/// The tar reader holds a long name whole, so what stands between two files is limited too.
const MAX_HEADER_BYTES: u64 = 1 << 20;
/// Of the skill. The memory service has the same limits.
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 32 << 20;
const MAX_NAMED: usize = 40;
/// What git, macOS and Python leave beside people's files.
const LITTER: [&str; 4] = [".git", ".DS_Store", "__MACOSX", "__pycache__"];

pub enum Tree {
    Folder(PathBuf),
    Archive(File),
}

/// Anything but a folder. `content` is `None` for a link or a device.
struct Entry<'a> {
    path: &'a Path,
    mode: u32,
    content: Option<&'a mut dyn Read>,
}

type Visit<'a> = &'a mut dyn FnMut(Entry) -> io::Result<()>;

/// The skill's folder in the source, and its files. `wanted` is that folder, or the end of its path.
pub fn skill(tree: &Tree, wanted: Option<&Path>) -> io::Result<(PathBuf, Vec<SkillFile>)> {
    let mut folders = Vec::new();
    tree.visit(&mut |entry| {
        folders.extend(entry.path.parent().filter(|_| is_manifest(entry.path)).map(Path::to_owned));
        Ok(())
    })?;
    let folder = choose(folders, wanted)?;
    let (mut files, mut room) = (Vec::new(), MAX_BYTES);
    tree.visit(&mut |Entry { path, mode, content }| {
        let Ok(inside) = path.strip_prefix(&folder) else { return Ok(()) };
        let content = content.ok_or_else(|| {
            refusal(format!(
                "{} is a link or a device, which no skill may hold; put a copy in its place",
                path.display()
            ))
        })?;
        let mut bytes = Vec::new();
        content.take(room + 1).read_to_end(&mut bytes)?;
        let left = room.checked_sub(bytes.len() as u64).filter(|_| files.len() < MAX_FILES);
        room = left.ok_or_else(|| refusal(format!("the skill has over {MAX_FILES} files or 32 MiB")))?;
        files.push(SkillFile {
            path: inside.to_string_lossy().into_owned(),
            content: bytes,
            executable: mode & 0o100 != 0,
        });
        Ok(())
    })?;
    Ok((folder, files))
}

fn choose(mut folders: Vec<PathBuf>, wanted: Option<&Path>) -> io::Result<PathBuf> {
    folders.sort();
    folders.dedup();
    let wanted = wanted.map(plain).transpose()?.unwrap_or_default();
    let mut matching: Vec<&PathBuf> = folders.iter().filter(|folder| folder.ends_with(&wanted)).collect();
    // A SKILL.md inside a skill is one of its files.
    matching.dedup_by(|inner, outer| inner.starts_with(outer));
    let names = |folders: Vec<&PathBuf>| {
        let named: String = folders.iter().take(MAX_NAMED).map(|folder| format!("\n  {}", folder.display())).collect();
        if folders.len() > MAX_NAMED { format!("{named}\n  and {} more", folders.len() - MAX_NAMED) } else { named }
    };
    match matching[..] {
        _ if folders.contains(&wanted) => Ok(wanted),
        [only] => Ok(only.clone()),
        [] if folders.is_empty() => Err(refusal("it has no SKILL.md, so it is no skill")),
        [] => {
            Err(refusal(format!("it has no skill in {}; it has:{}", wanted.display(), names(folders.iter().collect()))))
        }
        _ => Err(refusal(format!("it has {} skills; choose one with --path:{}", matching.len(), names(matching)))),
    }
}

impl Tree {
    fn visit(&self, visit: Visit) -> io::Result<()> {
        let mut count = 0;
        let mut checked = |entry: Entry| {
            count += 1;
            if count > MAX_ENTRIES {
                return Err(refusal(format!("it has over {MAX_ENTRIES} files; give the skill's own folder")));
            }
            let path = plain(entry.path)?;
            if path.iter().any(is_litter) {
                return Ok(());
            }
            visit(Entry {
                path: &path,
                mode: entry.mode,
                content: entry.content.map(|content| content as &mut dyn Read),
            })
        };
        let mut file = match self {
            Self::Folder(root) => return walk(root, Path::new(""), &mut checked),
            Self::Archive(file) => file,
        };
        let mut start = Vec::new();
        file.rewind().and_then(|()| file.take(262).read_to_end(&mut start)).and_then(|_| file.rewind())?;
        match &start[..] {
            [b'P', b'K', ..] => unzip(file, &mut checked),
            [0x1f, 0x8b, ..] => untar(MultiGzDecoder::new(file), &mut checked),
            [.., b'u', b's', b't', b'a', b'r'] => untar(BufReader::new(file), &mut checked),
            _ => Err(refusal("it is no zip, tar.gz or tar archive")),
        }
    }
}

fn is_litter(name: &std::ffi::OsStr) -> bool {
    LITTER.iter().any(|litter| name == *litter) || name.as_encoded_bytes().starts_with(b"._")
}

/// The path without `./`. One that could lead outside makes the whole source suspect.
fn plain(path: &Path) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return Err(refusal(format!("it has a path of over {MAX_PATH_BYTES} bytes")));
    }
    if !parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        return Err(refusal(format!("the path {} leads outside its folder", path.display())));
    }
    Ok(parts.collect())
}

fn walk(root: &Path, inside: &Path, visit: Visit) -> io::Result<()> {
    let named = |error: io::Error| refusal(format!("{}: {error}", root.join(inside).display()));
    for entry in fs::read_dir(root.join(inside)).map_err(named)? {
        let entry = entry?;
        let (path, found) = (inside.join(entry.file_name()), entry.metadata()?);
        if found.is_dir() && !is_litter(&entry.file_name()) {
            walk(root, &path, visit)?;
        } else if !found.is_dir() {
            let mut file = Unopened(entry.path(), None);
            visit(Entry {
                path: &path,
                mode: found.permissions().mode(),
                content: found.is_file().then_some(&mut file),
            })?;
        }
    }
    Ok(())
}

/// A file that is opened when it is first read, since most of a folder's may belong to no skill.
struct Unopened(PathBuf, Option<File>);

impl Read for Unopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let named = |error| refusal(format!("{}: {error}", self.0.display()));
        match &mut self.1 {
            Some(file) => file.read(buffer),
            unopened => unopened.insert(File::open(&self.0).map_err(named)?).read(buffer),
        }
    }
}

fn unzip(file: &File, visit: Visit) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        // Windows writes its own separator, and macOS writes UTF-8 without saying so.
        let name = String::from_utf8(entry.name_raw().to_vec())
            .map_err(|_| refusal("it has a file whose name is not UTF-8; unpack it, and install the folder"))?
            .replace('\\', "/");
        let (mode, is_link) = (entry.unix_mode().unwrap_or(0), entry.is_symlink());
        if !name.ends_with('/') {
            visit(Entry { path: name.as_ref(), mode, content: (!is_link).then_some(&mut entry) })?;
        }
    }
    Ok(())
}

fn untar(stream: impl Read, visit: Visit) -> io::Result<()> {
    let (room, mut unpacked) = (Cell::new(MAX_HEADER_BYTES), 0_u64);
    let mut archive = tar::Archive::new(Limited(stream, &room));
    for entry in archive.entries()? {
        let mut entry = entry?;
        unpacked = unpacked
            .saturating_add(entry.size())
            .saturating_add(MAX_HEADER_BYTES - room.get().min(MAX_HEADER_BYTES) + 512);
        if unpacked > MAX_UNPACKED_BYTES {
            return Err(refusal("it unpacks to over 1 GiB; make an archive of the skill alone"));
        }
        room.set(entry.size() + MAX_HEADER_BYTES);
        let (kind, mode, path) = (entry.header().entry_type(), entry.header().mode()?, entry.path()?.into_owned());
        if !kind.is_dir() && !kind.is_pax_global_extensions() {
            visit(Entry { path: &path, mode, content: kind.is_file().then_some(&mut entry) })?;
        }
    }
    Ok(())
}

/// A reader that fails once it has given as many bytes as the cell allows.
struct Limited<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(count as u64).ok_or_else(|| refusal("it has a header of over 1 MiB"))?);
        Ok(count)
    }
}

fn refusal(why: impl Into<String>) -> io::Error {
    io::Error::other(why.into())
}
