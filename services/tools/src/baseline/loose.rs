//! Files that git does not cover, by their hashes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use guildhall_policy::Mode;
use guildhall_proto::common::FileChange;
use guildhall_proto::tools::{Baseline, BaselineFile, ChangedFile};
use guildhall_workspace::Opened;
use similar::TextDiff;
use tonic::Status;

use crate::files::{Files, MAX_FILE_BYTES};
use crate::sandbox::scan::{GENERATED, UNKNOWN, is_generated};
use crate::text::sha256;

const MAX_ENTRIES: usize = 20_000;
const MAX_TEXT_BYTES: usize = 128 << 10;
/// Past this a file's diff is still right, but no longer the shortest.
const DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(100);
/// Text kept in all, for diffs. Files past it are still compared.
const TEXT_ROOM: usize = 4 << 20;

/// What programs leave behind, and nobody reports.
fn is_skipped(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name == ".git" || GENERATED.contains(&name))
}

pub struct Walk<'a> {
    source: &'a Files,
    /// When comparing, only its repositories are git's: a new one is a folder of new files.
    baseline: Option<&'a Baseline>,
    pub files: BTreeMap<String, BaselineFile>,
    /// When comparing, the new ones too.
    pub repositories: BTreeSet<String>,
    entries: usize,
    text_room: usize,
}

impl<'a> Walk<'a> {
    pub fn new(source: &'a Files, baseline: Option<&'a Baseline>) -> Self {
        Self {
            source,
            baseline,
            files: BTreeMap::new(),
            repositories: BTreeSet::new(),
            entries: 0,
            text_room: TEXT_ROOM,
        }
    }

    /// All that the agent can write, and the named files and repositories.
    pub fn everything(&mut self, named: &[String]) -> Result<(), Status> {
        for path in named.iter().filter_map(|path| self.source.name(path, Mode::Write).ok()).collect::<Vec<_>>() {
            match self.source.open(&path) {
                Ok(Some(Opened::File(file))) => self.note(path, &file),
                Ok(Some(Opened::Folder(folder))) if !path.is_empty() && folder.contains(".git") => {
                    self.repositories.insert(path);
                }
                _ => {}
            }
        }
        let grants = self.source.access.grants().into_iter().filter(|grant| grant.writable);
        let roots = grants.filter(|grant| !is_skipped(&grant.name.to_string_lossy()));
        self.descend(roots.map(|grant| grant.name.to_string_lossy().into_owned()).collect(), None)
    }

    pub fn as_plain_folder(&mut self, path: String) -> Result<(), Status> {
        self.descend(vec![path.clone()], Some(&path))
    }

