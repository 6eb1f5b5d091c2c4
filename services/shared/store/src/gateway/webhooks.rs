//! Messages that came by webhook, and wait to be routed.

use guildhall_domain::BotId;

use crate::{Commit, Job, Queue, StoreError};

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
}

/// The account and the payload that a job of [`WEBHOOKS`] holds.
pub fn webhook_payload(job: &Job) -> Result<(BotId, String), StoreError> {
    job.entry().map(|Entry { account, payload }| (account.into(), payload))
}
