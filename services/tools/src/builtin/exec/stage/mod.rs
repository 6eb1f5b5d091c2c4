//! A command's working folder.
//!
//! The top of a workspace holds rule files and other audiences, and a command must not be able to add a rule file
//! there. So it works in a staging folder: folders and read-only files are the real ones, mounted or linked, writable
//! files are copies, and what it leaves there is then taken back by the rules of the file tools.

mod copy;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_policy::{AUDIENCES, Grant, Mode};
use guildhall_proto::common::{FileChange, Receipt};
use guildhall_workspace::real_path;
use tempfile::{Builder, TempDir};
use tokio::task::block_in_place;

use self::copy::State;
use crate::call::Call;
use crate::files::git::Guard;
use crate::files::walk;
use crate::files::{Change, Files, MAX_FILE_BYTES};
use crate::guarded;
use crate::sandbox::paths::STAGES;
use crate::sandbox::scan::Scan;
use crate::sandbox::{Bind, Level};
use crate::tool::ToolError;

const SHARED: &str = "shared";
const MAX_COPIED_BYTES: u64 = 64 << 20;
const MAX_TAKEN_BACK: usize = 1000;
/// A staging folder this old that nobody has locked was left by a crash.
const ABANDONED: Duration = Duration::from_secs(60 * 60);

pub struct Stage {
    folder: TempDir,
    /// A lock on the folder, which tells a sweep that it is in use whatever the clock says.
    _in_use: File,
    /// In a root of its own, the command has the staging folder at the real one's path.
    mounted_at: Option<PathBuf>,
    pub binds: Vec<Bind>,
    /// The real paths of guarded files and rule files. No folder that holds one is granted or taken back whole.
    protected: Vec<PathBuf>,
    /// Each copy's name, with its state when it was made.
    copies: BTreeMap<PathBuf, State>,
    /// The names at which a real file or folder is mounted or linked.
    links: BTreeSet<PathBuf>,
    /// The names of the real folders that the command may write in.
    folders: Vec<PathBuf>,
    room: u64,
    scan: Option<Scan>,
    git_guard: Option<Guard>,
}

/// What was copied back to the workspace, with a note on each thing that was not.
#[derive(Default)]
struct Collected {
    files: Vec<FileChange>,
    /// The names of new folders, which were taken whole.
    folders: Vec<PathBuf>,
    notes: Vec<String>,
}

impl Stage {
    pub fn build(call: &Call, files: &Files, level: Level, may_go_on: bool) -> io::Result<Self> {
        // On the workspace's own file system, where no audience can name it.
        let stages = files.access.workspace().join(AUDIENCES).join(STAGES);
        fs::create_dir_all(&stages)?;
        sweep(&stages);
        let rules = call.config().rule_files(call.files_agent());
        let rules = rules.iter().filter_map(|rule| Some(files.access.resolve(rule, Mode::Read).ok()?.path()));
        // A virtual environment holds its own path, so the folder has the same one each time that it can.
        let usual =
            (!may_go_on).then(|| Builder::new().prefix(&call.audience.folder()).rand_bytes(0).tempdir_in(&stages));
        let folder = usual.and_then(Result::ok).map_or_else(|| TempDir::new_in(&stages), Ok)?;
        let in_use = File::open(folder.path())?;
        in_use.try_lock_shared().ok();
        let mut stage = Self {
            folder,
            _in_use: in_use,
            mounted_at: (level == Level::OwnRoot).then(|| files.access.own_dir().to_owned()),
            binds: Vec::new(),
            protected: guarded::guards(call, files).into_iter().map(|(path, _)| path).chain(rules).collect(),
            copies: BTreeMap::new(),
            links: BTreeSet::new(),
            folders: Vec::new(),
            room: MAX_COPIED_BYTES,
            scan: None,
            git_guard: None,
        };
        stage.binds.push(Bind { source: stage.scratch("work")?, target: stage.top(), writable: true });
        for grant in files.access.grants().into_iter().filter(|grant| !grant.name.as_os_str().is_empty()) {
            stage.offer(files, grant)?;
        }
        let scanned = call.trusted.is_none().then(|| Scan::take(files, stage.folders.clone(), &stage.beside("clock")));
        let (scan, found) = scanned.unzip();
        let found = stage.repositories(found);
        stage.git_guard = Some(Guard::start(&call.toolbox.home, &stage.writable(), &found)?);
        stage.scan = scan;
        Ok(stage)
    }

    /// The staging folder, as the service sees it.
    pub fn work(&self) -> PathBuf {
        self.beside("work")
    }

    /// The same, as the command sees it.
    pub fn top(&self) -> PathBuf {
        self.mounted_at.clone().unwrap_or_else(|| self.work())
    }

    /// A path that is removed when the command ends.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A new folder at such a path.
    pub fn scratch(&self, name: &str) -> io::Result<PathBuf> {
        fs::create_dir(self.beside(name)).map(|()| self.beside(name))
    }

