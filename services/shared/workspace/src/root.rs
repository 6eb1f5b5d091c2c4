//! Where the walk to a file begins.

use std::path::{Path, PathBuf};

use guildhall_policy::{Access, Located};

/// Splits a located path into a folder that the config names, which may be a link, and the path beneath that folder.
///
/// Anything in the workspace is reached from the workspace's root, because an agent's command could have replaced
/// `public` or an audience's folder with a link.
pub fn split_at_root<'a>(access: &'a Access, located: &'a Located) -> (&'a Path, PathBuf) {
    match located.root.strip_prefix(access.workspace()) {
        Ok(inside) if !inside.starts_with("..") => {
            (access.workspace(), inside.join(&located.relative).components().collect())
        }
        _ => (&located.root, located.relative.clone()),
    }
}
