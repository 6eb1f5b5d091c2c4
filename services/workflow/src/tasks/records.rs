//! Tasks in Redis. One is kept for 14 days after it ends.

use std::time::Duration;

use guildhall_proto::workflow::{Task, TaskState};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, session_id};
use jiff::Timestamp;
use prost::Message;

use super::cancel;
use crate::engine::{Error, Result};
use crate::inbox;
use guildhall_proto::instant;
use guildhall_store::paging;

const PREFIX: &str = "task:";
/// Ids, by when they were made.
pub const ALL: &str = "tasks";
pub const OPEN: &str = "tasks:open";
/// Ids, by when they ended.
const ENDED: &str = "tasks:ended";
const MAX_NEIGHBOURS: usize = 200;
/// A task is open for a week at most, so no record outlives its making by more than this.
const INDEX_TIME: Duration = Duration::from_hours(21 * 24);

/// The name of the task's record, its lane and its baseline.
pub fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

/// The open tasks that one session has delegated.
pub fn children_key(task: &Task) -> Option<String> {
    let parent = task.parent.as_ref().filter(|_| task.run_id.is_empty() && !task.holds_reply)?;
    Some(format!("task-children:{}", session_id(parent)))
}

pub fn has_ended(task: &Task) -> bool {
    matches!(task.state(), TaskState::Verified | TaskState::Unverified | TaskState::Cancelled)
}

pub async fn load(store: &Store, id: &str) -> Result<Option<Task>> {
    Ok(store.message(&Cmd::get(key(id))).await?)
}

pub async fn existing(store: &Store, id: &str) -> Result<Task> {
    load(store, id).await?.ok_or_else(|| Error::not_found(format!("there is no task {id:?}; `tasks list` shows them")))
}

/// Stores a new task and starts it.
pub fn add(commit: &mut Commit, task: &Task) {
    let made = instant(task.create_time).as_millisecond();
    commit.expect_absent(&key(&task.id)).write(&Cmd::set(key(&task.id), task.encode_to_vec()));
    commit.write(&Cmd::zadd(ALL, &task.id, made)).write(&Cmd::zadd(OPEN, &task.id, made));
    for index in [ALL, ENDED] {
        commit.trim(index, made, INDEX_TIME);
    }
    if let Some(children) = children_key(task) {
        commit.write(&Cmd::sadd(children, &task.id));
    }
    inbox::nudge(commit.open_work(&cancel::work_of(task)), &key(&task.id));
}

pub fn save(commit: &mut Commit, task: &Task) {
    commit.write(&Cmd::set(key(&task.id), task.encode_to_vec()));
    if has_ended(task) {
        commit.expire(&key(&task.id), RETENTION).write(&Cmd::zrem(OPEN, &task.id));
        commit.close_work(&cancel::work_of(task)).stop_job(&key(&task.id), &format!("Task {} has ended.", task.id));
        commit.write(&Cmd::zadd(ENDED, &task.id, instant(task.update_time).as_millisecond()));
        if let Some(children) = children_key(task) {
            commit.write(&Cmd::srem(children, &task.id));
        }
    }
}

pub async fn page(store: &Store, index: &str, size: usize, token: &str) -> Result<(Vec<Task>, String)> {
    let (ids, next) = paging::newest_first(store, index, size, token).await?;
    Ok((paging::records(store, PREFIX, &ids).await?, next))
}

/// The tasks that have been open at some time since then.
pub async fn open_since(store: &Store, since: Timestamp) -> Result<Vec<Task>> {
    let mut ended = redis::cmd("ZRANGEBYSCORE");
    ended.arg(ENDED).arg(since.as_millisecond()).arg("+inf").arg("LIMIT").arg(0).arg(MAX_NEIGHBOURS);
    let (open, _) = paging::newest_first(store, OPEN, MAX_NEIGHBOURS, "").await?;
    Ok(paging::records(store, PREFIX, &[open, store.query(&ended).await?].concat()).await?)
}
