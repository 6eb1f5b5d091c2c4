//! What a command changed inside the folders that it was given, found by looking before and after.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use guildhall_policy::Mode;
use guildhall_proto::common::{FileChange, Receipt};
use guildhall_workspace::real_path;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::files::Files;
pub use crate::files::walk::GENERATED;
use crate::files::walk::{Listed, Stamp, Tree, walk};

const MAX_FILES: usize = 250_000;
const MAX_HASHED_BYTES: u64 = 32 << 20;
/// The least that hashing a file is counted as, which bounds how many are opened.
const LEAST_HASHED_BYTES: u64 = 2048;
const MAX_LISTED: usize = 1000;
const MAX_REMEMBERED: usize = 100_000;
/// In place of a hash that it would have cost too much to take.
pub const UNKNOWN: &str = "unknown";

type Hashes = HashMap<Stamp, Arc<str>>;

/// Saves hashing again, before each command, the files that have not changed.
static REMEMBERED: LazyLock<Mutex<Hashes>> = LazyLock::new(Mutex::default);

pub struct Scan {
    /// Each real path with its name, as the file tools take it. The deepest comes first.
    places: Vec<(PathBuf, PathBuf)>,
    before: Vec<Listed>,
    hashes: Hashes,
    limit: usize,
}

impl Scan {
    /// `folders` are named as the file tools take them. It also returns the repositories in them.
    pub fn take(files: &Files, folders: Vec<PathBuf>) -> (Self, Vec<PathBuf>) {
        // A file that is too large to copy is written in place.
        let single = files.access.grants().into_iter().filter(|grant| grant.writable && grant.path.is_file());
        Self::up_to(MAX_FILES, files, single.map(|grant| grant.name).chain(folders).collect())
    }

    fn up_to(limit: usize, files: &Files, names: Vec<PathBuf>) -> (Self, Vec<PathBuf>) {
        let mut scan = Self { places: Vec::new(), before: Vec::new(), hashes: Hashes::new(), limit };
        let tree = scan.look_also(files, names);
        scan.hashes = scan.hash(files, tree.folders.iter().flat_map(Listed::each));
        (Self { before: tree.folders, ..scan }, tree.repositories)
    }

    /// All its places as they are now.
    pub fn look(&self) -> Tree {
        self.look_in(&self.places)
    }

    /// Adds places, and looks at those alone.
    fn look_also(&mut self, files: &Files, names: Vec<PathBuf>) -> Tree {
        let real = |name: PathBuf| Some((real_path(&files.access.resolve(&name, Mode::Read).ok()?.path()), name));
        let added: Vec<_> = names.into_iter().filter_map(real).collect();
        let tree = self.look_in(&added);
        self.places.extend(added);
        self.places.sort_by(|one, other| other.cmp(one));
        tree
    }

    fn look_in(&self, places: &[(PathBuf, PathBuf)]) -> Tree {
        let (folders, single): (Vec<_>, Vec<_>) =
            places.iter().map(|(path, _)| path.clone()).partition(|it| it.is_dir());
        let mut tree = walk(&folders, self.limit);
        // A single file is listed as the one nameless entry of its own path.
        let alone = |path: PathBuf| {
            let files = Vec::from_iter(rustix::fs::stat(&path).map(|found| (OsString::new(), Stamp::of(&found))));
            Listed { path, files, is_whole: true }
        };
        tree.folders.splice(..0, single.into_iter().map(alone));
        tree
    }

    fn name(&self, folder: &Path, file: &OsString) -> String {
        let named = |(path, name): &(PathBuf, PathBuf)| Some(name.join(folder.strip_prefix(path).ok()?).join(file));
        let name: PathBuf = self.places.iter().find_map(named).unwrap_or_default().components().collect();
        name.to_string_lossy().into_owned()
    }

