//! Copying a team's keys out and back in, as a run of `DumpedKey`s, each after its length in eight bytes.

mod load;
#[cfg(test)]
mod tests;
mod write;

use std::time::Duration;

use redis::Cmd;
use tokio_util::task::AbortOnDropHandle;

pub use self::load::{DumpSummary, check_dump};
use crate::{Store, StoreError};

/// Exists while a backup is taken.
pub(crate) const BACKING_UP: &str = "storage:backing-up";
/// Exists from the start of a restore to its end.
const RESTORING: &str = "storage:restoring";
/// The second at which the latest backup began. A backup has its own.
const BACKUP_TIME: &str = "storage:backup-time";
/// A restored key has as long left as it had in the backup. This has the seconds by which its objects must outlast
/// their names.
pub(crate) const TIME_AWAY: &str = "storage:time-away";
const HOLD_SECONDS: u64 = 30;
/// For one command on a very large key.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) async fn is_running(store: &Store) -> Result<bool, StoreError> {
    store.query(&Cmd::exists(BACKING_UP)).await
}

/// Keeps objects from being deleted, until it is released or its process ends.
pub struct BackupHold {
    store: Store,
    renewal: AbortOnDropHandle<()>,
}

impl BackupHold {
    pub async fn release(mut self) -> Result<(), StoreError> {
        self.renewal.abort();
        (&mut self.renewal).await.ok();
        self.store.query(&Cmd::del(BACKING_UP)).await
    }
}

impl Store {
    pub async fn hold_for_backup(&self) -> Result<BackupHold, StoreError> {
        let (store, hold) = (self.clone(), [Cmd::set_ex(BACKING_UP, 1, HOLD_SECONDS)]);
        store.write::<()>(&[hold[0].clone(), Cmd::set(BACKUP_TIME, jiff::Timestamp::now().as_second())]).await?;
        let renewal = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(HOLD_SECONDS / 6)).await;
                store.write::<()>(&hold).await.ok();
            }
        }));
        Ok(BackupHold { store: self.clone(), renewal })
    }

    /// Whether the team has stored nothing yet.
    pub async fn is_blank(&self) -> Result<bool, StoreError> {
        Ok(self.scan("*").next_batch().await?.is_none())
    }

    /// No service may run on a part of a backup.
    pub async fn refuse_if_half_restored(&self) -> Result<(), StoreError> {
        if self.query(&Cmd::exists(RESTORING)).await? { Err(StoreError::HalfRestored) } else { Ok(()) }
    }
}
