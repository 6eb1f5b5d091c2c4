//! Messages, files and topics.

use std::sync::Arc;
use std::time::Duration;

use frankenstein::ParseMode;
use frankenstein::methods::SendMessageParams;
use frankenstein::types::{
    InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, ReplyMarkup, ReplyParameters, User,
};
use frankenstein::updates::WebhookInfo;
use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::warn;

use super::api::{self, Api};
use super::{GENERAL_TOPIC, NAME};
use crate::channels::adapter::{Body, Bot, MessageSender, Post, Posted, check};
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::http::FILE_TIMEOUT;
use guildhall_text::truncate;

/// Telegram shows the sign for five seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(4);
const TOPIC_NAME_CHARS: usize = 128;
const BUTTONS_IN_A_ROW: usize = 3;
const PHOTO_ENDINGS: [&str; 3] = [".png", ".jpg", ".jpeg"];

#[derive(Deserialize)]
struct Sent {
    message_id: i32,
}

/// Where in a chat a message goes.
struct Destination<'a> {
    chat: &'a str,
    topic: Option<i32>,
    reply: Option<ReplyParameters>,
}

/// A bot can neither read a chat's history nor name a message in advance, so it can't find a post whose answer was lost.
pub struct TelegramSender {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageSender for TelegramSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let me: User = self.api.call("getMe", &json!({})).await?;
        Ok(Bot { user: PersonId::new(NAME, &me.id.to_string()), name: me.username.unwrap_or(me.first_name) })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        Ok(self.member_status(room).await?.is_some_and(|status| status != "left" && status != "kicked"))
    }

    /// A thread with no message to hang on is a new topic. Any other is a chain of replies.
    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            address.conversation_id.clone_from(&address.user_id);
        }
        if address.thread_id.is_empty() && address.reply_to_id.is_empty() && !address.new_thread_name.is_empty() {
            let name = truncate(address.new_thread_name.trim(), TOPIC_NAME_CHARS);
            let params = json!({ "chat_id": address.conversation_id, "name": name });
            let topic: Option<Value> = unless_refused(self.api.call("createForumTopic", &params).await)?;
            address.thread_id = topic.map(|topic| topic["message_thread_id"].to_string()).unwrap_or_default();
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        let address = post.address;
        let topic = match address.thread_id.as_str() {
            "" => None,
            topic => {
                Some(topic.parse().map_err(|_| PlatformError::refused(format!("`{topic}` is not a topic's number")))?)
            }
        };
        let question = self.replied_number(address).filter(|_| post.as_reply || !address.new_thread_name.is_empty());
        let reply =
            question.map(|id| ReplyParameters::builder().message_id(id).allow_sending_without_reply(true).build());
        let destination =
            Destination { chat: &address.conversation_id, topic: topic.filter(|topic| *topic != GENERAL_TOPIC), reply };
        let sent = match post.body {
            Body::Text(part, buttons) => self.send_text(destination, part, buttons).await?,
            Body::File(file) => self.send_file(&destination, file).await?,
        };
        Ok(Posted::message(sent.message_id))
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let message_id = self
            .replied_number(address)
            .ok_or_else(|| PlatformError::refused("this bot has no id for that message"))?;
        // Telegram's list of reactions has no variation selectors.
        let reaction = [json!({ "type": "emoji", "emoji": emoji.replace('\u{fe0f}', "") })];
        let params = json!({ "chat_id": address.conversation_id, "message_id": message_id, "reaction": reaction });
        self.api.call::<Value>("setMessageReaction", &params).await.map(drop)
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, PlatformError> {
        let mut params = json!({ "chat_id": address.conversation_id, "action": "typing" });
        if let Ok(topic) = address.thread_id.parse::<i32>() {
            params["message_thread_id"] = topic.into();
        }
        self.api.call::<Value>("sendChatAction", &params).await?;
        Ok(Some(TYPING_INTERVAL))
    }

    async fn probe(&self, account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let webhook: WebhookInfo = self.api.call("getWebhookInfo", &json!({})).await?;
        let hooked = "a webhook is set, so Telegram refuses polling: remove it with the Bot API's deleteWebhook";
        let mut checks = vec![check("webhook", webhook.url.is_empty(), "no webhook is set", hooked)];
        let me: User = self.api.call("getMe", &json!({})).await?;
        let mut affected = Vec::new();
        for group in account.rooms.keys().filter(|_| me.can_read_all_group_messages != Some(true)) {
            if group == "*" || self.member_status(group).await?.as_deref() != Some("administrator") {
                affected.push(group.as_str());
            }
        }
        let remedy =
            "send /setprivacy to BotFather, choose Disable, then remove the bot from each group and add it again";
        let hidden = format!("privacy mode hides most messages in {}: {remedy}", affected.join(", "));
        checks.push(check("privacy", affected.is_empty(), "privacy mode hides nothing in its groups", hidden));
        Ok(checks)
    }
}

