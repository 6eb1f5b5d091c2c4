//! Bot accounts and their rooms, in one shape for every platform.

use guildhall_domain::{AccountId, BotId};
use indexmap::IndexMap;

use crate::platforms::Descriptor;
use crate::{AccountCommon, AllowBots, GroupPolicy, ReplyToMode, RoomTools, Secret};

/// A bot account, with its platform's own keys merged in.
#[derive(Debug, Clone)]
pub struct BotAccount {
    pub platform: &'static Descriptor,
    pub id: AccountId,
    /// Its config path: `channels.<platform>.accounts.<id>`, or `channels.<platform>`.
    pub path: String,
    pub common: AccountCommon,
    /// In the order of [`Descriptor::tokens`].
    pub tokens: Vec<Option<Secret>>,
    /// Who is heard in rooms whose entries don't say.
    pub room_senders: Option<Vec<String>>,
    /// The entries of the outermost map of rooms, by id or `"*"`.
    pub rooms: IndexMap<String, RoomEntry>,
    /// The keys that it takes from its platform's section.
    pub(crate) inherited: Vec<String>,
}

/// What a platform's descriptor reads from an account's keys.
#[derive(Debug, Default)]
pub(crate) struct AccountSettings {
    pub common: AccountCommon,
    pub tokens: Vec<Option<Secret>>,
    pub room_senders: Option<Vec<String>>,
    pub rooms: IndexMap<String, RoomEntry>,
}

/// The config's entry for a server, room or topic. A key that its platform lacks is unset.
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
    pub auto_thread: Option<bool>,
    /// The entries inside it, by id or `"*"`.
    pub children: IndexMap<String, RoomEntry>,
}

impl BotAccount {
    pub fn bot_id(&self) -> BotId {
        BotId::new(self.platform.name, &self.id)
    }

    /// The config path that a key came from. For an unset key, it is where to set it.
    pub fn path_of(&self, key: &str) -> String {
        match self.inherited.iter().any(|inherited| inherited == key) {
            true => format!("channels.{}.{key}", self.platform.name),
            false => format!("{}.{key}", self.path),
        }
    }

    /// Every room entry, each before those inside it.
    pub fn room_entries(&self) -> impl Iterator<Item = &RoomEntry> {
        self.rooms.values().flat_map(|outer| [outer].into_iter().chain(outer.children.values()))
    }

    /// Which parts of an answer in this room are sent as replies.
    pub fn reply_to_mode(&self, room: &str) -> ReplyToMode {
        let mut entries = [room, "*"].into_iter().filter_map(|key| self.rooms.get(key));
        entries.find_map(|entry| entry.reply_to_mode).or(self.common.reply_to_mode).unwrap_or_default()
    }
}

/// A platform's own map of rooms, in the shared shape.
pub(crate) fn room_entries<R: Into<RoomEntry>>(rooms: IndexMap<String, R>) -> IndexMap<String, RoomEntry> {
    rooms.into_iter().map(|(key, room)| (key, room.into())).collect()
}
