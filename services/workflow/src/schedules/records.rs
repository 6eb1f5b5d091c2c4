//! Schedules in Redis. They are kept until removed; each keeps its latest 100 runs, for 90 days after the last.

use std::time::Duration;

use guildhall_proto::workflow::{Schedule, ScheduleRun};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Store, decode};
use jiff::Timestamp;
use prost::Message;

use crate::engine::{Error, Result};
use guildhall_proto::instant;
use guildhall_store::paging;

const SCHEDULES: &str = "schedules";
/// Ids, by next instant.
const DUE: &str = "schedules:due";
/// Ids, all at score zero, for paging.
const IDS: &str = "schedules:ids";
const BATCH: usize = 500;
const RUNS_KEPT: isize = 100;
const RUN_RETENTION: Duration = Duration::from_secs(90 * 24 * 60 * 60);

/// A schedule as it was read. A write through it is a conflict if the record has changed since.
pub struct Stored {
    pub id: String,
    pub schedule: Option<Schedule>,
    bytes: Vec<u8>,
}

impl Stored {
    pub async fn read(store: &Store, id: &str) -> Result<Self> {
        Self::new(id.to_owned(), store.query(&Cmd::hget(SCHEDULES, id)).await?)
    }

    pub async fn read_all(store: &Store, ids: Vec<String>) -> Result<Vec<Self>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let values: Vec<Option<Vec<u8>>> = store.query(redis::cmd("HMGET").arg(SCHEDULES).arg(&ids)).await?;
        ids.into_iter().zip(values).map(|(id, bytes)| Self::new(id, bytes)).collect()
    }

    fn new(id: String, bytes: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self { id, schedule: bytes.as_deref().map(decode).transpose()?, bytes: bytes.unwrap_or_default() })
    }

    pub fn existing(&self) -> Result<Schedule> {
        let missing = || Error::not_found(format!("there is no schedule {:?}; `cron list` shows them", self.id));
        self.schedule.clone().ok_or_else(missing)
    }

    pub fn replace(&self, commit: &mut Commit, schedule: &Schedule) {
        commit.expect(&Cmd::hget(SCHEDULES, &self.id), self.bytes.as_slice());
        commit.write(&Cmd::hset(SCHEDULES, &self.id, schedule.encode_to_vec())).write(&Cmd::zadd(IDS, &self.id, 0));
        match schedule.next_time {
            Some(_) => commit.write(&Cmd::zadd(DUE, &self.id, instant(schedule.next_time).as_millisecond())),
            None => commit.write(&Cmd::zrem(DUE, &self.id)),
        };
    }

    pub fn remove(&self, commit: &mut Commit) {
        commit.expect(&Cmd::hget(SCHEDULES, &self.id), self.bytes.as_slice());
        commit.write(&Cmd::hdel(SCHEDULES, &self.id)).write(&Cmd::zrem(IDS, &self.id)).write(&Cmd::zrem(DUE, &self.id));
    }
}

pub async fn due(store: &Store, now: Timestamp, limit: usize) -> Result<Vec<Stored>> {
    let mut read = redis::cmd("ZRANGEBYSCORE");
    read.arg(DUE).arg("-inf").arg(now.as_millisecond()).arg("LIMIT").arg(0).arg(limit);
    Stored::read_all(store, store.query(&read).await?).await
}

/// Ids that begin with `prefix` and come after `after`, in order.
pub async fn ids(store: &Store, prefix: &str, after: &str, limit: usize) -> Result<Vec<String>> {
    let from = if after.is_empty() { format!("[{prefix}") } else { format!("({after}") };
    let mut read = redis::cmd("ZRANGEBYLEX");
    read.arg(IDS).arg(from).arg(past(prefix)).arg("LIMIT").arg(0).arg(limit);
    Ok(store.query(&read).await?)
}

/// The next of all schedules, moving `after` on. `None` when there are no more.
pub async fn next_batch(store: &Store, after: &mut String) -> Result<Option<Vec<Stored>>> {
    let ids = ids(store, "", after, BATCH).await?;
    let Some(last) = ids.last() else { return Ok(None) };
    after.clone_from(last);
    Stored::read_all(store, ids).await.map(Some)
}

pub async fn count(store: &Store, prefix: &str) -> Result<usize> {
    Ok(store.query(redis::cmd("ZLEXCOUNT").arg(IDS).arg(format!("[{prefix}")).arg(past(prefix))).await?)
}

/// A bound above every id with this prefix: no UTF-8 text holds the byte 255.
fn past(prefix: &str) -> Vec<u8> {
    [b"(", prefix.as_bytes(), &[u8::MAX]].concat()
}

fn runs_key(id: &str) -> String {
    format!("schedule-runs:{id}")
}

pub fn run_id(id: &str, due: Timestamp) -> String {
    format!("cron:{id}:{}", due.as_millisecond())
}

/// Stores a run in place of any for the same instant, without the job's long text.
pub fn save_run(commit: &mut Commit, run: &ScheduleRun) {
    let mut run = run.clone();
    let job = run.job.get_or_insert_default();
    job.message.clear();
    let (key, due) = (runs_key(&job.id), instant(run.due_time).as_millisecond());
    commit
        .write(redis::cmd("ZREMRANGEBYSCORE").arg(&key).arg(due).arg(due))
        .write(redis::cmd("ZADD").arg(&key).arg(due).arg(run.encode_to_vec()))
        .write(redis::cmd("ZREMRANGEBYRANK").arg(&key).arg(0).arg(-RUNS_KEPT - 1))
        .expire(&key, RUN_RETENTION);
}

/// The run, if it is still among the schedule's latest.
pub async fn run(store: &Store, id: &str, run_id: &str) -> Result<Option<ScheduleRun>> {
    let Some(due) = run_id.rsplit(':').next().and_then(|due| due.parse::<i64>().ok()) else { return Ok(None) };
    Ok(store.messages(redis::cmd("ZRANGEBYSCORE").arg(runs_key(id)).arg(due).arg(due)).await?.pop())
}

pub async fn runs(store: &Store, id: &str, size: usize, token: &str) -> Result<(Vec<ScheduleRun>, String)> {
    let (page, next) = paging::newest_first(store, &runs_key(id), size, token).await?;
    Ok((page.iter().map(|run| decode(run)).collect::<Result<_, _>>()?, next))
}
