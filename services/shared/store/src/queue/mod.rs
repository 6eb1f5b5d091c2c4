//! Durable queues that keep order within a lane, such as a session or a conversation, and run lanes side by side.
//!
//! A lane is a list. While it has entries, one announcement of it stands in its partition's stream, which workers
//! read as a consumer group. The group's record of a pending announcement is the lease: its idle time says when it
//! lapses, and its delivery count is the fencing token. So taking work costs no write of its own.

mod depth;
mod leases;
mod mend;
mod shares;
mod suspects;
mod worker;

use guildhall_proto::common::{Envelope, Lease};
use prost::Message;
use redis::Cmd;

pub use depth::Backlog;
pub use leases::LEASE_TIME;
pub use worker::Worker;

use crate::{Store, StoreError, decode};

const GROUP: &str = "workers";
/// The set of every partition's stream. The commit script adds to it too.
pub(crate) const STREAMS: &str = "queues";

/// A kind of work.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Queue(&'static str);

impl Queue {
    /// Turn ids: a partition for each agent, a lane for each session.
    pub const SESSIONS: Self = Self("sessions");
    /// `Outbound`s: a partition for each `channel:account`, a lane for each conversation.
    pub const OUTBOX: Self = Self("outbox");
    /// Ids of ended turns that may lead to others: one partition, a lane for each audience.
    pub const ROUTER: Self = Self("router");
    /// `Notice`s, which the router addresses: one partition, one lane.
    pub const NOTICES: Self = Self("notices");
    /// `OwnerCommand`s for the tool service: one partition, a lane for each owner.
    pub const TOOLS: Self = Self("tools");
    /// Ids of ended turns that a task, a run or a schedule waits for: one partition, a lane for each of those.
    pub const WORKFLOW: Self = Self("workflow");
    /// `AuditEvent`s, which the tool service chains: one partition, one lane.
    pub const AUDIT: Self = Self("audit");

    /// The partition of a queue that has only one.
    pub const ALL: &str = "all";

    /// A queue that is declared beside its records, or an application's inbox.
    pub(crate) const fn named(name: &'static str) -> Self {
        Self(name)
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub fn lane(self, partition: &str, name: &str) -> Lane {
        Lane { stream: self.stream(partition), key: format!("lane:{}:{partition}:{name}", self.0) }
    }

    fn stream(self, partition: &str) -> String {
        format!("ready:{}:{partition}", self.0)
    }
}

/// Entries that are worked on one at a time, in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lane {
    pub(crate) stream: String,
    pub(crate) key: String,
}

impl Lane {
    pub fn partition(&self) -> &str {
        self.stream.splitn(3, ':').nth(2).unwrap_or_default()
    }

    /// The name that [`Queue::lane`] was given.
    pub fn name(&self) -> &str {
        let start = "lane:".len() + self.stream.len() - "ready:".len() + ":".len();
        self.key.get(start..).unwrap_or_default()
    }
}

/// The head of a lane, under a lease. It ends with a commit that has [`crate::Commit::finish`].
#[derive(Debug, Clone)]
pub struct Job {
    pub lane: Lane,
    pub lease: Lease,
    payload: Vec<u8>,
    tries: suspects::Tries,
}

impl Job {
    pub fn entry<M: Message + Default>(&self) -> Result<M, StoreError> {
        decode(&self.payload)
    }

    /// Whether an earlier worker may have begun this job.
    pub fn is_takeover(&self) -> bool {
        self.lease.fence > 1
    }

    /// How many times it has been begun, this time included.
    pub fn tries(&self) -> u64 {
        1 + self.tries.again
    }

    /// Whether workers have died of it. The handler should then end it without doing its work.
    pub fn kills_its_worker(&self) -> bool {
        self.tries.kills_its_worker()
    }
}

impl Store {
    /// Up to `limit` of a lane's entries, from position `from`. The head is position 0.
    pub async fn lane_entries<M>(&self, lane: &Lane, from: isize, limit: isize) -> Result<Vec<M>, StoreError>
    where
        M: Message + Default,
    {
        let envelopes: Vec<Envelope> = self.messages(&Cmd::lrange(&lane.key, from, from + limit - 1)).await?;
        envelopes.iter().map(|envelope| decode(&envelope.payload)).collect()
    }

    /// How many of a partition's lanes wait or are being worked on.
    pub async fn queue_depth(&self, queue: Queue, partition: &str) -> Result<u64, StoreError> {
        self.query(&Cmd::xlen(queue.stream(partition))).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_knows_its_name_whatever_colons_its_parts_hold() {
        assert_eq!(Queue::OUTBOX.lane("slack:ada", "방:1").name(), "방:1");
    }
}
