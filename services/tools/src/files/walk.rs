//! Looking through the folders that a command can write, on every core. One look serves its receipt and git's guard.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, Stat, fstat, open, statat};
use rustix::io::Errno;

use super::git::{allow, is_dot_git, is_git_dir};

/// What programs leave behind. It comes last, so that a limit costs these files and not people's own.
pub const GENERATED: [&str; 4] = ["node_modules", ".venv", "__pycache__", ".pytest_cache"];

const MAX_REMEMBERED_NAMES: usize = 500_000;
/// What changed less long ago could change again and keep its stamp.
const SETTLING_SECONDS: i128 = 2;

/// The names in each folder that has not changed since it was read, and how many they are in all. Reading a folder
/// takes about as long as stamping its files.
static REMEMBERED: LazyLock<Mutex<(Folders, usize)>> = LazyLock::new(Mutex::default);

type Folders = HashMap<Stamp, Arc<Names>>;

/// What tells a file's or a folder's versions apart. No command can set a change time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub size: u64,
    inode: (i128, u64),
    changed: (i128, i128),
}

impl Stamp {
    /// Stands for that of a file which was only named. It equals no real one.
    pub const UNTAKEN: Self = Self { size: u64::MAX, inode: (0, 0), changed: (0, 0) };

    pub fn of(file: &Stat) -> Self {
        let changed = (file.st_ctime.into(), file.st_ctime_nsec.into());
        Self { size: file.st_size.unsigned_abs(), inode: (file.st_dev.into(), file.st_ino), changed }
    }

    /// Whether it last changed before another file on a local disk did. Some disks keep only whole seconds.
    pub fn is_older_than(&self, other: &Self) -> bool {
        if self.changed.1 == 0 { self.changed.0 < other.changed.0 } else { self.changed < other.changed }
    }

    /// Whether any later change is sure to give another stamp.
    pub fn is_settled(&self) -> bool {
        self.changed.0 + SETTLING_SECONDS < jiff::Timestamp::now().as_second().into()
    }
}

#[derive(Default)]
struct Names {
    files: Vec<OsString>,
    folders: Vec<OsString>,
    /// The files that are called `.git`.
    pointers: Vec<OsString>,
    may_be_git_dir: bool,
}

impl Names {
    fn read(path: &Path) -> io::Result<Self> {
        let mut names = Self::default();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            names.may_be_git_dir |= name.eq_ignore_ascii_case("HEAD") || name.eq_ignore_ascii_case("refs");
            names.pointers.extend((!is_folder && is_dot_git(Path::new(&name))).then(|| name.clone()));
            if is_folder { &mut names.folders } else { &mut names.files }.push(name);
        }
        Ok(names)
    }

    fn of(path: &Path) -> io::Result<(OwnedFd, Stamp, Arc<Self>)> {
        let enter = || open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        let folder = enter().or_else(|error| {
            // Git finds its way through a folder that it can't list.
            if error == Errno::ACCESS {
                allow(path, 0o400);
            }
            enter()
        })?;
        let stamp = Stamp::of(&fstat(&folder)?);
        if let Some(known) = REMEMBERED.lock().0.get(&stamp) {
            return Ok((folder, stamp, known.clone()));
        }
        let (is_settled, names) = (stamp.is_settled(), Arc::new(Self::read(path)?));
        // The path is read anew, and another command may have put something else there.
        if is_settled && rustix::fs::stat(path).is_ok_and(|now| Stamp::of(&now) == stamp) {
            let (remembered, count) = &mut *REMEMBERED.lock();
            *count += 1 + names.files.len() + names.folders.len();
            remembered.insert(stamp, names.clone());
            if *count > MAX_REMEMBERED_NAMES {
                (*remembered, *count) = Default::default();
            }
        }
        Ok((folder, stamp, names))
    }
}

/// One folder's own files.
pub struct Listed {
    pub path: PathBuf,
    pub inode: u64,
    pub files: Vec<(OsString, Stamp)>,
    /// Whether those are all of them.
    pub is_whole: bool,
}

