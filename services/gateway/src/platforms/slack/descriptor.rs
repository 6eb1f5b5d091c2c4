//! What every service knows of Slack: its config keys, its ids and its rules. The config crate compiles this file.

use guildhall_domain::RoomPath;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountSettings, Descriptor, Inheritance, LinkedMessage, is_number, is_on, section_schema};
use crate::room_entry::{RoomCommon, RoomEntry, room_entries};
use crate::typed::typed;
use crate::{AccountCommon, AllowBots, PeerKind, ReplyToMode, Secret};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "slack",
    title: "Slack",
    other_name: None,
    tokens: &[("botToken", "SLACK_BOT_TOKEN"), ("appToken", "SLACK_APP_TOKEN")],
    shared_tokens: &[],
    guides: [include_str!("guide.en.md"), include_str!("guide.ko.md")],
    room_maps: &["channels"],
    server_rule: None,
    has_workspaces: true,
    room_kind: PeerKind::Channel,
    thread_word: "thread",
    has_topics: false,
    threads_are_rooms: false,
    from_wildcard: Inheritance::Everything,
    listing_closes_the_rest: false,
    follows_own_threads: true,
    default_history_limit: 50,
    senders_key: "users",
    account_senders_key: None,
    caps_account_wildcard: false,
    is_id: |id| {
        let room = RoomPath::parse(id).room;
        !room.is_empty() && room.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    },
    plain_id: |_| None,
    id_prefixes: &[],
    is_private_chat: |_| false,
    bots_share_message_ids: |_| true,
    is_bare_message_id: |_| false,
    read_link: |host, path| match path {
        ["archives", channel, message] if is_on(host, "slack.com") => {
            let digits = message.strip_prefix('p').filter(|digits| is_number(digits))?;
            let (seconds, micros) = digits.split_at(digits.len().checked_sub(6)?);
            Some(LinkedMessage::Id(format!("{channel}:{seconds}.{micros}")))
        }
        _ => None,
    },
    cautions: |_, _| Vec::new(),
    schema: section_schema::<SlackAccount>,
    read_account: |keys, path| {
        let account: SlackAccount = typed(keys, path)?;
        Ok(AccountSettings {
            common: account.common,
            options: serde_json::Value::Null,
            tokens: vec![account.bot_token, account.app_token],
            room_senders: None,
            rooms: room_entries(account.channels),
        })
    },
};

/// A Slack app, connected by Socket Mode.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct SlackAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// The `xoxb-` token. The account `default` falls back on `${SLACK_BOT_TOKEN}`.
    bot_token: Option<Secret>,
    /// The `xapp-` token. The account `default` falls back on `${SLACK_APP_TOKEN}`.
    app_token: Option<Secret>,
    /// Channels by id, or `"*"`. An entry takes what it leaves unset from `"*"`.
    channels: IndexMap<String, SlackChannel>,
}

/// A Slack channel, and the threads under it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct SlackChannel {
    #[serde(flatten)]
    common: RoomCommon,
    /// If set, only these user ids are heard.
    users: Option<Vec<String>>,
    /// Replaces the account's `allowBots`.
    allow_bots: Option<AllowBots>,
    /// Replaces the account's `replyToMode`.
    reply_to_mode: Option<ReplyToMode>,
}

impl From<SlackChannel> for RoomEntry {
    fn from(entry: SlackChannel) -> Self {
        Self {
            users: entry.users,
            allow_bots: entry.allow_bots,
            reply_to_mode: entry.reply_to_mode,
            ..entry.common.into()
        }
    }
}