    /// Ends, with the reason, if the command keeps changing what it may not.
    pub fn until_overrun(&self) -> impl Future<Output = String> + use<> {
        let overrun = self.git_guard.as_ref().map(Guard::until_overrun);
        async {
            match overrun {
                Some(overrun) => overrun.await,
                None => std::future::pending().await,
            }
        }
    }

    fn writable(&self) -> Vec<PathBuf> {
        self.binds.iter().filter(|bind| bind.writable).map(|bind| bind.source.clone()).collect()
    }

    /// The repositories that the command can write, given those in the real folders if a scan has just found them.
    fn repositories(&self, scanned: Option<Vec<PathBuf>>) -> Vec<PathBuf> {
        let unseen = if scanned.is_some() { vec![self.work()] } else { self.writable() };
        let unseen: Vec<PathBuf> = unseen.iter().map(|path| real_path(path)).collect();
        [scanned.unwrap_or_default(), walk::repositories(&unseen)].concat()
    }

    fn is_mounted(&self, name: &Path) -> bool {
        self.mounted_at.as_ref().is_some_and(|top| self.binds.iter().any(|bind| bind.target == top.join(name)))
    }

    fn holds_protected(&self, path: &Path) -> bool {
        let fold = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        self.protected.iter().any(|protected| fold(protected).starts_with(fold(path)))
    }

