//! What a command changed inside the folders that it was given, found by looking before and after.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use guildhall_policy::Mode;
use guildhall_proto::common::{FileChange, Receipt};

use crate::files::Files;

const MAX_ENTRIES: usize = 250_000;
const MAX_HASHED_BYTES: u64 = 32 << 20;
/// The least that hashing a file is counted as, which bounds how many are opened.
const LEAST_HASHED_BYTES: u64 = 2048;
const MAX_LISTED: usize = 1000;
/// In place of a hash that it would have cost too much to take.
pub const UNKNOWN: &str = "unknown";
/// What programs leave behind. It comes last, so that a limit costs these files and not people's own.
pub const GENERATED: [&str; 4] = ["node_modules", ".venv", "__pycache__", ".pytest_cache"];

/// A file's size, inode and change time, which no command can set.
type Stamp = (u64, u64, i64, i64);

pub struct Scan {
    places: Vec<PathBuf>,
    before: HashMap<String, (Stamp, Option<String>)>,
    unseen: HashSet<PathBuf>,
    limit: usize,
}

/// Files in the order in which they were found, and the folders that were not read to their end.
#[derive(Default)]
struct Listing {
    files: Vec<(String, Stamp)>,
    unseen: HashSet<PathBuf>,
}

impl Scan {
    /// `folders` are named as the file tools take them.
    pub fn take(files: &Files, folders: Vec<PathBuf>) -> Self {
        // A file that is too large to copy is written in place.
        let single = files.access.grants().into_iter().filter(|grant| grant.writable && grant.path.is_file());
        Self::up_to(MAX_ENTRIES, files, single.map(|grant| grant.name).chain(folders).collect())
    }

    fn up_to(limit: usize, files: &Files, places: Vec<PathBuf>) -> Self {
        let (listing, mut room) = (Listing::of(files, &places, limit), MAX_HASHED_BYTES);
        let hashed = listing.files.into_iter().map(|(path, stamp)| {
            let sha256 = hash(files, &path, stamp, &mut room);
            (path, (stamp, sha256))
        });
        Self { before: hashed.collect(), unseen: listing.unseen, places, limit }
    }

    /// The changes since, with all that is in the folders that are `new`, after those that are `known` already.
    pub fn receipt(mut self, files: &Files, new: Vec<PathBuf>, known: Vec<FileChange>) -> Receipt {
        self.places.extend(new);
        let (after, mut room) = (Listing::of(files, &self.places, self.limit), MAX_HASHED_BYTES);
        let shown = |sha256: Option<String>| sha256.unwrap_or_else(|| UNKNOWN.to_owned());
        let mut changes = Vec::new();
        for (path, stamp) in after.files {
            let sha256_before = match self.before.remove(&path) {
                Some((before, sha256)) if before != stamp => shown(sha256),
                None if !is_beneath(&self.unseen, &path) => String::new(),
                _ => continue,
            };
            let sha256_after = shown(hash(files, &path, stamp, &mut room));
            if sha256_before != sha256_after || sha256_after == UNKNOWN {
                changes.push(FileChange { path, sha256_before, sha256_after });
            }
        }
        for (path, (_, sha256)) in self.before.into_iter().filter(|(path, _)| !is_beneath(&after.unseen, path)) {
            changes.push(FileChange { path, sha256_before: shown(sha256), sha256_after: String::new() });
        }
        let known_paths: HashSet<&str> = known.iter().map(|change| change.path.as_str()).collect();
        changes.retain(|change| !known_paths.contains(change.path.as_str()));
        // What was edited or removed matters more than what was added, if the list must be cut.
        changes.sort_by_cached_key(|it| (is_generated(&it.path), it.sha256_before.is_empty(), it.path.clone()));
        let unlisted = changes.split_off(changes.len().min(MAX_LISTED)).len();
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Receipt {
            files: [known, changes].concat(),
            unlisted_files: unlisted.try_into().unwrap_or(u32::MAX),
            is_partial: !(self.unseen.is_empty() && after.unseen.is_empty()),
            ..Receipt::default()
        }
    }
}

