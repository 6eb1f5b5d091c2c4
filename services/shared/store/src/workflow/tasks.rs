//! Tasks. Each is kept for 14 days after it ends.

use std::time::Duration;

use guildhall_domain::{SessionId, TaskId};
use guildhall_proto::instant;
use guildhall_proto::workflow::{Task, TaskState};
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use super::Result;
use crate::{Commit, RETENTION, Store, paging};

const PREFIX: &str = "task:";
/// Ids, by when they were made.
const ALL: &str = "tasks";
const OPEN: &str = "tasks:open";
/// Ids, by when they ended.
const ENDED: &str = "tasks:ended";
const MAX_CONCURRENT: usize = 200;
/// A task is open for a week at most and is then kept for two, so no record is older than this.
const INDEX_TIME: Duration = Duration::from_hours(21 * 24);

/// Which tasks a list has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskFilter {
    All,
    Open,
}

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

/// The open tasks that one session has delegated.
fn children_key(session: &SessionId) -> String {
    format!("task-children:{session}")
}

/// A workflow's step and a held reply were delegated by no session.
fn delegating_session(task: &Task) -> Option<SessionId> {
    task.parent.as_ref().filter(|_| task.run_id.is_empty() && !task.holds_reply).map(|parent| parent.session_id())
}

pub fn has_ended(task: &Task) -> bool {
    matches!(task.state(), TaskState::Verified | TaskState::Unverified | TaskState::Cancelled)
}

pub async fn load(store: &Store, id: &TaskId) -> Result<Option<Task>> {
    store.message(&Cmd::get(key(id))).await
}

/// Stores a new task. A task of the same id is a conflict.
pub fn add(commit: &mut Commit, task: &Task) {
    let made = instant(task.create_time).as_millisecond();
    commit.expect_absent(&key(&task.id)).write(&Cmd::set(key(&task.id), task.encode_to_vec()));
    commit.write(&Cmd::zadd(ALL, &task.id, made)).write(&Cmd::zadd(OPEN, &task.id, made));
    for index in [ALL, ENDED] {
        commit.trim(index, made, INDEX_TIME);
    }
    if let Some(session) = delegating_session(task) {
        commit.write(&Cmd::sadd(children_key(&session), &task.id));
    }
}

/// Stores a task's new state. One that has ended leaves the lists of open tasks, and its retention starts.
pub fn save(commit: &mut Commit, task: &Task) {
    commit.write(&Cmd::set(key(&task.id), task.encode_to_vec()));
    if has_ended(task) {
        commit.expire(&key(&task.id), RETENTION).write(&Cmd::zrem(OPEN, &task.id));
        commit.write(&Cmd::zadd(ENDED, &task.id, instant(task.update_time).as_millisecond()));
        if let Some(session) = delegating_session(task) {
            commit.write(&Cmd::srem(children_key(&session), &task.id));
        }
    }
}

pub(crate) fn unlist(commit: &mut Commit, task: &Task) {
    for index in [ALL, OPEN, ENDED] {
        commit.write(&Cmd::zrem(index, &task.id));
    }
}

/// How many open tasks a session has delegated. The commit is a conflict if that number changes before it runs.
pub async fn count_children(store: &Store, commit: &mut Commit, session: &SessionId) -> Result<u32> {
    let read = Cmd::scard(children_key(session));
    let open = store.query(&read).await?;
    commit.expect(&read, open);
    Ok(open)
}

/// Tasks from the newest back, and the next page's token.
pub async fn page(store: &Store, filter: TaskFilter, size: usize, token: &str) -> Result<(Vec<Task>, String)> {
    let index = if filter == TaskFilter::Open { OPEN } else { ALL };
    let (ids, next) = paging::newest_first(store, index, size, token).await?;
    Ok((paging::records(store, PREFIX, &ids).await?, next))
}

/// The tasks that have been open at some time since then: at most 200 that still are, and 200 that have ended.
pub async fn open_since(store: &Store, since: Timestamp) -> Result<Vec<Task>> {
    let mut ended = redis::cmd("ZRANGEBYSCORE");
    ended.arg(ENDED).arg(since.as_millisecond()).arg("+inf").arg("LIMIT").arg(0).arg(MAX_CONCURRENT);
    let (open, _) = paging::newest_first(store, OPEN, MAX_CONCURRENT, "").await?;
    paging::records(store, PREFIX, &[open, store.query(&ended).await?].concat()).await
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::Turn;
    use guildhall_proto::now;

    use super::*;
    use crate::testing::TestStore;

    fn parent() -> Turn {
        Turn { session_key: "main".into(), audience: "owner".into(), ..Turn::default() }
    }

    fn task(id: &str) -> Task {
        Task { id: id.into(), parent: Some(parent()), create_time: Some(now()), ..Task::default() }
    }

    async fn write(store: &Store, operation: fn(&mut Commit, &Task), task: &Task) -> bool {
        let mut commit = Commit::new();
        operation(&mut commit, task);
        commit.run_unless_done(store).await.unwrap()
    }

    #[tokio::test]
    async fn a_task_is_added_once_and_is_open_until_it_ends() {
        let (store, task) = (TestStore::start().await, task("1f"));
        assert!(write(&store, add, &task).await && !write(&store, add, &task).await);
        assert_eq!(store.keys().await, ["task-children:4:main|owner", "task:1f", "tasks", "tasks:open"]);
        assert_eq!(page(&store, TaskFilter::Open, 9, "").await.unwrap().0.len(), 1);

        let ended = Task { state: TaskState::Verified.into(), update_time: task.create_time, ..task };
        write(&store, save, &ended).await;
        assert_eq!(store.keys().await, ["task:1f", "tasks", "tasks:ended"]);
        assert!(store.query::<i64>(&Cmd::ttl("task:1f")).await.unwrap() > 0);
        assert!(page(&store, TaskFilter::Open, 9, "").await.unwrap().0.is_empty());
        assert_eq!(page(&store, TaskFilter::All, 9, "").await.unwrap().0.len(), 1);
        assert_eq!(open_since(&store, instant(ended.update_time)).await.unwrap().len(), 1);
        assert!(open_since(&store, Timestamp::MAX).await.unwrap().is_empty());
        assert_eq!(load(&store, &"1f".into()).await.unwrap(), Some(ended));
    }

    #[tokio::test]
    async fn a_count_of_children_holds_until_its_commit_and_leaves_out_steps_and_held_replies() {
        let (store, mut commit) = (TestStore::start().await, Commit::new());
        write(&store, add, &Task { run_id: "brief-1".into(), ..task("step") }).await;
        write(&store, add, &Task { holds_reply: true, ..task("held") }).await;
        assert_eq!(count_children(&store, &mut commit, &parent().session_id()).await.unwrap(), 0);
        write(&store, add, &task("first")).await;
        add(&mut commit, &task("second"));
        assert!(!commit.run_unless_done(&store).await.unwrap());
    }
}
