//! How the memory replicas learn of the people who have just been forgotten. It holds digests, and no names.

use std::time::Duration;

use redis::Cmd;

use crate::{Store, StoreError};

const FORGOTTEN: &str = "memory:forgotten";
/// A replica that was away for longer finds out when it sweeps its indexes.
const KEPT: Duration = Duration::from_hours(1);

pub async fn announce(store: &Store, digest: &str) -> Result<(), StoreError> {
    // A person can be forgotten twice, and that must be news both times.
    let entry = format!("{digest} {}", uuid::Uuid::new_v4());
    store.write(&[Cmd::sadd(FORGOTTEN, entry), Cmd::expire(FORGOTTEN, KEPT.as_secs() as i64)]).await
}

/// Each entry begins with its digest.
pub async fn lately(store: &Store) -> Result<Vec<String>, StoreError> {
    store.query(&Cmd::smembers(FORGOTTEN)).await
}