#[derive(Default)]
pub struct Tree {
    /// Shallow folders first and generated ones last, without git's own.
    pub folders: Vec<Listed>,
    /// Every git folder and every `.git`.
    pub repositories: Vec<PathBuf>,
}

struct Waiting {
    path: PathBuf,
    is_generated: bool,
    is_gits: bool,
}

/// Whether a folder's file system sets a file's change time by this machine's clock, when it is renamed or linked too.
pub fn is_on_local_disk(folder: impl AsFd) -> bool {
    #[cfg(target_os = "linux")]
    return rustix::fs::fstatfs(folder).is_ok_and(|found| {
        [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::BTRFS_SUPER_MAGIC, libc::TMPFS_MAGIC]
            .contains(&found.f_type)
    });
    #[cfg(not(target_os = "linux"))]
    false
}

/// Every git folder and every `.git` in these folders.
pub fn repositories(roots: &[PathBuf]) -> Vec<PathBuf> {
    walk(roots, 0, 0).repositories
}

/// Follows no link. It lists at most `limit` files, and looks for repositories in all folders whatever the limit. Past
/// the first `stamps` files, those on a local disk are only named.
pub fn walk(roots: &[PathBuf], limit: usize, stamps: usize) -> Tree {
    let (mut tree, stamped) = (Tree::default(), AtomicUsize::new(0));
    let waiting = |path: &PathBuf| Waiting::at(path.clone(), false, false);
    let (mut next, mut last): (Vec<_>, Vec<_>) = roots.iter().map(waiting).partition(|it| !it.is_generated);
    while !(next.is_empty() && last.is_empty()) {
        let level = std::mem::take(if next.is_empty() { &mut last } else { &mut next });
        for seen in level.into_par_iter().map(|folder| folder.read(&stamped, limit, stamps)).collect::<Vec<_>>() {
            tree.folders.extend(seen.listed);
            tree.repositories.extend(seen.repositories);
            seen.inner.into_iter().for_each(|it| if it.is_generated { last.push(it) } else { next.push(it) });
        }
    }
    tree
}

#[derive(Default)]
struct Seen {
    listed: Option<Listed>,
    inner: Vec<Waiting>,
    repositories: Vec<PathBuf>,
}

impl Waiting {
    fn at(path: PathBuf, in_generated: bool, in_gits: bool) -> Self {
        let is_generated = in_generated || GENERATED.iter().any(|name| path.file_name() == Some(name.as_ref()));
        Self { is_generated, is_gits: in_gits || path.file_name() == Some(".git".as_ref()), path }
    }

    fn read(self, stamped: &AtomicUsize, limit: usize, stamps: usize) -> Seen {
        let (mut seen, mut files, mut inode) = (Seen::default(), Vec::new(), 0);
        let is_whole = match Names::of(&self.path) {
            Err(error) => error.kind() == ErrorKind::NotFound,
            Ok((folder, stamp, names)) => {
                inode = stamp.inode.1;
                let inner = |name| Self::at(self.path.join(name), self.is_generated, self.is_gits);
                seen.inner.extend(names.folders.iter().map(inner));
                seen.repositories.extend(names.pointers.iter().map(|name| self.path.join(name)));
                if (names.may_be_git_dir || is_dot_git(&self.path)) && is_git_dir(&self.path) {
                    seen.repositories.push(self.path.clone());
                }
                let room = if self.is_gits { 0 } else { limit.saturating_sub(stamped.load(Ordering::Relaxed)) };
                let is_only_named = room > 0 && stamped.load(Ordering::Relaxed) >= stamps && is_on_local_disk(&folder);
                let mut is_whole = names.files.len() <= room;
                for name in names.files.iter().take(room) {
                    let take = || statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).map(|found| Stamp::of(&found));
                    match if is_only_named { Ok(Stamp::UNTAKEN) } else { take() } {
                        Ok(stamp) => files.push((name.clone(), stamp)),
                        Err(error) => is_whole &= error == Errno::NOENT,
                    }
                }
                is_whole
            }
        };
        stamped.fetch_add(files.len(), Ordering::Relaxed);
        Seen { listed: (!self.is_gits).then_some(Listed { path: self.path, inode, files, is_whole }), ..seen }
    }
}
