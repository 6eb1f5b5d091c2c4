//! The chat platforms. Each is a folder of the gateway, and every service reads that folder's descriptor.
//!
//! The descriptors are compiled here, and not in the gateway, because the config can't be parsed without them.

use guildhall_domain::{InvalidRecipient, Platform, Recipient, RoomPath, is_plain_id};
use guildhall_proto::common::Address;
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use crate::room_entry::RoomEntry;
use crate::{AccountCommon, ConfigError, PeerKind, Secret};

#[path = "../../../gateway/src/platforms/bridge/descriptor.rs"]
pub mod bridge;
#[path = "../../../gateway/src/platforms/discord/descriptor.rs"]
pub mod discord;
#[path = "../../../gateway/src/platforms/feishu/descriptor.rs"]
pub mod feishu;
#[path = "../../../gateway/src/platforms/slack/descriptor.rs"]
pub mod slack;
#[path = "../../../gateway/src/platforms/telegram/descriptor.rs"]
pub mod telegram;
#[path = "../../../gateway/src/platforms/whatsapp/descriptor.rs"]
pub mod whatsapp;

/// The built-in platforms, in the order in which they are listed for people. A config may add bridged ones, so
/// [`Channels::platforms`](crate::Channels::platforms) has all of a team's.
pub const PLATFORMS: &[&Descriptor] =
    &[&discord::DESCRIPTOR, &telegram::DESCRIPTOR, &slack::DESCRIPTOR, &feishu::DESCRIPTOR, &whatsapp::DESCRIPTOR];

/// The platform that messages use in examples, as in `<name>:42`.
pub const EXAMPLE_PLATFORM: &str = PLATFORMS[0].name;

/// All that the services need to know of a platform, short of talking to it.
#[derive(Debug)]
pub struct Descriptor {
    /// Its key under `channels`, and the first part of its ids.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    pub other_name: Option<OtherName>,
    /// Each token's config key, and the variable that the account `default` falls back on.
    pub tokens: &'static [(&'static str, &'static str)],
    /// The same for tokens that several bots may have in common. Every account inherits these, and falls back likewise.
    pub shared_tokens: &'static [(&'static str, &'static str)],
    /// How a person makes a bot and gets its tokens, as Markdown, in the order of `Language::ALL`.
    pub guides: [&'static str; 2],

    /// The config keys of its maps of rooms, from the outermost: servers and their rooms, or rooms and their threads.
    pub room_maps: &'static [&'static str],
    /// Set if its rooms are in servers, whose members have roles. It names the rule that checks the server.
    pub server_rule: Option<&'static str>,
    /// Whether its messages name a workspace, which a binding's `teamId` can match.
    pub has_workspaces: bool,
    /// The kind of peer that a room is. It is also the platform's word for a room.
    pub room_kind: PeerKind,
    /// Its word for a thread, which is also written in a thread's id: `<room>:<word>:<thread>`.
    pub thread_word: &'static str,
    /// Whether its threads are lasting topics that many conversations share, and not one for each message.
    pub has_topics: bool,
    /// Whether a thread is addressed as a room of its own.
    pub threads_are_rooms: bool,
    /// What a room with an entry of its own takes from the entry `"*"` beside it.
    pub from_wildcard: Inheritance,
    /// Whether an account hears only the rooms that it lists, once it lists any, even if `groupPolicy` is `open`.
    pub listing_closes_the_rest: bool,
    /// Whether a bot needs no mention in a thread that it has written in.
    pub follows_own_threads: bool,
    /// How many messages of a room an agent gets as context, unless the config says.
    pub default_history_limit: u32,

    /// The key of a room's entry that lists who is heard there.
    pub senders_key: &'static str,
    /// Set if a room hears only listed senders. It is the account's key for rooms that list none of their own.
    pub account_senders_key: Option<&'static str>,
    /// Whether the platform's own `allowFrom` applies to an account that writes `"*"` in its list.
    pub caps_account_wildcard: bool,

