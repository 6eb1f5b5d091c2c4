//! Discord. Serenity runs the gateway connection, and gives the routes, builders and models of the REST calls.

mod catch_up;
mod inbound;
mod interactions;
mod outbound;
mod rest;
mod socket;

use std::time::Duration;

use guildhall_config::MenuCommand;
use guildhall_proto::common::Address;
use guildhall_proto::gateway::ProbeCheck;
use reqwest::{Client, Method};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;
use serenity::all::{ApplicationFlags, ChannelId, ChannelType, GuildId, MessageId, RoleId, User, UserId};
use serenity::http::Route;

use self::rest::{Rest, id};
use crate::channels::accounts::Listed;
use crate::channels::adapter::{Adapter, Bot, Found, Post, Posted, RemoteFile, check};
use crate::channels::cache::Cache;
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::http;
use crate::channels::inbound::Intake;

const CACHE_LIFETIME: Duration = Duration::from_secs(600);
/// Discord shows the sign for ten seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(8);
const INTENT_REMEDY: &str =
    "the Message Content intent is off: turn it on in the Developer Portal, under Bot, Privileged Gateway Intents";

pub struct Discord {
    rest: Rest,
    menu: Vec<MenuCommand>,
    channels: Cache<ChannelId, Channel>,
    direct_channels: Cache<UserId, ChannelId>,
    /// The bot, if any, that each role stands for.
    role_bots: Cache<RoleId, Option<UserId>>,
}

/// The little that we need of a channel of any kind. A field that we don't read can't stop a listing from parsing.
#[derive(Debug, Clone, Deserialize)]
struct Channel {
    id: ChannelId,
    #[serde(rename = "type")]
    kind: ChannelType,
    guild_id: Option<GuildId>,
    parent_id: Option<ChannelId>,
    owner_id: Option<UserId>,
    last_message_id: Option<MessageId>,
}

impl Channel {
    /// For a thread, its channel. Any other channel's parent is only a category.
    fn thread_parent(&self) -> Option<ChannelId> {
        use ChannelType::{NewsThread, PrivateThread, PublicThread};
        self.parent_id.filter(|_| matches!(self.kind, PublicThread | PrivateThread | NewsThread))
    }

    /// A forum or a media channel: it holds threads, and no messages of its own.
    fn is_forum(&self) -> bool {
        matches!(u8::from(self.kind), 15 | 16)
    }
}

impl Discord {
    pub fn new(client: Client, api_url: Option<String>, token: SecretString, menu: Vec<MenuCommand>) -> Self {
        Self {
            rest: Rest::new(client, api_url, &token),
            menu,
            channels: Cache::new(CACHE_LIFETIME),
            direct_channels: Cache::new(CACHE_LIFETIME),
            role_bots: Cache::new(CACHE_LIFETIME),
        }
    }

    async fn channel(&self, channel_id: ChannelId) -> Result<Channel, Fault> {
        self.channels.or_fetch(channel_id, self.rest.get(Route::Channel { channel_id }, &[])).await
    }

    /// Whether the bot is given what a route asks for.
    async fn can_see(&self, route: Route<'_>) -> Result<bool, Fault> {
        Ok(unless_refused(self.rest.get::<Value>(route, &[]).await)?.is_some())
    }
}

/// The channel or thread that an address posts in.
fn target(address: &Address) -> Result<ChannelId, Fault> {
    id(if address.thread_id.is_empty() { &address.conversation_id } else { &address.thread_id })
}

#[tonic::async_trait]
impl Adapter for Discord {
    async fn identify(&self) -> Result<Bot, Fault> {
        let user: User = self.rest.send(Method::GET, Route::UserMe, |request| request).await?;
        Ok(Bot { user_id: user.id.to_string(), name: user.name })
    }

    async fn listen(&self, intake: &Intake) -> Result<(), Fault> {
        self.receive(intake).await
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, Fault> {
        http::download(self.rest.client.get(&file.location), limit).await
    }

    async fn is_in_room(&self, _: &Bot, room: &str) -> Result<bool, Fault> {
        let Ok(channel_id) = id(room) else { return Ok(false) };
        self.can_see(Route::Channel { channel_id }).await
    }

    async fn open(&self, address: &Address) -> Result<Address, Fault> {
        self.open_place(address.clone()).await
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        self.create_message(post).await
    }

    async fn find(&self, post: &Post<'_>) -> Result<Found, Fault> {
        // Every message carries a nonce, but the call that starts a forum post takes none.
        Ok(if outbound::starts_forum_post(post.address) { Found::CannotTell } else { Found::SafeToRepeat })
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), Fault> {
        let name = emoji.trim_start_matches("<a:").trim_start_matches("<:").trim_end_matches('>');
        let reaction: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        if reaction.chars().all(|c| c == '.') {
            return Err(Fault::refused(format!("`{emoji}` is not an emoji")));
        }
        let (channel_id, message_id) = (target(address)?, id(&address.reply_to_id)?);
        let route = Route::ChannelMessageReactionMe { channel_id, message_id, reaction: &reaction };
        self.rest.trigger(Method::PUT, route).await
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, Fault> {
        self.rest.trigger(Method::POST, Route::ChannelTyping { channel_id: target(address)? }).await?;
        Ok(Some(TYPING_INTERVAL))
    }

    async fn probe(&self, listed: &Listed) -> Result<Vec<ProbeCheck>, Fault> {
        let application: Value = self.rest.get(Route::Oauth2ApplicationCurrent, &[]).await?;
        let content = ApplicationFlags::GATEWAY_MESSAGE_CONTENT | ApplicationFlags::GATEWAY_MESSAGE_CONTENT_LIMITED;
        let has_intent = application["flags"].as_u64().unwrap_or(0) & content.bits() != 0;
        let mut checks = vec![check("intent", has_intent, "the Message Content intent is on", INTENT_REMEDY)];
        let by_webhook = application["interactions_endpoint_url"].as_str().is_some_and(|url| !url.is_empty());
        checks.push(check(
            "interactions",
            !by_webhook,
            "buttons and slash commands come to the gateway",
            "buttons and slash commands go elsewhere: clear the Interactions Endpoint URL in the Developer Portal",
        ));
        for server in listed.servers.iter().filter(|server| *server != "*") {
            let joined = match id(server) {
                Ok(guild_id) => self.can_see(Route::GuildRoles { guild_id }).await?,
                Err(_) => false,
            };
            let absent = format!("the bot is not in the server {server}: invite it, or correct the id");
            checks.push(check("server", joined, format!("it is in the server {server}"), absent));
        }
        Ok(checks)
    }
}
