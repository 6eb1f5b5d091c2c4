//! Messages, files and topics.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck, TableRow};
use guildhall_text::truncate;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::warn;

use super::api::{self, Api};
use super::{GENERAL_TOPIC, NAME};
use crate::channels::adapter::{Body, Bot, MessageSender, Post, Posted, check};
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::http::FILE_TIMEOUT;
use crate::channels::json::Lenient;
use crate::channels::text::escape_html;

/// Telegram shows the sign for five seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(4);
const TOPIC_NAME_CHARS: usize = 128;
const BUTTONS_IN_A_ROW: usize = 3;
const PHOTO_ENDINGS: [&str; 3] = [".png", ".jpg", ".jpeg"];
const VOICE_ENDINGS: [&str; 4] = [".ogg", ".opus", ".mp3", ".m4a"];

#[derive(Deserialize)]
struct Sent {
    message_id: i32,
}

#[derive(Deserialize)]
struct Me {
    id: u64,
    first_name: String,
    username: Option<String>,
    can_read_all_group_messages: Option<bool>,
}

/// A bot can neither read a chat's history nor name a message in advance, so it can't find a post whose answer was lost.
pub struct TelegramSender {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageSender for TelegramSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let me: Me = self.api.call("getMe", &json!({})).await?;
        let link = |query: &str| me.username.as_ref().map(|name| format!("https://t.me/{name}{query}"));
        Ok(Bot {
            user: PersonId::new(NAME, &me.id.to_string()),
            chat_url: link("").unwrap_or_default(),
            invite_url: link("?startgroup").unwrap_or_default(),
            name: me.username.unwrap_or(me.first_name),
        })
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
        let (address, mut params) = (post.address, destination(post.address)?);
        if let Some(question) =
            self.replied_number(address).filter(|_| post.as_reply || !address.new_thread_name.is_empty())
        {
            params["reply_parameters"] = json!({ "message_id": question, "allow_sending_without_reply": true });
        }
        let sent: Sent = match post.body {
            Body::Text(part, buttons) => match self.send_table(&params, &part.table).await? {
                Some(sent) => sent,
                None => self.send_text("sendMessage", params, part, buttons).await?,
            },
            Body::File(file) => self.send_file(&params, file).await?,
        };
        Ok(Posted::message(sent.message_id))
    }

    async fn edit(
        &self,
        address: &Address,
        id: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<(), PlatformError> {
        match self.send_text::<Value>("editMessageText", posted(address, id)?, part, buttons).await {
            Err(error) if error.detail.contains("message is not modified") => Ok(()),
            edited => edited.map(drop),
        }
    }

    async fn delete(&self, address: &Address, id: &str) -> Result<(), PlatformError> {
        self.api.call::<Value>("deleteMessage", &posted(address, id)?).await.map(drop)
    }

    async fn show_draft(&self, address: &Address, key: &str, part: &PostPart) -> Result<bool, PlatformError> {
        // Only a private chat has drafts, and only its id is above zero.
        let Ok(chat) = address.conversation_id.parse::<u64>() else { return Ok(false) };
        let number = key.get(..7).and_then(|digits| u32::from_str_radix(digits, 16).ok()).unwrap_or(0) + 1;
        let mut params = destination(address)?;
        (params["chat_id"], params["draft_id"]) = (chat.into(), number.into());
        (params["text"], params["parse_mode"]) = (part.markup.as_str().into(), "HTML".into());
        self.api.call::<Value>("sendMessageDraft", &params).await.map(|_| true)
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
        let webhook: Value = self.api.call("getWebhookInfo", &json!({})).await?;
        let hooked = "a webhook is set, so Telegram refuses polling: remove it with the Bot API's deleteWebhook";
        let mut checks = vec![check("webhook", webhook["url"].text().is_empty(), "no webhook is set", hooked)];
        let me: Me = self.api.call("getMe", &json!({})).await?;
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

    async fn send_text<T: DeserializeOwned>(
        &self,
        method: &str,
        mut params: Value,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<T, PlatformError> {
        if !buttons.is_empty() {
            let button = |it: &Button| json!({ "text": it.label, "callback_data": it.command });
            let rows: Value =
                buttons.chunks(BUTTONS_IN_A_ROW).map(|row| row.iter().map(button).collect::<Value>()).collect();
            params["reply_markup"] = json!({ "inline_keyboard": rows });
        }
        (params["link_preview_options"], params["text"]) = (json!({ "is_disabled": true }), part.plain.as_str().into());
        let mut formatted = params.clone();
        (formatted["text"], formatted["parse_mode"]) = (part.markup.as_str().into(), "HTML".into());
        match self.api.call(method, &formatted).await {
            Err(error) if error.is_refusal() && error.detail.to_lowercase().contains("entit") => {
                warn!("sending a message as plain text: {error}");
                self.api.call(method, &params).await
            }
            sent => sent,
        }
    }

    /// `None` if there is no table, or Telegram won't take it.
    async fn send_table(&self, destination: &Value, rows: &[TableRow]) -> Result<Option<Sent>, PlatformError> {
        if rows.is_empty() {
            return Ok(None);
        }
        let row = |(position, row): (usize, &TableRow)| {
            let tag = if position == 0 { "th" } else { "td" };
            format!(
                "<tr>{}</tr>",
                row.cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape_html(cell))).collect::<String>()
            )
        };
        let (mut params, rows) = (destination.clone(), rows.iter().enumerate().map(row).collect::<String>());
        params["rich_message"] = json!({ "html": format!("<table>{rows}</table>"), "skip_entity_detection": true });
        unless_refused(self.api.call("sendRichMessage", &params).await)
    }

    async fn send_file(&self, destination: &Value, file: &OutboundFile) -> Result<Sent, PlatformError> {
        let upload = |method: &str, field: &'static str| {
            let mut form = Form::new().percent_encode_noop();
            for (name, value) in destination.as_object().into_iter().flatten() {
                form = form.text(name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            }
            let form = form.part(field, Part::bytes(file.content.clone()).file_name(file.name.clone()));
            api::send(self.api.request(method).timeout(FILE_TIMEOUT).multipart(form))
        };
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| file.name.to_lowercase().ends_with(ending));
        let shown_as = if file.is_voice && ends_in(&VOICE_ENDINGS) {
            Some(("sendVoice", "voice"))
        } else {
            ends_in(&PHOTO_ENDINGS).then_some(("sendPhoto", "photo"))
        };
        // What Telegram won't take in that form, such as a very tall picture, still goes as a file.
        if let Some((method, field)) = shown_as
            && let Some(sent) = unless_refused(upload(method, field).await)?
        {
            return Ok(sent);
        }
        upload("sendDocument", "document").await
    }
}

/// The parameters that name an address's chat and topic.
fn destination(address: &Address) -> Result<Value, PlatformError> {
    let mut params = json!({ "chat_id": address.conversation_id });
    if !address.thread_id.is_empty() && number(&address.thread_id, "topic")? != GENERAL_TOPIC {
        params["message_thread_id"] = number(&address.thread_id, "topic")?.into();
    }
    Ok(params)
}

fn posted(address: &Address, id: &str) -> Result<Value, PlatformError> {
    Ok(json!({ "chat_id": address.conversation_id, "message_id": number(id, "message")? }))
}

fn number(text: &str, of: &str) -> Result<i32, PlatformError> {
    text.parse().map_err(|_| PlatformError::refused(format!("`{text}` is not a {of}'s number")))
}