    /// What the service itself may not read, or is gone by now, is left out. It keeps no command from running.
    fn offer(&mut self, files: &Files, grant: Grant) -> io::Result<()> {
        match self.place(files, grant) {
            Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) => Ok(()),
            placed => placed,
        }
    }

    fn place(&mut self, files: &Files, Grant { path, name, writable }: Grant) -> io::Result<()> {
        // Only the root of a shared folder, which the config names, may be a link.
        let is_declared = name.parent() == Some(Path::new(SHARED)) && !path.starts_with(files.access.own_dir());
        let Ok(found) = (if is_declared { fs::metadata(&path) } else { fs::symlink_metadata(&path) }) else {
            return Ok(());
        };
        let (staged, is_protected) = (self.work().join(&name), self.holds_protected(&path));
        let is_placed = self.copies.contains_key(&name) || name.ancestors().any(|above| self.links.contains(above));
        if is_placed || !(found.is_dir() || found.is_file()) {
            return Ok(());
        }
        fs::create_dir_all(staged.parent().unwrap_or(&staged))?;
        let writable = writable && files.access.resolve(&name, Mode::Write).is_ok();
        if writable && found.is_dir() && (is_protected || name == Path::new(SHARED)) {
            fs::create_dir_all(&staged)?;
            return fs::read_dir(&path)?.try_for_each(|entry| {
                let entry = entry?;
                self.offer(files, Grant { path: entry.path(), name: name.join(entry.file_name()), writable })
            });
        }
        if writable && found.is_file() && found.len() <= MAX_FILE_BYTES.min(self.room) {
            self.room -= found.len();
            fs::copy(&path, &staged)?;
            self.copies.insert(name, State::of(&staged)?);
            return Ok(());
        }
        if writable && found.is_dir() {
            self.folders.push(name.clone());
        }
        // The staging folder covers the real one's path, where a link would lead.
        let mounted = self.mounted_at.as_ref().filter(|top| path.starts_with(top)).map(|top| top.join(&name));
        if !staged.exists() {
            match &mounted {
                Some(_) if found.is_dir() => fs::create_dir(staged)?,
                Some(_) => drop(File::create(staged)?),
                None => symlink(&path, staged)?,
            }
            self.links.insert(name);
        }
        let target = mounted.unwrap_or_else(|| path.clone());
        self.binds.push(Bind { source: path, target, writable: writable && !is_protected });
        Ok(())
    }

    /// Call it once every process of the command has ended. Returns the receipt, and a note on each thing that was not kept.
    pub async fn collect(mut self, call: &Call, files: &Files) -> (Receipt, Vec<String>) {
        let (scan, guard, work) = (self.scan.take(), self.git_guard.take(), real_path(&self.work()));
        let (after, undone) = block_in_place(|| {
            let mut after = scan.as_ref().map(Scan::look);
            let found = self.repositories(after.as_mut().map(|tree| std::mem::take(&mut tree.repositories)));
            let name_of = |path: &Path| {
                let staged = path.strip_prefix(&work).ok().map(Path::to_owned);
                staged.or_else(|| files.access.name_of(path)).unwrap_or_else(|| path.to_owned())
            };
            let undone = guard.map(|guard| guard.finish(&found, name_of)).unwrap_or_default();
            // What was put back is no change.
            (if undone.is_empty() { after } else { scan.as_ref().map(Scan::look) }, undone)
        });
        let Collected { files: known, folders, notes } = self.take_back(call, files).await;
        let receipt = match scan.zip(after) {
            Some((scan, after)) => block_in_place(|| scan.receipt(files, after, folders, known)),
            None => Receipt { files: known, ..Receipt::default() },
        };
        (receipt, [undone, notes].concat())
    }

    async fn take_back(self, call: &Call, files: &Files) -> Collected {
        let (mut collected, work) = (Collected::default(), self.work());
        if !work.is_dir() {
            collected.notes.push("its working folder was removed, so no top-level file was kept".to_owned());
            return collected;
        }
        let _next = call.toolbox.writing.lock().await;
        let is_gone = |name: &&PathBuf| fs::symlink_metadata(work.join(name)).is_err();
        let mut left: Vec<PathBuf> = self.copies.keys().filter(is_gone).cloned().collect();
        for name in self.links.iter().filter(is_gone) {
            collected.notes.push(format!("{} is still there: a command can't remove or rename it", name.display()));
        }
        // Removals come last, and only once all else is safe: one may be half of a move.
        let removals = left.len();
        left.extend(entries(&work, Path::new("")));
        let mut is_all_kept = true;
        for taken in 0.. {
            let Some(name) = left.pop() else { break };
            if taken == MAX_TAKEN_BACK {
                collected
                    .notes
                    .push(format!("only {MAX_TAKEN_BACK} top-level entries were kept; put files in a subfolder"));
                break;
            }
            if left.len() < removals && !is_all_kept {
                collected.notes.push(format!("{} was not removed, since something else was not kept", name.display()));
                continue;
            }
            match self.take(call, files, &name, &mut left, &mut collected.folders).await {
                Ok(change) => collected.files.extend(change),
                Err(why) => {
                    collected.notes.push(format!("{} was not kept: {why}", name.display()));
                    is_all_kept = false;
                }
            }
        }
        block_in_place(|| drop(self));
        collected
    }

    async fn take(
        &self,
        call: &Call,
        files: &Files,
        name: &Path,
        left: &mut Vec<PathBuf>,
        adopted: &mut Vec<PathBuf>,
    ) -> Result<Option<FileChange>, ToolError> {
        let staged = self.work().join(name);
        let path = name.to_str().ok_or_else(|| ToolError::refused("its name is not UTF-8"))?;
        let after = match fs::symlink_metadata(&staged).map(|found| found.file_type()) {
            Ok(kind) if self.links.contains(name) && (kind.is_symlink() || self.is_mounted(name)) => return Ok(None),
            Ok(kind) if kind.is_dir() => {
                let is_ours = self.links.iter().chain(self.copies.keys()).any(|placed| placed.starts_with(name));
                let is_whole = !is_ours && !self.holds_protected(&files.access.resolve(name, Mode::Write)?.path());
                if is_whole && files.move_in(path, &staged).is_ok() {
                    adopted.push(name.to_owned());
                } else {
                    left.extend(entries(&staged, name));
                }
                return Ok(None);
            }
            Ok(kind) if kind.is_file() => Some(block_in_place(|| State::of(&staged)).map_err(ToolError::failed)?),
            Ok(_) => return Err(ToolError::refused("it is not a regular file or a folder")),
            Err(_) => None,
        };
        if self.copies.get(name) == after.as_ref() {
            return Ok(None);
        }
        let is_protected = self.holds_protected(&files.access.resolve(name, Mode::Write)?.path());
        let (_lock, sha256_before) =
            block_in_place(|| Ok::<_, ToolError>((files.lock(&call.toolbox.home, &[path])?, files.sha256(path)?)))?;
        let copied = self.copies.get(name);
        let is_as = |state: Option<&State>| state.map_or("", |it| &it.sha256) == sha256_before;
        if !is_as(copied) && !is_as(after.as_ref()) {
            let after = after.ok_or_else(|| ToolError::failed("someone changed it meanwhile, so it is not removed"))?;
            let added = copied.filter(|_| !is_protected).and_then(|it| block_in_place(|| it.added_to(&staged)));
            let sha256_after = block_in_place(|| copy::reconcile(files, path, &staged, &after, added))?;
            return Ok(Some(FileChange { path: path.to_owned(), sha256_before, sha256_after }));
        }
        if after.is_none() && sha256_before.is_empty() {
            return Ok(None);
        }
        if is_protected {
            let content = after.as_ref().map(|_| read_guarded(&staged)).transpose().map_err(ToolError::failed)?;
            guarded::review(call, files, &[Change::new(files, path, content)?]).await?.admit(call).await?;
        }
        block_in_place(|| match &after {
            Some(state) => files.write(path, File::open(&staged).map_err(ToolError::failed)?, Some(state.mode)),
            None => files.remove(path),
        })?;
        let sha256_after = after.map(|state| state.sha256).unwrap_or_default();
        Ok(Some(FileChange { path: path.to_owned(), sha256_before, sha256_after }))
    }
}

fn read_guarded(file: &Path) -> io::Result<String> {
    io::read_to_string(io::Read::take(File::open(file)?, MAX_FILE_BYTES + 1))
}

fn entries(folder: &Path, name: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| name.join(entry.file_name())).collect()
}

fn sweep(stages: &Path) {
    let age = |entry: &fs::DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    for left in fs::read_dir(stages).into_iter().flatten().flatten().filter(|entry| age(entry) > Some(ABANDONED)) {
        if !File::open(left.path()).is_ok_and(|it| matches!(it.try_lock(), Err(fs::TryLockError::WouldBlock))) {
            fs::remove_dir_all(left.path()).ok();
        }
    }
}
