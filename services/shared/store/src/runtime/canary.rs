//! The marker in every system prompt, which all replicas share.

use redis::Cmd;

use crate::{Store, StoreError};

const KEY: &str = "canary";

/// The team's canary. The first caller's proposal becomes it.
pub async fn get_or_set(store: &Store, proposal: &str) -> Result<String, StoreError> {
    store.write(&[Cmd::set_nx(KEY, proposal), Cmd::get(KEY)]).await
}
