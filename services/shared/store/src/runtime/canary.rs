//! The marker in every system prompt, which all replicas share.

use crate::{Store, StoreError};

const KEY: &str = "canary";

/// The team's canary. The first caller's proposal becomes it.
pub async fn get_or_set(store: &Store, proposal: &str) -> Result<String, StoreError> {
    let (canary,) = store.pipeline(redis::pipe().set_nx(KEY, proposal).ignore().get(KEY)).await?;
    Ok(canary)
}
