//! The guild's keys in Redis. They are records that users keep, so none expires unless it says so here.

use std::collections::{BTreeMap, BTreeSet};

use guildhall_proto::common::Address;
use guildhall_proto::workflow::{ActResponse, LedgerRow, Manuscript, Member, Submission, SubmissionStage as Stage};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, StoreError};
use jiff::Timestamp;
use prost::Message;

use super::manuscript::Content;
use super::rules::State;
use super::rules::submission::{Tracked, outline_of};

/// Counts changes. Each requires the count that its state was read at, so two never interleave.
const REVISION: &str = "guild:revision";
const COUNT: &str = "guild:count";
const MEMBERS: &str = "guild:members";
const SUBMISSIONS: &str = "guild:submissions";
const OPEN: &str = "guild:open";
const DUE: &str = "guild:due";
const LEDGER: &str = "guild:ledger";
/// The submission that each thread belongs to.
const THREADS: &str = "guild:threads";

fn text_key(id: &str) -> String {
    format!("guild:text:{id}")
}

fn images_key(id: &str) -> String {
    format!("guild:images:{id}")
}

/// The sets of closed submissions that share a text's slug, or its words.
fn kin_keys(text: &Manuscript) -> [String; 2] {
    [format!("guild:slug:{}", text.slug), format!("guild:words:{}", outline_of(text).fingerprint)]
}

fn thread_field(address: &Address) -> String {
    format!("{}:{}:{}", address.channel, address.conversation_id, address.thread_id)
}

/// The open submissions, those named, and the closed ones that are kin to a named one or to `text`.
pub async fn load(store: &Store, named: &[String], text: Option<&Manuscript>) -> Result<(u64, State), StoreError> {
    let (revision, count, open): (Option<u64>, Option<u64>, BTreeSet<String>) =
        store.pipeline(redis::pipe().get(REVISION).get(COUNT).smembers(OPEN)).await?;
    let members = members(store).await?.into_iter().map(|member| (member.id.clone(), member)).collect();
    let mut found = submissions(store, open.iter().chain(named)).await?;
    let texts = found.iter().filter(|found| named.contains(&found.id)).map(Tracked::text).chain(text);
    let keys: Vec<String> = texts.flat_map(kin_keys).collect();
    if !keys.is_empty() {
        let kin: Vec<String> = store.query(&Cmd::sunion(keys)).await?;
        found.extend(submissions(store, &kin).await?);
    }
    let submissions = found.into_iter().map(|submission| (submission.id.clone(), submission)).collect();
    Ok((revision.unwrap_or(0), State { members, submissions, count: count.unwrap_or(0) }))
}

/// Writes what differs, if nothing else has been written since `before` was read.
pub fn save(commit: &mut Commit, revision: u64, before: &State, after: &State) {
    let expected = if revision == 0 { String::new() } else { revision.to_string() };
    commit
        .expect(&Cmd::get(REVISION), expected)
        .write(&Cmd::set(REVISION, revision + 1))
        .write(&Cmd::set(COUNT, after.count));
    for member in changed(&before.members, &after.members) {
        commit.write(&Cmd::hset(MEMBERS, &member.id, member.encode_to_vec()));
    }
    for submission in changed(&before.submissions, &after.submissions) {
        let id = &submission.id;
        commit.write(&Cmd::hset(SUBMISSIONS, id, submission.encode_to_vec()));
        match submission.due_time() {
            Some(due) => commit.write(&Cmd::zadd(DUE, id, due.as_millisecond() + 1)),
            None => commit.write(&Cmd::zrem(DUE, id)),
        };
        if submission.is_open() {
            commit.write(&Cmd::sadd(OPEN, id));
            continue;
        }
        commit.write(&Cmd::srem(OPEN, id)).write(&Cmd::del(images_key(id)));
        for key in kin_keys(submission.text()).iter().filter(|_| submission.stage() != Stage::Withdrawn) {
            commit.write(&Cmd::sadd(key, id));
        }
    }
}