pub fn is_generated(path: &str) -> bool {
    path.split('/').any(|name| GENERATED.contains(&name))
}

fn is_beneath(folders: &HashSet<PathBuf>, path: &str) -> bool {
    Path::new(path).ancestors().any(|folder| folders.contains(folder))
}

fn hash(files: &Files, path: &str, (size, ..): Stamp, room: &mut u64) -> Option<String> {
    *room = room.checked_sub(size.max(LEAST_HASHED_BYTES))?;
    files.sha256(path).ok().filter(|sha256| !sha256.is_empty())
}

impl Listing {
    /// Shallow folders are read first, and generated ones last.
    fn of(files: &Files, places: &[PathBuf], mut room: usize) -> Self {
        let (mut listing, mut queues) = (Self::default(), [VecDeque::new(), VecDeque::new()]);
        let mut note = |listing: &mut Self, queues: &mut [VecDeque<_>; 2], name: PathBuf, path, found: Metadata| {
            let text = name.to_string_lossy().into_owned();
            if !found.is_dir() {
                listing.files.push((text, (found.len(), found.ino(), found.ctime(), found.ctime_nsec())));
            } else if !name.ends_with(".git") {
                queues[usize::from(is_generated(&text))].push_back((name, path));
            }
            room = room.saturating_sub(1);
            room > 0
        };
        let mut has_room = true;
        for name in places {
            let Ok(path) = files.access.resolve(name, Mode::Read).map(|resolved| resolved.path()) else { continue };
            if let Ok(found) = fs::metadata(&path) {
                has_room = note(&mut listing, &mut queues, name.clone(), path, found);
            }
        }
        while let Some((name, folder)) = queues.iter_mut().find_map(VecDeque::pop_front) {
            let mut read = || -> std::io::Result<bool> {
                for entry in fs::read_dir(&folder)? {
                    if !has_room {
                        return Ok(false);
                    }
                    let entry = entry?;
                    let (inside, found) = (name.join(entry.file_name()), entry.metadata());
                    match found {
                        Err(error) if error.kind() == ErrorKind::NotFound => {}
                        found => has_room = note(&mut listing, &mut queues, inside, entry.path(), found?),
                    }
                }
                Ok(true)
            };
            if !read().unwrap_or_else(|error| error.kind() == ErrorKind::NotFound) {
                listing.unseen.insert(name);
            }
        }
        listing
    }
}

#[cfg(test)]
mod tests {
    use guildhall_config::{Agent, Config, Home};
    use guildhall_domain::Audience;
    use guildhall_policy::Access;

    use super::*;

    #[test]
    fn past_its_limit_it_says_so_and_still_sees_the_files_that_people_wrote() {
        let folder = tempfile::tempdir().unwrap();
        let (home, agent) = (Home::new(folder.path()), Agent { id: "ada".into(), ..Agent::default() });
        let app = home.workspace(&agent).join("app");
        let generated = (0..30).map(|number| format!("node_modules/left-pad/{number}.js"));
        for path in generated.chain(["src/deep/a.js".to_owned()]).map(|name| app.join(name)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "code").unwrap();
        }
        let files = Files::new(Access::new(&home, &Config::default(), &agent, &Audience::Owner));
        let scan = Scan::up_to(20, &files, vec!["app".into()]);
        fs::remove_dir_all(app.join("src")).unwrap();
        fs::write(app.join("new.txt"), "new").unwrap();

        let receipt = scan.receipt(&files, Vec::new(), Vec::new());
        let paths: Vec<_> = receipt.files.iter().map(|change| change.path.as_str()).collect();
        assert_eq!((paths, receipt.is_partial), (vec!["app/new.txt", "app/src/deep/a.js"], true));
    }
}
