//! What decided what git runs in some folders, at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use guildhall_workspace::{FileError, Folder, read_bytes};
use serde::{Deserialize, Serialize};

use super::dot_git::is_dot_git;
use super::layout::{self, MAX_CONTROL_BYTES, Repository};

/// What a path holds, unless that is a folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    File {
        bytes: Vec<u8>,
        mode: u32,
    },
    Link(OsString),
    /// Too large to keep, or not to be read. It is known by its inode and change time, which no command can set.
    Other(u64, i64, i64),
}

#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    /// The real paths of the folders that a command may write in. Nothing outside them is looked at or changed.
    pub roots: Vec<PathBuf>,
    /// Each file or folder that decides what git runs, with its repository's git folder. It need not exist.
    pub controls: BTreeMap<PathBuf, PathBuf>,
    pub files: BTreeMap<PathBuf, Content>,
}

/// A [`Snapshot`] as JSON takes it: a path need not be UTF-8.
type Stored = (Vec<OsString>, Vec<(OsString, OsString)>, Vec<(OsString, Content)>);

impl Snapshot {
    /// `found` is what [`layout::find`] gave for these roots.
    pub fn take(roots: Vec<PathBuf>, found: &[PathBuf]) -> Self {
        let mut snapshot = Self { roots, ..Self::default() };
        let mut repositories: Vec<_> = snapshot.roots.iter().flat_map(|root| Repository::above(root)).collect();
        repositories.sort();
        repositories.dedup();
        for repository in repositories.into_iter().chain(found.iter().map(|it| Repository::at(it))) {
            for control in repository.controls() {
                let inside = snapshot.roots.iter().filter(|root| root.starts_with(&control)).cloned();
                let reached = inside.chain(snapshot.holds(&control).then(|| control.clone())).collect::<Vec<_>>();
                snapshot.controls.extend(reached.into_iter().map(|it| (it, repository.git_dir.clone())));
            }
        }
        snapshot.add_own_controls(found);
        let paths = snapshot.paths().into_keys();
        snapshot.files = paths.filter_map(|path| Some((path.clone(), Content::of(&path)?))).collect();
        snapshot
    }

    pub fn add_own_controls(&mut self, found: &[PathBuf]) {
        for found in found {
            let controls = if layout::is_git_dir(found) { layout::own_controls(found) } else { vec![found.clone()] };
            self.controls.extend(controls.into_iter().map(|control| (control, found.clone())));
        }
    }

    /// Uses an earlier snapshot's content for that snapshot's folders, where a command is still running.
    pub fn defer_to(&mut self, earlier: Self) {
        self.files.retain(|path, _| !earlier.holds(path));
        let files: Vec<_> = earlier.files.into_iter().filter(|(path, _)| self.holds(path)).collect();
        let controls: Vec<_> = earlier.controls.into_iter().filter(|(path, _)| self.holds(path)).collect();
        self.files.extend(files);
        self.controls.extend(controls);
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// The folders between a path and its root, the root first.
    pub fn folders_above<'a>(&self, path: &'a Path) -> Vec<&'a Path> {
        let mut folders: Vec<_> = path.ancestors().skip(1).take_while(|above| self.holds(above)).collect();
        folders.reverse();
        folders
    }

    /// Each file that the controls hold now, with its git folder. A link on the way to a control stands for it.
    pub fn paths(&self) -> BTreeMap<PathBuf, &Path> {
        let mut paths = BTreeMap::new();
        for (control, git_dir) in &self.controls {
            let mut above = self.folders_above(control).into_iter().inspect(|folder| layout::allow(folder, 0o500));
            let mut left = BTreeSet::from([above.find(|it| it.is_symlink()).unwrap_or(control).to_owned()]);
            while let Some(path) = left.pop_first() {
                match fs::symlink_metadata(&path) {
                    Ok(found) if found.is_dir() && !is_dot_git(&path) => {
                        layout::allow(&path, 0o500);
                        left.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
                    }
                    // Git comes with these, and never runs one.
                    Ok(_) if path.extension() == Some("sample".as_ref()) && path.parent() == Some(control) => {}
                    Ok(_) => drop(paths.insert(path, git_dir.as_path())),
                    Err(_) => {}
                }
            }
        }
        paths
    }

    pub fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let name = |path: &PathBuf| path.clone().into_os_string();
        serde_json::to_vec::<Stored>(&(
            self.roots.iter().map(name).collect(),
            self.controls.iter().map(|(path, git_dir)| (name(path), name(git_dir))).collect(),
            self.files.iter().map(|(path, content)| (name(path), content.clone())).collect(),
        ))
    }

    pub fn from_json(json: impl Read) -> Option<Self> {
        let (roots, controls, files): Stored = serde_json::from_reader(io::BufReader::new(json)).ok()?;
        Some(Self {
            roots: roots.into_iter().map(PathBuf::from).collect(),
            controls: controls.into_iter().map(|(path, git_dir)| (path.into(), git_dir.into())).collect(),
            files: files.into_iter().map(|(path, content)| (path.into(), content)).collect(),
        })
    }
}

impl Content {
    pub fn of(path: &Path) -> Option<Self> {
        let (root, parent) = beneath_root(path.parent()?).ok()?;
        let (folder, name) = (root.folder(parent).ok()?, Path::new(path.file_name()?));
        let found = fs::symlink_metadata(path).ok().filter(|found| !found.is_dir())?;
        let read = || {
            if found.is_symlink() {
                return Some(Self::Link(folder.link_target(name).ok()?.into()));
            }
            let bytes = read_bytes(folder.file(name).ok()?, MAX_CONTROL_BYTES - 1).ok()?;
            Some(Self::File { bytes, mode: found.permissions().mode() })
        };
        Some(read().unwrap_or_else(|| Self::Other(found.ino(), found.ctime(), found.ctime_nsec())))
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            Self::Link(_) | Self::Other(..) => None,
        }
    }
}

/// Splits a real path at `/`. It is then opened through no link, so a running command can't lead us anywhere else.
pub fn beneath_root(path: &Path) -> Result<(Folder, &Path), FileError> {
    Ok((Folder::open(Path::new("/"))?, path.strip_prefix("/").unwrap_or(path)))
}
