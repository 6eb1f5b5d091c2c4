//! Watching over the repositories that a command can write, from before it starts until after it ends.
//!
//! Each command's snapshot is kept in a locked file of the home. So a command that starts beside it does not take its
//! changes for a person's, and any replica undoes them if the service that ran it has died.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use futures::FutureExt;
use guildhall_config::Home;
use guildhall_workspace::{WriteLock, real_path};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::layout;
use super::snapshot::Snapshot;
use super::undo::{Undone, undo_all, undo_so_far};

/// An editor may run git at any moment, so a change does not stand until the command ends.
const POLL: Duration = Duration::from_millis(50);
/// A command in the background may run for hours, and make a repository at any time.
const SEARCH_PAUSE: Duration = Duration::from_secs(30);
const RECOVERY: Duration = Duration::from_secs(2);
/// A command that has been undone this many times is ended, or its change would stand for most of the time.
const MAX_UNDOINGS: u32 = 5;
const MAX_NAMED: usize = 1000;

/// If it is dropped unfinished, [`keep_recovering`] does the rest.
pub struct Guard {
    home: Home,
    before: Snapshot,
    record: (PathBuf, File),
    stop: mpsc::Sender<()>,
    overrun: CancellationToken,
    watcher: JoinHandle<BTreeMap<PathBuf, io::Result<()>>>,
}

impl Guard {
    /// `found` is the repositories in the folders.
    pub fn start(home: &Home, folders: &[PathBuf], found: &[PathBuf]) -> io::Result<Self> {
        let roots: Vec<PathBuf> = folders.iter().map(|folder| real_path(folder)).collect();
        recover(home);
        let lock = WriteLock::on(home, [records(home)])?;
        let mut before = Snapshot::take(roots, found);
        for earlier in record_files(home).filter_map(|path| Snapshot::from_json(File::open(path).ok()?)) {
            before.defer_to(earlier);
        }
        fs::create_dir_all(records(home))?;
        let mut draft = tempfile::NamedTempFile::new_in(records(home))?;
        draft.as_file().lock()?;
        draft.write_all(&before.to_json()?)?;
        let path = records(home).join(format!("{}.json", uuid::Uuid::new_v4().simple()));
        let record = (path.clone(), draft.persist(path)?);
        drop(lock);

        let ((stop, stopped), mut watched) = (mpsc::channel(), before.clone());
        let overrun = CancellationToken::new();
        let alarm = overrun.clone();
        let watcher = std::thread::Builder::new().spawn(move || {
            let (mut undone, mut undoings) = (BTreeMap::new(), 0);
            let mut searched = Instant::now();
            while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if searched.elapsed() > SEARCH_PAUSE {
                    watched.add_own_controls(&layout::find(&watched.roots));
                    searched = Instant::now();
                }
                let (latest, room) = (undo_so_far(&watched), MAX_NAMED.saturating_sub(undone.len()));
                undoings += u32::from(!latest.is_empty());
                if undoings >= MAX_UNDOINGS {
                    alarm.cancel();
                }
                undone.extend(latest.into_iter().take(room).map(|it| (it.path, it.outcome)));
            }
            undone
        })?;
        Ok(Self { home: home.clone(), before, record, stop, overrun, watcher })
    }

    /// Ends, with the reason, once the command must be stopped.
    pub fn until_overrun(&self) -> impl Future<Output = String> + use<> {
        let why = "The command kept changing git's hooks or settings, which only a person may change.";
        self.overrun.clone().cancelled_owned().map(|()| why.to_owned())
    }

    /// Call it once every process of the command has ended, with the repositories that are there then. Returns what to
    /// tell the model, of each file as `name_of` calls it.
    pub fn finish(self, found: &[PathBuf], name_of: impl Fn(&Path) -> PathBuf) -> Vec<String> {
        drop(self.stop);
        let mut undone = self.watcher.join().unwrap_or_default();
        undone.extend(
            conclude(&self.home, &self.before, found, &self.record.0).into_iter().map(|it| (it.path, it.outcome)),
        );
        let note = |(path, outcome): (PathBuf, io::Result<()>)| {
            let (name, why) = (name_of(&path), "it decides what git runs, so only a person may change it");
            log(&path, &outcome);
            match outcome {
                Ok(()) => format!("the change to {} was undone: {why}", name.display()),
                Err(cause) => format!("{} could not be put back ({cause}): {why}; tell the person", name.display()),
            }
        };
        undone.into_iter().take(MAX_NAMED).map(note).collect()
    }
}

/// Finishes for the commands whose service died, until it is told to stop.
pub async fn keep_recovering(home: &Home, stop: &CancellationToken) {
    loop {
        let home = home.clone();
        tokio::task::spawn_blocking(move || recover(&home)).await.ok();
        if stop.run_until_cancelled(tokio::time::sleep(RECOVERY)).await.is_none() {
            return;
        }
    }
}

fn recover(home: &Home) {
    for path in record_files(home) {
        let Some(file) = File::options().read(true).write(true).open(&path).ok() else { continue };
        // Its own command may have ended and removed it just now.
        if file.try_lock().is_ok() && path.exists() {
            let before = Snapshot::from_json(&file).unwrap_or_default();
            for Undone { path, outcome } in conclude(home, &before, &layout::find(&before.roots), &path) {
                log(&path, &outcome);
            }
        }
    }
}

/// The record stays for another try if a full disk kept a file from being put back.
fn conclude(home: &Home, before: &Snapshot, found: &[PathBuf], record: &Path) -> Vec<Undone> {
    let undone = undo_all(before, found);
    let is_full = |cause: &io::Error| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    if !undone.iter().any(|it| it.outcome.as_ref().is_err_and(is_full))
        && let Ok(_lock) = WriteLock::on(home, [records(home)])
    {
        fs::remove_file(record).ok();
    }
    undone
}

fn log(path: &Path, outcome: &io::Result<()>) {
    let end = outcome.as_ref().map_or_else(|cause| format!("could not be undone: {cause}"), |()| "was undone".into());
    warn!("{} decides what git runs, and a change to it during a command {end}", path.display());
}

fn records(home: &Home) -> PathBuf {
    home.locks().join("git")
}

fn record_files(home: &Home) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(records(home)).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension() == Some("json".as_ref()))
}
