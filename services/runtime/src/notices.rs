//! Telling the owners.

use guildhall_proto::common::{Button, Notice};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Store, StoreError};
use tracing::warn;

const REMEMBER_SECONDS: u64 = 24 * 60 * 60;

/// Tells the owners and the log, once for each id, however many turns and replicas meet the same thing.
pub async fn tell_owners(store: &Store, id: String, text: String) -> Result<(), StoreError> {
    ask_owners(store, id, text, Vec::new()).await
}

/// The same, with buttons.
pub async fn ask_owners(store: &Store, id: String, text: String, buttons: Vec<Button>) -> Result<(), StoreError> {
    let key = format!("told:{id}");
    let notice = Notice { id, text, buttons, ..Notice::default() };
    let mut commit = Commit::new();
    commit.expect_absent(&key).write(&Cmd::set_ex(&key, 1, REMEMBER_SECONDS)).notify_owners(&notice);
    match commit.run(store).await {
        Ok(()) => warn!("{}", notice.text),
        Err(StoreError::Conflict { .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}
