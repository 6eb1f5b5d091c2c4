//! The files that go to an agent, and those that come back.

use std::fs::{self, File as OnDisk};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use guildhall_proto::gateway::File;
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use guildhall_text::{is_hidden, last_bytes};

use crate::Failure;

const NAME_BYTES: usize = 200;
const MAX_COPIES: usize = 1000;

pub fn attachment(path: &Path) -> Result<File, Failure> {
    let mut content = Vec::new();
    OnDisk::open(path)
        .and_then(|file| file.take(MAX_FILE_MESSAGE_BYTES as u64).read_to_end(&mut content))
        .map_err(|error| Failure::cannot(format!("can't read {}: {error}", path.display())))?;
    if content.len() == MAX_FILE_MESSAGE_BYTES {
        return Err(Failure::refused(format!("{} is over the limit of 32 MiB; send a part of it", path.display())));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(File { name, content, ..File::default() })
}

/// A model chose the name, so the file stays in its folder, is not hidden, and replaces nothing.
pub fn save(folder: &Path, name: &str, content: &[u8]) -> io::Result<PathBuf> {
    let name = name.replace(|it: char| "/\\".contains(it) || it.is_control() || is_hidden(it), "_");
    let name = Some(last_bytes(&name, NAME_BYTES).trim_start_matches(['.', '-']))
        .filter(|it| !it.is_empty())
        .unwrap_or("file");
    let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    fs::create_dir_all(folder)?;
    for copy in 1..=MAX_COPIES {
        let path = folder.join(if copy == 1 { name.to_owned() } else { format!("{stem}-{copy}{ending}") });
        match OnDisk::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return created?.write_all(content).map(|()| path),
        }
    }
    Err(io::Error::other(format!("it has {MAX_COPIES} files of that name already")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_file_stays_in_its_folder_and_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let saved = ["a.txt", "a.txt", "../b", ".bashrc", ".."].map(|name| save(folder.path(), name, b"x").unwrap());
        assert_eq!(saved, ["a.txt", "a-2.txt", "_b", "bashrc", "file"].map(|name| folder.path().join(name)));
    }
}
