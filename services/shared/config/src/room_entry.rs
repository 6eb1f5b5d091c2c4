//! The config's entry for a room, in one shape for every platform.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{AllowBots, GroupPolicy, ReplyToMode, RoomTools};

/// The key of the entry that covers every room that has none of its own.
pub const WILDCARD: &str = "*";

/// The config's entry for a server, room or thread. A key that its platform lacks is unset.
#[derive(Debug, Clone, Default)]
pub struct RoomEntry {
    /// Its config path.
    pub path: String,
    /// The keys of that path. The path can't be split into them, since a room's id may hold dots.
    pub keys: Vec<String>,
    pub enabled: Option<bool>,
    pub group_policy: Option<GroupPolicy>,
    pub require_mention: Option<bool>,
    pub system_prompt: Option<String>,
    pub tools: Option<RoomTools>,
    pub agents: Option<Vec<String>>,
    pub users: Option<Vec<String>>,
    pub roles: Option<Vec<String>>,
    pub allow_bots: Option<AllowBots>,
    pub reply_to_mode: Option<ReplyToMode>,
    /// Whether each answer opens a thread, which gets the id of the message that it answers.
    pub auto_thread: Option<bool>,
    /// The entries inside it, by id or `"*"`.
    pub children: IndexMap<String, RoomEntry>,
}

impl RoomEntry {
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

/// The keys that a room has on every platform.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct RoomCommon {
    /// False drops its messages. Default: true.
    enabled: Option<bool>,
    /// Whether a message must mention the bot.
    require_mention: Option<bool>,
    /// Added to the prompt of every turn here.
    system_prompt: Option<String>,
    /// Narrows the tools of every agent here.
    tools: Option<RoomTools>,
    /// Agents that a mention pattern can call on here, beside the one bound to it.
    agents: Option<Vec<String>>,
}

impl From<RoomCommon> for RoomEntry {
    fn from(RoomCommon { enabled, require_mention, system_prompt, tools, agents }: RoomCommon) -> Self {
        Self { enabled, require_mention, system_prompt, tools, agents, ..Self::default() }
    }
}

/// A platform's own map of rooms, in the shared shape.
pub(crate) fn room_entries<R: Into<RoomEntry>>(rooms: IndexMap<String, R>) -> IndexMap<String, RoomEntry> {
    rooms.into_iter().map(|(key, room)| (key, room.into())).collect()
}
