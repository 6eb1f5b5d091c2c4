//! The record that keeps an effect from running twice. It is kept as long as its turn.

use std::time::Duration;

use guildhall_domain::{Audience, TurnId};
use guildhall_proto::tools::CallRecord;
use prost::Message;
use redis::Cmd;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{Commit, LEASE_TIME, RETENTION, Store, StoreError};

const POLL: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// The field of a call's hash that says whom it was for.
pub(crate) const AUDIENCE: &str = "audience";
const RECORD: &str = "record";

/// The id of the call at this index of the model's reply at this position in a turn's journal.
pub fn id_of(turn_id: &TurnId, position: usize, index: usize) -> String {
    format!("{turn_id}#{position}.{index}")
}

fn key(call_id: &str) -> String {
    format!("call:{call_id}")
}

/// For the commit that journals a call's result, which is then stored once. The call still can't be begun again.
pub fn drop_result(commit: &mut Commit, call_id: &str) {
    commit.write(&Cmd::hdel(key(call_id), RECORD));
}

/// What became of an earlier copy of a call.
#[derive(Debug, PartialEq)]
pub enum Earlier {
    None,
    Ended(Box<CallRecord>),
    /// It was begun, and whoever ran it has died.
    Abandoned,
}

/// The right to run one call.
pub struct Claim {
    key: String,
    /// Exists while some process runs the call.
    alive: String,
}

impl Claim {
    pub fn new(call_id: &str) -> Self {
        Self { key: key(call_id), alive: format!("calling:{call_id}") }
    }

    /// Waits for a copy that is still running. Every tool has a time limit, which bounds the wait.
    pub async fn earlier(&self, store: &Store) -> Result<Earlier, StoreError> {
        let mut read = redis::pipe();
        // A call that ends between these reads still counts as alive, so it is never taken for abandoned.
        read.exists(&self.key).hget(&self.key, RECORD).exists(&self.alive);
        loop {
            let (is_begun, record, is_alive): (bool, _, bool) = store.pipeline(&read).await?;
            match store.unpack_message(record).await? {
                Some(record) => return Ok(Earlier::Ended(Box::new(record))),
                None if !is_begun => return Ok(Earlier::None),
                None if !is_alive => return Ok(Earlier::Abandoned),
                None => sleep(POLL).await,
            }
        }
    }

    /// The commit is a conflict if another copy got there first.
    pub fn expect_first(&self, commit: &mut Commit) {
        commit.expect_absent(&self.key);
    }

    pub fn expect_unended(&self, commit: &mut Commit) {
        commit.expect(&Cmd::hexists(&self.key, RECORD), 0);
    }

    /// Marks the call as begun, and as running until the handle is dropped.
    pub async fn begin(&self, store: &Store, mut commit: Commit) -> Result<AbortOnDropHandle<()>, StoreError> {
        let beat = Cmd::set_ex(&self.alive, 1, LEASE_TIME.as_secs());
        self.expect_first(&mut commit);
        commit.write(&Cmd::hset(&self.key, "begun", 1)).expire(&self.key, RETENTION).write(&beat).run(store).await?;
        let store = store.clone();
        Ok(AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                sleep(HEARTBEAT).await;
                store.write::<()>(std::slice::from_ref(&beat)).await.ok();
            }
        })))
    }

    pub fn end(&self, commit: &mut Commit, audience: &Audience, record: &CallRecord) {
        commit.set_movable(|| audience.folder(), &self.key, RECORD, record.encode_to_vec());
        commit.write(&Cmd::hset(&self.key, AUDIENCE, audience.to_string())).expire(&self.key, RETENTION);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_call_begins_once_and_a_repeat_gets_its_record() {
        let store = TestStore::start().await;
        let claim = Claim::new("t#0.0");
        assert_eq!(claim.earlier(&store).await.unwrap(), Earlier::None);
        let running = claim.begin(&store, Commit::new()).await.unwrap();
        assert!(matches!(claim.begin(&store, Commit::new()).await, Err(StoreError::Conflict { .. })));
        assert_eq!(store.keys().await, ["call:t#0.0", "calling:t#0.0"]);

        drop(running);
        store.query::<()>(&Cmd::del(&claim.alive)).await.unwrap();
        assert_eq!(claim.earlier(&store).await.unwrap(), Earlier::Abandoned);

        let (record, mut commit) = (CallRecord { approval_id: "A".into(), result: None }, Commit::new());
        claim.expect_unended(&mut commit);
        claim.end(&mut commit, &Audience::Owner, &record);
        assert!(commit.run_unless_done(&store).await.unwrap() && !commit.run_unless_done(&store).await.unwrap());
        assert_eq!(claim.earlier(&store).await.unwrap(), Earlier::Ended(record.into()));
    }
}
