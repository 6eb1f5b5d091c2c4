//! Reads what was posted while no gateway listened. Discord keeps nothing for a bot that logs in afresh.

use std::collections::HashMap;

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use guildhall_store::RetryPolicy;
use guildhall_store::gateway::{CursorScope, Cursors};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use tracing::warn;

use super::channel::Channel;
use super::ids::{Id, id};
use super::payload::Gap;
use super::rest::Rest;
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::json::Lenient;

/// An older question is better left than answered.
const OLDEST: Duration = Duration::from_secs(24 * 3600);
const PAGE: usize = 100;
const MAX_PAGES: usize = 10;
const MAX_DIRECT_CHANNELS: usize = 100;
const DISCORD_EPOCH_MS: i64 = 1_420_070_400_000;
const SERVERS_AT_ONCE: usize = 8;
/// Many channels that read their history at once would pass Discord's limit of 50 calls a second.
static READS_AT_ONCE: Semaphore = Semaphore::const_new(4);

fn snowflake_ago(age: Duration) -> u64 {
    let millisecond = jiff::Timestamp::now().as_millisecond() - age.as_millis() as i64 - DISCORD_EPOCH_MS;
    (millisecond.max(0) as u64) << 22
}

/// What a login finds that it has missed.
#[derive(Default)]
pub struct Missed {
    pub gaps: Vec<Gap>,
    /// Each server's cursor, to be set once the gaps are stored.
    pub server_cursors: Vec<(CursorScope, u64)>,
}

pub async fn find(rest: &Rest, cursors: &Cursors<'_>, servers: Vec<Id>) -> Result<Missed, PlatformError> {
    let known = cursors.load(snowflake_ago(Cursors::RETENTION)).await?;
    let listings = stream::iter(servers).map(|server| channels_of(rest, server)).buffer_unordered(SERVERS_AT_ONCE);
    let mut missed = Missed::default();
    for (server, channels) in listings.try_collect::<Vec<_>>().await? {
        let last = |channel: &Channel| channel.last_message_id.map_or(0, |id| id.0);
        let scope = CursorScope::Server(server.0);
        // What a server said before the bot first saw it was not said to the bot.
        let floor = known.get(&scope).copied();
        for channel in channels.iter().filter(|channel| !channel.is_forum()) {
            let cursor = known.get(&CursorScope::Room(channel.id.0)).copied().max(floor);
            if let Some(after) = cursor.filter(|cursor| *cursor < last(channel)) {
                missed.gaps.push(Gap { guild_id: Some(server), channel_id: channel.id, after });
            }
        }
        match (floor, channels.iter().map(last).chain(floor).max()) {
            (None, Some(newest)) => cursors.set(scope, newest).await?,
            (_, newest) => missed.server_cursors.extend(newest.map(|newest| (scope, newest))),
        }
    }
    let direct = known.iter().filter_map(|(scope, &after)| match scope {
        CursorScope::Direct(id) => Some(Gap { guild_id: None, channel_id: Id(*id), after }),
        CursorScope::Room(_) | CursorScope::Server(_) => None,
    });
    let mut direct: Vec<Gap> = direct.collect();
    direct.sort_unstable_by_key(|gap| gap.after);
    missed.gaps.extend(direct.into_iter().rev().take(MAX_DIRECT_CHANNELS));
    Ok(missed)
}

async fn channels_of(rest: &Rest, guild_id: Id) -> Result<(Id, Vec<Channel>), PlatformError> {
    #[derive(Deserialize)]
    struct Active {
        threads: Vec<Channel>,
    }
    let rooms: Option<Vec<Channel>> = unless_refused(rest.get(&format!("guilds/{guild_id}/channels")).await)?;
    let active: Option<Active> = unless_refused(rest.get(&format!("guilds/{guild_id}/threads/active")).await)?;
    let channels: Vec<Channel> = rooms.into_iter().chain(active.map(|active| active.threads)).flatten().collect();
    channels.iter().for_each(|channel| rest.channels.insert(channel.id, channel.clone()));
    Ok((guild_id, channels))
}

/// The messages of a gap, oldest first.
pub async fn messages(rest: &Rest, gap: &Gap) -> Result<Vec<Value>, PlatformError> {
    let Gap { guild_id, channel_id, after } = *gap;
    let mut after = after.max(snowflake_ago(OLDEST));
    let mut members: HashMap<Id, Value> = HashMap::new();
    let mut missed = Vec::new();
    for _ in 0..MAX_PAGES {
        let query = [("after", after.to_string()), ("limit", PAGE.to_string())];
        let page: Vec<Value> =
            read(rest, &format!("channels/{channel_id}/messages"), &query).await?.unwrap_or_default();
        let mut messages: Vec<(Id, Value)> =
            page.iter().filter_map(|it| Some((id(it["id"].text()).ok()?, it.clone()))).collect();
        messages.sort_by_key(|(id, _)| *id);
        for (Id(number), mut message) in messages {
            after = number;
            // History comes without the server and the sender's roles, which admission reads.
            if let (Some(guild_id), Ok(user_id)) = (guild_id, id(message["author"]["id"].text())) {
                let member = match members.get(&user_id) {
                    Some(member) => member.clone(),
                    None => read(rest, &format!("guilds/{guild_id}/members/{user_id}"), &[]).await?.unwrap_or_default(),
                };
                members.insert(user_id, member.clone());
                (message["guild_id"], message["member"]) = (guild_id.to_string().into(), member);
            }
            missed.push(message);
        }
        if page.len() < PAGE {
            return Ok(missed);
        }
    }
    warn!(%channel_id, "caught up on the first {} missed messages, and left the rest", PAGE * MAX_PAGES);
    Ok(missed)
}

/// A rate limit is waited out, since starting over would meet it again at the same call.
async fn read<T: serde::de::DeserializeOwned>(
    rest: &Rest,
    route: &str,
    query: &[(&str, String)],
) -> Result<Option<T>, PlatformError> {
    const RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(60)).attempts(20);
    let attempt = || async {
        let _slot = READS_AT_ONCE.acquire().await;
        rest.send(reqwest::Method::GET, route, |request| request.query(query)).await
    };
    unless_refused(RETRY.run(attempt).await)
}
