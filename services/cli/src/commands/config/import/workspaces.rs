//! Works out which files to copy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use guildhall_config::Home;

use super::convert::{Folder, Note};
use crate::Failure;

const MAX_ENTRIES: usize = 200_000;

/// The source of each file, by its place in the home.
pub type Files = BTreeMap<PathBuf, PathBuf>;

/// Where two folders give the same file, the earlier wins.
pub fn list(folders: &[Folder], home: &Home, not_carried: &mut Vec<Note>) -> Result<Files, Failure> {
    // A workspace may lie inside another, and its notes are not the outer agent's.
    let mut apart: Vec<PathBuf> = folders.iter().filter_map(|folder| folder.from.canonicalize().ok()).collect();
    apart.extend(home.root().canonicalize());
    let (mut files, mut entries) = (Files::new(), 0);
    for folder in folders {
        let mut waiting = vec![(folder.from.canonicalize()?, folder.to.clone())];
        while let Some((from, to)) = waiting.pop() {
            for entry in read(&from)? {
                let (path, target, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
                if kind.is_file() {
                    files.entry(target).or_insert(path);
                } else if let Some(real) = linked_text(&path) {
                    if real.is_dir() {
                        waiting.push((real, target));
                    } else {
                        files.entry(target).or_insert(real);
                    }
                } else if !kind.is_dir() {
                    not_carried
                        .push(Note::new(path.display(), "a link or special file; copy what it leads to by hand"));
                } else if entry.file_name() == "node_modules" {
                    not_carried.push(Note::new(path.display(), "install these packages again"));
                } else if !apart.contains(&path) {
                    waiting.push((path, target));
                }
                entries += 1;
            }
            if entries > MAX_ENTRIES {
                let from = folder.from.display();
                return Err(Failure::cannot(format!(
                    "{from} takes the import past {MAX_ENTRIES} files; move some away"
                )));
            }
        }
    }
    Ok(files)
}

/// What a link leads to, if that is a Markdown file or a skill. Links are not followed in a workspace here, and any
/// other might lead to a secret.
fn linked_text(link: &Path) -> Option<PathBuf> {
    let real = link.is_symlink().then(|| link.canonicalize().ok()).flatten()?;
    let is_markdown = real.is_file() && real.extension().is_some_and(|extension| extension == "md");
    let is_skill = real.join("SKILL.md").is_file() && !link.starts_with(&real);
    (is_markdown || is_skill).then_some(real)
}

fn read(folder: &Path) -> Result<Vec<fs::DirEntry>, Failure> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    entries
        .map_err(|error| Failure::cannot(format!("can't read {}: {error}. Let this user read it.", folder.display())))
}
