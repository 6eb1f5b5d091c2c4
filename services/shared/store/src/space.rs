//! What holds a team's space, and how fast that grows.

use std::collections::BTreeMap;

use futures::TryStreamExt;
use guildhall_proto::memory::StorageShare;
use jiff::Timestamp;
use redis::Cmd;

use crate::keeper::Keeper;
use crate::objects::ObjectName;
use crate::{Commit, StoreError};

/// How many keys of each family are measured. The rest are taken to be like them.
const MEASURED_KEYS: u64 = 2000;
const HOUR_SECONDS: i64 = 60 * 60;
const DAY_SECONDS: i64 = 24 * HOUR_SECONDS;
const GROWTH_SECONDS: i64 = 7 * DAY_SECONDS;

/// What a user would call the records under a key.
fn kind_of(family: &str) -> &str {
    match family {
        "archive" | "session" | "sessions" | "transcript" | "unkept-turns" => "transcripts",
        "chat" | "chat-items" | "chats" => "transcripts",
        "call" | "calling" | "chain" | "hand-offs" | "journal" | "trail" | "turn" => "turns and tool results",
        "bookmarks" | "history" | "message" | "messages" => "messages",
        "channel" | "delivery" | "notice-copies" | "notice-sent" => "deliveries",
        "lane" | "queues" | "ready" | "tries" => "queues",
        "holds" | "pace" | "spend" | "usage" => "budgets and usage",
        "baseline" | "task" | "tasks" => "tasks",
        "run" | "run-artifacts" | "workflows" => "workflows",
        "workflow-check" | "workflow-corrected" | "workflow-runs" | "workflow-version" => "workflows",
        "process" | "processes" | "processes-running" => "background commands",
        "approval" => "approvals",
        "schedule-runs" => "schedules",
        other => other,
    }
}

/// Adds up counts and sizes by kind, the largest first.
pub fn shares<'a>(parts: impl IntoIterator<Item = (&'a str, u64, u64)>) -> Vec<StorageShare> {
    let mut sums: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
    for (kind, count, bytes) in parts {
        let sum = sums.entry(kind).or_default();
        *sum = (sum.0 + count, sum.1 + bytes);
    }
    let share = |(kind, (count, bytes)): (&str, _)| StorageShare { kind: kind.to_owned(), count, bytes };
    let mut shares: Vec<StorageShare> = sums.into_iter().map(share).collect();
    shares.sort_by_key(|share| std::cmp::Reverse(share.bytes));
    shares
}

#[derive(Default)]
struct Family {
    keys: u64,
    measured_bytes: u64,
}

impl Keeper {
    pub async fn redis_shares(&self) -> Result<Vec<StorageShare>, StoreError> {
        let (mut families, mut scan) = (BTreeMap::<String, Family>::new(), self.store.scan("*"));
        while let Some(keys) = scan.next_batch().await? {
            let (mut reads, mut measured) = (redis::pipe(), Vec::new());
            for key in &keys {
                let name = key.split(':').next().unwrap_or_default();
                let family = families.entry(name.to_owned()).or_default();
                family.keys += 1;
                if family.keys <= MEASURED_KEYS {
                    reads.cmd("MEMORY").arg(("USAGE", key));
                    measured.push(name);
                }
            }
            for (name, bytes) in measured.into_iter().zip(self.store.pipeline::<Vec<Option<u64>>>(&reads).await?) {
                families.entry(name.to_owned()).or_default().measured_bytes += bytes.unwrap_or(0);
            }
        }
        let bytes = |family: &Family| family.measured_bytes * family.keys / family.keys.min(MEASURED_KEYS);
        Ok(shares(families.iter().map(|(name, family)| (kind_of(name), family.keys, bytes(family)))))
    }

    pub async fn object_shares(&self) -> Result<Vec<StorageShare>, StoreError> {
        let (mut sums, mut listed) = (BTreeMap::<&str, (u64, u64)>::new(), self.objects.list(None));
        while let Some(object) = listed.try_next().await? {
            let sum = sums.entry(ObjectName::parse(&object.name).map_or("other", |name| name.kind.word())).or_default();
            *sum = (sum.0 + 1, sum.1 + object.bytes);
        }
        Ok(shares(sums.into_iter().map(|(kind, (count, bytes))| (kind, count, bytes))))
    }

    /// Notes a place's size, and returns by how many bytes a day it has grown over the last week. `None` until it has
    /// been measured for an hour.
    pub async fn growth(&self, place: &str, bytes: u64, now: Timestamp) -> Result<Option<i64>, StoreError> {
        let (key, now) = (format!("storage:sizes:{place}"), now.as_second());
        let sizes: BTreeMap<i64, i64> = self.store.query(&Cmd::hgetall(&key)).await?;
        let mut commit = Commit::new();
        for second in sizes.keys().filter(|second| !(0..=GROWTH_SECONDS).contains(&(now - **second))) {
            commit.write(&Cmd::hdel(&key, second));
        }
        if sizes.range(now - HOUR_SECONDS / 2..=now).next().is_none() {
            commit.write(&Cmd::hset(&key, now, bytes));
        }
        commit.run(&self.store).await?;
        let oldest = sizes.range(now - GROWTH_SECONDS..=now - HOUR_SECONDS).next();
        Ok(oldest.map(|(second, before)| {
            ((bytes as i64 - before) as f64 * DAY_SECONDS as f64 / (now - second) as f64) as i64
        }))
    }
}
