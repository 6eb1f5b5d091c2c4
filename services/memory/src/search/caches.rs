//! Where the indexes are. Each replica has a folder of its own, since an index has one writer.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use guildhall_config::Home;
use guildhall_store::Store;
use guildhall_store::runtime::history::History;
use guildhall_workspace::Folder;
use tokio::task::spawn_blocking;

use super::keywords::Manifest;
use crate::notes::audiences::remove_tree;
use crate::{Error, View};

const MAX_REPLICAS: usize = 256;
/// No agent's id begins like this.
const REPLICA: &str = ".replica-";
/// Before the name of an audience's folder, for the index of its conversations.
const CONVERSATIONS: &str = "conversations.";
pub const KEYWORDS: &str = "keywords";

/// This replica's folder. It is held by a lock that ends with the process, so a replica that restarts finds one warm.
pub struct Cache {
    dir: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn take(home: &Home) -> io::Result<Self> {
        fs::create_dir_all(home.locks())?;
        for number in 1..=MAX_REPLICAS {
            let lock = File::options().append(true).create(true).open(home.locks().join(format!("memory-{number}")))?;
            match lock.try_lock() {
                Ok(()) if number == 1 => return Ok(Self { dir: root(home), _lock: lock }),
                Ok(()) => return Ok(Self { dir: root(home).join(format!("{REPLICA}{number}")), _lock: lock }),
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::other(format!("{MAX_REPLICAS} memory replicas run on this home already")))
    }

    /// The folder of an index, which exists only once there is something in it.
    pub fn index(&self, view: &View, name: &str) -> PathBuf {
        self.dir.join(&view.agent().id).join(name)
    }
}

/// The name of the index of an audience's conversations.
pub fn of_conversations(view: &View) -> String {
    format!("{CONVERSATIONS}{}", view.audience.folder())
}

/// The name of the folder of the audience that an index belongs to.
pub fn audience_folder(index: &Path) -> &str {
    let name = index.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.strip_prefix(CONVERSATIONS).unwrap_or(name)
}

/// Every index of every replica, running or not. A replica notices when one is removed under it.
pub fn all(home: &Home) -> Vec<PathBuf> {
    let inside = |dir: PathBuf| {
        let names = Folder::open(&dir).and_then(|folder| folder.names()).unwrap_or_default();
        names.into_iter().map(move |name| dir.join(name))
    };
    let is_a_replicas = |dir: &PathBuf| dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(REPLICA));
    let (replicas, agents): (Vec<_>, Vec<_>) = inside(root(home)).partition(is_a_replicas);
    agents.into_iter().chain(replicas.into_iter().flat_map(inside)).flat_map(inside).collect()
}

/// Removes from the disk what has left the store, though nobody has searched it since: turns that are past their
/// retention, and the indexes of audiences that have no folder any more.
pub async fn sweep(home: &Home, store: &Store, has_folder: impl Fn(&str) -> bool) -> Result<(), Error> {
    let owned = home.clone();
    for index in spawn_blocking(move || all(&owned)).await? {
        let is_of_notes = index.ends_with(audience_folder(&index));
        let keywords = index.join(KEYWORDS);
        let stale = if is_of_notes {
            let folder = audience_folder(&index);
            (folder.starts_with("person.") && !has_folder(folder)).then_some(index)
        } else {
            let peeked = keywords.clone();
            let outlines = spawn_blocking(move || Manifest::peek(&peeked)).await?.unwrap_or_default().sessions;
            let sessions = History::of(store, outlines.keys().map(|id| id.as_str().into()).collect()).await?;
            let is_whole = |it: &History| outlines.get(it.id.as_str()).is_some_and(|outline| outline.lost(it) == 0);
            match sessions.iter().filter(|session| is_whole(session)).count() {
                _ if sessions.is_empty() => Some(index).filter(|_| !outlines.is_empty()),
                // The vectors stay, since most of them are needed again.
                whole => Some(keywords).filter(|_| whole < outlines.len()),
            }
        };
        spawn_blocking(move || stale.as_deref().map(remove_tree).transpose()).await??;
    }
    Ok(())
}

fn root(home: &Home) -> PathBuf {
    home.data().join("memory")
}
