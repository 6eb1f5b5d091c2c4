//! Keeping agents from choosing what git runs. A person's git runs a repository's hooks, and the programs that its
//! config names, with all of that person's rights.
//!
//! The file tools are refused those files. A command can't be: the sandbox gives a folder whole, and git must write
//! beside them to commit. So a [`Guard`] undoes what a command does to them.

mod config;
mod dot_git;
mod guard;
mod layout;
mod snapshot;
mod undo;

use std::path::Path;

use guildhall_policy::is_within;
use guildhall_workspace::real_path;

pub use self::dot_git::is_dot_git;
pub use self::guard::{Guard, keep_recovering};
use self::layout::{Repository, would_be_git_dir};
pub use self::layout::{allow, is_git_dir};

/// Whether writing this file, or putting a folder in its place, could change what git runs.
pub fn controls_git(path: &Path) -> bool {
    let path = real_path(path);
    let in_git_dir = |below: &Path| {
        let (Some(folder), Some(name)) = (below.parent(), below.file_name()) else { return false };
        is_dot_git(folder) || would_be_git_dir(folder, name)
    };
    let mut named = Repository::above(&path).flat_map(|repository| repository.controls());
    path.ancestors().any(in_git_dir) || named.any(|control| is_within(&path, &control) || is_within(&control, &path))
}

/// Like [`controls_git`], for a file: one called `.git` would tell git where to find its config.
pub fn file_controls_git(path: &Path) -> bool {
    is_dot_git(path) || controls_git(path)
}
