//! What every service knows of Telegram: its config keys, its ids and its rules. The config crate compiles this file.

use guildhall_domain::RoomPath;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountSettings, Descriptor, Inheritance, LinkedMessage, is_number, is_on, section_schema};
use crate::room_entry::{RoomCommon, RoomEntry, room_entries};
use crate::typed::typed;
use crate::{AccountCommon, GroupPolicy, PeerKind, Secret};

/// How the id of a supergroup begins.
const SUPERGROUP: &str = "-100";

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "telegram",
    title: "Telegram",
    other_name: None,
    tokens: &[("botToken", "TELEGRAM_BOT_TOKEN")],
    shared_tokens: &[],
    guides: [include_str!("guide.en.md"), include_str!("guide.ko.md")],
    room_maps: &["groups", "topics"],
    server_rule: None,
    has_workspaces: false,
    room_kind: PeerKind::Group,
    thread_word: "topic",
    has_topics: true,
    threads_are_rooms: false,
    from_wildcard: Inheritance::RequireMention,
    listing_closes_the_rest: true,
    follows_own_threads: false,
    default_history_limit: 50,
    senders_key: "allowFrom",
    account_senders_key: Some("groupAllowFrom"),
    caps_account_wildcard: true,
    is_id: |id| {
        let RoomPath { room, thread } = RoomPath::parse(id);
        is_number(room.strip_prefix('-').unwrap_or(room)) && thread.is_none_or(is_number)
    },
    plain_id: |_| None,
    id_prefixes: &["tg"],
    // A group's id is negative.
    is_private_chat: is_number,
    // Outside supergroups, each bot has its own numbers for messages.
    bots_share_message_ids: |chat| chat.starts_with(SUPERGROUP),
    is_bare_message_id: |_| false,
    read_link: |host, path| match path {
        _ if !is_on(host, "t.me") => None,
        ["c", chat, .., number] => Some(LinkedMessage::Id(format!("{SUPERGROUP}{chat}:{number}"))),
        [name, .., number] if *name != "c" && is_number(number) => {
            Some(LinkedMessage::InNamedRoom { room_name: (*name).to_owned(), number: (*number).to_owned() })
        }
        _ => None,
    },
    cautions: |_, _| Vec::new(),
    schema: section_schema::<TelegramAccount>,
    read_account: |keys, path| {
        let account: TelegramAccount = typed(keys, path)?;
        Ok(AccountSettings {
            common: account.common,
            options: serde_json::Value::Null,
            tokens: vec![account.bot_token],
            room_senders: account.group_allow_from,
            rooms: room_entries(account.groups),
        })
    },
};

/// A Telegram bot.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct TelegramAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// The bot token. The account `default` falls back on `${TELEGRAM_BOT_TOKEN}`.
    bot_token: Option<Secret>,
    /// User ids heard in groups. Default: `allowFrom`.
    group_allow_from: Option<Vec<String>>,
    /// Groups by chat id, or `"*"`. Once one is listed, the others are not heard.
    groups: IndexMap<String, TelegramGroup>,
}

/// A Telegram group.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct TelegramGroup {
    #[serde(flatten)]
    room: TelegramRoom,
    /// Forum topics by number, or `"*"`. A topic takes what it leaves unset from its group.
    topics: IndexMap<String, TelegramRoom>,
}

/// The keys of a Telegram group or topic.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct TelegramRoom {
    #[serde(flatten)]
    common: RoomCommon,
    /// Replaces the account's `groupAllowFrom`.
    allow_from: Option<Vec<String>>,
    /// Replaces the account's `groupPolicy`.
    group_policy: Option<GroupPolicy>,
}

impl From<TelegramGroup> for RoomEntry {
    fn from(group: TelegramGroup) -> Self {
        Self { children: room_entries(group.topics), ..group.room.into() }
    }
}

impl From<TelegramRoom> for RoomEntry {
    fn from(entry: TelegramRoom) -> Self {
        Self { group_policy: entry.group_policy, users: entry.allow_from, ..entry.common.into() }
    }
}
