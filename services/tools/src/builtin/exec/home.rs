//! The home and the temporary folder that an agent's commands keep in one audience, and their quota.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guildhall_policy::{Access, HOME_ALIASES};
use guildhall_workspace::{Folder, remove_tree, sha256};
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::files::git::allow;
use crate::plan::shell;
use crate::sandbox::Bind;
use crate::tool::ToolError;

/// Holds what is kept for single skills.
const APART: &str = "skills";
pub const DATA_FOLDERS: [&str; 5] = ["data", "cache", "state", "logs", "output"];
const TEMP_TIME: Duration = Duration::from_secs(3 * 24 * 60 * 60);
/// An empty file takes no block, and must not be free.
const LEAST_BYTES: u64 = 1024;
const MEASURING_PAUSE: Duration = Duration::from_secs(1);
/// A home that takes longer to measure is not waited for. The next command hears of it.
const MEASURING_WAIT: Duration = Duration::from_millis(10);
/// What may still be run in a home that is full.
const TIDYING: [&str; 3] = ["rm", "du", "ls"];

/// The folders that were over their quota when they were last measured.
static FULL: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn of_skill(access: &Access, skill: &str) -> PathBuf {
    access.commands_dir().join(APART).join(&sha256(skill)[..16])
}

/// Many scripts keep their data in their skill's own folder, which no command may write. So a folder of the audience's
/// is mounted there, and the skill's own files on top of it.
pub fn data_in_skill(access: &Access, skill: &str, base: &Path) -> io::Result<Vec<Bind>> {
    let data = Bind { source: of_skill(access, skill).join("files"), target: base.to_owned(), writable: true };
    fs::create_dir_all(&data.source)?;
    let mut binds = vec![data];
    for entry in fs::read_dir(base)? {
        let path = entry?.path();
        match DATA_FOLDERS.iter().any(|name| path.ends_with(name)) && path.is_dir() {
            true => binds.extend(fs::read_dir(path)?.flatten().map(|inner| Bind::in_place(inner.path(), false))),
            false => binds.push(Bind::in_place(path, false)),
        }
    }
    Ok(binds)
}

/// Makes the home and returns it. A skill whose scripts are given a variable has one apart, so that no other command can
/// leave code there for the script to load.
pub fn prepare(access: &Access, apart_for: Option<&str>) -> io::Result<PathBuf> {
    let home = apart_for.map_or_else(|| access.home_dir(), |skill| of_skill(access, skill).join("home"));
    for folder in [&home, &access.temp_dir()] {
        fs::create_dir_all(folder)?;
        allow(folder, 0o700);
    }
    let folder = Folder::open(&home).map_err(io::Error::other)?;
    for (alias, name) in HOME_ALIASES {
        let target = if name.is_empty() { access.own_dir().to_owned() } else { access.workspace().join(name) };
        match folder.link_target(Path::new(alias)) {
            Ok(present) if present == target => continue,
            // The workspace has moved.
            Ok(_) => drop(folder.remove_all(Path::new(alias))),
            Err(_) => {}
        }
        // Whatever a command has put in its place stays.
        folder.make_link(Path::new(alias), &target).ok();
    }
    Ok(home)
}

/// It covers the home and the temporary folder, or else what is kept for one skill, which no `rm` could reach.
#[derive(Clone)]
pub struct Quota {
    folder: PathBuf,
    /// `None` for a skill's.
    temp: Option<PathBuf>,
    megabytes: u32,
}

impl Quota {
    pub fn new(access: &Access, skill: Option<&str>, megabytes: u32) -> Self {
        let folder = skill.map_or_else(|| access.home_dir(), |skill| of_skill(access, skill));
        Self { folder, temp: skill.is_none().then(|| access.temp_dir()), megabytes }
    }

    /// Refuses all but a command that tidies up, while the home is full.
    pub async fn admit(&self, command: &str) -> Result<(), ToolError> {
        let was_full = FULL.lock().contains(&self.folder);
        let is_tidying = || {
            shell::words(&command.replace('~', ""))
                .is_some_and(|words| words.first().is_some_and(|it| TIDYING.contains(&&**it)))
        };
        match (was_full && !is_tidying()).then(|| self.excess()) {
            Some(excess) => excess.await.map_or(Ok(()), |excess| Err(ToolError::refused(excess))),
            None => Ok(()),
        }
    }

    /// Ends, with the reason, once the home is full. A large one is measured less often.
    pub async fn until_full(self) -> String {
        let (was_full, mut pause) = (FULL.lock().contains(&self.folder), MEASURING_PAUSE);
        loop {
            sleep(pause).await;
            let start = Instant::now();
            if let Some(excess) = self.excess().await.filter(|_| !was_full) {
                return excess;
            }
            pause = MEASURING_PAUSE.max(start.elapsed() * 20);
        }
    }

    /// For a command that has ended.
    pub async fn settle(&self) -> Option<String> {
        timeout(MEASURING_WAIT, self.excess()).await.ok().flatten()
    }

    async fn excess(&self) -> Option<String> {
        let quota = self.clone();
        let (used, megabytes) = (spawn_blocking(move || quota.measure()).await.ok()??, self.megabytes);
        Some(match self.temp {
            Some(_) => format!(
                "`~` and $TMPDIR hold {used} MiB, over their limit of {megabytes} (tools.exec.diskMb). Until there is \
                 room, only a plain {} runs; start with `rm -rf ~/.cache`",
                TIDYING.join(", ")
            ),
            None => format!(
                "its skill keeps {used} MiB, over the limit of {megabytes}; an owner must raise tools.exec.diskMb, or \
                 empty {}",
                self.folder.display()
            ),
        })
    }

    /// The MiB in use, if they are too many. It removes the temporary files that have gone stale.
    fn measure(self) -> Option<u64> {
        let mut bytes = usage(&self.folder).0;
        for entry in self.temp.iter().flat_map(fs::read_dir).flatten().flatten() {
            let (path, (size, changed)) = (entry.path(), usage(&entry.path()));
            let is_stale = jiff::Timestamp::now().as_second() - changed > TEMP_TIME.as_secs() as i64;
            if !(is_stale && fs::remove_file(&path).or_else(|_| remove_tree(&path)).is_ok()) {
                bytes += size;
            }
        }
        let (excess, mut full) = (Some(bytes >> 20).filter(|used| *used > self.megabytes.into()), FULL.lock());
        if excess.is_some() {
            full.insert(self.folder)
        } else {
            full.remove(&self.folder)
        };
        excess
    }
}

/// The bytes that a file or a folder takes, and the second at which any of it last changed.
fn usage(path: &Path) -> (u64, i64) {
    let (mut left, mut bytes, mut changed) = (vec![path.to_owned()], 0, 0);
    while let Some(path) = left.pop() {
        let Ok(found) = fs::symlink_metadata(&path) else { continue };
        bytes += (found.blocks() * 512 / if found.is_dir() { 1 } else { found.nlink().max(1) }).max(LEAST_BYTES);
        changed = changed.max(found.ctime());
        if found.is_dir() {
            allow(&path, 0o500);
            left.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    (bytes, changed)
}
