//! Calls that wait for an owner. A decided approval is kept for two weeks after it was last written.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use guildhall_proto::common::OpenWork;
use guildhall_proto::tools::{Approval, ApprovalState, Tier};
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;
use sha2::{Digest, Sha256};

use super::millis;
use crate::{Commit, Queue, RETENTION, Store, StoreError};

/// The ids of decided approvals that have yet to be carried out. Each has a lane of its own.
pub const DECIDED: Queue = Queue::named("decided");
/// The limit for one agent and audience, so that a stranger can't flood the owners with requests.
pub const MAX_PENDING: usize = 20;

/// Pending ids, scored by when they are due.
const DUE: &str = "approvals:due";
/// The ids of yellow calls whose notice has not been delivered yet.
const UNDELIVERED: &str = "approvals:untold";
/// `<creation time>:<id>`, of the pending approvals and of all approvals.
const PENDING: &str = "approvals:pending";
const ALL: &str = "approvals:all";
/// A page must fit in one gRPC message.
const MAX_PAGE_BYTES: usize = 3 << 20;

/// People type ids, so letter case and spaces do not matter.
fn key(id: &str) -> String {
    format!("approval:{}", id.trim().to_uppercase())
}

/// The pending ids of one agent and audience, by fingerprint.
fn open_key(approval: &Approval) -> String {
    format!("approvals:open:{}:{}", approval.agent_id, approval.audience)
}

/// The same ids as a list, so that a commit can require its last slot to be free.
fn slots_key(approval: &Approval) -> String {
    format!("approvals:places:{}:{}", approval.agent_id, approval.audience)
}

fn list_entry(approval: &Approval) -> String {
    format!("{:013}:{}", millis(approval.create_time), approval.id)
}

/// A call that is made twice in one task has one fingerprint, so the owners are asked once.
fn fingerprint(approval: &Approval) -> String {
    let Approval { task_id, resumes_turn, files_agent_id, tool, arguments_json, .. } = approval;
    // Two tasks never share an approval, since it would end with the first of them.
    let jobs = approval.lineage.as_ref().map(|lineage| lineage.jobs.concat()).unwrap_or_default();
    hex::encode(Sha256::digest(format!("{task_id}\n{resumes_turn}\n{files_agent_id}\n{tool}\n{arguments_json}{jobs}")))
}

/// Whether a new approval can be opened.
#[derive(Debug, PartialEq, Eq)]
pub enum Slot {
    Free,
    /// The same call is already pending under this id.
    Duplicate(String),
    /// Its agent and audience already have [`MAX_PENDING`].
    Full,
}

pub async fn slot_for(store: &Store, approval: &Approval) -> Result<Slot, StoreError> {
    let mut pending: HashMap<String, String> = store.query(&Cmd::hgetall(open_key(approval))).await?;
    Ok(match pending.remove(&fingerprint(approval)) {
        Some(id) => Slot::Duplicate(id),
        None if pending.len() >= MAX_PENDING => Slot::Full,
        None => Slot::Free,
    })
}

/// Stores a pending approval, and lists it as `work`. The commit is a conflict if its slot is no longer free.
pub fn open(commit: &mut Commit, approval: &Approval, work: &OpenWork) {
    let (id, open, fingerprint) = (&approval.id, open_key(approval), fingerprint(approval));
    commit
        .expect_absent(&key(id))
        .expect(&Cmd::hexists(&open, &fingerprint), 0)
        .expect(&Cmd::lindex(slots_key(approval), MAX_PENDING as isize - 1), "")
        .write(&Cmd::rpush(slots_key(approval), id))
        .write(&Cmd::set(key(id), approval.encode_to_vec()))
        .write(&Cmd::hset(&open, fingerprint, id))
        .write(&Cmd::zadd(DUE, id, millis(approval.due_time)))
        .write(&Cmd::zadd(PENDING, list_entry(approval), 0))
        .write(&Cmd::zadd(ALL, list_entry(approval), 0))
        .trim_by_name(ALL, 13, Timestamp::now().as_millisecond(), 2 * RETENTION)
        .open_work(work)
        .add_waiting_call(work);
    if approval.tier() == Tier::Yellow {
        let earlier = approval.lineage.iter().flat_map(|it| &it.turns).map(|ancestor| ancestor.agent_id.as_str());
        let agents: Vec<&str> = earlier.chain([approval.agent_id.as_str()]).collect();
        commit.add_unopposed(id, &agents).write(&Cmd::sadd(UNDELIVERED, id));
    }
}

/// Starts a yellow call's wait, or makes it red. The commit is a conflict if the record is no longer `before`.
pub fn amend(commit: &mut Commit, before: &Approval, after: &Approval) {
    let id = &after.id;
    commit
        .expect(&Cmd::get(key(id)), before.encode_to_vec())
        .write(&Cmd::set(key(id), after.encode_to_vec()))
        .write(&Cmd::zadd(DUE, id, millis(after.due_time)))
        .write(&Cmd::srem(UNDELIVERED, id));
    if after.tier() != Tier::Yellow {
        commit.remove_unopposed(id);
    }
}

