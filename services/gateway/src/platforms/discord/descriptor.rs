//! What every service knows of Discord: its config keys, its ids and its rules. The config crate compiles this file.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AccountSettings, Descriptor, Inheritance, LinkedMessage, is_number, is_on, section_schema};
use crate::room_entry::{RoomCommon, RoomEntry, room_entries};
use crate::typed::typed;
use crate::{AccountCommon, PeerKind, RoomTools, Secret};

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "discord",
    title: "Discord",
    other_name: None,
    tokens: &[("token", "DISCORD_BOT_TOKEN")],
    shared_tokens: &[],
    guides: [include_str!("guide.en.md"), include_str!("guide.ko.md")],
    room_maps: &["guilds", "channels"],
    server_rule: Some("guild"),
    has_workspaces: false,
    room_kind: PeerKind::Channel,
    thread_word: "thread",
    has_topics: false,
    threads_are_rooms: true,
    from_wildcard: Inheritance::Nothing,
    listing_closes_the_rest: true,
    follows_own_threads: false,
    default_history_limit: 20,
    senders_key: "users",
    account_senders_key: None,
    caps_account_wildcard: false,
    is_id: is_number,
    plain_id: |_| None,
    id_prefixes: &[],
    is_private_chat: |_| false,
    bots_share_message_ids: |_| true,
    is_bare_message_id: is_number,
    read_link: |host, path| match path {
        ["channels", _, _, message] if is_on(host, "discord.com") || is_on(host, "discordapp.com") => {
            Some(LinkedMessage::Id((*message).to_owned()))
        }
        _ => None,
    },
    cautions: |_, _| Vec::new(),
    schema: section_schema::<DiscordAccount>,
    read_account: |keys, path| {
        let account: DiscordAccount = typed(keys, path)?;
        Ok(AccountSettings {
            common: account.common,
            options: serde_json::Value::Null,
            tokens: vec![account.token],
            room_senders: None,
            rooms: room_entries(account.guilds),
        })
    },
};

/// A Discord bot.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct DiscordAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// The bot token. The account `default` falls back on `${DISCORD_BOT_TOKEN}`.
    token: Option<Secret>,
    /// Servers by id, or `"*"`. Once one is listed, the others are not heard.
    guilds: IndexMap<String, DiscordGuild>,
}

/// A Discord server.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct DiscordGuild {
    /// Whether a message must mention the bot, unless its channel says.
    require_mention: Option<bool>,
    /// If this or `roles` is set, the sender must match one of them.
    users: Option<Vec<String>>,
    /// Role ids; see `users`.
    roles: Option<Vec<String>>,
    /// Narrows the tools of every agent here, unless the channel has its own.
    tools: Option<RoomTools>,
    /// Agents that a mention pattern can call on here, unless the channel has its own.
    agents: Option<Vec<String>>,
    /// Channels by id, or `"*"`. Once one is listed, the others are not heard.
    channels: IndexMap<String, DiscordChannel>,
}

/// A Discord channel, and the threads under it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct DiscordChannel {
    #[serde(flatten)]
    common: RoomCommon,
    /// Replaces the server's `users`.
    users: Option<Vec<String>>,
    /// Replaces the server's `roles`.
    roles: Option<Vec<String>>,
    /// Answers each message in a new thread. Default: false.
    auto_thread: Option<bool>,
}

impl From<DiscordGuild> for RoomEntry {
    fn from(entry: DiscordGuild) -> Self {
        Self {
            require_mention: entry.require_mention,
            users: entry.users,
            roles: entry.roles,
            tools: entry.tools,
            agents: entry.agents,
            children: room_entries(entry.channels),
            ..Self::default()
        }
    }
}

impl From<DiscordChannel> for RoomEntry {
    fn from(entry: DiscordChannel) -> Self {
        Self { users: entry.users, roles: entry.roles, auto_thread: entry.auto_thread, ..entry.common.into() }
    }
}