impl TelegramSender {
    /// `member`, `administrator`, `left` and so on; nothing for a chat that the bot does not know.
    async fn member_status(&self, chat: &str) -> Result<Option<String>, PlatformError> {
        let params = json!({ "chat_id": chat, "user_id": self.api.bot_id() });
        let member: Option<Value> = unless_refused(self.api.call("getChatMember", &params).await)?;
        Ok(member.and_then(|member| member["status"].as_str().map(str::to_owned)))
    }

    /// The message that an address answers, if this bot knows it by that number.
    fn replied_number(&self, address: &Address) -> Option<i32> {
        let own_copy = format!("@{}", self.api.bot_id());
        address.reply_to_id.trim_end_matches(&own_copy).parse().ok()
    }

    async fn send_text(
        &self,
        destination: Destination<'_>,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<Sent, PlatformError> {
        let button = |it: &Button| InlineKeyboardButton::builder().text(&it.label).callback_data(&it.command).build();
        let rows = buttons.chunks(BUTTONS_IN_A_ROW).map(|row| row.iter().map(button).collect()).collect();
        let keyboard = ReplyMarkup::InlineKeyboardMarkup(InlineKeyboardMarkup::builder().inline_keyboard(rows).build());
        let message = SendMessageParams::builder()
            .chat_id(destination.chat.to_owned())
            .maybe_message_thread_id(destination.topic)
            .maybe_reply_parameters(destination.reply)
            .maybe_reply_markup((!buttons.is_empty()).then_some(keyboard))
            .text(&part.markup)
            .parse_mode(ParseMode::Html)
            .link_preview_options(LinkPreviewOptions::builder().is_disabled(true).build())
            .build();
        match self.api.call("sendMessage", &message).await {
            Err(error) if error.is_refusal() && error.detail.to_lowercase().contains("entit") => {
                warn!("sending a message as plain text: {error}");
                let plain = SendMessageParams { text: part.plain.clone(), parse_mode: None, ..message };
                self.api.call("sendMessage", &plain).await
            }
            sent => sent,
        }
    }

    async fn send_file(&self, destination: &Destination<'_>, file: &OutboundFile) -> Result<Sent, PlatformError> {
        let upload = |method: &str, field: &'static str| {
            let content = Part::bytes(file.content.clone()).file_name(file.name.clone());
            let mut form =
                Form::new().percent_encode_noop().text("chat_id", destination.chat.to_owned()).part(field, content);
            if let Some(topic) = destination.topic {
                form = form.text("message_thread_id", topic.to_string());
            }
            if let Some(reply) = &destination.reply {
                form = form.text("reply_parameters", json!(reply).to_string());
            }
            api::send(self.api.request(method).timeout(FILE_TIMEOUT).multipart(form))
        };
        // A picture that Telegram won't take as a photo, such as a very tall one, still goes as a file.
        if PHOTO_ENDINGS.iter().any(|ending| file.name.to_lowercase().ends_with(ending))
            && let Some(sent) = unless_refused(upload("sendPhoto", "photo").await)?
        {
            return Ok(sent);
        }
        upload("sendDocument", "document").await
    }
}
