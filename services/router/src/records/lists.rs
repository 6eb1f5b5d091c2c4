//! Messages by time, in one sorted set for each value of each filter.
//!
//! A member is `<microseconds>:<message id>` with score zero, so the sets sort as text, and a member is a page token.

use std::time::Duration;

use guildhall_proto::Timestamp;
use guildhall_proto::router::{ListMessagesRequest, ListMessagesResponse, MessageSummary, Outcome};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, StoreError};
use tracing::warn;

use super::messages;
use crate::paging::page_size;

const ALL: &str = "messages:all";
const UNANSWERED: &str = "messages:unanswered";
/// The names of the sets, for the sweep.
const LISTS: &str = "messages:lists";
const SCAN_BATCH: usize = 1000;
/// Bounds the work of one call when its filters seldom meet.
const MAX_BATCHES: usize = 10;
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

fn by(filter: &str, value: &str) -> String {
    format!("messages:{filter}:{value}")
}

fn lists_of(message: &MessageSummary) -> Vec<String> {
    let mut lists = vec![by("reason", &message.reason)];
    // With five bots in a room, their echoes would bury everything else.
    if message.reason != "own-message" {
        lists.extend([ALL.to_owned(), by("room", &message.room), by("outcome", message.outcome().as_str_name())]);
        lists.extend(message.agent_ids.iter().map(|agent| by("agent", agent)));
        lists.extend(matches!(message.outcome(), Outcome::Drop | Outcome::Context).then(|| UNANSWERED.to_owned()));
    }
    lists
}

fn lists_asked(request: &ListMessagesRequest) -> Vec<String> {
    let outcome = if request.outcome() == Outcome::Unspecified { "" } else { request.outcome().as_str_name() };
    let filters =
        [("room", &*request.room), ("agent", &request.agent_id), ("reason", &request.reason), ("outcome", outcome)];
    let given = filters.into_iter().filter(|(_, value)| !value.is_empty()).map(|(filter, value)| by(filter, value));
    given.chain(request.unanswered.then(|| UNANSWERED.to_owned())).collect()
}

fn sortable(time: Timestamp) -> String {
    format!("{:011}{:06}", time.seconds, time.nanos / 1000)
}

fn member(message: &MessageSummary) -> String {
    format!("{}:{}", sortable(message.create_time.unwrap_or_default()), message.message_id)
}

pub(super) fn add(commit: &mut Commit, message: &MessageSummary) {
    let (lists, member) = (lists_of(message), member(message));
    for list in &lists {
        commit.write(&Cmd::zadd(list, &member, 0));
    }
    commit.write(&Cmd::sadd(LISTS, &lists));
}

pub(super) fn remove(commit: &mut Commit, message: &MessageSummary) {
    for list in lists_of(message) {
        commit.write(&Cmd::zrem(list, member(message)));
    }
}

pub(crate) fn is_page_token(token: &str) -> bool {
    token.is_empty() || token.split_once(':').is_some_and(|(time, _)| time.parse::<u64>().is_ok())
}

/// Walks the shortest of the lists asked for, and keeps the members that the others have too.
pub(crate) async fn page(store: &Store, request: &ListMessagesRequest) -> Result<ListMessagesResponse, StoreError> {
    let (size, mut others) = (page_size(request.page_size), shortest_last(store, lists_asked(request)).await?);
    let walked = others.pop().unwrap_or_else(|| ALL.to_owned());
    let batch_size = if others.is_empty() { size + 1 } else { SCAN_BATCH };
    let (mut found, mut cursor) = (Vec::new(), request.page_token.clone());
    for _ in 0..MAX_BATCHES {
        let newest = if cursor.is_empty() { "+".to_owned() } else { format!("({cursor}") };
        let mut batch: Vec<String> =
            store.query(&Cmd::zrevrangebylex_limit(&walked, newest, "-", 0, batch_size as isize)).await?;
        cursor = batch.get(batch_size - 1).cloned().unwrap_or_default();
        for list in &others {
            batch = also_in(store, list, batch).await?;
        }
        found.extend(batch);
        if found.len() > size || cursor.is_empty() {
            break;
        }
    }
    if found.len() > size {
        found.truncate(size);
        cursor = found.last().cloned().unwrap_or_default();
    }
    let ids: Vec<&str> = found.iter().filter_map(|member| Some(member.split_once(':')?.1)).collect();
    Ok(ListMessagesResponse { messages: messages::summaries(store, &ids).await?, next_page_token: cursor })
}

async fn shortest_last(store: &Store, lists: Vec<String>) -> Result<Vec<String>, StoreError> {
    if lists.len() < 2 {
        return Ok(lists);
    }
    let mut reads = redis::pipe();
    for list in &lists {
        reads.zcard(list);
    }
    let mut sized: Vec<(u64, String)> = store.pipeline::<Vec<u64>>(&reads).await?.into_iter().zip(lists).collect();
    sized.sort();
    Ok(sized.into_iter().rev().map(|(_, list)| list).collect())
}

async fn also_in(store: &Store, list: &str, members: Vec<String>) -> Result<Vec<String>, StoreError> {
    if members.is_empty() {
        return Ok(members);
    }
    let scores: Vec<Option<f64>> = store.query(redis::cmd("ZMSCORE").arg(list).arg(&members)).await?;
    Ok(members.into_iter().zip(scores).filter_map(|(member, score)| score.map(|_| member)).collect())
}

/// Takes lapsed messages off the lists, for as long as it is polled.
pub(crate) async fn sweep(store: &Store) {
    loop {
        if let Err(error) = sweep_once(store).await {
            warn!("lapsed messages stay on the lists until the next sweep: {error}");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}

async fn sweep_once(store: &Store) -> Result<(), StoreError> {
    // The digits of `sortable` that go down to the millisecond.
    const DIGITS: usize = 14;
    let now = jiff::Timestamp::now().as_millisecond();
    for list in store.query::<Vec<String>>(&Cmd::smembers(LISTS)).await? {
        Commit::new().trim_by_name(&list, DIGITS, now, RETENTION).run(store).await?;
        if store.query::<u64>(&Cmd::zcard(&list)).await? == 0 {
            match Commit::new().expect_absent(&list).write(&Cmd::srem(LISTS, &list)).run(store).await {
                Ok(()) | Err(StoreError::Conflict { .. }) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}
