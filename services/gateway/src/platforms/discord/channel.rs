//! A channel of any kind: a room, a thread, a forum or a direct conversation.

use serde::Deserialize;
use serenity::all::{ChannelId, ChannelType, GuildId, MessageId, UserId};

/// It has only the fields that we need, so that no other field can stop a listing from parsing.
#[derive(Debug, Clone, Deserialize)]
pub struct Channel {
    pub id: ChannelId,
    #[serde(rename = "type")]
    pub kind: ChannelType,
    pub guild_id: Option<GuildId>,
    pub parent_id: Option<ChannelId>,
    pub owner_id: Option<UserId>,
    pub last_message_id: Option<MessageId>,
}

impl Channel {
    /// For a thread, its channel. Any other channel's parent is only a category.
    pub fn thread_parent(&self) -> Option<ChannelId> {
        use ChannelType::{NewsThread, PrivateThread, PublicThread};
        self.parent_id.filter(|_| matches!(self.kind, PublicThread | PrivateThread | NewsThread))
    }

    /// A forum or a media channel: it holds threads, and no messages of its own.
    pub fn is_forum(&self) -> bool {
        matches!(u8::from(self.kind), 15 | 16)
    }
}
