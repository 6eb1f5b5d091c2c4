//! Reads what was posted while no gateway listened. Slack gives an event up after about five minutes.

use std::time::Duration;

use guildhall_store::Commit;
use guildhall_store::redis::Cmd;
use serde_json::{Value, json};
use tokio::time::sleep;
use tracing::warn;

use super::Slack;
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::inbound::Intake;

/// How often a gateway records that it has stored all that came.
pub const BEAT: Duration = Duration::from_secs(30);
/// Slack's own retries cover a shorter gap.
const LEAST_GAP_SECONDS: i64 = 120;
/// An older question is better left than answered.
const OLDEST_SECONDS: i64 = 24 * 3600;
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_CONVERSATIONS: isize = 100;
const MAX_PAGES: usize = 10;
const MAX_WAITS: usize = 5;

/// They belong to the bot, so a new token starts afresh.
fn key(intake: &Intake, what: &str) -> String {
    format!("channel:{what}:slack:{}", intake.bot().user_id)
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// Remembers a channel and a thread as places to look in after a gap.
pub async fn watch(intake: &Intake, channel: &str, thread: Option<&str>) -> Result<(), Fault> {
    let key = key(intake, "conversations");
    let places = [channel.to_owned()].into_iter().chain(thread.map(|thread| format!("{channel}:{thread}")));
    let mut commit = Commit::new();
    commit.write(&Cmd::zadd_multiple(&key, &places.map(|place| (now(), place)).collect::<Vec<_>>()));
    commit.write(&Cmd::zremrangebyrank(&key, 0, -MAX_CONVERSATIONS - 1)).expire(&key, RETENTION);
    Ok(commit.run(intake.store()).await?)
}

pub async fn beat(intake: &Intake) -> Result<(), Fault> {
    Ok(intake.store().query(&Cmd::set_ex(key(intake, "listened"), now(), RETENTION.as_secs())).await?)
}

impl Slack {
    /// The router knows a message that it has, so reading too much is harmless.
    pub(super) async fn catch_up(&self, intake: &Intake) -> Result<(), Fault> {
        let listened: Option<i64> = intake.store().query(&Cmd::get(key(intake, "listened"))).await?;
        let Some(listened) = listened.filter(|listened| now() - listened > LEAST_GAP_SECONDS) else { return Ok(()) };
        let oldest = (listened - LEAST_GAP_SECONDS).max(now() - OLDEST_SECONDS);
        let team = self.api.read("auth.test", &[]).await?.body["team_id"].take();
        let places: Vec<String> = intake.store().query(&Cmd::zrevrange(key(intake, "conversations"), 0, -1)).await?;
        for place in &places {
            let (channel, thread) = place.split_once(':').unwrap_or((place, ""));
            let mut missed = self.missed(channel, thread, oldest).await?;
            // A channel's history leaves out the replies in its threads.
            let opened = missed.iter().filter(|it| thread.is_empty() && it["reply_count"].as_u64() > Some(0));
            for root in opened.filter_map(|root| root["ts"].as_str().map(str::to_owned)).collect::<Vec<_>>() {
                missed.extend(self.missed(channel, &root, oldest).await?);
            }
            missed.sort_by(|a, b| a["ts"].as_str().cmp(&b["ts"].as_str()));
            for mut event in missed {
                event["channel"] = channel.into();
                self.take_message(intake, &json!({ "team_id": team, "event": event })).await?;
            }
        }
        Ok(())
    }

    /// The messages of a channel, or the replies in a thread, since a second.
    async fn missed(&self, channel: &str, thread: &str, oldest: i64) -> Result<Vec<Value>, Fault> {
        let method = if thread.is_empty() { "conversations.history" } else { "conversations.replies" };
        let (mut messages, mut cursor, oldest) = (Vec::new(), String::new(), oldest.to_string());
        for _ in 0..MAX_PAGES {
            let query =
                [("channel", channel), ("ts", thread), ("oldest", &oldest), ("limit", "100"), ("cursor", &cursor)];
            let query: Vec<_> = query.into_iter().filter(|(_, value)| !value.is_empty()).collect();
            let Some(page) = unless_refused(self.read_in_turn(method, &query).await)? else { return Ok(messages) };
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

    /// Starting over at a rate limit would meet it again at the same place.
    async fn read_in_turn(&self, method: &str, query: &[(&str, &str)]) -> Result<Value, Fault> {
        for _ in 0..MAX_WAITS {
            match self.api.read(method, query).await {
                Err(Fault::Throttled(wait)) => sleep(wait).await,
                answer => return Ok(answer?.body),
            }
        }
        Ok(self.api.read(method, query).await?.body)
    }
}
