//! The indexes that are open, and the bounds on working with them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard, Semaphore};

use super::index::Index;
use crate::Error;

/// There may be 10,000 audiences; the least recently used idle indexes are closed.
const MAX_OPEN: usize = 96;
const MAX_WORKERS: usize = 4;

pub struct OpenIndex {
    index: Arc<AsyncMutex<Index>>,
    /// Held by the task that embeds this index's passages.
    pub embedding: Arc<AsyncMutex<()>>,
    /// Held by the task that reads its sessions from the store.
    pub reading: AsyncMutex<()>,
}

pub struct IndexPool {
    open: Mutex<HashMap<PathBuf, (Arc<OpenIndex>, Instant)>>,
    workers: Arc<Semaphore>,
}

impl Default for IndexPool {
    fn default() -> Self {
        Self { open: Mutex::default(), workers: Arc::new(Semaphore::new(MAX_WORKERS)) }
    }
}

impl IndexPool {
    pub fn get(&self, dir: &Path) -> Arc<OpenIndex> {
        let mut open = self.open.lock();
        if open.len() >= MAX_OPEN && !open.contains_key(dir) {
            // One that is in use stays, or a second writer could be opened beside it.
            let is_idle = |it: &Arc<OpenIndex>| Arc::strong_count(it) == 1 && Arc::strong_count(&it.index) == 1;
            let idle = open.iter().filter(|(_, (it, _))| is_idle(it));
            let mut idle: Vec<_> = idle.map(|(dir, (_, used))| (*used, dir.clone())).collect();
            idle.sort_unstable();
            for (_, dir) in idle.iter().take(open.len() + 1 - MAX_OPEN) {
                open.remove(dir);
            }
        }
        let (index, used) = open.entry(dir.to_owned()).or_insert_with(|| {
            let index = Arc::new(AsyncMutex::new(Index::new(dir.to_owned())));
            (Arc::new(OpenIndex { index, embedding: Arc::default(), reading: AsyncMutex::default() }), Instant::now())
        });
        *used = Instant::now();
        index.clone()
    }

    pub fn open_dirs(&self) -> Vec<PathBuf> {
        self.open.lock().keys().cloned().collect()
    }

    /// Does blocking work on one index.
    pub async fn with<T: Send + 'static>(
        &self,
        open: &Arc<OpenIndex>,
        work: impl FnOnce(&mut Index) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.with_all(std::slice::from_ref(open), |indexes| work(&mut indexes[0])).await
    }

    /// Does blocking work on several. Every caller gives them in the same order, so none deadlocks.
    pub async fn with_all<T: Send + 'static>(
        &self,
        open: &[Arc<OpenIndex>],
        work: impl FnOnce(&mut [OwnedMutexGuard<Index>]) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let mut indexes = Vec::new();
        for open in open {
            indexes.push(open.index.clone().lock_owned().await);
        }
        // Taken last, so that those who wait for one long rebuild keep no other audience waiting.
        let permit = self.workers.clone().acquire_owned().await;
        let work = move || {
            let _permit = permit;
            work(&mut indexes)
        };
        tokio::task::spawn_blocking(work).await?
    }
}
