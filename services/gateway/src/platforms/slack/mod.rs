//! Slack, by Socket Mode. Slack-morphism gives the events' and the blocks' types.

mod api;
mod catch_up;
mod inbound;
mod markup;
mod outbound;
mod socket;

use std::time::Duration;

use guildhall_config::MenuCommand;
use guildhall_proto::common::Address;
use guildhall_proto::gateway::ProbeCheck;
use reqwest::Client;
use secrecy::SecretString;
use serde_json::{Value, json};
use slack_morphism::api::SlackApiAuthTestResponse;

use self::api::Api;
use crate::channels::accounts::Listed;
use crate::channels::adapter::{Adapter, Bot, Found, Post, Posted, RemoteFile, check};
use crate::channels::cache::Cache;
use crate::channels::fault::Fault;
use crate::channels::http;
use crate::channels::inbound::Intake;

const CACHE_LIFETIME: Duration = Duration::from_secs(3600);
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

pub struct Slack {
    api: Api,
    menu: Vec<MenuCommand>,
    /// People's names, by id.
    names: Cache<String, String>,
    /// Mentions that were stored, by a digest of their event, with the type of event that each came as.
    mentions: Cache<Vec<u8>, Value>,
}

impl Slack {
    pub fn new(
        client: Client,
        api_url: Option<String>,
        bot_token: SecretString,
        app_token: SecretString,
        menu: Vec<MenuCommand>,
    ) -> Self {
        let api = Api::new(client, api_url, bot_token, app_token);
        Self { api, menu, names: Cache::new(CACHE_LIFETIME), mentions: Cache::new(CACHE_LIFETIME) }
    }
}

#[tonic::async_trait]
impl Adapter for Slack {
    async fn identify(&self) -> Result<Bot, Fault> {
        let me: SlackApiAuthTestResponse = http::parse(self.api.read("auth.test", &[]).await?.body)?;
        Ok(Bot { name: me.user.unwrap_or_else(|| me.user_id.0.clone()), user_id: me.user_id.0 })
    }

    async fn listen(&self, intake: &Intake) -> Result<(), Fault> {
        self.serve_socket(intake).await
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, Fault> {
        self.api.download(&file.location, limit).await
    }

    async fn is_in_room(&self, _: &Bot, room: &str) -> Result<bool, Fault> {
        match self.api.read("conversations.info", &[("channel", room)]).await {
            Err(fault) if fault.has_code(&["channel_not_found"]) => Ok(false),
            info => Ok(info?.body["channel"]["is_member"] != false),
        }
    }

    async fn open(&self, address: &Address) -> Result<Address, Fault> {
        self.open_place(address.clone()).await
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        self.send(post).await
    }

    async fn find(&self, post: &Post<'_>) -> Result<Found, Fault> {
        self.search_history(post).await
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), Fault> {
        let name = emojis::get(emoji).and_then(|emoji| emoji.shortcode()).unwrap_or(emoji.trim_matches(':'));
        let params = json!({ "channel": address.conversation_id, "timestamp": address.reply_to_id, "name": name });
        match self.api.write("reactions.add", &params).await {
            Err(fault) if fault.has_code(&["already_reacted"]) => Ok(()),
            added => added.map(drop),
        }
    }

    async fn show_typing(&self, _: &Address) -> Result<Option<Duration>, Fault> {
        Ok(None)
    }

    async fn probe(&self, _: &Listed) -> Result<Vec<ProbeCheck>, Fault> {
        let headers = self.api.read("auth.test", &[]).await?.headers;
        let granted = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok()).unwrap_or_default();
        let is_missing = |scope: &&str| !granted.split(',').any(|granted| granted.trim() == *scope);
        let missing: Vec<&str> = SCOPES.iter().copied().filter(is_missing).collect();
        let lacking = format!("add {} under OAuth & Permissions, and reinstall the app", missing.join(", "));
        let socket = self.api.socket_url().await.err().map(|fault| fault.to_string());
        Ok(vec![
            check("scopes", missing.is_empty(), "the bot token has every scope that it needs", lacking),
            check("appToken", socket.is_none(), "it can open Socket Mode", socket.unwrap_or_default()),
        ])
    }
}
