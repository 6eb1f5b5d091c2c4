//! Posts, threads and forum posts.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};
use guildhall_text::{Language, say, truncate};
use moka::sync::Cache;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::warn;

use super::channel::Channel;
use super::ids::{Id, id};
use super::rest::Rest;
use super::{CACHE_LIFETIME, INTENT_REMEDY, NAME, permissions};
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Post, Posted, check};
use crate::channels::cache;
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::http::{self, FILE_TIMEOUT};
use crate::channels::json::Lenient;

const NAME_CHARS: usize = 100;
const LABEL_CHARS: usize = 80;
const BUTTONS_IN_A_ROW: usize = 5;
const ROWS: usize = 5;
const SUPPRESS_EMBEDS: u64 = 1 << 2;
/// An application has one of these flags once its Message Content intent is on.
const MESSAGE_CONTENT_FLAGS: u64 = 1 << 18 | 1 << 19;
const PUBLIC_THREAD: u8 = 11;
const THREAD_EXISTS: &str = "160004";
/// Discord shows the sign for ten seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(8);

#[derive(Deserialize)]
struct Created {
    id: Id,
}

/// Opening an address leaves a thread's name only where the first post must open it.
fn starts_forum_post(address: &Address) -> bool {
    address.thread_id.is_empty() && !address.new_thread_name.is_empty()
}

/// The channel or thread that an address posts in.
fn target(address: &Address) -> Result<Id, PlatformError> {
    id(if address.thread_id.is_empty() { &address.conversation_id } else { &address.thread_id })
}

pub struct DiscordSender {
    rest: Arc<Rest>,
    language: Language,
    direct_channels: Cache<Id, Id>,
}

