//! A channel of any kind: a room, a thread, a forum or a direct conversation.

use serde::Deserialize;

use super::ids::Id;

/// It has only the fields that we need, so that no other field can stop a listing from parsing.
#[derive(Debug, Clone, Deserialize)]
pub struct Channel {
    pub id: Id,
    #[serde(rename = "type")]
    kind: u32,
    pub guild_id: Option<Id>,
    parent_id: Option<Id>,
    pub owner_id: Option<Id>,
    pub last_message_id: Option<Id>,
}

impl Channel {
    /// For a thread, its channel. Any other channel's parent is only a category.
    pub fn thread_parent(&self) -> Option<Id> {
        self.parent_id.filter(|_| matches!(self.kind, 10..=12))
    }

    /// A forum or a media channel: it holds threads, and no messages of its own.
    pub fn is_forum(&self) -> bool {
        matches!(self.kind, 15 | 16)
    }
}
