//! What the router keeps beside the config's versions: the last refused edit, and a digest of `.env`.

use guildhall_proto::common::ConfigVersion;
use guildhall_proto::router::ConfigRefusal;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

const ENV_DIGEST: &str = "config:env";
const REFUSAL: &str = "config:refusal";

/// Stores the next version, with the digest of the `.env` that it was made with, and clears any refusal.
pub fn accept(commit: &mut Commit, previous: u64, version: &ConfigVersion, env_digest: &str) {
    commit.add_config_version(previous, version).write(&Cmd::set(ENV_DIGEST, env_digest)).write(&Cmd::del(REFUSAL));
}

/// The digest that the newest version was stored with.
pub async fn env_digest(store: &Store) -> Result<Option<String>, StoreError> {
    store.query(&Cmd::get(ENV_DIGEST)).await
}

/// Why the file as it is now does not serve, if it does not.
pub async fn refusal(store: &Store) -> Result<Option<ConfigRefusal>, StoreError> {
    store.message(&Cmd::get(REFUSAL)).await
}

pub async fn set_refusal(store: &Store, refusal: &ConfigRefusal) -> Result<(), StoreError> {
    store.write(&[Cmd::set(REFUSAL, refusal.encode_to_vec())]).await
}

pub async fn clear_refusal(store: &Store) -> Result<(), StoreError> {
    store.query(&Cmd::del(REFUSAL)).await
}
