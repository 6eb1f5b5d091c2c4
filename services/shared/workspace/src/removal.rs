//! Removing what commands have left. Some, such as Go's, make their folders read-only.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Removes a folder with all that it holds. No link is followed.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let mut left = vec![path.to_owned()];
            while let Some(folder) = left.pop() {
                open_up(&folder)?;
                let entries = fs::read_dir(folder)?.flatten();
                left.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
            }
            fs::remove_dir_all(path)
        }
        removed => removed,
    }
}

/// Removes a file or a link. Its folder is left writable.
pub fn remove_file(path: &Path) -> io::Result<()> {
    match (fs::remove_file(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::PermissionDenied => {
            open_up(folder).and_then(|()| fs::remove_file(path))
        }
        (removed, _) => removed,
    }
}

fn open_up(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(fs::metadata(folder)?.permissions().mode() | 0o700))
}