    fn descend(&mut self, mut paths: Vec<String>, plain: Option<&str>) -> Result<(), Status> {
        while let Some(path) = paths.pop() {
            let folder = match self.source.open(&path) {
                Ok(Some(Opened::Folder(folder))) => folder,
                Ok(Some(Opened::File(file))) => {
                    self.note(path, &file);
                    continue;
                }
                Ok(None) | Err(_) => continue,
            };
            let is_repository = match self.baseline {
                Some(baseline) => baseline.repositories.iter().any(|repository| repository.path == path),
                None => plain != Some(&path) && folder.contains(".git"),
            };
            if is_repository {
                self.repositories.insert(path);
                continue;
            }
            if self.baseline.is_some() && folder.contains(".git") {
                self.repositories.insert(path.clone());
            }
            for (name, _) in folder.list().into_iter().flatten().flatten() {
                self.entries += 1;
                if self.entries > MAX_ENTRIES {
                    let fix = "keep large trees in git repositories";
                    return Err(Status::failed_precondition(format!(
                        "the agent can write over {MAX_ENTRIES} files; {fix}"
                    )));
                }
                let inside = if path.is_empty() { name.clone() } else { format!("{path}/{name}") };
                match folder.link_target(name.as_ref()) {
                    Ok(target) => self.add(inside, format!("a link to {}\n", target.display()).into_bytes()),
                    Err(_) if is_skipped(&name) => {}
                    Err(_) => paths.push(inside),
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, path: String, file: &std::fs::File) {
        let mut bytes = Vec::new();
        match file.metadata() {
            // Too large to read for every task, so its size and time stand for it.
            Ok(metadata) if metadata.len() > MAX_FILE_BYTES => {
                self.add(
                    path,
                    format!("{} bytes, modified {:?}\n", metadata.len(), metadata.modified().ok()).into_bytes(),
                );
            }
            _ if file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).is_ok() => self.add(path, bytes),
            _ => {}
        }
    }

    fn add(&mut self, path: String, bytes: Vec<u8>) {
        if self.files.contains_key(&path) {
            return;
        }
        let sha256 = sha256(&bytes);
        let is_unchanged = |baseline: &Baseline| {
            let found = baseline.files.binary_search_by(|file| file.path.cmp(&path));
            found.is_ok_and(|index| baseline.files[index].sha256 == sha256)
        };
        let is_wanted = bytes.len() <= MAX_TEXT_BYTES.min(self.text_room) && !self.baseline.is_some_and(is_unchanged);
        let text = is_wanted.then(|| String::from_utf8(bytes).ok()).flatten();
        self.text_room -= text.as_ref().map_or(0, String::len);
        self.files.insert(path.clone(), BaselineFile { path, sha256, text });
    }

    /// How the files differ from `before`. One that only a receipt names is compared with that receipt.
    pub fn changes(&mut self, before: &[BaselineFile], written: Vec<FileChange>) -> Vec<ChangedFile> {
        let mut before: BTreeMap<_, _> = before.iter().map(|file| (file.path.clone(), file.clone())).collect();
        for FileChange { path, sha256_before, .. } in written {
            if before.contains_key(&path) || self.files.contains_key(&path) {
                continue;
            }
            if let Ok(Some(Opened::File(file))) = self.source.open(&path) {
                self.note(path.clone(), &file);
            }
            if !sha256_before.is_empty() {
                before.insert(path.clone(), BaselineFile { path, sha256: sha256_before, text: None });
            }
        }
        let absent = BaselineFile { text: Some(String::new()), ..BaselineFile::default() };
        let paths: BTreeSet<&String> = before.keys().chain(self.files.keys()).collect();
        let pairs = paths
            .into_iter()
            .map(|path| (path, before.get(path).unwrap_or(&absent), self.files.get(path).unwrap_or(&absent)));
        pairs.filter(|(_, old, new)| old.sha256 != new.sha256).map(|(path, old, new)| changed(path, old, new)).collect()
    }
}

/// The files of a command's receipts that still differ from what they were before it.
pub fn still_changed(files: &Files, touched: impl Iterator<Item = FileChange>) -> Vec<ChangedFile> {
    let now = |change: FileChange| {
        let sha256_after = match files.open(&change.path).ok()? {
            Some(Opened::File(file)) if file.metadata().ok()?.len() > MAX_FILE_BYTES => UNKNOWN.to_owned(),
            _ => files.sha256(&change.path).ok()?,
        };
        let differs = sha256_after != change.sha256_before || sha256_after == UNKNOWN;
        let change = Some(FileChange { sha256_after, ..change });
        differs.then_some(ChangedFile { change, diff: String::new(), is_ignored: true })
    };
    touched.filter(|change| !is_generated(&change.path)).filter_map(now).collect()
}

fn changed(path: &str, old: &BaselineFile, new: &BaselineFile) -> ChangedFile {
    let diff = old.text.as_ref().zip(new.text.as_ref()).map(|(old, new)| {
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new);
        diff.unified_diff().header(&format!("a/{path}"), &format!("b/{path}")).to_string()
    });
    let change =
        FileChange { path: path.to_owned(), sha256_before: old.sha256.clone(), sha256_after: new.sha256.clone() };
    ChangedFile { change: Some(change), diff: diff.unwrap_or_default(), is_ignored: false }
}