    /// Whether text has the form of one of its ids, and so is not a name.
    pub is_id: fn(&str) -> bool,
    /// Where people write a person's id in several ways, as they do a phone number: the one form that events have.
    pub plain_id: fn(&str) -> Option<String>,
    /// Short forms of its name that people write before an id.
    pub id_prefixes: &'static [&'static str],
    /// Whether a conversation's id is also that of the one person in it.
    pub is_private_chat: fn(&str) -> bool,
    /// Whether all bots know a message in this conversation by the same id.
    pub bots_share_message_ids: fn(&str) -> bool,
    /// Whether this text is a whole message id, which people may paste with no platform before it.
    pub is_bare_message_id: fn(&str) -> bool,
    /// The message that a link leads to, given the link's host and the segments of its path.
    pub read_link: fn(&str, &[&str]) -> Option<LinkedMessage>,

    /// What lint says of an account, beyond the checks that all platforms share.
    pub cautions: fn(&crate::Config, &crate::BotAccount) -> Vec<Caution>,

    /// The JSON Schema of its section of the config.
    pub(crate) schema: fn(&mut SchemaGenerator) -> Schema,
    /// Reads one account's keys, found at this config path, into the shape that all platforms share.
    pub(crate) read_account: fn(&Value, &str) -> Result<AccountSettings, ConfigError>,
}

/// The same platform under another brand, on servers of its own. People may write this name in place of the first.
#[derive(Debug, Clone, Copy)]
pub struct OtherName {
    pub name: &'static str,
    pub title: &'static str,
    /// The `apiUrl` of the accounts in a section of this name, unless they have another.
    pub api_url: &'static str,
}

/// A warning about a platform's own keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caution {
    pub code: &'static str,
    pub config_path: String,
    pub message: String,
    pub fix: String,
}

/// Which unset keys one room entry takes from another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    Nothing,
    RequireMention,
    Everything,
}

/// The message that a link leads to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkedMessage {
    /// Its id, without the platform's name.
    Id(String),
    /// The link gives the room's public name. The message's id is `<room id>:<number>`.
    InNamedRoom { room_name: String, number: String },
}

/// What a platform's descriptor reads from an account's keys.
#[derive(Debug, Default)]
pub(crate) struct AccountSettings {
    pub common: AccountCommon,
    pub tokens: Vec<Option<Secret>>,
    pub room_senders: Option<Vec<String>>,
    pub rooms: IndexMap<String, RoomEntry>,
    pub options: Value,
}

