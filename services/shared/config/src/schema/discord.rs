use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountCommon, RoomTools};
use crate::Secret;

/// A Discord bot.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct DiscordAccount {
    #[serde(flatten)]
    pub common: AccountCommon,
    /// The bot token. The account `default` falls back on `${DISCORD_BOT_TOKEN}`.
    pub token: Option<Secret>,
    /// Servers by id, or `"*"`. Once one is listed, the others are not heard.
    pub guilds: IndexMap<String, DiscordGuild>,
}

/// A Discord server.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DiscordGuild {
    /// Whether a message must mention the bot, unless its channel says.
    pub require_mention: Option<bool>,
    /// If this or `roles` is set, the sender must match one of them.
    pub users: Option<Vec<String>>,
    /// Role ids; see `users`.
    pub roles: Option<Vec<String>>,
    /// Narrows the tools of every agent here, unless the channel has its own.
    pub tools: Option<RoomTools>,
    /// Agents that a mention pattern can call on here, unless the channel has its own.
    pub agents: Option<Vec<String>>,
    /// Channels by id, or `"*"`. Once one is listed, the others are not heard.
    pub channels: IndexMap<String, DiscordChannel>,
}

/// A Discord channel, and the threads under it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DiscordChannel {
    /// False drops its messages. Default: true.
    pub enabled: Option<bool>,
    /// Whether a message must mention the bot.
    pub require_mention: Option<bool>,
    /// Added to the prompt of every turn here.
    pub system_prompt: Option<String>,
    /// Narrows the tools of every agent here.
    pub tools: Option<RoomTools>,
    /// Agents that a mention pattern can call on here, beside the one bound to it.
    pub agents: Option<Vec<String>>,
    /// Replaces the server's `users`.
    pub users: Option<Vec<String>>,
    /// Replaces the server's `roles`.
    pub roles: Option<Vec<String>>,
    /// Answers each message in a new thread. Default: false.
    pub auto_thread: Option<bool>,
}