#[tonic::async_trait]
impl MessageSender for DiscordSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let user: Value = self.rest.send(Method::GET, "users/@me", |request| request).await?;
        // A bot's user has the id of its application.
        let (id, asked) = (http::parse::<String>(user["id"].clone())?, permissions::ASKED_AT_INVITATION);
        Ok(Bot {
            user: PersonId::new(NAME, &id),
            chat_url: format!("https://discord.com/users/{id}"),
            invite_url: format!(
                "https://discord.com/oauth2/authorize?client_id={id}&scope=bot+applications.commands&permissions={asked}"
            ),
            name: user["username"].written(),
        })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        let Ok(channel_id) = id(room) else { return Ok(false) };
        Ok(self.look_up(&format!("channels/{channel_id}")).await?.is_some())
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            let user_id = id(&address.user_id)?;
            let open = async {
                let body = json!({ "recipient_id": user_id });
                Ok::<_, PlatformError>(
                    self.rest.send::<Channel>(Method::POST, "users/@me/channels", |it| it.json(&body)).await?.id,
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
        let (mut message, file) = match post.body {
            Body::Text(part, buttons) => (message(&part.markup, buttons), None),
            Body::File(file) => (message("", &[]), Some(file)),
        };
        message["attachments"] = file.iter().map(|file| json!({ "id": "0", "filename": file.name })).collect();
        if starts_forum_post(post.address) {
            let (route, body) = (
                format!("channels/{channel_id}/threads"),
                json!({ "name": post.address.new_thread_name, "message": message }),
            );
            let Created { id } = self.rest.send(Method::POST, &route, |request| fill(request, &body, file)).await?;
            return Ok(Posted { id: id.to_string(), opened_thread: Some(id.to_string()) });
        }
        if let (true, Ok(question)) = (post.as_reply, id(&post.address.reply_to_id)) {
            message["message_reference"] = json!({ "message_id": question, "fail_if_not_exists": false });
        }
        (message["nonce"], message["enforce_nonce"]) = (post.key.as_str().into(), true.into());
        let route = format!("channels/{channel_id}/messages");
        let Created { id } = self.rest.send(Method::POST, &route, |request| fill(request, &message, file)).await?;
        Ok(Posted::message(id))
    }

    async fn edit(
        &self,
        address: &Address,
        post: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<(), PlatformError> {
        let body = message(&part.markup, buttons);
        self.rest
            .send::<Value>(Method::PATCH, &message_route(address, post)?, |request| request.json(&body))
            .await
            .map(drop)
    }

    async fn delete(&self, address: &Address, post: &str) -> Result<(), PlatformError> {
        self.rest.trigger(Method::DELETE, &message_route(address, post)?).await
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
        self.rest
            .trigger(
                Method::PUT,
                &format!("{}/reactions/{reaction}/@me", message_route(address, &address.reply_to_id)?),
            )
            .await
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, PlatformError> {
        self.rest.trigger(Method::POST, &format!("channels/{}/typing", target(address)?)).await?;
        Ok(Some(TYPING_INTERVAL))
    }

    async fn probe(&self, account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let application: Value = self.rest.get("oauth2/applications/@me").await?;
        let has_intent = application["flags"].as_u64().unwrap_or(0) & MESSAGE_CONTENT_FLAGS != 0;
        let mut checks = vec![check("intent", has_intent, "the Message Content intent is on", INTENT_REMEDY)];
        let by_webhook = application["interactions_endpoint_url"].as_str().is_some_and(|url| !url.is_empty());
        checks.push(check(
            "interactions",
            !by_webhook,
            "buttons and slash commands come to the gateway",
            "buttons and slash commands go elsewhere: clear the Interactions Endpoint URL in the Developer Portal",
        ));
        let bot = self.identify().await?;
        for (server, entry) in account.rooms.iter().filter(|(server, _)| *server != "*") {
            let roles = match id(server) {
                Ok(guild_id) => self.look_up(&format!("guilds/{guild_id}/roles")).await?,
                Err(_) => None,
            };
            let absent = format!("the bot is not in the server {server}: invite it, or correct the id");
            checks.push(check("server", roles.is_some(), format!("it is in the server {server}"), absent));
            let Some(roles) = roles else { continue };
            let Some(member) = self.look_up(&format!("guilds/{server}/members/{}", bot.user_id())).await? else {
                continue;
            };
            for room in entry.children.keys().filter_map(|room| id(room).ok()) {
                // A room that it can't see is named by another check, and a thread has its room's permissions.
                let channel = self.look_up(&format!("channels/{room}")).await?;
                let Some(channel) = channel.filter(|it| it.get("thread_metadata").is_none()) else { continue };
                let lacking = permissions::lacking(server, &roles, &member, &channel);
                let remedy = format!("give the bot's role {} in {room}", lacking.join(", "));
                checks.push(check("permissions", lacking.is_empty(), format!("it may post in {room}"), remedy));
            }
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

    /// What a route asks for, unless the bot may not have it.
    async fn look_up(&self, route: &str) -> Result<Option<Value>, PlatformError> {
        unless_refused(self.rest.get(route).await)
    }

    async fn open_thread(&self, channel_id: Id, anchor: &str, name: String) -> Result<Id, PlatformError> {
        let (route, thread) = match anchor {
            "" => (format!("channels/{channel_id}/threads"), json!({ "name": name, "type": PUBLIC_THREAD })),
            _ => (format!("channels/{channel_id}/messages/{}/threads", id(anchor)?), json!({ "name": name })),
        };
        match self.rest.send::<Channel>(Method::POST, &route, |request| request.json(&thread)).await {
            // A message's thread has the message's id.
            Err(error) if error.code == THREAD_EXISTS => id(anchor),
            opened => opened.map(|thread| thread.id),
        }
    }
}

fn message_route(address: &Address, message: &str) -> Result<String, PlatformError> {
    Ok(format!("channels/{}/messages/{}", target(address)?, id(message)?))
}

fn message(content: &str, buttons: &[Button]) -> Value {
    let button = |it: &Button| json!({ "type": 2, "style": 1, "custom_id": it.command, "label": truncate(it.label.trim(), LABEL_CHARS) });
    let row = |row: &[Button]| json!({ "type": 1, "components": row.iter().map(button).collect::<Value>() });
    let rows: Value = buttons.chunks(BUTTONS_IN_A_ROW).take(ROWS).map(row).collect();
    // Whatever the text says, it pings the people that it names and nobody else.
    json!({ "content": content, "components": rows, "allowed_mentions": { "parse": ["users"] }, "flags": SUPPRESS_EMBEDS })
}

fn fill(request: RequestBuilder, body: &Value, file: Option<&OutboundFile>) -> RequestBuilder {
    let Some(file) = file else { return request.json(body) };
    let upload = Part::bytes(file.content.clone()).file_name(file.name.clone());
    let form = Form::new().percent_encode_noop().text("payload_json", body.to_string()).part("files[0]", upload);
    request.timeout(FILE_TIMEOUT).multipart(form)
}
