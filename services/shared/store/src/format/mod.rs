//! The stored format, and the upgrade from format 1, whose keys had no prefix.
//!
//! The upgrade renames keys and changes no value. It first raises the format, which keeps older versions out, and names
//! the team that inherits the keys. Whoever connects as that team then renames what is left before doing anything else.
//! So it can be killed at any point, and any number of services can do it at once.

#[cfg(test)]
mod tests;

use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::ConnectionManager;
use redis::{Cmd, Script};
use tokio::time::{Instant, sleep};
use tracing::info;

use crate::StoreError;
use crate::prefix::Prefix;

/// The version of what is stored. A change that an older reader would misread raises it, and brings a migration.
pub const FORMAT: u32 = 2;
/// The one lasting key with no prefix. Every version looks for it here.
pub(crate) const FORMAT_KEY: &str = "format";
/// While an upgrade is under way, the prefix that the keys are getting.
const HEIR_KEY: &str = "format:heir";
/// When the team's data came from format 1, in milliseconds.
pub(crate) const UPGRADE_TIME: &str = "storage:upgraded";
/// Exists until the records of format 1 have been queued to leave Redis.
pub(crate) const UNQUEUED: &str = "storage:unqueued";
/// A service that was killed counts as running for ten seconds.
const STOP_WAIT: Duration = Duration::from_secs(12);
const POLL: Duration = Duration::from_millis(250);
const BATCH: usize = 2000;

static BEGIN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("begin.lua")));
static RENAME: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("rename.lua")));

pub(crate) async fn upgrade(redis: &mut ConnectionManager, prefix: &Prefix) -> Result<(), StoreError> {
    if begin(redis, prefix).await?.as_deref() != Some(prefix.as_str()) {
        return Ok(());
    }
    let mut cursor = rename_batch(redis, prefix, 0).await?;
    while cursor != 0 {
        cursor = rename_batch(redis, prefix, cursor).await?;
    }
    Cmd::del(HEIR_KEY).exec_async(redis).await?;
    info!("the store now has format {FORMAT}");
    Ok(())
}

/// Returns the heir, if an upgrade is under way.
async fn begin(redis: &mut ConnectionManager, prefix: &Prefix) -> Result<Option<String>, StoreError> {
    let deadline = Instant::now() + STOP_WAIT;
    loop {
        let (found, heir): (Option<u32>, _) = redis::pipe().get(FORMAT_KEY).get(HEIR_KEY).query_async(redis).await?;
        match found {
            Some(FORMAT) => return Ok(heir),
            Some(found) if found > FORMAT => return Err(StoreError::NewerFormat { found, known: FORMAT }),
            _ => {}
        }
        let mut script = BEGIN.prepare_invoke();
        script.key(FORMAT_KEY).key(HEIR_KEY).arg((FORMAT, prefix.as_str(), UPGRADE_TIME, UNQUEUED));
        script.arg(jiff::Timestamp::now().as_millisecond());
        if !script.invoke_async::<bool>(redis).await? {
            if Instant::now() >= deadline {
                return Err(StoreError::OlderVersionRuns);
            }
            sleep(POLL).await;
        }
    }
}

/// Returns the cursor to go on from, which is zero at the end.
async fn rename_batch(redis: &mut ConnectionManager, prefix: &Prefix, cursor: u64) -> Result<u64, StoreError> {
    let mut scan = redis::cmd("SCAN");
    let (next, mut keys): (u64, Vec<Vec<u8>>) =
        scan.arg((cursor, "MATCH", "[^{]*", "COUNT", BATCH)).query_async(redis).await?;
    keys.retain(|key| ![FORMAT_KEY.as_bytes(), HEIR_KEY.as_bytes()].contains(&key.as_slice()));
    if !keys.is_empty() {
        RENAME.key(prefix.as_str()).arg(keys).invoke_async::<()>(redis).await?;
    }
    Ok(next)
}
