//! Schedules. Each is kept until it is removed.

use std::collections::HashSet;

use guildhall_proto::instant;
use guildhall_proto::workflow::Schedule;
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use super::{Result, ScheduleId};
use crate::{Commit, Store, decode};

const SCHEDULES: &str = "schedules";
/// Ids, by next instant.
const DUE: &str = "schedules:due";
/// Ids, all at score zero, for paging.
const IDS: &str = "schedules:ids";
/// The ids that the config declares.
const DECLARED: &str = "schedules:declared";
/// The config version that the declared ids are from.
const CONFIG_VERSION: &str = "schedules:config";
const BATCH: usize = 500;

/// A schedule as it was read. A write through it is a conflict if the record has changed since.
pub struct StoredSchedule {
    pub id: ScheduleId,
    pub schedule: Option<Schedule>,
    bytes: Vec<u8>,
}

impl StoredSchedule {
    pub async fn read(store: &Store, id: &ScheduleId) -> Result<Self> {
        Self::new(id.clone(), store.query(&Cmd::hget(SCHEDULES, id.as_str())).await?)
    }

    /// One for each id, in the same order.
    pub async fn read_all(store: &Store, ids: Vec<ScheduleId>) -> Result<Vec<Self>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let fields: Vec<&str> = ids.iter().map(ScheduleId::as_str).collect();
        let values: Vec<Option<Vec<u8>>> = store.query(redis::cmd("HMGET").arg(SCHEDULES).arg(fields)).await?;
        ids.into_iter().zip(values).map(|(id, bytes)| Self::new(id, bytes)).collect()
    }

    fn new(id: ScheduleId, bytes: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self { id, schedule: bytes.as_deref().map(decode).transpose()?, bytes: bytes.unwrap_or_default() })
    }

    pub fn replace(&self, commit: &mut Commit, schedule: &Schedule) {
        let id = self.id.as_str();
        commit.expect(&Cmd::hget(SCHEDULES, id), self.bytes.as_slice());
        commit.write(&Cmd::hset(SCHEDULES, id, schedule.encode_to_vec())).write(&Cmd::zadd(IDS, id, 0));
        match schedule.next_time {
            Some(_) => commit.write(&Cmd::zadd(DUE, id, instant(schedule.next_time).as_millisecond())),
            None => commit.write(&Cmd::zrem(DUE, id)),
        };
    }

    pub fn remove(&self, commit: &mut Commit) {
        let id = self.id.as_str();
        commit.expect(&Cmd::hget(SCHEDULES, id), self.bytes.as_slice());
        commit.write(&Cmd::hdel(SCHEDULES, id)).write(&Cmd::zrem(IDS, id)).write(&Cmd::zrem(DUE, id));
    }
}

async fn read_ids(store: &Store, read: &Cmd) -> Result<Vec<ScheduleId>> {
    Ok(store.query::<Vec<String>>(read).await?.into_iter().map(ScheduleId::from).collect())
}

/// The schedules whose next instant has come, earliest first.
pub async fn due(store: &Store, now: Timestamp, limit: usize) -> Result<Vec<StoredSchedule>> {
    let mut read = redis::cmd("ZRANGEBYSCORE");
    read.arg(DUE).arg("-inf").arg(now.as_millisecond()).arg("LIMIT").arg(0).arg(limit);
    StoredSchedule::read_all(store, read_ids(store, &read).await?).await
}

/// The schedules whose ids begin with `prefix`, in the order of their ids, from the one that follows `after`.
pub async fn page(store: &Store, prefix: &str, after: Option<&ScheduleId>, size: usize) -> Result<Vec<StoredSchedule>> {
    let from = after.map_or_else(|| format!("[{prefix}"), |after| format!("({after}"));
    let mut read = redis::cmd("ZRANGEBYLEX");
    read.arg(IDS).arg(from).arg(upper_bound(prefix)).arg("LIMIT").arg(0).arg(size);
    StoredSchedule::read_all(store, read_ids(store, &read).await?).await
}

/// Walks through every schedule, a batch at a time.
#[derive(Default)]
pub struct Scan(Option<ScheduleId>);

impl Scan {
    pub async fn next_batch(&mut self, store: &Store) -> Result<Option<Vec<StoredSchedule>>> {
        let batch = page(store, "", self.0.as_ref(), BATCH).await?;
        let Some(last) = batch.last() else { return Ok(None) };
        self.0 = Some(last.id.clone());
        Ok(Some(batch))
    }
}

/// How many ids begin with `prefix`.
pub async fn count(store: &Store, prefix: &str) -> Result<usize> {
    store.query(redis::cmd("ZLEXCOUNT").arg(IDS).arg(format!("[{prefix}")).arg(upper_bound(prefix))).await
}

/// A bound above every id with this prefix: no UTF-8 text holds the byte 255.
fn upper_bound(prefix: &str) -> Vec<u8> {
    [b"(", prefix.as_bytes(), &[u8::MAX]].concat()
}

