//! Approvals in Redis. One is kept for two weeks after it was last written.

use std::collections::HashMap;

use guildhall_proto::common::{OpenWork, Turn, WorkKind};
use guildhall_proto::tools::{Approval, ApprovalState, Tier};
use guildhall_rpc::store_status;
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, StoreError};
use prost::Message;
use tonic::Status;

use super::wording;
use crate::{clock, text};

/// Pending ids, scored by when they are due.
const DUE: &str = "approvals:due";
/// The ids of yellow calls whose notice is still on its way.
const UNTOLD: &str = "approvals:untold";
/// `<creation time>:<id>`, of the pending ones and of all.
const PENDING: &str = "approvals:pending";
const ALL: &str = "approvals:all";
/// No letter in it can be taken for a digit.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

pub fn new_id() -> String {
    let random = uuid::Uuid::new_v4().into_bytes();
    random[10..].iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

fn key(id: &str) -> String {
    format!("approval:{}", id.trim().to_uppercase())
}

fn beside_key(approval: &Approval) -> String {
    format!("approvals:open:{}:{}", approval.agent_id, approval.audience)
}

/// The same ids as a list, whose last place a commit can require to be free.
fn places_key(approval: &Approval) -> String {
    format!("approvals:places:{}:{}", approval.agent_id, approval.audience)
}

fn listed_as(approval: &Approval) -> String {
    format!("{:013}:{}", approval.create_time.map_or(0, clock::milliseconds), approval.id)
}

/// The same for one call made twice in a task, which is asked about once.
pub fn sameness(approval: &Approval) -> String {
    let Approval { task_id, resumes_turn, files_agent_id, tool, arguments_json, .. } = approval;
    // Two tasks never share an approval, since it would end with the first of them.
    let jobs = approval.lineage.as_ref().map(|lineage| lineage.jobs.concat()).unwrap_or_default();
    text::sha256(format!("{task_id}\n{resumes_turn}\n{files_agent_id}\n{tool}\n{arguments_json}{jobs}"))
}

/// The call as open work, without its asker.
pub fn work_of(approval: &Approval) -> OpenWork {
    OpenWork {
        kind: WorkKind::Call.into(),
        id: approval.id.clone(),
        agent_id: approval.agent_id.clone(),
        // A conversation that has been started afresh is shown this, and must get no stranger's words by it.
        title: match approval.provenance {
            Some(_) => format!("use the tool `{}`", approval.tool),
            None => wording::title(approval),
        },
        lineage: approval.lineage.clone(),
        audience: approval.audience.clone(),
        ..OpenWork::default()
    }
}

/// The ids that wait for the same agent and audience, by their sameness.
pub async fn pending_beside(store: &Store, approval: &Approval) -> Result<HashMap<String, String>, StoreError> {
    store.query(&Cmd::hgetall(beside_key(approval))).await
}

/// The commit is a conflict if the same call, or the last that may wait, was stored first.
pub fn open(commit: &mut Commit, approval: &Approval, asking: &Turn) {
    let (beside, sameness) = (beside_key(approval), sameness(approval));
    commit
        .expect_absent(&key(&approval.id))
        .expect(&Cmd::hexists(&beside, &sameness), 0)
        .expect(&Cmd::lindex(places_key(approval), super::MAX_PENDING as isize - 1), "")
        .write(&Cmd::rpush(places_key(approval), &approval.id))
        .write(&Cmd::set(key(&approval.id), approval.encode_to_vec()))
        .write(&Cmd::hset(&beside, sameness, &approval.id))
        .write(&Cmd::zadd(DUE, &approval.id, approval.due_time.map_or(0, clock::milliseconds)))
        .write(&Cmd::zadd(PENDING, listed_as(approval), 0))
        .write(&Cmd::zadd(ALL, listed_as(approval), 0))
        .trim_by_name(ALL, 13, clock::now(), 2 * RETENTION);
    let OpenWork { asker, asker_is_bot, .. } = guildhall_store::work_of(asking);
    let work = OpenWork { asker, asker_is_bot, ..work_of(approval) };
    commit.open_work(&work).add_waiting_call(&work);
    if approval.tier() == Tier::Yellow {
        let earlier = approval.lineage.iter().flat_map(|it| &it.turns).map(|ancestor| ancestor.agent_id.as_str());
        let agents: Vec<&str> = earlier.chain([approval.agent_id.as_str()]).collect();
        commit.add_unopposed(&approval.id, &agents).write(&Cmd::sadd(UNTOLD, &approval.id));
    }
}

/// Starts a yellow call's wait, or makes it red. The commit is a conflict if the record has changed.
pub fn amend(commit: &mut Commit, before: &Approval, after: &Approval) {
    let id = &after.id;
    commit
        .expect(&Cmd::get(key(id)), before.encode_to_vec())
        .write(&Cmd::set(key(id), after.encode_to_vec()))
        .write(&Cmd::zadd(DUE, id, after.due_time.map_or(0, clock::milliseconds)))
        .write(&Cmd::srem(UNTOLD, id));
    if after.tier() != Tier::Yellow {
        commit.remove_unopposed(id);
    }
}

/// Puts off the next look at a call that is due.
pub fn look_again(commit: &mut Commit, approval: &Approval, time: i64) {
    commit.expect(&Cmd::get(key(&approval.id)), approval.encode_to_vec()).write(&Cmd::zadd(DUE, &approval.id, time));
}

/// Stores a decision. The commit is a conflict if another came first.
pub fn close(commit: &mut Commit, decided: &Approval) {
    let id = &decided.id;
    commit
        .expect(&Cmd::hget(beside_key(decided), sameness(decided)), id)
        .write(&Cmd::hdel(beside_key(decided), sameness(decided)))
        .write(&Cmd::lrem(places_key(decided), 1, id))
        .write(&Cmd::zrem(DUE, id))
        .write(&Cmd::srem(UNTOLD, id))
        .write(&Cmd::zrem(PENDING, listed_as(decided)))
        .remove_unopposed(id)
        .remove_waiting_call(&work_of(decided));
    save(commit, decided);
}

pub fn save(commit: &mut Commit, decided: &Approval) {
    commit.write(&Cmd::set_ex(key(&decided.id), decided.encode_to_vec(), RETENTION.as_secs()));
}

pub async fn find(store: &Store, id: &str) -> Result<Option<Approval>, StoreError> {
    store.message(&Cmd::get(key(id))).await
}

pub async fn load(store: &Store, id: &str) -> Result<Approval, Status> {
    let found = find(store, id).await.map_err(store_status)?;
    let id = text::head(id, 32);
    found
        .ok_or_else(|| Status::not_found(format!("there is no approval {id:?}; `guildhall approvals list` shows them")))
}

pub async fn due(store: &Store) -> Result<Vec<Approval>, StoreError> {
    pending_among(store, &Cmd::zrangebyscore_limit(DUE, "-inf", clock::now(), 0, 100)).await
}

/// Some of the yellow calls whose notice is still on its way, chosen at random so that none is passed over for long.
pub async fn untold(store: &Store) -> Result<Vec<Approval>, StoreError> {
    pending_among(store, redis::cmd("SRANDMEMBER").arg(UNTOLD).arg(20)).await
}

async fn pending_among(store: &Store, read_ids: &Cmd) -> Result<Vec<Approval>, StoreError> {
    let ids: Vec<String> = store.query(read_ids).await?;
    let found = load_all(store, ids.iter().map(String::as_str)).await?;
    Ok(found.into_iter().filter(|approval| approval.state() == ApprovalState::Pending).collect())
}

/// A page, newest first, and the token of the next.
pub async fn page(store: &Store, all: bool, size: usize, token: &str) -> Result<(Vec<Approval>, String), StoreError> {
    const MAX_PAGE_BYTES: usize = 3 << 20;
    let from = if token.is_empty() { "+".to_owned() } else { format!("({token}") };
    let read = Cmd::zrevrangebylex_limit(if all { ALL } else { PENDING }, from, "-", 0, size as isize);
    let listed: Vec<String> = store.query(&read).await?;
    let mut next = listed.get(size - 1).cloned().unwrap_or_default();
    let mut approvals = load_all(store, listed.iter().filter_map(|entry| entry.rsplit(':').next())).await?;
    let mut sizes = approvals.iter().scan(0, |sum, approval| {
        *sum += approval.encoded_len();
        Some(*sum)
    });
    if let Some(fitting @ 1..) = sizes.position(|sum| sum > MAX_PAGE_BYTES) {
        next = listed_as(&approvals[fitting - 1]);
        approvals.truncate(fitting);
    }
    Ok((approvals, next))
}

async fn load_all(store: &Store, ids: impl Iterator<Item = &str>) -> Result<Vec<Approval>, StoreError> {
    let keys: Vec<String> = ids.map(key).collect();
    if keys.is_empty() { Ok(Vec::new()) } else { store.messages(&Cmd::mget(keys)).await }
}