pub fn changed<'a, T: PartialEq>(
    before: &'a BTreeMap<String, T>,
    after: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = &'a T> {
    after.iter().filter(|(id, record)| before.get(*id) != Some(record)).map(|(_, record)| record)
}

pub async fn members(store: &Store) -> Result<Vec<Member>, StoreError> {
    store.messages(&Cmd::hvals(MEMBERS)).await
}

pub async fn count(store: &Store) -> Result<u64, StoreError> {
    Ok(store.query::<Option<u64>>(&Cmd::get(COUNT)).await?.unwrap_or(0))
}

pub async fn submission(store: &Store, id: &str) -> Result<Option<Submission>, StoreError> {
    store.message(&Cmd::hget(SUBMISSIONS, id)).await
}

pub async fn submissions(store: &Store, ids: impl IntoIterator<Item = &String>) -> Result<Vec<Submission>, StoreError> {
    let ids: Vec<&String> = ids.into_iter().collect();
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    store.messages(redis::cmd("HMGET").arg(SUBMISSIONS).arg(ids)).await
}

pub async fn all_submissions(store: &Store) -> Result<Vec<Submission>, StoreError> {
    store.messages(&Cmd::hvals(SUBMISSIONS)).await
}

pub async fn due(store: &Store, now: Timestamp) -> Result<Vec<String>, StoreError> {
    store.query(&Cmd::zrangebyscore_limit(DUE, "-inf", now.as_millisecond(), 0, 100)).await
}

/// Images are kept until the submission closes.
pub fn save_content(commit: &mut Commit, id: &str, content: &Content) {
    commit.write(&Cmd::set(text_key(id), &content.text)).write(&Cmd::del(images_key(id)));
    for (path, bytes) in &content.images {
        commit.write(&Cmd::hset(images_key(id), path, bytes));
    }
}

pub async fn content(store: &Store, id: &str) -> Result<Content, StoreError> {
    let (text, images): (Option<String>, _) =
        store.pipeline(redis::pipe().get(text_key(id)).hgetall(images_key(id))).await?;
    Ok(Content { text: text.unwrap_or_default(), images })
}

pub fn add_row(commit: &mut Commit, row: &LedgerRow) {
    commit.write(&Cmd::rpush(LEDGER, row.encode_to_vec()));
}

pub async fn ledger_length(store: &Store) -> Result<u64, StoreError> {
    store.query(&Cmd::llen(LEDGER)).await
}

/// The rows from position `start` to just before `end`, oldest first.
pub async fn ledger(store: &Store, start: u64, end: u64) -> Result<Vec<LedgerRow>, StoreError> {
    if start >= end {
        return Ok(Vec::new());
    }
    store.messages(&Cmd::lrange(LEDGER, start as isize, end as isize - 1)).await
}

pub fn claim_thread(commit: &mut Commit, thread: &Address, id: &str) {
    commit.write(&Cmd::hset_nx(THREADS, thread_field(thread), id));
}

pub async fn thread_owner(store: &Store, address: Option<&Address>) -> Result<Option<String>, StoreError> {
    match address.filter(|address| !address.thread_id.is_empty()) {
        Some(thread) => store.query(&Cmd::hget(THREADS, thread_field(thread))).await,
        None => Ok(None),
    }
}

/// The first answer to a request that may be repeated. It is kept for 14 days.
pub struct Receipt(Option<String>);

impl Receipt {
    pub fn new(asker: &str, request_id: &str) -> Self {
        Self((!request_id.is_empty()).then(|| format!("guild:request:{asker}:{request_id}")))
    }

    pub async fn read(&self, store: &Store) -> Result<Option<ActResponse>, StoreError> {
        let Some(key) = &self.0 else { return Ok(None) };
        store.message(&Cmd::get(key)).await
    }

    pub fn write(&self, commit: &mut Commit, answer: &ActResponse) {
        if let Some(key) = &self.0 {
            commit.expect_absent(key).write(&Cmd::set_ex(key, answer.encode_to_vec(), RETENTION.as_secs()));
        }
    }
}
