//! The record that keeps an effect from running twice. It is kept as long as its turn is.

use std::time::Duration;

use guildhall_proto::tools::CallRecord;
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, LEASE_TIME, RETENTION, Store, StoreError, decode};
use prost::Message;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

const POLL: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What became of an earlier copy of a call.
pub enum Earlier {
    None,
    Ended(Box<CallRecord>),
    /// It was begun, and whoever ran it has died.
    Abandoned,
}

pub struct Once {
    key: String,
    /// Exists while some process runs the call.
    alive: String,
}

impl Once {
    pub fn new(call_id: &str) -> Self {
        Self { key: format!("call:{call_id}"), alive: format!("calling:{call_id}") }
    }

    /// Waits for a copy that is still running. Every tool has a time limit, which bounds the wait.
    pub async fn earlier(&self, store: &Store) -> Result<Earlier, StoreError> {
        let mut look = redis::pipe();
        look.atomic().hget(&self.key, "record").exists(&self.key).exists(&self.alive);
        loop {
            match store.pipeline::<(Option<Vec<u8>>, bool, bool)>(&look).await? {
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
