//! Reads what was posted while no gateway listened. Discord keeps nothing for a bot that logs in afresh.

use std::collections::HashMap;
use std::time::Duration;

use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Store};
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ChannelId, GuildId, Message, PartialMember, UnavailableGuild};
use serenity::http::Route;
use tracing::{error, warn};

use super::rest::id;
use super::{Channel, Discord};
use crate::channels::cache::Cache;
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::inbound::Intake;

/// An older question is better left than answered.
const OLDEST: Duration = Duration::from_secs(24 * 3600);
const CURSOR_RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
const MEMBER_LIFETIME: Duration = Duration::from_secs(60);
const PAGE: usize = 100;
const MAX_PAGES: usize = 10;
const MAX_DIRECT_CHANNELS: usize = 100;
const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;

/// The last message that was stored: `room:<id>` and `direct:<id>` for a channel, and `server:<id>` for those of a
/// server's channels that have no later one. They belong to the bot, so a new token starts afresh.
pub struct Cursors<'a> {
    store: &'a Store,
    key: String,
}

impl<'a> Cursors<'a> {
    pub fn new(intake: &'a Intake) -> Self {
        Self { store: intake.store(), key: format!("channel:cursors:discord:{}", intake.bot().user_id) }
    }

    /// Makes sure that a message would be fetched again, should this gateway end before it is stored.
    pub async fn watch(&self, message: &Message) -> Result<(), Fault> {
        let field = message.guild_id.map_or_else(|| field(message), |guild_id| format!("server:{guild_id}"));
        Ok(self.store.query(&Cmd::hset_nx(&self.key, field, message.id.get() - 1)).await?)
    }

    pub async fn pass(&self, message: &Message) -> Result<(), Fault> {
        self.set(&field(message), message.id.get()).await
    }

    async fn set(&self, field: &str, snowflake: u64) -> Result<(), Fault> {
        let mut commit = Commit::new();
        commit.write(&Cmd::hset(&self.key, field, snowflake)).expire(&self.key, CURSOR_RETENTION);
        Ok(commit.run(self.store).await?)
    }

    /// Every cursor, less those of channels that have long been quiet.
    async fn load(&self) -> Result<HashMap<String, u64>, Fault> {
        let mut cursors: HashMap<String, u64> = self.store.query(&Cmd::hgetall(&self.key)).await?;
        let oldest = snowflake_ago(CURSOR_RETENTION);
        let stale = cursors.extract_if(|field, cursor| *cursor < oldest && !field.starts_with("server:"));
        let stale: Vec<String> = stale.map(|(field, _)| field).collect();
        if !stale.is_empty() {
            self.store.query::<()>(&Cmd::hdel(&self.key, stale)).await?;
        }
        Ok(cursors)
    }
}

fn field(message: &Message) -> String {
    format!("{}:{}", if message.guild_id.is_some() { "room" } else { "direct" }, message.channel_id)
}

fn snowflake_ago(age: Duration) -> u64 {
    let millisecond = jiff::Timestamp::now().as_millisecond() - age.as_millis() as i64 - DISCORD_EPOCH_MS;
    (millisecond.max(0) as u64) << 22
}

impl Discord {
    pub(super) async fn catch_up(
        &self,
        intake: &Intake,
        cursors: &Cursors<'_>,
        servers: &[UnavailableGuild],
    ) -> Result<(), Fault> {
        let known = cursors.load().await?;
        for server in servers {
            let channels = self.channels_of(server.id).await?;
            let last = |channel: &Channel| channel.last_message_id.map_or(0, |id| id.get());
            let field = format!("server:{}", server.id);
            // What a server said before the bot first saw it was not said to the bot.
            let floor = known.get(&field).copied();
            for channel in channels.iter().filter(|channel| !channel.is_forum()) {
                let cursor = known.get(&format!("room:{}", channel.id)).copied().max(floor);
                if let Some(cursor) = cursor.filter(|cursor| *cursor < last(channel)) {
                    self.replay(intake, cursors, Some(server.id), channel.id, cursor).await?;
                }
            }
            if let Some(newest) = channels.iter().map(last).chain(floor).max() {
                cursors.set(&field, newest).await?;
            }
        }
        let direct =
            known.iter().filter_map(|(field, cursor)| Some((*cursor, id(field.strip_prefix("direct:")?).ok()?)));
        let mut direct: Vec<(u64, ChannelId)> = direct.collect();
        direct.sort_unstable();
        for (cursor, channel_id) in direct.into_iter().rev().take(MAX_DIRECT_CHANNELS) {
            self.replay(intake, cursors, None, channel_id, cursor).await?;
        }
        Ok(())
    }

    async fn channels_of(&self, guild_id: GuildId) -> Result<Vec<Channel>, Fault> {
        #[derive(Deserialize)]
        struct Active {
            threads: Vec<Channel>,
        }
        let rooms: Option<Vec<Channel>> = unless_refused(self.rest.get(Route::GuildChannels { guild_id }, &[]).await)?;
        let active: Option<Active> = unless_refused(self.rest.get(Route::GuildThreadsActive { guild_id }, &[]).await)?;
        let channels: Vec<Channel> = rooms.into_iter().chain(active.map(|active| active.threads)).flatten().collect();
        channels.iter().for_each(|channel| self.channels.put(channel.id, channel.clone()));
        Ok(channels)
    }

    async fn replay(
        &self,
        intake: &Intake,
        cursors: &Cursors<'_>,
        guild_id: Option<GuildId>,
        channel_id: ChannelId,
        cursor: u64,
    ) -> Result<(), Fault> {
        let mut after = cursor.max(snowflake_ago(OLDEST));
        let members = Cache::new(MEMBER_LIFETIME);
        for _ in 0..MAX_PAGES {
            let query = [("after", after.to_string()), ("limit", PAGE.to_string())];
            let page = unless_refused(self.rest.get(Route::ChannelMessages { channel_id }, &query).await)?;
            let page: Vec<Value> = page.unwrap_or_default();
            let mut messages: Vec<Message> = page.iter().filter_map(readable).collect();
            messages.sort_by_key(|message| message.id);
            for mut message in messages {
                after = message.id.get();
                // History comes without the server and the sender's roles, which admission reads.
                message.guild_id = guild_id;
                if let Some(guild_id) = guild_id {
                    let route = Route::GuildMember { guild_id, user_id: message.author.id };
                    let fetch = async { unless_refused(self.rest.get::<PartialMember>(route, &[]).await) };
                    message.member = members.or_fetch(message.author.id, fetch).await?.map(Box::new);
                }
                self.take(intake, cursors, &message).await?;
            }
            if page.len() < PAGE {
                return Ok(());
            }
        }
        warn!(%channel_id, "caught up on the first {} missed messages, and left the rest", PAGE * MAX_PAGES);
        Ok(())
    }
}

fn readable(message: &Value) -> Option<Message> {
    Message::deserialize(message)
        .inspect_err(|cause| error!(message_id = %message["id"], "a Discord message is skipped as unreadable: {cause}"))
        .ok()
}
