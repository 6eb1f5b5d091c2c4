//! Posts, threads and forum posts.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::ProbeCheck;
use guildhall_text::{Language, say, truncate};
use moka::sync::Cache;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::all::{
    ApplicationFlags, ChannelId, ChannelType, CreateActionRow, CreateAllowedMentions, CreateButton, CreateForumPost,
    CreateMessage, CreateThread, MessageFlags, MessageId, MessageReference, Nonce, User, UserId,
};
use serenity::http::Route;
use tracing::warn;

use super::channel::Channel;
use super::rest::{Rest, id};
use super::{CACHE_LIFETIME, INTENT_REMEDY, NAME};
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Post, Posted, check};
use crate::channels::cache;
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::http::FILE_TIMEOUT;

const NAME_CHARS: usize = 100;
const LABEL_CHARS: usize = 80;
const BUTTONS_IN_A_ROW: usize = 5;
const ROWS: usize = 5;
const THREAD_EXISTS: &str = "160004";
/// Discord shows the sign for ten seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(8);

#[derive(Deserialize)]
struct Created {
    id: MessageId,
}

/// Opening an address leaves a thread's name only where the first post must open it.
fn starts_forum_post(address: &Address) -> bool {
    address.thread_id.is_empty() && !address.new_thread_name.is_empty()
}

/// The channel or thread that an address posts in.
fn target(address: &Address) -> Result<ChannelId, PlatformError> {
    id(if address.thread_id.is_empty() { &address.conversation_id } else { &address.thread_id })
}

pub struct DiscordSender {
    rest: Arc<Rest>,
    language: Language,
    direct_channels: Cache<UserId, ChannelId>,
}

#[tonic::async_trait]
impl MessageSender for DiscordSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let user: User = self.rest.send(Method::GET, Route::UserMe, |request| request).await?;
        Ok(Bot { user: PersonId::new(NAME, &user.id.to_string()), name: user.name })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        let Ok(channel_id) = id(room) else { return Ok(false) };
        self.can_see(Route::Channel { channel_id }).await
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            let user_id = id(&address.user_id)?;
            let open = async {
                let body = json!({ "recipient_id": user_id });
                Ok::<_, PlatformError>(
                    self.rest.send::<Channel>(Method::POST, Route::UserMeDmChannels, |it| it.json(&body)).await?.id,
                )
            };
            address.conversation_id = cache::get_or_fetch(&self.direct_channels, user_id, open).await?.to_string();
        }
        let room = self.rest.channel(id(&address.conversation_id)?).await?;
        let name = truncate(std::mem::take(&mut address.new_thread_name).trim(), NAME_CHARS);
        if !address.thread_id.is_empty() {
            // A thread's id is a channel's id like any other, and a model may have chosen it.
            let thread = self.rest.channel(id(&address.thread_id)?).await?;
            if thread.id != room.id && thread.thread_parent() != Some(room.id) {
                return Err(PlatformError::refused(format!("{} is not a thread of the room {}", thread.id, room.id)));
            }
        } else if room.is_forum() {
            address.new_thread_name = if name.is_empty() { say!(self.language, "forum-post-title") } else { name };
        } else if !name.is_empty() && room.guild_id.is_some() && room.thread_parent().is_none() {
            match self.open_thread(room.id, &address.reply_to_id, name).await {
                Ok(thread) => {
                    address.thread_id = thread.to_string();
                    address.reply_to_id.clear();
                }
                Err(error) if error.is_refusal() => {
                    warn!("posting in {}, as no thread can be opened: {error}", room.id)
                }
                Err(error) => return Err(error),
            }
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        let channel_id = target(post.address)?;
        // Whatever the text says, it pings the people that it names and nobody else.
        let message = CreateMessage::new()
            .allowed_mentions(CreateAllowedMentions::new().all_users(true))
            .flags(MessageFlags::SUPPRESS_EMBEDS);
        let (mut message, file) = match post.body {
            Body::Text(part, buttons) => (message.content(&part.markup).components(rows(buttons)), None),
            Body::File(file) => (message, Some(file)),
        };
        let attachments: Value = file.iter().map(|file| json!({ "id": "0", "filename": file.name })).collect();
        if starts_forum_post(post.address) {
            let mut body = json!(CreateForumPost::new(&post.address.new_thread_name, message));
            body["message"]["attachments"] = attachments;
            let route = Route::ChannelForumPosts { channel_id };
            let Created { id } = self.rest.send(Method::POST, route, |request| fill(request, &body, file)).await?;
            return Ok(Posted { id: id.to_string(), opened_thread: Some(id.to_string()) });
        }
        if let (true, Ok(question)) = (post.as_reply, id::<MessageId>(&post.address.reply_to_id)) {
            let mut reference = MessageReference::from((channel_id, question));
            reference.fail_if_not_exists = Some(false);
            message = message.reference_message(reference);
        }
        let mut body = json!(message.nonce(Nonce::String(post.key.clone())).enforce_nonce(true));
        body["attachments"] = attachments;
        let route = Route::ChannelMessages { channel_id };
        let Created { id } = self.rest.send(Method::POST, route, |request| fill(request, &body, file)).await?;
        Ok(Posted::message(id))
    }

    async fn find(&self, post: &Post<'_>) -> Result<Found, PlatformError> {
        // Every message carries a nonce, but the call that starts a forum post takes none.
        Ok(if starts_forum_post(post.address) { Found::CannotTell } else { Found::SafeToRepeat })
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let name = emoji.trim_start_matches("<a:").trim_start_matches("<:").trim_end_matches('>');
        let reaction: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        if reaction.chars().all(|c| c == '.') {
            return Err(PlatformError::refused(format!("`{emoji}` is not an emoji")));
        }
        let (channel_id, message_id) = (target(address)?, id(&address.reply_to_id)?);
        let route = Route::ChannelMessageReactionMe { channel_id, message_id, reaction: &reaction };
        self.rest.trigger(Method::PUT, route).await
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, PlatformError> {
        self.rest.trigger(Method::POST, Route::ChannelTyping { channel_id: target(address)? }).await?;
        Ok(Some(TYPING_INTERVAL))
    }

    async fn probe(&self, account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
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
        for server in account.rooms.keys().filter(|server| *server != "*") {
            let joined = match id(server) {
                Ok(guild_id) => self.can_see(Route::GuildRoles { guild_id }).await?,
                Err(_) => false,
            };
            let absent = format!("the bot is not in the server {server}: invite it, or correct the id");
            checks.push(check("server", joined, format!("it is in the server {server}"), absent));
        }
        Ok(checks)
    }

    fn listed_rooms<'a>(&self, account: &'a BotAccount) -> Vec<&'a String> {
        account.rooms.values().flat_map(|server| server.children.keys()).collect()
    }
}