/// The list of the config's schedules, as it was read. Replacing it is a conflict if it has changed since.
pub struct DeclaredIds {
    pub ids: HashSet<ScheduleId>,
    config_version: Option<u64>,
}

impl DeclaredIds {
    /// `None` if the list is already from this config version, or from a newer one.
    pub async fn read_if_older(store: &Store, version: u64) -> Result<Option<Self>> {
        let config_version: Option<u64> = store.query(&Cmd::get(CONFIG_VERSION)).await?;
        if config_version >= Some(version) {
            return Ok(None);
        }
        let ids = read_ids(store, &Cmd::smembers(DECLARED)).await?.into_iter().collect();
        Ok(Some(Self { ids, config_version }))
    }

    pub fn replace(&self, commit: &mut Commit, version: u64, ids: &[ScheduleId]) {
        commit.expect(&Cmd::get(CONFIG_VERSION), self.config_version.map(|it| it.to_string()).unwrap_or_default());
        commit.write(&Cmd::set(CONFIG_VERSION, version)).write(&Cmd::del(DECLARED));
        for id in ids {
            commit.write(&Cmd::sadd(DECLARED, id.as_str()));
        }
    }
}

#[cfg(test)]
mod tests {
    use guildhall_proto::stamp;

    use super::*;
    use crate::testing::TestStore;

    fn due_at(second: Option<i64>) -> Schedule {
        let next_time = second.map(|second| stamp(Timestamp::from_second(second).unwrap()));
        Schedule { next_time, failures: 1, ..Schedule::default() }
    }

    async fn put(store: &Store, id: &str, second: Option<i64>) {
        let mut commit = Commit::new();
        StoredSchedule::read(store, &id.into()).await.unwrap().replace(&mut commit, &due_at(second));
        commit.run(store).await.unwrap();
    }

    fn ids(schedules: Vec<StoredSchedule>) -> Vec<String> {
        schedules.iter().map(|stored| stored.id.to_string()).collect()
    }

    #[tokio::test]
    async fn a_schedule_is_due_from_its_instant_until_it_is_paused_or_removed() {
        let (store, now) = (TestStore::start().await, Timestamp::from_second(20).unwrap());
        for (id, second) in [("a", 20), ("b", 10), ("c", 21)] {
            put(&store, id, Some(second)).await;
        }
        assert_eq!(store.keys().await, ["schedules", "schedules:due", "schedules:ids"]);
        assert_eq!(ids(due(&store, now, 9).await.unwrap()), ["b", "a"]);
        put(&store, "b", None).await;
        assert_eq!(ids(due(&store, now, 9).await.unwrap()), ["a"]);

        let (mut scan, mut commit) = (Scan::default(), Commit::new());
        while let Some(batch) = scan.next_batch(&store).await.unwrap() {
            batch.iter().for_each(|stored| stored.remove(&mut commit));
        }
        commit.run(&store).await.unwrap();
        assert!(store.keys().await.is_empty());
    }

    #[tokio::test]
    async fn only_the_first_of_two_writers_claims_an_instant() {
        let (store, mut commit) = (TestStore::start().await, Commit::new());
        put(&store, "a", Some(10)).await;
        StoredSchedule::read(&store, &"a".into()).await.unwrap().replace(&mut commit, &due_at(Some(20)));
        assert!(commit.run_unless_done(&store).await.unwrap());
        assert!(!commit.run_unless_done(&store).await.unwrap());
    }

    #[tokio::test]
    async fn a_prefix_takes_in_names_of_any_script_and_no_others() {
        let store = TestStore::start().await;
        for id in ["ada", "ada/news", "ada/약", "adam/news"] {
            put(&store, id, None).await;
        }
        assert_eq!(count(&store, "ada/").await.unwrap(), 2);
        assert_eq!(ids(page(&store, "ada/", None, 1).await.unwrap()), ["ada/news"]);
        assert_eq!(ids(page(&store, "ada/", Some(&"ada/news".into()), 9).await.unwrap()), ["ada/약"]);
    }

    #[tokio::test]
    async fn an_older_config_does_not_replace_the_declared_ids() {
        let store = TestStore::start().await;
        let empty = DeclaredIds::read_if_older(&store, 1).await.unwrap().unwrap();
        let [mut newer, mut older] = [Commit::new(), Commit::new()];
        empty.replace(&mut newer, 2, &["a".into()]);
        empty.replace(&mut older, 1, &["b".into()]);
        newer.run(&store).await.unwrap();
        assert!(!older.run_unless_done(&store).await.unwrap());
        assert!(DeclaredIds::read_if_older(&store, 2).await.unwrap().is_none());
        assert_eq!(DeclaredIds::read_if_older(&store, 3).await.unwrap().unwrap().ids, HashSet::from(["a".into()]));
        assert_eq!(store.keys().await, ["schedules:config", "schedules:declared"]);
    }
}
