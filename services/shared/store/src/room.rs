//! Whether there is room for more: in Redis, on the disk, and in the object store.

use std::fs::{self, File};
use std::path::Path;

use guildhall_config::Home;
use redis::Cmd;

use crate::{Store, StoreError};

/// The shares of Redis's memory at which everything that can leave it does so, at which the owners are told, and at
/// which new messages are refused. The rest is for work that was already accepted.
const REDIS_CROWDED: f64 = 0.6;
const REDIS_LOW: f64 = 0.75;
const REDIS_FULL: f64 = 0.9;
/// The free space at which the owners are told, and at which new messages are refused: so many bytes, or one part in
/// so many of a small disk.
const DISK_LOW: (u64, u64) = (1 << 30, 10);
const DISK_FULL: (u64, u64) = (128 << 20, 50);
/// The reserve is one part in so many of that last space, so a disk that has given it up still counts as full.
const RESERVE_PARTS: u64 = 4;
/// Why nothing can leave Redis, for as long as that lasts.
const OBJECTS_FAULT: &str = "storage:fault";
const FAULT_SECONDS: u64 = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Ample,
    /// The owners should act.
    Low,
    /// New messages are refused.
    Full,
}

/// The disk that a folder is on.
#[derive(Debug, Clone, Copy)]
pub struct Disk {
    pub free_bytes: u64,
    total_bytes: u64,
}

impl Disk {
    /// The folder need not exist yet.
    pub fn of(folder: &Path) -> Option<Self> {
        let found = folder.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok())?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        (found.f_blocks > 0).then(|| Self { free_bytes: bytes(found.f_bavail), total_bytes: bytes(found.f_blocks) })
    }

    fn bound(self, (bytes, parts): (u64, u64)) -> u64 {
        bytes.min(self.total_bytes / parts)
    }

    pub fn level(self) -> Level {
        match self.free_bytes {
            free if free < self.bound(DISK_FULL) => Level::Full,
            free if free < self.bound(DISK_LOW) => Level::Low,
            _ => Level::Ample,
        }
    }

    /// What it can take before new messages are refused.
    pub fn usable_bytes(self) -> u64 {
        self.free_bytes.saturating_sub(self.bound(DISK_FULL))
    }
}

/// Holds some of the home's disk in a file while there is room, and gives it up when the disk is full. Redis stops at
/// a write that fails, and this lets it start again and finish the work that was accepted.
pub fn tend_reserve(home: &Home) {
    let (file, disk) = (home.reserve_file(), Disk::of(home.root()));
    // Neither is worth stopping for: without a reserve, the team only has less time to act.
    match disk.map(|disk| (disk.level(), disk.bound(DISK_FULL) / RESERVE_PARTS)) {
        Some((Level::Full, _)) => _ = fs::remove_file(file),
        Some((Level::Ample, bytes)) if !file.exists() => {
            _ = File::create(file)
                .map(|file| rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, bytes));
        }
        _ => {}
    }
}

/// How much room is left.
#[derive(Debug, Clone)]
pub struct Room {
    pub redis_used_bytes: u64,
    /// Zero when there is no limit.
    pub redis_max_bytes: u64,
    pub disk: Option<Disk>,
    pub objects_fault: Option<String>,
}

impl Room {
    /// The share of Redis's memory limit that is in use: zero when it has no limit.
    pub fn redis_share(&self) -> f64 {
        share(self.redis_used_bytes, self.redis_max_bytes)
    }

    pub fn redis_is_crowded(&self) -> bool {
        self.redis_share() >= REDIS_CROWDED
    }

    pub fn redis_level(&self) -> Level {
        match self.redis_share() {
            REDIS_FULL.. => Level::Full,
            REDIS_LOW.. => Level::Low,
            _ => Level::Ample,
        }
    }

    /// What Redis can take before new messages are refused. `None` when it has no limit.
    pub fn redis_usable_bytes(&self) -> Option<u64> {
        let bound = (self.redis_max_bytes as f64 * REDIS_FULL) as u64;
        (bound > 0).then(|| bound.saturating_sub(self.redis_used_bytes))
    }

    /// Whether new work is refused.
    pub fn is_full(&self) -> bool {
        self.redis_level().max(self.disk_level()) == Level::Full
    }

    pub fn disk_level(&self) -> Level {
        self.disk.map_or(Level::Ample, Disk::level)
    }
}

fn share(used: u64, limit: u64) -> f64 {
    if limit > 0 { used as f64 / limit as f64 } else { 0.0 }
}

impl Store {
    /// [`Room::redis_share`] alone.
    pub async fn redis_share(&self) -> Result<f64, StoreError> {
        self.memory().await.map(|(used, limit)| share(used, limit))
    }

    /// The disk is that of `folder`.
    pub async fn room(&self, folder: &Path) -> Result<Room, StoreError> {
        let ((redis_used_bytes, redis_max_bytes), objects_fault) =
            tokio::try_join!(self.memory(), async { self.query(&Cmd::get(OBJECTS_FAULT)).await })?;
        Ok(Room { redis_used_bytes, redis_max_bytes, disk: Disk::of(folder), objects_fault })
    }

    pub async fn set_objects_fault(&self, fault: Option<&str>) -> Result<(), StoreError> {
        let write =
            fault.map_or_else(|| Cmd::del(OBJECTS_FAULT), |fault| Cmd::set_ex(OBJECTS_FAULT, fault, FAULT_SECONDS));
        self.write(&[write]).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_disk_is_judged_by_bytes_and_a_small_one_by_its_share() {
        let level = |free: u64, total: u64| Disk { free_bytes: free << 20, total_bytes: total << 20 }.level();
        assert_eq!([2000, 900, 100].map(|free| level(free, 1_000_000)), [Level::Ample, Level::Low, Level::Full]);
        assert_eq!([100, 40, 5].map(|free| level(free, 500)), [Level::Ample, Level::Low, Level::Full]);
    }
}
