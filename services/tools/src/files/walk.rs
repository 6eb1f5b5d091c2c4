//! Looking through the folders that a command can write, on every core. One look serves its receipt and git's guard.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::git::{allow, is_dot_git, is_git_dir};

/// What programs leave behind. It comes last, so that a limit costs these files and not people's own.
pub const GENERATED: [&str; 4] = ["node_modules", ".venv", "__pycache__", ".pytest_cache"];

/// What tells a file's versions apart. No command can set a change time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub size: u64,
    inode: (u64, u64),
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self { size: file.len(), inode: (file.dev(), file.ino()), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

/// One folder's own files.
pub struct Listed {
    pub path: PathBuf,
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

/// Follows no link. It stamps at most `limit` files, and looks for repositories in all folders whatever the limit.
pub fn walk(roots: &[PathBuf], limit: usize) -> Tree {
    let (mut tree, stamped) = (Tree::default(), AtomicUsize::new(0));
    let waiting = |path: &PathBuf| Waiting::at(path.clone(), false, false);
    let (mut next, mut last): (Vec<_>, Vec<_>) = roots.iter().map(waiting).partition(|it| !it.is_generated);
    while !(next.is_empty() && last.is_empty()) {
        let level = std::mem::take(if next.is_empty() { &mut last } else { &mut next });
        for seen in level.into_par_iter().map(|folder| folder.read(&stamped, limit)).collect::<Vec<_>>() {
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

    fn read(self, stamped: &AtomicUsize, limit: usize) -> Seen {
        let entries = fs::read_dir(&self.path).or_else(|error| {
            // Git finds its way through a folder that it can't list.
            if error.kind() == ErrorKind::PermissionDenied {
                allow(&self.path, 0o400);
            }
            fs::read_dir(&self.path)
        });
        let is_gone = |error: &std::io::Error| error.kind() == ErrorKind::NotFound;
        let (mut seen, mut files, mut is_whole) =
            (Seen::default(), Vec::new(), entries.as_ref().err().is_none_or(is_gone));
        let (room, mut may_be_git_dir) =
            (limit.saturating_sub(stamped.load(Ordering::Relaxed)), is_dot_git(&self.path));
        for entry in entries.into_iter().flatten() {
            let Ok(entry) = entry.inspect_err(|_| is_whole = false) else { break };
            let name = entry.file_name();
            may_be_git_dir |= name.eq_ignore_ascii_case("HEAD") || name.eq_ignore_ascii_case("refs");
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                seen.inner.push(Self::at(entry.path(), self.is_generated, self.is_gits));
                continue;
            }
            if is_dot_git(Path::new(&name)) {
                seen.repositories.push(entry.path());
            }
            match (!self.is_gits && files.len() < room).then(|| entry.metadata()) {
                Some(Ok(found)) => files.push((name, Stamp::of(&found))),
                Some(Err(error)) if is_gone(&error) => {}
                _ => is_whole = false,
            }
        }
        stamped.fetch_add(files.len(), Ordering::Relaxed);
        seen.repositories.extend((may_be_git_dir && is_git_dir(&self.path)).then(|| self.path.clone()));
        Seen { listed: (!self.is_gits).then_some(Listed { path: self.path, files, is_whole }), ..seen }
    }
}
