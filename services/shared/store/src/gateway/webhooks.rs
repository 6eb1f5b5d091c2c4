//! Messages that came by webhook, and wait to be routed.

use guildhall_domain::BotId;
use redis::Cmd;
use sha2::{Digest, Sha256};

use crate::{Commit, Job, Lane, Queue, RETENTION, Store, StoreError};

/// Payloads that only a platform's adapter can read: a partition for each bot account, a lane for each conversation.
pub const WEBHOOKS: Queue = Queue::named("webhooks");
const MAX_WAITING_IN_A_CONVERSATION: usize = 1000;

#[derive(prost::Message)]
struct Entry {
    #[prost(string, tag = "1")]
    account: String,
    #[prost(string, tag = "2")]
    payload: String,
}

impl Commit {
    /// The commit fails with [`StoreError::LaneFull`] if too many wait in this conversation.
    pub fn queue_webhook_payload(&mut self, account: &BotId, conversation: &str, payload: String) -> &mut Self {
        let lane = WEBHOOKS.lane(account, conversation);
        let entry = Entry { account: account.to_string(), payload };
        self.expect_room(&lane, MAX_WAITING_IN_A_CONVERSATION).push(&lane, &entry)
    }

    /// It is a conflict if a message with this id, which is the platform's, has come for the account before.
    pub fn expect_new_webhook_message(&mut self, account: &BotId, id: &str) -> &mut Self {
        let key = format!("channel:taken:{account}:{}", hex::encode(&Sha256::digest(id)[..16]));
        self.expect_absent(&key).write(&Cmd::set_ex(&key, 1, RETENTION.as_secs()))
    }
}

impl Store {
    /// The payload at this position of a conversation's lane. The head is position 0.
    pub async fn webhook_payload_at(&self, lane: &Lane, position: usize) -> Result<Option<String>, StoreError> {
        Ok(self.lane_entries::<Entry>(lane, position as isize, 1).await?.pop().map(|entry| entry.payload))
    }
}

/// The account and the payload that a job of [`WEBHOOKS`] holds.
pub fn webhook_payload(job: &Job) -> Result<(BotId, String), StoreError> {
    job.entry().map(|Entry { account, payload }| (account.into(), payload))
}
