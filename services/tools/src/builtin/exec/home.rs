//! The home and the temporary folder that an agent's commands keep in one audience, and their quota.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guildhall_policy::{Access, HOME_ALIASES};
use guildhall_workspace::{Folder, sha256};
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
static FULL: Mutex<BTreeMap<PathBuf, u64>> = Mutex::new(BTreeMap::new());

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

/// Makes the home and returns it. A skill whose script holds a secret has one apart, so that no other command can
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

#[derive(Clone)]
pub struct Quota {
    folder: PathBuf,
    home: PathBuf,
    temp: PathBuf,
    megabytes: u32,
}

impl Quota {
    pub fn new(access: &Access, megabytes: u32) -> Self {
        Self { folder: access.commands_dir().to_owned(), home: access.home_dir(), temp: access.temp_dir(), megabytes }
    }

    /// Refuses all but a command that tidies up, while the home is full.
    pub async fn admit(&self, command: &str) -> Result<(), ToolError> {
        let was_full = FULL.lock().contains_key(&self.folder);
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
        let (was_full, mut pause) = (FULL.lock().contains_key(&self.folder), MEASURING_PAUSE);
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
        let Self { folder, home, temp, megabytes } = self.clone();
        let measure = move || {
            clear_old(&temp);
            let (used, mut full) = (bytes_in(vec![home, temp, folder.join(APART)]) >> 20, FULL.lock());
            full.remove(&folder);
            (used > megabytes.into()).then(|| *full.entry(folder).or_insert(used))
        };
        let used = spawn_blocking(measure).await.ok()??;
        Some(format!(
            "`~` and $TMPDIR hold {used} MiB, over their limit of {megabytes} (tools.exec.diskMb). Until there is room, \
             only a plain {} runs; start with `rm -rf ~/.cache`",
            TIDYING.join(", ")
        ))
    }
}

fn clear_old(temp: &Path) {
    let is_old = |entry: &fs::DirEntry| {
        entry.metadata().is_ok_and(|it| jiff::Timestamp::now().as_second() - it.ctime() > TEMP_TIME.as_secs() as i64)
    };
    for old in fs::read_dir(temp).into_iter().flatten().flatten().filter(is_old).map(|entry| entry.path()) {
        fs::remove_file(&old).or_else(|_| fs::remove_dir_all(&old)).ok();
    }
}

fn bytes_in(mut left: Vec<PathBuf>) -> u64 {
    let mut bytes = 0;
    while let Some(folder) = left.pop() {
        allow(&folder, 0o500);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else { continue };
            bytes += (found.blocks() * 512 / if found.is_dir() { 1 } else { found.nlink().max(1) }).max(LEAST_BYTES);
            left.extend(found.is_dir().then(|| entry.path()));
        }
    }
    bytes
}
