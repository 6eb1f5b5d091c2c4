//! The files that a new team or agent starts with.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use guildhall_config::Home;
use guildhall_workspace::{FileError, Folder};

use crate::Error;

const MAX_FILES: usize = 500;

/// Writes each file that is missing. Returns the paths at which something else is already.
pub fn add(home: &Home, files: impl IntoIterator<Item = (String, String)>) -> Result<Vec<String>, Error> {
    let files: BTreeMap<String, String> = files.into_iter().collect();
    if files.len() > MAX_FILES {
        return Err(Error::Invalid(format!("at most {MAX_FILES} files can be added at once")));
    }
    if let Some(path) = files.keys().find(|path| !is_allowed(Path::new(path))) {
        return Err(Error::Invalid(format!("{path:?} must be in a folder of the home, other than `data`")));
    }
    let (root, mut kept) = (Folder::open(home.root()).map_err(Error::at(home.root()))?, Vec::new());
    for (path, text) in files {
        match root.file(Path::new(&path)) {
            Err(FileError::Missing) => root.replace(Path::new(&path), text.as_bytes()).map_err(Error::at(&path))?,
            Ok(file) if guildhall_workspace::digest(&file).ok() == Some(guildhall_workspace::sha256(&text)) => {}
            Ok(_) | Err(_) => kept.push(path),
        }
    }
    Ok(kept)
}

fn is_allowed(path: &Path) -> bool {
    let is_plain = path.components().all(|part| matches!(part, Component::Normal(_)));
    is_plain && path.components().count() > 1 && !path.starts_with("data")
}
