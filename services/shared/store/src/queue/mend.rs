//! Mending the queues after Redis has come back with only a part of a commit, or with none of its data.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use redis::{Cmd, InfoDict, Script};
use tracing::warn;

use super::{Queue, STREAMS};
use crate::gateway::WEBHOOKS;
use crate::{Store, StoreError};

/// The run of Redis that the team last saw.
const LAST_RUN: &str = "storage:redis-run";

static MEND: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("mend.lua")));

impl Store {
    /// Names one run of the Redis server. It changes at a restart and at a failover.
    pub async fn redis_run_id(&self) -> Result<String, StoreError> {
        Ok(self.query::<InfoDict>(redis::cmd("INFO").arg("server")).await?.get("run_id").unwrap_or_default())
    }

    /// A log file that ends inside a commit keeps that part, and Redis runs it at its next start but one. A rewrite
    /// drops it. A Redis that this team has not seen before has no such file.
    pub async fn rewrite_once_after_start(&self, run_id: &str) -> Result<(), StoreError> {
        let last: Option<String> = self.write(&[Cmd::getset(LAST_RUN, run_id)]).await?;
        if last.is_some_and(|last| last != run_id) {
            self.begin_rewrite().await;
        }
        Ok(())
    }

    /// Makes sure that each lane with entries has exactly one announcement, and forgets workers that are long gone.
    /// It is safe at any time. Returns how many announcements it added or removed.
    pub async fn mend_queues(&self) -> Result<u64, StoreError> {
        let streams: Vec<String> = self.query(&Cmd::smembers(STREAMS)).await?;
        let mut lanes: BTreeMap<String, Vec<String>> = streams.into_iter().map(|it| (it, Vec::new())).collect();
        let mut scan = self.scan("lane:*");
        while let Some(keys) = scan.next_batch().await? {
            for key in keys {
                lanes.entry(stream_of(&key)).or_default().push(key);
            }
        }
        let mut mended = 0;
        for (stream, lanes) in &lanes {
            mended += mend(self, stream, lanes).await?;
        }
        if mended > 0 {
            warn!("Redis had lost a part of a write; {mended} entries of the queues were mended");
        }
        Ok(mended)
    }
}

pub(super) async fn mend(store: &Store, stream: &str, lanes: &[String]) -> Result<u64, StoreError> {
    store.invoke(store.script(&MEND).arg(stream).arg(lanes)).await
}

/// The stream that a lane is announced on.
fn stream_of(lane: &str) -> String {
    let mut parts = lane.split(':').skip(1);
    let queue = parts.next().unwrap_or_default();
    // These are partitioned by bot, which is written `<platform>:<account>`.
    let is_by_bot = [Queue::OUTBOX, WEBHOOKS].iter().any(|by_bot| by_bot.name() == queue);
    format!("ready:{queue}:{}", parts.take(if is_by_bot { 2 } else { 1 }).collect::<Vec<_>>().join(":"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Commit;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn each_lane_ends_up_with_one_announcement() {
        let store = TestStore::start().await;
        let [sound, silent, doubled, emptied] = ["a", "b:1", "c", "d"].map(|name| Queue::OUTBOX.lane("chat:ada", name));
        let mut commit = Commit::new();
        [&sound, &doubled, &emptied].iter().for_each(|lane| _ = commit.push(lane, &"post".to_owned()));
        commit.write(&Cmd::rpush(&silent.key, "")).delete(&emptied.key);
        commit.write(&Cmd::xadd(&doubled.stream, "*", &[("lane", &doubled.key)])).run(&store).await.unwrap();

        assert_eq!([store.mend_queues().await.unwrap(), store.mend_queues().await.unwrap()], [3, 0]);
        let left: redis::streams::StreamRangeReply = store.query(&Cmd::xrange_all(&sound.stream)).await.unwrap();
        let announced: Vec<String> = left.ids.iter().filter_map(|entry| entry.get("lane")).collect();
        assert_eq!(announced, [sound.key, doubled.key, silent.key]);
    }
}
