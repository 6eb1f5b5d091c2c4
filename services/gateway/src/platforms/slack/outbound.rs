//! Messages, threads and files.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};
use guildhall_text::truncate;
use serde_json::{Value, json};
use slack_morphism::api::{SlackApiAuthTestResponse, SlackApiChatPostMessageRequest};
use slack_morphism::blocks::{
    SlackActionsBlock, SlackBlock, SlackBlockButtonElement, SlackBlockMarkDownText, SlackBlockText, SlackSectionBlock,
};
use slack_morphism::{SlackMessageContent, SlackMessageMetadata};

use super::api::Api;
use super::markup::MRKDWN;
use super::{MAX_LENGTH, NAME};
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Post, Posted, check};
use crate::channels::error::PlatformError;
use crate::channels::http::parse;
use crate::channels::text;

const LABEL_CHARS: usize = 75;
const MAX_BUTTONS: usize = 25;
const TITLE_CHARS: usize = 100;
const MAX_HISTORY_PAGES: usize = 10;
const SCOPES: &[&str] = &[
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:write",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "users:read",
];

pub struct SlackSender {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageSender for SlackSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let me: SlackApiAuthTestResponse = parse(self.api.read("auth.test", &[]).await?.body)?;
        Ok(Bot { name: me.user.unwrap_or_else(|| me.user_id.0.clone()), user: PersonId::new(NAME, &me.user_id.0) })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        match self.api.read("conversations.info", &[("channel", room)]).await {
            Err(error) if error.code == "channel_not_found" => Ok(false),
            info => Ok(info?.body["channel"]["is_member"] != false),
        }
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            let opened = self.api.write("conversations.open", &json!({ "users": address.user_id })).await?;
            address.conversation_id = parse(opened["channel"]["id"].clone())?;
        }
        let name = truncate(std::mem::take(&mut address.new_thread_name).trim(), TITLE_CHARS);
        if address.thread_id.is_empty() && !name.is_empty() {
            address.thread_id = match text::parts(&name, None, &MRKDWN, MAX_LENGTH).first() {
                // A thread hangs on a message, so its name becomes one.
                Some(title) if address.reply_to_id.is_empty() => self.send_text(&address, "", title, &[]).await?,
                _ => address.reply_to_id.clone(),
            };
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        Ok(Posted::message(match post.body {
            Body::Text(part, buttons) => self.send_text(post.address, &post.key, part, buttons).await?,
            Body::File(file) => self.send_file(post.address, file).await?,
        }))
    }

    /// Looks for a post by the key in its metadata.
    async fn find(&self, post: &Post<'_>) -> Result<Found, PlatformError> {
        let (Body::Text(..), address) = (post.body, post.address) else { return Ok(Found::CannotTell) };
        let in_thread = !address.thread_id.is_empty();
        let mut cursor = String::new();
        for _ in 0..MAX_HISTORY_PAGES {
            let mut query =
                vec![("channel", address.conversation_id.as_str()), ("include_all_metadata", "true"), ("limit", "200")];
            query.extend(
                [("ts", address.thread_id.as_str()), ("cursor", &cursor)].into_iter().filter(|it| !it.1.is_empty()),
            );
            let method = if in_thread { "conversations.replies" } else { "conversations.history" };
            let page = self.api.read(method, &query).await?.body;
            let mut messages = page["messages"].as_array().into_iter().flatten();
            if let Some(found) = messages.find(|it: &&Value| it["metadata"]["event_payload"]["key"] == post.key) {
                return Ok(Found::Posted(Posted::message(parse::<String>(found["ts"].clone())?)));
            }
            cursor = page["response_metadata"]["next_cursor"].as_str().unwrap_or_default().to_owned();
            // A channel is listed newest first, and a thread oldest first.
            if cursor.is_empty() || !in_thread {
                return Ok(Found::SafeToRepeat);
            }
        }
        Ok(Found::CannotTell)
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let name = emojis::get(emoji).and_then(|emoji| emoji.shortcode()).unwrap_or(emoji.trim_matches(':'));
        let params = json!({ "channel": address.conversation_id, "timestamp": address.reply_to_id, "name": name });
        match self.api.write("reactions.add", &params).await {
            Err(error) if error.code == "already_reacted" => Ok(()),
            added => added.map(drop),
        }
    }

    async fn probe(&self, _: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let headers = self.api.read("auth.test", &[]).await?.headers;
        let granted = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok()).unwrap_or_default();
        let is_missing = |scope: &&str| !granted.split(',').any(|granted| granted.trim() == *scope);
        let missing: Vec<&str> = SCOPES.iter().copied().filter(is_missing).collect();
        let lacking = format!("add {} under OAuth & Permissions, and reinstall the app", missing.join(", "));
        let socket = self.api.socket_url().await.err().map(|error| error.to_string());
        Ok(vec![
            check("scopes", missing.is_empty(), "the bot token has every scope that it needs", lacking),
            check("appToken", socket.is_none(), "it can open Socket Mode", socket.unwrap_or_default()),
        ])
    }
}

impl SlackSender {
    async fn send_text(
        &self,
        address: &Address,
        key: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<String, PlatformError> {
        let event_payload = Some(HashMap::from([("key".to_owned(), key.to_owned())]));
        let content = SlackMessageContent::new()
            .with_text(part.markup.clone())
            .opt_blocks((!buttons.is_empty()).then(|| blocks(part, buttons)))
            .with_metadata(SlackMessageMetadata { event_type: "guildhall_post".to_owned(), event_payload });
        let message = SlackApiChatPostMessageRequest::new(address.conversation_id.clone().into(), content)
            .opt_thread_ts((!address.thread_id.is_empty()).then(|| address.thread_id.clone().into()))
            .with_link_names(false)
            .with_unfurl_links(false)
            .with_unfurl_media(false);
        parse(self.api.write("chat.postMessage", &json!(message)).await?["ts"].clone())
    }

    async fn send_file(&self, address: &Address, file: &OutboundFile) -> Result<String, PlatformError> {
        let stage = async {
            let length = file.content.len().to_string();
            let slot =
                self.api.read("files.getUploadURLExternal", &[("filename", &file.name), ("length", &length)]).await?;
            self.api.upload(&parse::<String>(slot.body["upload_url"].clone())?, file.content.clone()).await?;
            parse::<String>(slot.body["file_id"].clone())
        };
        // Nothing is seen until the last call, so the ones before it are safe to repeat.
        let file_id = stage
            .await
            .map_err(|error| if error.is_unconfirmed() { PlatformError::unavailable(error.detail) } else { error })?;
        let mut params =
            json!({ "files": [{ "id": file_id, "title": file.name }], "channel_id": address.conversation_id });
        if !address.thread_id.is_empty() {
            params["thread_ts"] = json!(address.thread_id);
        }
        self.api.write("files.completeUploadExternal", &params).await?;
        Ok(file_id)
    }
}

fn blocks(part: &PostPart, buttons: &[Button]) -> Vec<SlackBlock> {
    // Unless it is verbatim, Slack makes a ping of a bare `@here` in a block.
    let text = SlackBlockText::MarkDown(SlackBlockMarkDownText::new(part.markup.clone()).with_verbatim(true));
    let button = |(position, button): (usize, &Button)| {
        SlackBlockButtonElement::new(truncate(button.label.trim(), LABEL_CHARS).into())
            .with_action_id(format!("button-{position}").into())
            .with_value(button.command.clone())
            .into()
    };
    let buttons = buttons.iter().take(MAX_BUTTONS).enumerate().map(button).collect();
    vec![SlackSectionBlock::new().with_text(text).into(), SlackActionsBlock::new(buttons).into()]
}
