//! Paths that the config and agents write.

use std::path::{Component, Path, PathBuf};

/// A relative path with `.` and `..` worked out, or `None` if it leaves its folder.
pub fn normalize(path: &Path) -> Option<PathBuf> {
    let mut names = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::CurDir => {}
            Component::ParentDir if names.pop() => {}
            _ => return None,
        }
    }
    Some(names)
}
