//! Putting back what decides what git runs.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::config::{self, Setting};
use super::dot_git::is_dot_git;
use super::layout::{self, REBASE_TODO, is_git_dir};
use super::snapshot::{Content, Snapshot, beneath_root};

/// In the git folder. A person may have made the change just then, so its text is not thrown away.
const SET_ASIDE: &str = "guildhall-refused";
/// Git writes a new worktree's pointers a moment before what they point to.
const WORKTREE_TIME: Duration = Duration::from_millis(100);

/// A file that was not left as it was found.
pub struct Undone {
    pub path: PathBuf,
    pub outcome: io::Result<()>,
}

/// For a command that is still running, and so may be halfway through removing a repository or rebasing one.
pub fn undo_so_far(before: &Snapshot) -> Vec<Undone> {
    let present = before.paths().into_iter().filter(|(path, _)| !path.ends_with(REBASE_TODO));
    undo_present(before, present.collect())
}

/// For a command that has ended. It also sees to what the command removed. `found` is the repositories that are there now.
pub fn undo_all(before: &Snapshot, found: &[PathBuf]) -> Vec<Undone> {
    let mut before = before.clone();
    before.add_own_controls(found);
    let mut undone = undo_present(&before, before.paths());
    for path in before.files.keys().filter(|path| Content::of(path).is_none() && is_changed(&before, path, None)) {
        // A repository that is gone needs no hooks.
        let git_dir = path.ancestors().find_map(|above| before.controls.get(above)).filter(|it| is_git_dir(it));
        undone.extend(git_dir.map(|git_dir| undo(&before, path.clone(), git_dir, None)));
    }
    undone
}

fn undo_present(before: &Snapshot, paths: BTreeMap<PathBuf, &Path>) -> Vec<Undone> {
    let changed = |path: &Path| Content::of(path).filter(|now| is_changed(before, path, Some(now)));
    let undo_each = |paths: Vec<(PathBuf, &Path)>| -> Vec<Undone> {
        let undone = |(path, dir): (PathBuf, &Path)| changed(&path).map(|now| undo(before, path, dir, Some(now)));
        paths.into_iter().filter_map(undone).collect()
    };
    let (mut pointers, others): (Vec<_>, _) =
        paths.into_iter().partition(|(path, _)| is_dot_git(path) || path.ends_with("commondir"));
    let mut undone = undo_each(others);
    pointers.retain(|(path, _)| changed(path).is_some());
    if !pointers.is_empty() {
        std::thread::sleep(WORKTREE_TIME);
        undone.extend(undo_each(pointers));
    }
    undone
}

fn is_changed(before: &Snapshot, path: &Path, now: Option<&Content>) -> bool {
    let was = before.files.get(path);
    was != now && !is_harmless(path, was, now)
}

fn undo(before: &Snapshot, path: PathBuf, git_dir: &Path, now: Option<Content>) -> Undone {
    before.folders_above(&path).into_iter().for_each(|folder| layout::allow(folder, 0o700));
    let text = now.as_ref().and_then(Content::bytes);
    if let Some((text, name)) = text.zip(path.file_name()).filter(|_| before.holds(git_dir)) {
        put(&git_dir.join(SET_ASIDE).join(name), Some(Content::File { bytes: text.to_owned(), mode: 0o600 })).ok();
    }
    // A new repository's config keeps the settings without which it would not work.
    let harmless = || {
        let (settings, folder) = (config::parse(text.filter(|_| layout::is_config(&path))?)?, path.parent()?);
        let lines: String = settings.iter().filter(|it| it.is_harmless_in(folder)).map(Setting::written).collect();
        Some(Content::File { bytes: lines.into(), mode: 0o644 })
    };
    Undone { outcome: put(&path, before.files.get(&path).cloned().or_else(harmless)), path }
}

fn is_harmless(path: &Path, was: Option<&Content>, now: Option<&Content>) -> bool {
    let (Some(folder), text) = (path.parent(), now.and_then(Content::bytes)) else { return false };
    if is_dot_git(path) {
        // It may lead to a git folder that is looked after, as that of a worktree or a submodule does.
        let is_known = |git_dir: PathBuf| git_dir.ancestors().any(is_dot_git) && is_git_dir(&git_dir);
        now.is_none() || layout::pointed_to(path).is_some_and(is_known)
    } else if path.ends_with("commondir") {
        text.is_some_and(|text| text.trim_ascii() == b"../..") && folder.ancestors().nth(2).is_some_and(is_git_dir)
    } else if path.ends_with(REBASE_TODO) {
        let runs = |line: &str| matches!(line.split_whitespace().next(), Some("x" | "exec"));
        now.is_none() || text.is_some_and(|text| !String::from_utf8_lossy(text).lines().any(runs))
    } else if layout::is_config(path) {
        let others = |text: &[u8]| {
            Some(config::parse(text)?.into_iter().filter(|it| !it.is_harmless_in(folder)).collect::<Vec<_>>())
        };
        let earlier = was.map_or(Some(Vec::new()), |was| others(was.bytes()?));
        text.and_then(others).is_some_and(|now| Some(now) == earlier)
    } else {
        false
    }
}

/// Whatever goes wrong, what was there is gone afterwards.
fn put(path: &Path, content: Option<Content>) -> io::Result<()> {
    let (root, path) = beneath_root(path)?;
    let remove = || {
        root.make_folder(path.parent().filter(|_| content.is_some()).unwrap_or(Path::new("")))?;
        root.remove_all(path)
    };
    match &content {
        None => remove()?,
        Some(Content::File { bytes, mode }) => {
            let write = || root.draft(path, bytes.as_slice(), Some(*mode))?.place();
            write().or_else(|_| remove().and_then(|()| write()))?;
        }
        Some(Content::Link(target)) => remove().and_then(|()| root.make_link(path, target.as_ref()))?,
        Some(Content::Other(..)) => {
            remove()?;
            return Err(io::Error::other("it was too large to keep a copy of"));
        }
    }
    Ok(())
}
