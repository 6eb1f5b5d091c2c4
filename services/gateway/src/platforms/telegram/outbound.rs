//! Messages, files and topics.

use frankenstein::ParseMode;
use frankenstein::methods::SendMessageParams;
use frankenstein::types::{
    InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, ReplyMarkup, ReplyParameters,
};
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::PostPart;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::warn;

use super::{GENERAL_TOPIC, Telegram, api};
use crate::channels::adapter::{Body, Post, Posted};
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::http::FILE_TIMEOUT;
use crate::channels::text::shorten;

const TOPIC_NAME_CHARS: usize = 128;
const BUTTONS_IN_A_ROW: usize = 3;
const PHOTO_ENDINGS: [&str; 3] = [".png", ".jpg", ".jpeg"];

#[derive(Deserialize)]
struct Sent {
    message_id: i32,
}

/// Where in a chat a message goes.
struct Place<'a> {
    chat: &'a str,
    topic: Option<i32>,
    reply: Option<ReplyParameters>,
}

impl Telegram {
    /// A thread with no message to hang on is a new topic. Any other is a chain of replies.
    pub(super) async fn open_place(&self, mut address: Address) -> Result<Address, Fault> {
        if address.conversation_id.is_empty() {
            address.conversation_id.clone_from(&address.user_id);
        }
        if address.thread_id.is_empty() && address.reply_to_id.is_empty() && !address.new_thread_name.is_empty() {
            let name = shorten(&address.new_thread_name, TOPIC_NAME_CHARS);
            let params = json!({ "chat_id": address.conversation_id, "name": name });
            let topic: Option<Value> = unless_refused(self.api.call("createForumTopic", &params).await)?;
            address.thread_id = topic.map(|topic| topic["message_thread_id"].to_string()).unwrap_or_default();
        }
        Ok(address)
    }

    /// The message that an address answers, if this bot knows it by that number.
    pub(super) fn question(&self, address: &Address) -> Option<i32> {
        let own_copy = format!("@{}", self.api.bot_id());
        address.reply_to_id.trim_end_matches(&own_copy).parse().ok()
    }

    pub(super) async fn send(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        let address = post.address;
        let topic = match address.thread_id.as_str() {
            "" => None,
            topic => Some(topic.parse().map_err(|_| Fault::refused(format!("`{topic}` is not a topic's number")))?),
        };
        let question = self.question(address).filter(|_| post.as_reply || !address.new_thread_name.is_empty());
        let reply =
            question.map(|id| ReplyParameters::builder().message_id(id).allow_sending_without_reply(true).build());
        let place =
            Place { chat: &address.conversation_id, topic: topic.filter(|topic| *topic != GENERAL_TOPIC), reply };
        let sent = match post.body {
            Body::Text(part, buttons) => self.send_text(place, part, buttons).await?,
            Body::File(file) => self.send_file(&place, file).await?,
        };
        Ok(Posted::message(sent.message_id))
    }

    async fn send_text(&self, place: Place<'_>, part: &PostPart, buttons: &[Button]) -> Result<Sent, Fault> {
        let button = |it: &Button| InlineKeyboardButton::builder().text(&it.label).callback_data(&it.command).build();
        let rows = buttons.chunks(BUTTONS_IN_A_ROW).map(|row| row.iter().map(button).collect()).collect();
        let keyboard = ReplyMarkup::InlineKeyboardMarkup(InlineKeyboardMarkup::builder().inline_keyboard(rows).build());
        let message = SendMessageParams::builder()
            .chat_id(place.chat.to_owned())
            .maybe_message_thread_id(place.topic)
            .maybe_reply_parameters(place.reply)
            .maybe_reply_markup((!buttons.is_empty()).then_some(keyboard))
            .text(&part.markup)
            .parse_mode(ParseMode::Html)
            .link_preview_options(LinkPreviewOptions::builder().is_disabled(true).build())
            .build();
        match self.api.call("sendMessage", &message).await {
            Err(Fault::Refused { detail, .. }) if detail.to_lowercase().contains("entit") => {
                warn!("sending a message as plain text: {detail}");
                let plain = SendMessageParams { text: part.plain.clone(), parse_mode: None, ..message };
                self.api.call("sendMessage", &plain).await
            }
            sent => sent,
        }
    }

    async fn send_file(&self, place: &Place<'_>, file: &OutboundFile) -> Result<Sent, Fault> {
        let upload = |method: &str, field: &'static str| {
            let content = Part::bytes(file.content.clone()).file_name(file.name.clone());
            let mut form =
                Form::new().percent_encode_noop().text("chat_id", place.chat.to_owned()).part(field, content);
            if let Some(topic) = place.topic {
                form = form.text("message_thread_id", topic.to_string());
            }
            if let Some(reply) = &place.reply {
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
