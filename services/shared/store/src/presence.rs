//! What running processes say of themselves: that they are alive, and what they log.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use guildhall_proto::common::{LogLine, Replica};
use prost::Message;
use redis::Cmd;
use redis::streams::{StreamMaxlen, StreamRangeReply};

use crate::{Store, StoreError, decode};

const REPLICAS: &str = "replicas";
const PRESENCE_TIME: Duration = Duration::from_secs(10);
const LOGS: &str = "logs";
const LOG_LINES_KEPT: usize = 10_000;

fn replica_key(name: &str) -> String {
    format!("replica:{name}")
}

impl Store {
    /// Says that a replica is alive, for the next ten seconds.
    pub async fn announce(&self, replica: &Replica) -> Result<(), StoreError> {
        let key = replica_key(&replica.name);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // The index is trimmed generously, as the hosts' clocks may differ; each record's own expiry decides.
        let record = Cmd::set_ex(&key, replica.encode_to_vec(), PRESENCE_TIME.as_secs());
        self.write(&[record, Cmd::zadd(REPLICAS, &key, now), Cmd::zrembyscore(REPLICAS, 0, now.saturating_sub(3600))])
            .await
    }

    pub async fn depart(&self, replica: &Replica) -> Result<(), StoreError> {
        let key = replica_key(&replica.name);
        self.pipeline(redis::pipe().del(&key).zrem(REPLICAS, &key)).await
    }

    /// The processes that a backup saw are not running on what is restored from it.
    pub(crate) async fn forget_replicas(&self) -> Result<(), StoreError> {
        self.query(&Cmd::del(REPLICAS)).await
    }

    pub async fn replicas(&self) -> Result<Vec<Replica>, StoreError> {
        let keys: Vec<String> = self.query(&Cmd::zrange(REPLICAS, 0, -1)).await?;
        if keys.is_empty() { Ok(Vec::new()) } else { self.messages(redis::cmd("MGET").arg(keys)).await }
    }

    pub async fn append_logs(&self, lines: &[LogLine]) -> Result<(), StoreError> {
        let mut writes = redis::pipe();
        for line in lines {
            writes.xadd_maxlen(LOGS, StreamMaxlen::Approx(LOG_LINES_KEPT), "*", &[("line", line.encode_to_vec())]);
        }
        self.pipeline(&writes).await
    }

    /// Log lines, oldest first, each with its cursor: those after `cursor`, or else the latest.
    pub async fn logs(&self, cursor: Option<&str>, limit: usize) -> Result<Vec<(String, LogLine)>, StoreError> {
        let read = match cursor {
            Some(cursor) => Cmd::xrange_count(LOGS, format!("({cursor}"), "+", limit),
            None => Cmd::xrevrange_count(LOGS, "+", "-", limit),
        };
        let mut entries = self.query::<StreamRangeReply>(&read).await?.ids;
        if cursor.is_none() {
            entries.reverse();
        }
        let line = |entry: &redis::streams::StreamId| decode(&entry.get::<Vec<u8>>("line").unwrap_or_default());
        entries.iter().map(|entry| Ok((entry.id.clone(), line(entry)?))).collect()
    }
}
