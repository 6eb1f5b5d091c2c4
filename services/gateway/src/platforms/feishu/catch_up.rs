//! Finds what was posted while no gateway listened.
//!
//! Feishu sends an event again after 15 seconds, five minutes, an hour and six hours. Without this, a message that came
//! during a restart would wait for the next of those times.

use guildhall_store::gateway::{Cursors, WatchedConversation};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::api::Api;
use super::message::Message;
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::json::Lenient;

/// The first of Feishu's own repeats covers a shorter gap.
const LEAST_GAP_SECONDS: i64 = 15;
/// An older question is better left than answered.
const OLDEST_SECONDS: i64 = 24 * 3600;
const MAX_PAGES: usize = 10;
/// Stands before the id of a private chat that is watched, since its history does not say what kind of chat it is.
const PRIVATE: &str = "private-";

/// A time in which a chat, or one topic in it, was not heard. It takes its place in the chat's order.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub chat: String,
    pub is_private: bool,
    topic: Option<String>,
    /// The second at which it begins.
    oldest: i64,
}

/// Notes where a message came from, so that a gap there is looked into.
pub async fn watch(cursors: &Cursors<'_>, message: &Message) -> Result<(), PlatformError> {
    let room = format!("{}{}", if message.is_private { PRIVATE } else { "" }, message.chat);
    let topic = Some(message.topic.as_str()).filter(|topic| !topic.is_empty());
    Ok(cursors.watch(&room, topic, Timestamp::now()).await?)
}

/// The router knows a message that it has, so a gap that is too wide does no harm.
pub async fn gaps(cursors: &Cursors<'_>) -> Result<Vec<Gap>, PlatformError> {
    let (now, listened) = (Timestamp::now().as_second(), cursors.listened().await?.map(Timestamp::as_second));
    let Some(listened) = listened.filter(|listened| now - listened > LEAST_GAP_SECONDS) else { return Ok(Vec::new()) };
    let oldest = (listened - LEAST_GAP_SECONDS).max(now - OLDEST_SECONDS);
    let gap = |WatchedConversation { room, thread }| {
        let chat = room.trim_start_matches(PRIVATE).to_owned();
        Gap { is_private: chat != room, chat, topic: thread, oldest }
    };
    let mut gaps: Vec<Gap> = cursors.watched().await?.into_iter().map(gap).collect();
    gaps.sort_by_key(|gap| gap.topic.is_some());
    Ok(gaps)
}

impl Gap {
    /// The ids of the messages that people posted in it, oldest first. What this misses, Feishu still sends again.
    pub async fn message_ids(&self, api: &Api) -> Vec<String> {
        let (kind, container) = self.topic.as_ref().map_or(("chat", &self.chat), |topic| ("thread", topic));
        let (mut ids, mut token) = (Vec::new(), String::new());
        for _ in 0..MAX_PAGES {
            // A topic's history takes no start time, so both kinds are read backwards.
            let mut query = vec![("container_id_type", kind), ("container_id", container.as_str())];
            query.extend([("sort_type", "ByCreateTimeDesc"), ("page_size", "50")]);
            query.extend(Some(("page_token", token.as_str())).filter(|_| !token.is_empty()));
            let page = match LOOKUP_RETRY.run(|| api.get("im/v1/messages", &query)).await {
                Ok(page) => page,
                Err(error) => {
                    warn!(chat = self.chat, "missed messages wait until the platform sends them again: {error}");
                    break;
                }
            };
            let items = page["items"].items();
            let second = |item: &serde_json::Value| item["create_time"].text().parse::<i64>().unwrap_or(0) / 1000;
            let recent = items.iter().filter(|item| second(item) >= self.oldest);
            let by_people = recent.filter(|item| item["sender"]["sender_type"] == "user" && item["deleted"] != true);
            ids.extend(by_people.map(|item| item["message_id"].written()));
            if page["has_more"] != true || items.last().is_none_or(|last| second(last) < self.oldest) {
                break;
            }
            token = page["page_token"].written();
        }
        ids.reverse();
        ids
    }
}
