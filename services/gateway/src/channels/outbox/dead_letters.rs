//! Posts that could not be delivered, kept whole so that they can be sent once the cause is mended.

use guildhall_proto::common::{Delivery, DeliveryStatus, Notice, Outbound};
use guildhall_proto::gateway::DeadLetter;
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, RETENTION, Store, StoreError};
use prost::Message;
use tracing::error;

/// Delivery ids, by the microsecond of their failure.
const INDEX: &str = "channel:dead";

fn letter_key(id: &str) -> String {
    format!("channel:dead:{id}")
}

pub(super) fn add(commit: &mut Commit, outbound: &Outbound, delivery: &Delivery) {
    let address = outbound.address.clone().unwrap_or_default();
    let place = format!("{}:{}{}", address.channel, address.conversation_id, address.user_id);
    error!(delivery = delivery.id, "a post to {place} is on the dead-letter list: {}", delivery.detail);
    let now = jiff::Timestamp::now();
    let letter = DeadLetter { outbound: Some(outbound.clone()), delivery: Some(delivery.clone()) };
    commit
        .write(&Cmd::set_ex(letter_key(&delivery.id), letter.encode_to_vec(), RETENTION.as_secs()))
        .write(&Cmd::zadd(INDEX, &delivery.id, now.as_microsecond()))
        .trim_microseconds(INDEX, now.as_millisecond(), RETENTION)
        .expire(INDEX, RETENTION);
    // A notice has no agent, so one that fails too causes no other.
    if !outbound.agent_id.is_empty() && outbound.reaction.is_empty() {
        commit.notify_owners(&Notice {
            id: format!("dead-letter:{place}:{}", now.as_second() / 3600),
            text: format!(
                "A post by {} to {place} could not be delivered: {}\n\nSee `guildhall channels dead-letters`.",
                outbound.agent_id, delivery.detail
            ),
            ..Notice::default()
        });
    }
}

/// Up to `limit` letters that failed before `before`, newest first, and the `before` of the next page.
pub async fn list(
    store: &Store,
    before: Option<u64>,
    limit: usize,
) -> Result<(Vec<DeadLetter>, Option<u64>), StoreError> {
    let newest = before.map_or_else(|| "+inf".to_owned(), |before| format!("({before}"));
    let read = Cmd::zrevrangebyscore_limit_withscores(INDEX, newest, "-inf", 0, limit as isize + 1);
    let ids: Vec<(String, f64)> = store.query(&read).await?;
    let mut letters = Vec::new();
    // One at a time, since each may hold megabytes of files.
    for (id, _) in ids.iter().take(limit) {
        if let Some(mut letter) = store.message::<DeadLetter>(&Cmd::get(letter_key(id))).await? {
            letter.outbound.iter_mut().flat_map(|it| &mut it.files).for_each(|file| file.content = Vec::new());
            letters.push(letter);
        }
    }
    let last = ids.get(limit.saturating_sub(1)).filter(|_| ids.len() > limit);
    Ok((letters, last.map(|(_, failed_at)| *failed_at as u64)))
}

/// Puts a letter back in the outbox. False if there is no such letter.
pub async fn retry(store: &Store, id: &str) -> Result<bool, StoreError> {
    let letter = store.message(&Cmd::get(letter_key(id))).await?;
    let Some(DeadLetter { outbound: Some(outbound), delivery: Some(mut delivery) }) = letter else { return Ok(false) };
    let mut commit = Commit::new();
    delivery.detail.clear();
    super::record(&mut commit, &mut delivery, DeliveryStatus::Sending);
    commit.queue_outbound(&outbound);
    remove(store, id, commit).await
}

/// False if there is no such letter.
pub async fn discard(store: &Store, id: &str) -> Result<bool, StoreError> {
    remove(store, id, Commit::new()).await
}

async fn remove(store: &Store, id: &str, mut commit: Commit) -> Result<bool, StoreError> {
    let key = letter_key(id);
    commit.expect(&Cmd::exists(&key), 1).write(&Cmd::del(&key)).write(&Cmd::zrem(INDEX, id));
    match commit.run(store).await {
        Err(StoreError::Conflict { .. }) => Ok(false),
        removed => removed.map(|()| true),
    }
}
