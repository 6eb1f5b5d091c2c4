//! Settling the holds of a runtime that died. Each is charged what sending its request is thought to cost.

use std::time::Duration;

use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Store, StoreError, decode};
use tracing::warn;

use super::hold::{OPEN_HOLDS, StoredHold, records_key, tokens_field};

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
const SWEEP_BATCH: isize = 1_000;

/// For a runtime that takes a turn over, before it makes a call of its own.
pub async fn settle_of_turn(store: &Store, turn_id: &str) -> Result<(), StoreError> {
    let fields: Vec<String> = store.query(&Cmd::hkeys(records_key(turn_id))).await?;
    for id in fields.iter().filter(|field| !field.contains(':')) {
        settle(store, turn_id, id).await?;
    }
    Ok(())
}

/// Settles the holds that no takeover finds, as those of calls outside any turn. It runs for good.
pub async fn sweep(store: Store) {
    loop {
        if let Err(error) = settle_overdue(&store).await {
            warn!("the holds of calls that never ended can't be settled yet: {error}");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

async fn settle_overdue(store: &Store) -> Result<(), StoreError> {
    let (now, _): (u64, u64) = store.query(&redis::cmd("TIME")).await?;
    let overdue: Vec<String> = store.query(&Cmd::zrangebyscore_limit(OPEN_HOLDS, 0, now, 0, SWEEP_BATCH)).await?;
    for (id, owner) in overdue.iter().filter_map(|member| member.split_once(' ')) {
        settle(store, owner, id).await?;
    }
    Ok(())
}

async fn settle(store: &Store, owner: &str, id: &str) -> Result<(), StoreError> {
    let read = redis::cmd("HMGET").arg(records_key(owner)).arg(id).arg(tokens_field(id)).to_owned();
    let (Some(record), Some(output_tokens)): (Option<Vec<u8>>, _) = store.query(&read).await? else { return Ok(()) };
    let hold = StoredHold { owner: owner.to_owned(), id: id.to_owned(), record: decode(&record)?, output_tokens };
    let mut commit = Commit::new();
    hold.settle_late(&mut commit);
    match commit.run(store).await {
        // Another runtime was first.
        Err(StoreError::Conflict { .. }) => Ok(()),
        settled => settled,
    }
}