/// Leaves an approval out of [`due`] until this time.
pub fn postpone(commit: &mut Commit, approval: &Approval, until: Timestamp) {
    commit.expect(&Cmd::get(key(&approval.id)), approval.encode_to_vec()).write(&Cmd::zadd(
        DUE,
        &approval.id,
        until.as_millisecond(),
    ));
}

/// Stores a decision, and queues it in [`DECIDED`]. The commit is a conflict if another decision came first.
pub fn close(commit: &mut Commit, decided: &Approval, work: &OpenWork) {
    let (id, open, fingerprint) = (&decided.id, open_key(decided), fingerprint(decided));
    commit
        .expect(&Cmd::hget(&open, &fingerprint), id)
        .write(&Cmd::hdel(&open, &fingerprint))
        .write(&Cmd::lrem(slots_key(decided), 1, id))
        .write(&Cmd::zrem(DUE, id))
        .write(&Cmd::srem(UNDELIVERED, id))
        .write(&Cmd::zrem(PENDING, list_entry(decided)))
        .remove_unopposed(id)
        .remove_waiting_call(work)
        .push(&DECIDED.lane(Queue::ALL, id), id);
    save_decided(commit, decided);
}

/// Removes an approval, pending or decided. The commit fails with [`StoreError::LaneFull`] while it is carried out.
pub(crate) fn remove(commit: &mut Commit, approval: &Approval) {
    let id = &approval.id;
    let (agent_id, audience) = (approval.agent_id.clone(), approval.audience.clone());
    commit.expect_room(&DECIDED.lane(Queue::ALL, id), 1).write(&Cmd::lrem(slots_key(approval), 1, id));
    commit.remove_waiting_call(&OpenWork { id: id.clone(), agent_id, audience, ..OpenWork::default() });
    commit.delete(&key(id)).write(&Cmd::hdel(open_key(approval), fingerprint(approval)));
    commit.write(&Cmd::zrem(DUE, id)).write(&Cmd::srem(UNDELIVERED, id)).remove_unopposed(id);
    commit.write(&Cmd::zrem(PENDING, list_entry(approval))).write(&Cmd::zrem(ALL, list_entry(approval)));
}

pub fn save_decided(commit: &mut Commit, decided: &Approval) {
    commit.write(&Cmd::set_ex(key(&decided.id), decided.encode_to_vec(), RETENTION.as_secs()));
}

pub async fn find(store: &Store, id: &str) -> Result<Option<Approval>, StoreError> {
    store.message(&Cmd::get(key(id))).await
}

/// Up to a hundred pending approvals whose wait has ended.
pub async fn due(store: &Store, now: Timestamp) -> Result<Vec<Approval>, StoreError> {
    pending_among(store, &Cmd::zrangebyscore_limit(DUE, "-inf", now.as_millisecond(), 0, 100)).await
}

/// Some yellow calls whose notice has not been delivered. They are chosen at random, so that none is skipped for long.
pub async fn undelivered(store: &Store) -> Result<Vec<Approval>, StoreError> {
    pending_among(store, redis::cmd("SRANDMEMBER").arg(UNDELIVERED).arg(20)).await
}

async fn pending_among(store: &Store, read_ids: &Cmd) -> Result<Vec<Approval>, StoreError> {
    let ids: Vec<String> = store.query(read_ids).await?;
    let found = find_all(store, ids.iter().map(String::as_str)).await?;
    Ok(found.into_iter().filter(|approval| approval.state() == ApprovalState::Pending).collect())
}

/// A page, newest first, and the token of the next page.
pub async fn page(
    store: &Store,
    with_decided: bool,
    size: usize,
    token: &str,
) -> Result<(Vec<Approval>, String), StoreError> {
    let from = if token.is_empty() { "+".to_owned() } else { format!("({token}") };
    let read = Cmd::zrevrangebylex_limit(if with_decided { ALL } else { PENDING }, from, "-", 0, size as isize);
    let listed: Vec<String> = store.query(&read).await?;
    let mut next = listed.last().filter(|_| listed.len() == size).cloned().unwrap_or_default();
    let mut approvals = find_all(store, listed.iter().filter_map(|entry| entry.rsplit(':').next())).await?;
    let mut sizes = approvals.iter().scan(0, |sum, approval| {
        *sum += approval.encoded_len();
        Some(*sum)
    });
    if let Some(fitting @ 1..) = sizes.position(|sum| sum > MAX_PAGE_BYTES) {
        next = list_entry(&approvals[fitting - 1]);
        approvals.truncate(fitting);
    }
    Ok((approvals, next))
}

async fn find_all(store: &Store, ids: impl Iterator<Item = &str>) -> Result<Vec<Approval>, StoreError> {
    let keys: Vec<String> = ids.map(key).collect();
    if keys.is_empty() { Ok(Vec::new()) } else { store.messages(&Cmd::mget(keys)).await }
}