impl Descriptor {
    pub fn of(name: &str) -> Option<&'static Self> {
        PLATFORMS.iter().copied().find(|platform| platform.name == name)
    }

    /// The name that the services know a platform by, for either of the names that a person may write.
    pub fn own_name(written: &str) -> &str {
        let is_it = |platform: &&&Self| platform.other_name.is_some_and(|other| other.name == written);
        PLATFORMS.iter().find(is_it).map_or(written, |platform| platform.name)
    }

    /// Each name that a person may write for it, with its title.
    pub fn brands(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        [(self.name, self.title)].into_iter().chain(self.other_name.map(|other| (other.name, other.title)))
    }

    /// The `apiUrl` that goes without saying under one of its names.
    pub fn implied_api_url(&self, written: &str) -> Option<&'static str> {
        self.other_name.filter(|other| other.name == written).map(|other| other.api_url)
    }

    /// The platforms' names for a message, such as "a, b or c".
    pub fn names() -> String {
        one_of(PLATFORMS.iter().map(|platform| platform.name))
    }

    /// The rules for a platform that a stored record names, where no config is at hand. Those of a bridged platform
    /// don't have its name.
    pub fn rules_of(name: &str) -> Option<&'static Self> {
        Self::of(name).or(bridge::is_name(name).then_some(&bridge::DESCRIPTOR))
    }

    pub fn is_bridged(&self) -> bool {
        Self::of(self.name).is_none()
    }

    /// Whether an id that a person or a model wrote is safe to hand to the platform.
    pub fn is_safe_id(&self, id: &str) -> bool {
        if self.is_bridged() { bridge::is_id(id) } else { is_plain_id(id) }
    }

    /// Reads `user:ID`, `channel:ID` or a room's bare id.
    pub fn recipient<'a>(&self, text: &'a str) -> Result<Recipient<'a>, InvalidRecipient> {
        let number = text.strip_prefix("user:").unwrap_or(text);
        match number.strip_prefix('+').filter(|digits| (self.plain_id)(number).as_deref() == Some(*digits)) {
            Some(digits) => Ok(Recipient::Person(digits)),
            None => Recipient::parse_with(text, |id| self.is_safe_id(id)),
        }
    }

    /// The id in a list's entry, which is bare or as people paste it: `<platform>:42`, `user:42`, `<@42>`.
    pub fn listed_id<'a>(&self, entry: &'a str) -> &'a str {
        let is_prefix = |prefix: &str| {
            [self.name, "user", "role"].iter().chain(self.id_prefixes).any(|known| prefix.eq_ignore_ascii_case(known))
        };
        let entry = entry.trim();
        match entry.split_once(':') {
            Some((prefix, rest)) if is_prefix(prefix) => rest,
            // Such an id may itself begin with `@` or `!`.
            _ if self.is_bridged() => entry.strip_prefix("<@").and_then(|id| id.strip_suffix('>')).unwrap_or(entry),
            _ => entry.trim_start_matches(['<', '@', '!', '&']).trim_end_matches('>'),
        }
    }

    /// On a bridged platform, ids that differ only in letter case may be two people's.
    pub fn is_same_id(&self, one: &str, other: &str) -> bool {
        one == other || (one.eq_ignore_ascii_case(other) && !self.is_bridged())
    }

    /// The titles of the platforms that pass a test, such as "A, B or C".
    pub fn titles(test: impl Fn(&Self) -> bool) -> String {
        one_of(PLATFORMS.iter().filter(|platform| test(platform)).map(|platform| platform.title))
    }

    /// Whether messages can come from here, whatever the config: it is a built-in platform, or the API.
    pub fn is_source(name: &str) -> bool {
        name == Platform::API || Self::of(name).is_some()
    }

    /// A bot's own tokens, and then the shared ones.
    pub fn all_tokens(&self) -> impl Iterator<Item = &'static (&'static str, &'static str)> + use<> {
        self.tokens.iter().chain(self.shared_tokens)
    }

    /// Whether its bots can be in rooms, and not only in private chats.
    pub fn has_rooms(&self) -> bool {
        !self.room_maps.is_empty()
    }

    pub fn has_servers(&self) -> bool {
        self.server_rule.is_some()
    }

    /// The config key of its outermost map of rooms.
    pub fn outer_map(&self) -> &'static str {
        self.room_maps.first().copied().unwrap_or_default()
    }

    /// The config key of the map inside each entry of that one. It is empty if there is none.
    pub fn inner_map(&self) -> &'static str {
        self.room_maps.get(1).copied().unwrap_or_default()
    }

    /// The two keys in `<outer>.<inner map>.<inner>`, which is how a room entry's config path ends.
    pub(crate) fn split_room_keys<'a>(&self, keys: &'a str) -> (&'a str, Option<&'a str>) {
        let both = self.room_maps.get(1).and_then(|map| keys.split_once(&format!(".{map}.")));
        both.map_or((keys, None), |(outer, inner)| (outer, Some(inner)))
    }

    /// Its word for a room, such as "channel".
    pub fn room_word(&self) -> &'static str {
        self.room_kind.as_str()
    }

    /// The peer id that events from a thread have.
    pub fn thread_peer_id(&self, room: &str, thread: &str) -> String {
        if self.threads_are_rooms { thread.to_owned() } else { format!("{room}:{}:{thread}", self.thread_word) }
    }

    /// The room, thread or private chat that an address posts in. For a room or a thread, it is its events' peer id.
    pub fn conversation_at(Address { channel, conversation_id, thread_id, .. }: &Address) -> String {
        match Self::rules_of(channel).filter(|_| !thread_id.is_empty()) {
            Some(platform) => platform.thread_peer_id(conversation_id, thread_id),
            None => conversation_id.clone(),
        }
    }

    /// The room and the thread in a peer id, if this platform's threads can have entries of their own.
    pub fn listable_thread<'a>(&self, peer_id: &'a str) -> Option<(&'a str, &'a str)> {
        let RoomPath { room, thread } = RoomPath::parse(peer_id);
        thread.filter(|_| !self.has_servers() && !self.inner_map().is_empty()).map(|thread| (room, thread))
    }
}

/// Platforms differ by name, so that a descriptor can be part of a key.
impl PartialEq for Descriptor {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Descriptor {}

impl std::hash::Hash for Descriptor {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// One platform. Its own keys are the base of every account; an account's key replaces the base's
/// whole. Tokens here belong to the account `default` alone.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields, rename = "{A}s")]
#[expect(dead_code, reason = "it only describes the section; accounts are read one by one, merged over the base")]
struct Section<A> {
    #[serde(flatten)]
    base: A,
    /// Bot accounts by id. With none, the platform's own keys are the account `default`.
    #[serde(default = "IndexMap::<String, A>::new")]
    accounts: IndexMap<String, A>,
}

/// The schema of a platform's section, whose accounts have the keys of `A`.
fn section_schema<A: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Option<Section<A>>>()
}

pub(crate) fn one_of<'a>(words: impl Iterator<Item = &'a str>) -> String {
    match words.collect::<Vec<_>>().as_slice() {
        [rest @ .., last] if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        one_or_none => one_or_none.concat(),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a host is this site, or one of its subdomains.
fn is_on(host: &str, site: &str) -> bool {
    host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
