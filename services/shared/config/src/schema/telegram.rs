use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountCommon, GroupPolicy, RoomTools};
use crate::Secret;

/// A Telegram bot.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct TelegramAccount {
    #[serde(flatten)]
    pub common: AccountCommon,
    /// The bot token. The account `default` falls back on `${TELEGRAM_BOT_TOKEN}`.
    pub bot_token: Option<Secret>,
    /// User ids heard in groups. Default: `allowFrom`.
    pub group_allow_from: Option<Vec<String>>,
    /// Groups by chat id, or `"*"`. Once one is listed, the others are not heard.
    pub groups: IndexMap<String, TelegramGroup>,
}

/// A Telegram group.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct TelegramGroup {
    #[serde(flatten)]
    pub room: TelegramRoom,
    /// Forum topics by number, or `"*"`. A topic takes what it leaves unset from its group.
    pub topics: IndexMap<String, TelegramRoom>,
}

/// The keys of a Telegram group or topic.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct TelegramRoom {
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
    /// Replaces the account's `groupAllowFrom`.
    pub allow_from: Option<Vec<String>>,
    /// Replaces the account's `groupPolicy`.
    pub group_policy: Option<GroupPolicy>,
}
