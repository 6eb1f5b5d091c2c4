//! What a command changed inside the folders that it was given, found by looking before and after.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use guildhall_config::Mode;
use guildhall_proto::common::FileChange;

use crate::files::Files;

const MAX_ENTRIES: usize = 20_000;
const MAX_HASHED_BYTES: u64 = 32 << 20;
const MAX_CHANGES: usize = 1000;
/// In place of a hash that it would have cost too much to take.
const UNKNOWN: &str = "unknown";

/// A file's size and change time, which no command can set.
type Stamp = (u64, i64, i64);

pub struct Survey {
    folders: Vec<PathBuf>,
    before: BTreeMap<String, (Stamp, String)>,
    is_whole: bool,
}

impl Survey {
    /// `folders` are named as the file tools take them.
    pub fn take(files: &Files, folders: Vec<PathBuf>) -> Self {
        let ((stamps, is_whole), mut room) = (stamps(files, &folders), MAX_HASHED_BYTES);
        let hashed = stamps.into_iter().map(|(path, stamp)| {
            let sha256 = hash(files, &path, stamp, &mut room);
            (path, (stamp, sha256))
        });
        Self { before: hashed.collect(), folders, is_whole }
    }

    /// The changes since, with all that is in the folders that are `new`.
    pub fn changes(mut self, files: &Files, new: Vec<PathBuf>) -> Vec<FileChange> {
        self.folders.extend(new);
        let ((after, is_whole), mut room) = (stamps(files, &self.folders), MAX_HASHED_BYTES);
        let mut changes = Vec::new();
        for (path, stamp) in after {
            let sha256_before = match self.before.remove(&path) {
                Some((before, sha256)) if before != stamp => sha256,
                None if self.is_whole => String::new(),
                _ => continue,
            };
            let sha256_after = hash(files, &path, stamp, &mut room);
            if sha256_before != sha256_after || sha256_after == UNKNOWN {
                changes.push(FileChange { path, sha256_before, sha256_after });
            }
        }
        let removed = self.before.into_iter().filter(|_| is_whole);
        changes.extend(removed.map(|(path, (_, sha256_before))| FileChange {
            path,
            sha256_before,
            sha256_after: String::new(),
        }));
        changes.truncate(MAX_CHANGES);
        changes
    }
}

fn hash(files: &Files, path: &str, (size, ..): Stamp, room: &mut u64) -> String {
    let Some(left) = room.checked_sub(size) else { return UNKNOWN.to_owned() };
    *room = left;
    files.sha256(path).unwrap_or_else(|_| UNKNOWN.to_owned())
}

/// Each file beneath the folders, and whether that is all of them.
fn stamps(files: &Files, folders: &[PathBuf]) -> (BTreeMap<String, Stamp>, bool) {
    let real = |name: &PathBuf| Some((name.clone(), files.access.resolve(name, Mode::Read).ok()?.path()));
    let (mut left, mut stamps, mut seen): (Vec<_>, _, _) =
        (folders.iter().filter_map(real).collect(), BTreeMap::new(), 0);
    while let Some((name, folder)) = left.pop() {
        if name.ends_with(".git") {
            continue;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            seen += 1;
            let (name, found) = (name.join(entry.file_name()), entry.metadata());
            match found {
                _ if seen > MAX_ENTRIES => return (stamps, false),
                Ok(found) if found.is_dir() => left.push((name, entry.path())),
                Ok(found) if found.is_file() => {
                    stamps
                        .insert(name.to_string_lossy().into_owned(), (found.len(), found.ctime(), found.ctime_nsec()));
                }
                _ => {}
            }
        }
    }
    (stamps, true)
}
