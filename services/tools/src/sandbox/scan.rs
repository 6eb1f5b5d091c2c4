//! What a command changed inside the folders that it was given, found by looking before and after.

use std::cell::LazyCell;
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
use crate::files::walk::{Listed, Stamp, Tree, is_on_local_disk, walk};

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
    /// That of a file which was changed just before the command began.
    start: Option<Stamp>,
    limit: usize,
}

impl Scan {
    /// `folders` are named as the file tools take them. It also returns the repositories in them.
    ///
    /// It makes the file `clock`, to read the time as the disks do. A file that is past those which are hashed then
    /// needs no stamp yet: its change time will show whether it came after the start.
    pub fn take(files: &Files, folders: Vec<PathBuf>, clock: &Path) -> (Self, Vec<PathBuf>) {
        // A file that is too large to copy is written in place.
        let single = files.access.grants().into_iter().filter(|grant| grant.writable && grant.path.is_file());
        let names = single.map(|grant| grant.name).chain(folders).collect();
        Self::up_to(MAX_FILES, (MAX_HASHED_BYTES / LEAST_HASHED_BYTES) as usize, files, names, clock)
    }

    fn up_to(limit: usize, stamps: usize, files: &Files, names: Vec<PathBuf>, clock: &Path) -> (Self, Vec<PathBuf>) {
        let mut scan = Self { places: Vec::new(), before: Vec::new(), hashes: Hashes::new(), start: None, limit };
        let has_clock =
            clock.parent().and_then(|folder| std::fs::File::open(folder).ok()).is_some_and(is_on_local_disk);
        let tree = scan.look_also(files, names, if has_clock { stamps } else { usize::MAX });
        let stamped = tree.folders.iter().flat_map(Listed::each).filter(|file| file.2 != Stamp::UNTAKEN);
        scan.hashes = scan.hash(files, stamped);
        let start = std::fs::File::create(clock).ok().and_then(|file| rustix::fs::fstat(file).ok());
        (Self { before: tree.folders, start: start.as_ref().map(Stamp::of), ..scan }, tree.repositories)
    }

    /// Gives each file that was only named its present stamp, if it has not changed since the start.
    fn fill_in(&mut self, after: &[Listed]) {
        let Some(start) = self.start else { return };
        let later: HashMap<_, &Listed> = after.iter().map(|it| ((it.path.as_os_str(), it.inode), it)).collect();
        for folder in self.before.iter_mut().filter(|it| it.files.first().is_some_and(|file| file.1 == Stamp::UNTAKEN))
        {
            let Some(later) = later.get(&(folder.path.as_os_str(), folder.inode)) else { continue };
            let by_name =
                LazyCell::new(|| later.files.iter().map(|(name, stamp)| (name, stamp)).collect::<HashMap<_, _>>());
            for (at, (name, stamp)) in folder.files.iter_mut().enumerate() {
                let in_place = later.files.get(at).filter(|file| file.0 == *name).map(|file| &file.1);
                let present = in_place.or_else(|| by_name.get(name).copied());
                *stamp = present.copied().filter(|it| it.is_older_than(&start)).unwrap_or(Stamp::UNTAKEN);
            }
        }
    }

    /// All its places as they are now.
    pub fn look(&self) -> Tree {
        self.look_in(&self.places, usize::MAX)
    }

    /// Adds places, and looks at those alone.
    fn look_also(&mut self, files: &Files, names: Vec<PathBuf>, stamps: usize) -> Tree {
        let real = |name: PathBuf| Some((real_path(&files.access.resolve(&name, Mode::Read).ok()?.path()), name));
        let added: Vec<_> = names.into_iter().filter_map(real).collect();
        let tree = self.look_in(&added, stamps);
        self.places.extend(added);
        self.places.sort_by(|one, other| other.cmp(one));
        tree
    }

    fn look_in(&self, places: &[(PathBuf, PathBuf)], stamps: usize) -> Tree {
        let (folders, single): (Vec<_>, Vec<_>) =
            places.iter().map(|(path, _)| path.clone()).partition(|it| it.is_dir());
        let mut tree = walk(&folders, self.limit, stamps);
        // A single file is listed as the one nameless entry of its own path.
        let alone = |path: PathBuf| {
            let files = Vec::from_iter(rustix::fs::stat(&path).map(|found| (OsString::new(), Stamp::of(&found))));
            Listed { path, inode: 0, files, is_whole: true }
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
        self.fill_in(&after.folders);
        after.folders.extend(self.look_also(files, new, usize::MAX).folders);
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

    /// The folder `app`, with these files in it.
    fn workspace(folder: &Path, names: impl Iterator<Item = String>) -> (Files, PathBuf) {
        let (home, agent) = (Home::new(folder), Agent { id: "ada".into(), ..Agent::default() });
        let app = home.workspace(&agent).join("app");
        for path in names.map(|name| app.join(name)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "code").unwrap();
        }
        (Files::new(Access::new(&home, &Config::default(), &agent, &Audience::Owner)), app)
    }

    #[test]
    fn a_file_that_was_only_named_is_seen_to_change_however_it_is_changed() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a/kept", "a/edited", "a/gone", "a/moved", "a/replaced", "b/x", "c/x"].map(String::from);
        let (files, app) = workspace(folder.path(), names.into_iter());
        fs::write(app.join("c/x"), "other").unwrap();
        fs::write(app.join("a/moved"), "other").unwrap();
        // The disk's clock must tick between the files and the start.
        std::thread::sleep(std::time::Duration::from_millis(30));
        let (scan, _) = Scan::up_to(100, 0, &files, vec!["app".into()], &folder.path().join("clock"));
        fs::write(app.join("a/edited"), "edit").unwrap();
        fs::remove_file(app.join("a/gone")).unwrap();
        for (from, to) in [("a/moved", "a/replaced"), ("b", "swap"), ("c", "b"), ("swap", "c")] {
            fs::rename(app.join(from), app.join(to)).unwrap();
        }

        let after = scan.look();
        let receipt = scan.receipt(&files, after, Vec::new(), Vec::new());
        let paths: Vec<_> = receipt.files.iter().map(|change| &change.path["app/".len()..]).collect();
        assert_eq!(paths, ["a/edited", "a/gone", "a/moved", "a/replaced", "b/x", "c/x"]);
    }

    #[test]
    fn past_its_limit_it_says_so_and_still_sees_the_files_that_people_wrote() {
        let folder = tempfile::tempdir().unwrap();
        let generated = (0..30).map(|number| format!("node_modules/left-pad/{number}.js"));
        let (files, app) = workspace(folder.path(), generated.chain(["src/deep/a.js".to_owned()]));
        let (scan, _) = Scan::up_to(20, 20, &files, vec!["app".into()], &folder.path().join("clock"));
        fs::remove_dir_all(app.join("src")).unwrap();
        fs::write(app.join("new.txt"), "new").unwrap();

        let after = scan.look();
        let receipt = scan.receipt(&files, after, Vec::new(), Vec::new());
        let paths: Vec<_> = receipt.files.iter().map(|change| change.path.as_str()).collect();
        assert_eq!((paths, receipt.is_partial), (vec!["app/new.txt", "app/src/deep/a.js"], true));
    }
}
