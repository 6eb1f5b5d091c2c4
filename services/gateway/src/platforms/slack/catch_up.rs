//! Reads what was posted while no gateway listened. Slack gives an event up after about five minutes.

use std::collections::BTreeMap;
use std::time::Duration;

use guildhall_store::RetryPolicy;
use guildhall_store::gateway::{Cursors, WatchedConversation};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;
use tracing::warn;

use super::api::Api;
use crate::channels::error::{PlatformError, unless_refused};

/// Slack's own retries cover a shorter gap.
const LEAST_GAP_SECONDS: i64 = 120;
/// An older question is better left than answered.
const OLDEST_SECONDS: i64 = 24 * 3600;
const MAX_PAGES: usize = 10;
/// A rate limit is waited out, since starting over would meet it again at the same page.
const PAGE_RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(300)).attempts(6);
static PAGES_AT_ONCE: Semaphore = Semaphore::const_new(4);

/// A time in which a channel was not heard. It takes its place in the channel's order, as a message does.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub channel: String,
    /// The threads that the bot had lately heard.
    threads: Vec<String>,
    /// The second at which it begins.
    oldest: i64,
}

/// The router knows a message that it has, so a gap that is too wide does no harm.
pub async fn gaps(cursors: &Cursors<'_>) -> Result<Vec<Gap>, PlatformError> {
    let (now, listened) = (Timestamp::now().as_second(), cursors.listened().await?.map(Timestamp::as_second));
    let Some(listened) = listened.filter(|listened| now - listened > LEAST_GAP_SECONDS) else { return Ok(Vec::new()) };
    let oldest = (listened - LEAST_GAP_SECONDS).max(now - OLDEST_SECONDS);
    let mut channels: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for WatchedConversation { room, thread } in cursors.watched().await? {
        channels.entry(room).or_default().extend(thread);
    }
    Ok(channels.into_iter().map(|(channel, threads)| Gap { channel, threads, oldest }).collect())
}

impl Gap {
    /// The messages that were posted in it, oldest first.
    pub async fn messages(mut self, api: &Api) -> Result<Vec<Value>, PlatformError> {
        let mut missed = history(api, &self.channel, "", self.oldest).await?;
        // A channel's history leaves out the replies in its threads.
        let roots = missed.iter().filter(|it| it["reply_count"].as_u64() > Some(0));
        self.threads.extend(roots.filter_map(|root| root["ts"].as_str().map(str::to_owned)));
        self.threads.sort();
        self.threads.dedup();
        for thread in &self.threads {
            missed.extend(history(api, &self.channel, thread, self.oldest).await?);
        }
        missed.sort_by(|a, b| a["ts"].as_str().cmp(&b["ts"].as_str()));
        missed.iter_mut().for_each(|message| message["channel"] = self.channel.as_str().into());
        Ok(missed)
    }
}

/// The messages of a channel, or the replies in a thread, since a second.
async fn history(api: &Api, channel: &str, thread: &str, oldest: i64) -> Result<Vec<Value>, PlatformError> {
    let method = if thread.is_empty() { "conversations.history" } else { "conversations.replies" };
    let (mut messages, mut cursor, oldest) = (Vec::new(), String::new(), oldest.to_string());
    for _ in 0..MAX_PAGES {
        let query = [("channel", channel), ("ts", thread), ("oldest", &oldest), ("limit", "100"), ("cursor", &cursor)];
        let query: Vec<_> = query.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let read = || async {
            let _slot = PAGES_AT_ONCE.acquire().await;
            api.read(method, &query).await.map(|answer| answer.body)
        };
        let Some(page) = unless_refused(PAGE_RETRY.run(read).await)? else { return Ok(messages) };
        // A thread's first message is given whatever its age.
        messages.extend(page["messages"].as_array().into_iter().flatten().filter(|it| it["ts"] != thread).cloned());
        cursor = page["response_metadata"]["next_cursor"].as_str().unwrap_or_default().to_owned();
        if cursor.is_empty() {
            return Ok(messages);
        }
    }
    warn!(channel, "caught up on {} missed messages, and left the rest", messages.len());
    Ok(messages)
}
