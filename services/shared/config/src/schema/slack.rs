use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountCommon, AllowBots, ReplyToMode, RoomTools};
use crate::Secret;

/// A Slack app, connected by Socket Mode.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
pub struct SlackAccount {
    #[serde(flatten)]
    pub common: AccountCommon,
    /// The `xoxb-` token. The account `default` falls back on `${SLACK_BOT_TOKEN}`.
    pub bot_token: Option<Secret>,
    /// The `xapp-` token. The account `default` falls back on `${SLACK_APP_TOKEN}`.
    pub app_token: Option<Secret>,
    /// Channels by id, or `"*"`. An entry takes what it leaves unset from `"*"`.
    pub channels: IndexMap<String, SlackChannel>,
}

/// A Slack channel, and the threads under it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SlackChannel {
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
    /// If set, only these user ids are heard.
    pub users: Option<Vec<String>>,
    /// Replaces the account's `allowBots`.
    pub allow_bots: Option<AllowBots>,
    /// Replaces the account's `replyToMode`.
    pub reply_to_mode: Option<ReplyToMode>,
}
