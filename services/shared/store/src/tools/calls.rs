//! The record that keeps an effect from running twice. It is kept as long as its turn.

use std::time::Duration;

use guildhall_proto::tools::CallRecord;
use prost::Message;
use redis::Cmd;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::{Commit, LEASE_TIME, RETENTION, Store, StoreError, decode};

const POLL: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(1);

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
        Self { key: format!("call:{call_id}"), alive: format!("calling:{call_id}") }
    }

    /// Waits for a copy that is still running. Every tool has a time limit, which bounds the wait.
    pub async fn earlier(&self, store: &Store) -> Result<Earlier, StoreError> {
        let mut read = redis::pipe();
        read.atomic().hget(&self.key, "record").exists(&self.key).exists(&self.alive);
        loop {
            match store.pipeline::<(Option<Vec<u8>>, bool, bool)>(&read).await? {
                (Some(record), ..) => return Ok(Earlier::Ended(Box::new(decode(&record)?))),
                (None, false, _) => return Ok(Earlier::None),
                (None, true, false) => return Ok(Earlier::Abandoned),
                (None, true, true) => sleep(POLL).await,
            }
        }
    }

    /// The commit is a conflict if another copy got there first.
    pub fn expect_first(&self, commit: &mut Commit) {
        commit.expect_absent(&self.key);
    }

    pub fn expect_unended(&self, commit: &mut Commit) {
        commit.expect(&Cmd::hexists(&self.key, "record"), 0);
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
                store.query::<()>(&beat).await.ok();
            }
        })))
    }

    pub fn end(&self, commit: &mut Commit, record: &CallRecord) {
        commit.write(&Cmd::hset(&self.key, "record", record.encode_to_vec())).expire(&self.key, RETENTION);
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
        claim.end(&mut commit, &record);
        assert!(commit.run_unless_done(&store).await.unwrap() && !commit.run_unless_done(&store).await.unwrap());
        assert_eq!(claim.earlier(&store).await.unwrap(), Earlier::Ended(record.into()));
    }
}