impl DiscordSender {
    pub fn new(rest: Arc<Rest>, language: Language) -> Self {
        Self { rest, language, direct_channels: cache::expiring(CACHE_LIFETIME) }
    }

    /// Whether the bot is given what a route asks for.
    async fn can_see(&self, route: Route<'_>) -> Result<bool, PlatformError> {
        Ok(unless_refused(self.rest.get::<Value>(route, &[]).await)?.is_some())
    }

    async fn open_thread(&self, channel_id: ChannelId, anchor: &str, name: String) -> Result<ChannelId, PlatformError> {
        let thread = CreateThread::new(name);
        let (route, thread) = match anchor {
            "" => (Route::ChannelThreads { channel_id }, thread.kind(ChannelType::PublicThread)),
            _ => (Route::ChannelMessageThreads { channel_id, message_id: id(anchor)? }, thread),
        };
        match self.rest.send::<Channel>(Method::POST, route, |request| request.json(&thread)).await {
            // A message's thread has the message's id.
            Err(error) if error.code == THREAD_EXISTS => id(anchor),
            opened => opened.map(|thread| thread.id),
        }
    }
}

fn rows(buttons: &[Button]) -> Vec<CreateActionRow> {
    let button = |button: &Button| CreateButton::new(&button.command).label(truncate(button.label.trim(), LABEL_CHARS));
    let row = |row: &[Button]| CreateActionRow::Buttons(row.iter().map(button).collect());
    buttons.chunks(BUTTONS_IN_A_ROW).take(ROWS).map(row).collect()
}

fn fill(request: RequestBuilder, body: &Value, file: Option<&OutboundFile>) -> RequestBuilder {
    let Some(file) = file else { return request.json(body) };
    let upload = Part::bytes(file.content.clone()).file_name(file.name.clone());
    let form = Form::new().percent_encode_noop().text("payload_json", body.to_string()).part("files[0]", upload);
    request.timeout(FILE_TIMEOUT).multipart(form)
}