    /// The hashes of as many of these files as the limit allows, the first ones first.
    fn hash<'a>(&self, files: &Files, all: impl Iterator<Item = File<'a>>) -> Hashes {
        let (mut hashes, mut missing, mut room) = (Hashes::new(), Vec::new(), MAX_HASHED_BYTES);
        let remembered = REMEMBERED.lock();
        for (folder, file, stamp) in all {
            match room.checked_sub(stamp.size.max(LEAST_HASHED_BYTES)) {
                Some(left) => room = left,
                None if room < LEAST_HASHED_BYTES => break,
                None => continue,
            }
            match remembered.get(&stamp) {
                Some(known) => drop(hashes.insert(stamp, known.clone())),
                None => missing.push((folder, file, stamp)),
            }
        }
        drop(remembered);
        let take = |(folder, file, stamp): File| {
            Some((stamp, files.sha256(&self.name(folder, file)).ok().filter(|it| !it.is_empty())?.into()))
        };
        let taken: Vec<(Stamp, Arc<str>)> = missing.into_par_iter().filter_map(take).collect();
        let mut remembered = REMEMBERED.lock();
        if remembered.len() + taken.len() > MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.extend(taken.iter().filter(|(stamp, _)| stamp.is_settled()).cloned());
        hashes.extend(taken);
        hashes
    }

    /// The changes up to a later look, with all that is in the folders that are `new`, after those that are `known`.
    pub fn receipt(mut self, files: &Files, mut after: Tree, new: Vec<PathBuf>, known: Vec<FileChange>) -> Receipt {
        after.folders.extend(self.look_also(files, new).folders);
        let is_partial = self.before.iter().chain(&after.folders).any(|folder| !folder.is_whole);
        let (written, gone) = (differences(&after.folders, &self.before), differences(&self.before, &after.folders));
        let hashes = self.hash(files, written.iter().map(|(file, _)| *file));
        let shown = |hashes: &Hashes, stamp: Stamp| hashes.get(&stamp).map_or(UNKNOWN, |it| it).to_owned();
        let written = written.iter().map(|((folder, file, stamp), earlier)| FileChange {
            path: self.name(folder, file),
            sha256_before: earlier.map(|earlier| shown(&self.hashes, earlier)).unwrap_or_default(),
            sha256_after: shown(&hashes, *stamp),
        });
        let gone = gone.iter().filter(|(_, later)| later.is_none()).map(|((folder, file, stamp), _)| FileChange {
            path: self.name(folder, file),
            sha256_before: shown(&self.hashes, *stamp),
            sha256_after: String::new(),
        });
        let known_paths: HashSet<&str> = known.iter().map(|change| change.path.as_str()).collect();
        let is_news = |it: &FileChange| {
            (it.sha256_before != it.sha256_after || it.sha256_after == UNKNOWN) && !known_paths.contains(&*it.path)
        };
        let mut changes: Vec<FileChange> = written.chain(gone).filter(is_news).collect();
        // What was edited or removed matters more than what was added, if the list must be cut.
        changes.sort_by_cached_key(|it| (is_generated(&it.path), it.sha256_before.is_empty(), it.path.clone()));
        changes.dedup();
        let unlisted = changes.split_off(changes.len().min(MAX_LISTED)).len();
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Receipt {
            files: [known, changes].concat(),
            unlisted_files: unlisted.try_into().unwrap_or(u32::MAX),
            is_partial,
            ..Receipt::default()
        }
    }
}

/// A file's folder, its name there, and its stamp.
type File<'a> = (&'a Path, &'a OsString, Stamp);

impl Listed {
    fn each(&self) -> impl Iterator<Item = File<'_>> {
        self.files.iter().map(|(name, stamp)| (self.path.as_path(), name, *stamp))
    }
}

/// The files of one look that the other saw otherwise, each with its stamp there, or saw to be absent.
fn differences<'a>(one: &'a [Listed], other: &[Listed]) -> Vec<(File<'a>, Option<Stamp>)> {
    let others: HashMap<_, &Listed> = other.iter().map(|folder| (folder.path.as_os_str(), folder)).collect();
    let mut found = Vec::new();
    for folder in one {
        let same = others.get(folder.path.as_os_str());
        if same.is_some_and(|same| same.files == folder.files) {
            continue;
        }
        let nearest = folder.path.ancestors().find_map(|above| others.get(above.as_os_str()));
        let was_seen = nearest.is_none_or(|nearest| nearest.is_whole);
        let stamps: HashMap<_, _> =
            same.iter().flat_map(|it| it.each()).map(|(_, name, stamp)| (name, stamp)).collect();
        let paired = folder.each().map(|file| (file, stamps.get(file.1).copied()));
        found.extend(paired.filter(|(file, there)| there.map_or(was_seen, |stamp| stamp != file.2)));
    }
    found
}

pub fn is_generated(path: &str) -> bool {
    path.split('/').any(|name| GENERATED.contains(&name))
}

#[cfg(test)]
mod tests {
    use std::fs;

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
        let (scan, _) = Scan::up_to(20, &files, vec!["app".into()]);
        fs::remove_dir_all(app.join("src")).unwrap();
        fs::write(app.join("new.txt"), "new").unwrap();

        let after = scan.look();
        let receipt = scan.receipt(&files, after, Vec::new(), Vec::new());
        let paths: Vec<_> = receipt.files.iter().map(|change| change.path.as_str()).collect();
        assert_eq!((paths, receipt.is_partial), (vec!["app/new.txt", "app/src/deep/a.js"], true));
    }
}
