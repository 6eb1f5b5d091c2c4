//! Bot accounts, in one shape for every platform.

use guildhall_domain::{AccountId, BotId};
use indexmap::IndexMap;

use crate::platforms::Descriptor;
use crate::room_entry::{RoomEntry, WILDCARD};
use crate::{AccountCommon, ReplyToMode, Secret};

/// A bot account, with its platform's own keys merged in.
#[derive(Debug, Clone)]
pub struct BotAccount {
    pub platform: &'static Descriptor,
    pub id: AccountId,
    /// Its config path: `channels.<platform>.accounts.<id>`, or `channels.<platform>`.
    pub path: String,
    pub common: AccountCommon,
    /// In the order of [`Descriptor::all_tokens`].
    pub tokens: Vec<Option<Secret>>,
    /// Who is heard in rooms whose entries don't say.
    pub room_senders: Option<Vec<String>>,
    /// The entries of the outermost map of rooms, by id or `"*"`.
    pub rooms: IndexMap<String, RoomEntry>,
    /// Keys of its platform's own that the gateway's adapter needs, as the descriptor has read them.
    pub options: serde_json::Value,
    /// The keys that it takes from its platform's section.
    pub(crate) inherited: Vec<String>,
}

impl BotAccount {
    pub fn bot_id(&self) -> BotId {
        BotId::new(self.platform.name, &self.id)
    }

    /// Its platform's key under `channels`, which may be the platform's other name.
    pub fn section(&self) -> &str {
        self.path.split('.').nth(1).unwrap_or(self.platform.name)
    }

    /// The config path that a key came from. For an unset key, it is where to set it.
    pub fn path_of(&self, key: &str) -> String {
        match self.inherited.iter().any(|inherited| inherited == key) {
            true => format!("channels.{}.{key}", self.section()),
            false => format!("{}.{key}", self.path),
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.common.is_enabled()
    }

    /// The config path of its outermost map of rooms.
    pub fn rooms_path(&self) -> String {
        self.path_of(self.platform.outer_map())
    }

    /// The server that a room is probably in: the one that lists it, or else the first.
    pub fn likely_server(&self, room: &str) -> Option<&str> {
        let listing = self.rooms.iter().find(|(_, server)| server.children.contains_key(room));
        listing.or(self.rooms.first()).filter(|_| self.platform.has_servers()).map(|(id, _)| id.as_str())
    }

    /// Every room entry, each before those inside it.
    pub fn room_entries(&self) -> impl Iterator<Item = &RoomEntry> {
        self.rooms.values().flat_map(|outer| [outer].into_iter().chain(outer.children.values()))
    }

    /// Which parts of an answer in this room are sent as replies.
    pub fn reply_to_mode(&self, room: &str) -> ReplyToMode {
        let mut entries = [room, WILDCARD].into_iter().filter_map(|key| self.rooms.get(key));
        entries.find_map(|entry| entry.reply_to_mode).or(self.common.reply_to_mode).unwrap_or_default()
    }
}
