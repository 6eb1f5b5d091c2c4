//! Listing a folder as an audience sees it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use guildhall_proto::memory::FileEntry;

use crate::{Error, View};
use guildhall_workspace::Kind;

/// Sorted by path. The top folder also shows what is shared with the audience.
pub fn list(view: &View, path: &str) -> Result<Vec<FileEntry>, Error> {
    let is_top = view.locate(path)? == view.access.own_dir();
    let names = match view.folder(path) {
        Err(missing) if missing.is_missing() && is_top => Vec::new(),
        folder => folder?.names().map_err(Error::at(path))?,
    };
    let mut paths: Vec<PathBuf> = names.iter().map(|name| Path::new(path).join(name)).collect();
    if is_top {
        paths.extend(view.access.grants().into_iter().map(|grant| grant.name).filter(|name| name != Path::new("")));
    }
    let entries = paths.into_iter().filter_map(|path| {
        let entry = view.entry(&path).ok().filter(|entry| matches!(entry.kind, Kind::File | Kind::Folder))?;
        let path = path.strip_prefix(".").unwrap_or(&path).to_string_lossy().into_owned();
        let is_folder = entry.kind == Kind::Folder;
        let size_bytes = if is_folder { 0 } else { entry.stamp.size };
        Some((
            path.clone(),
            FileEntry { path, is_folder, size_bytes, update_time: Some(entry.stamp.modified().into()) },
        ))
    });
    Ok(entries.collect::<BTreeMap<_, _>>().into_values().collect())
}
