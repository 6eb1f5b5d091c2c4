//! The config's entry for a room, in one shape for every platform.

use indexmap::IndexMap;

use crate::{AllowBots, GroupPolicy, ReplyToMode, RoomTools};

/// The key of the entry that covers every room that has none of its own.
pub const WILDCARD: &str = "*";

/// The config's entry for a server, room or thread. A key that its platform lacks is unset.
#[derive(Debug, Clone, Default)]
pub struct RoomEntry {
    /// Its config path.
    pub path: String,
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

/// A platform's own map of rooms, in the shared shape.
pub(crate) fn room_entries<R: Into<RoomEntry>>(rooms: IndexMap<String, R>) -> IndexMap<String, RoomEntry> {
    rooms.into_iter().map(|(key, room)| (key, room.into())).collect()
}
