//! Commands that go on in the background: their records, whether their service lives, and what is asked of them.

use std::time::Duration;

use guildhall_proto::common::OpenWork;
use guildhall_proto::tools::{Process, ProcessRequest};
use prost::Message;
use redis::Cmd;

use super::millis;
use crate::{Commit, LEASE_TIME, RETENTION, Store, StoreError};

/// The audience of each process that has not ended, by its id.
const RUNNING: &str = "processes-running";
const MAX_WAITING_REQUESTS: usize = 64;
const REQUEST_TIME: Duration = Duration::from_secs(60);

fn records(audience: &str) -> String {
    format!("processes:{audience}")
}

fn alive(id: &str) -> String {
    format!("process:alive:{id}")
}

fn requests(id: &str) -> String {
    format!("process:requests:{id}")
}

fn heartbeat(id: &str) -> Cmd {
    Cmd::set_ex(alive(id), 1, LEASE_TIME.as_secs())
}

fn save(commit: &mut Commit, OpenWork { id, audience, .. }: &OpenWork, process: &Process) {
    commit.write(&Cmd::hset(records(audience), id, process.encode_to_vec())).expire(&records(audience), RETENTION);
}

/// Every agent's in one audience, oldest first.
pub async fn all(store: &Store, audience: &str) -> Result<Vec<Process>, StoreError> {
    let mut processes: Vec<Process> = store.messages(&Cmd::hvals(records(audience))).await?;
    processes.sort_by_key(|process| millis(process.start_time));
    Ok(processes)
}

pub async fn find(store: &Store, audience: &str, id: &str) -> Result<Option<Process>, StoreError> {
    store.message(&Cmd::hget(records(audience), id)).await
}

pub fn begin(commit: &mut Commit, work: &OpenWork, process: &Process) {
    save(commit, work, process);
    commit.write(&Cmd::hset(RUNNING, &work.id, &work.audience)).write(&heartbeat(&work.id)).open_work(work);
}

/// The commit is a conflict if the process has been ended already, or its audience has been forgotten.
pub fn end(commit: &mut Commit, work: &OpenWork, process: &Process) {
    commit.expect(&Cmd::hexists(RUNNING, &work.id), 1).expect(&Cmd::hexists(records(&work.audience), &work.id), 1);
    save(commit, work, process);
    commit.write(&Cmd::hdel(RUNNING, &work.id)).delete(&requests(&work.id)).close_work(work);
}

/// Removes the record of one that has ended.
pub fn remove(commit: &mut Commit, work: &OpenWork) {
    commit.write(&Cmd::hdel(records(&work.audience), &work.id));
}

/// Says that its service lives. Returns whether it is still recorded as running.
pub async fn keep_alive(store: &Store, work: &OpenWork) -> Result<bool, StoreError> {
    store.write::<()>(&[heartbeat(&work.id)]).await?;
    let mut read = redis::pipe();
    read.hexists(RUNNING, &work.id).hexists(records(&work.audience), &work.id);
    Ok(store.pipeline::<(bool, bool)>(&read).await? == (true, true))
}

/// Returns false, and asks nothing, if too many requests wait.
pub async fn ask(store: &Store, id: &str, request: &ProcessRequest) -> Result<bool, StoreError> {
    if store.query::<usize>(&Cmd::llen(requests(id))).await? >= MAX_WAITING_REQUESTS {
        return Ok(false);
    }
    let mut commit = Commit::new();
    commit.write(&Cmd::rpush(requests(id), request.encode_to_vec())).expire(&requests(id), REQUEST_TIME);
    commit.run(store).await.map(|()| true)
}

pub async fn next_request(store: &Store, id: &str) -> Result<Option<ProcessRequest>, StoreError> {
    store.message(&Cmd::lpop(requests(id), None)).await
}

/// The running processes whose service has died.
pub async fn abandoned(store: &Store) -> Result<Vec<Process>, StoreError> {
    let mut found = Vec::new();
    for (id, audience) in store.query::<Vec<(String, String)>>(&Cmd::hgetall(RUNNING)).await? {
        if !store.query::<bool>(&Cmd::exists(alive(&id))).await? {
            match find(store, &audience, &id).await? {
                Some(process) => found.push(process),
                None => store.write(&[Cmd::hdel(RUNNING, &id)]).await?,
            }
        }
    }
    Ok(found)
}
