//! Telegram, by long polling. Frankenstein gives the Bot API's types.

mod api;
mod inbound;
mod outbound;
mod quotations;

use std::time::Duration;

use frankenstein::types::{File, User};
use frankenstein::updates::WebhookInfo;
use guildhall_config::MenuCommand;
use guildhall_proto::common::Address;
use guildhall_proto::gateway::ProbeCheck;
use reqwest::Client;
use secrecy::SecretString;
use serde_json::{Value, json};

use self::api::Api;
use crate::channels::accounts::Listed;
use crate::channels::adapter::{Adapter, Bot, Found, Post, Posted, RemoteFile, check};
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::inbound::Intake;

/// Telegram shows the sign for five seconds.
const TYPING_INTERVAL: Duration = Duration::from_secs(4);
/// A forum's first topic. It is read as topic 1, but posted to with no topic at all.
const GENERAL_TOPIC: i32 = 1;

pub struct Telegram {
    api: Api,
    menu: Vec<MenuCommand>,
}

impl Telegram {
    pub fn new(client: Client, api_url: Option<String>, token: SecretString, menu: Vec<MenuCommand>) -> Self {
        Self { api: Api::new(client, api_url, token), menu }
    }

    /// `member`, `administrator`, `left` and so on; nothing for a chat that the bot does not know.
    async fn standing_in(&self, chat: &str) -> Result<Option<String>, Fault> {
        let params = json!({ "chat_id": chat, "user_id": self.api.bot_id() });
        let member: Option<Value> = unless_refused(self.api.call("getChatMember", &params).await)?;
        Ok(member.and_then(|member| member["status"].as_str().map(str::to_owned)))
    }
}

#[tonic::async_trait]
impl Adapter for Telegram {
    async fn identify(&self) -> Result<Bot, Fault> {
        let me: User = self.api.call("getMe", &json!({})).await?;
        Ok(Bot { user_id: me.id.to_string(), name: me.username.unwrap_or(me.first_name) })
    }

    async fn listen(&self, intake: &Intake) -> Result<(), Fault> {
        self.poll(intake).await
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, Fault> {
        let found: File = self.api.call("getFile", &json!({ "file_id": file.location })).await?;
        let path = found.file_path.ok_or_else(|| Fault::refused("Telegram does not offer it to bots"))?;
        self.api.download(&path, limit).await
    }

    async fn is_in_room(&self, _: &Bot, room: &str) -> Result<bool, Fault> {
        Ok(self.standing_in(room).await?.is_some_and(|standing| standing != "left" && standing != "kicked"))
    }

    async fn open(&self, address: &Address) -> Result<Address, Fault> {
        self.open_place(address.clone()).await
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        self.send(post).await
    }

    async fn find(&self, _: &Post<'_>) -> Result<Found, Fault> {
        // A bot can neither read a chat's history nor name a message in advance.
        Ok(Found::CannotTell)
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), Fault> {
        let message_id = self.question(address).ok_or_else(|| Fault::refused("this bot has no id for that message"))?;
        // Telegram's list of reactions has no variation selectors.
        let reaction = [json!({ "type": "emoji", "emoji": emoji.replace('\u{fe0f}', "") })];
        let params = json!({ "chat_id": address.conversation_id, "message_id": message_id, "reaction": reaction });
        self.api.call::<Value>("setMessageReaction", &params).await.map(drop)
    }

    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, Fault> {
        let mut params = json!({ "chat_id": address.conversation_id, "action": "typing" });
        if let Ok(topic) = address.thread_id.parse::<i32>() {
            params["message_thread_id"] = topic.into();
        }
        self.api.call::<Value>("sendChatAction", &params).await?;
        Ok(Some(TYPING_INTERVAL))
    }

    async fn probe(&self, listed: &Listed) -> Result<Vec<ProbeCheck>, Fault> {
        let webhook: WebhookInfo = self.api.call("getWebhookInfo", &json!({})).await?;
        let hooked = "a webhook is set, so Telegram refuses polling: remove it with the Bot API's deleteWebhook";
        let mut checks = vec![check("webhook", webhook.url.is_empty(), "no webhook is set", hooked)];
        let me: User = self.api.call("getMe", &json!({})).await?;
        let mut deaf_in = Vec::new();
        for group in listed.rooms.iter().filter(|_| me.can_read_all_group_messages != Some(true)) {
            if group == "*" || self.standing_in(group).await?.as_deref() != Some("administrator") {
                deaf_in.push(group.as_str());
            }
        }
        let remedy =
            "send /setprivacy to BotFather, choose Disable, then remove the bot from each group and add it again";
        let deaf = format!("privacy mode hides most messages in {}: {remedy}", deaf_in.join(", "));
        checks.push(check("privacy", deaf_in.is_empty(), "privacy mode hides nothing in its groups", deaf));
        Ok(checks)
    }
}
