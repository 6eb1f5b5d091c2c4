//! Which notices the owners have had in the last day.

use guildhall_proto::common::Notice;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

const KEPT_SECONDS: u64 = 24 * 60 * 60;

/// Queues a notice for the owners, unless one with its id was queued within a day. It says whether it did.
pub async fn send_once(store: &Store, notice: &Notice) -> Result<bool, StoreError> {
    let (key, mut commit) = (format!("told:{}", notice.id), Commit::new());
    commit.expect_absent(&key).write(&Cmd::set_ex(&key, 1, KEPT_SECONDS)).notify_owners(notice);
    commit.run_unless_done(store).await
}
