//! Messages by time, in one sorted set for each value of each filter.
//!
//! A member is `<microseconds>:<message id>` with score zero, so the sets sort as text, and a member is a page token.

use guildhall_domain::{MessageId, Reason};
use guildhall_proto::Timestamp;
use guildhall_proto::router::{ListMessagesRequest, MessageSummary, Outcome};
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

const ALL: &str = "messages:all";
const UNANSWERED: &str = "messages:unanswered";
/// The names of the sets, for the sweep.
const LISTS: &str = "messages:lists";
const SCAN_BATCH: usize = 1000;
/// Limits the work of one call when few messages match all of its filters.
const MAX_BATCHES: usize = 10;

fn by(filter: &str, value: &str) -> String {
    format!("messages:{filter}:{value}")
}

fn lists_of(message: &MessageSummary) -> Vec<String> {
    let mut lists = vec![by("reason", &message.reason)];
    // Each of our bots receives what the others post. Those copies would crowd everything else out of the lists.
    if Reason::parse(&message.reason) != Some(Reason::OwnMessage) {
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

fn is_page_token(token: &str) -> bool {
    token.is_empty() || token.split_once(':').is_some_and(|(time, _)| time.parse::<u64>().is_ok())
}

/// Walks the shortest of the lists asked for, and keeps the members that the others have too.
pub(super) async fn page(
    store: &Store,
    request: &ListMessagesRequest,
    size: usize,
) -> Result<(Vec<MessageId>, String), StoreError> {
    if !is_page_token(&request.page_token) {
        return Err(StoreError::BadPageToken);
    }
    let mut others = shortest_last(store, lists_asked(request)).await?;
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
    Ok((found.iter().filter_map(|member| Some(member.split_once(':')?.1.into())).collect(), cursor))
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

/// Takes expired messages off the lists.
pub async fn sweep(store: &Store) -> Result<(), StoreError> {
    // The digits of `sortable` that go down to the millisecond.
    const DIGITS: usize = 14;
    let now = jiff::Timestamp::now().as_millisecond();
    for list in store.query::<Vec<String>>(&Cmd::smembers(LISTS)).await? {
        Commit::new().trim_by_name(&list, DIGITS, now, RETENTION).run(store).await?;
        if store.query::<u64>(&Cmd::zcard(&list)).await? == 0 {
            Commit::new().expect_absent(&list).write(&Cmd::srem(LISTS, &list)).run_unless_done(store).await?;
        }
    }
    Ok(())
}
