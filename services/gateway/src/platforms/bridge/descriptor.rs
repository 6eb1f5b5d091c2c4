//! What every service knows of the platforms that a bridge serves: their config keys, their ids and their rules. They
//! differ only in name. The config crate compiles this file.

use guildhall_domain::{Platform, RoomPath};
use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{AccountSettings, Descriptor, Inheritance};
use crate::room_entry::{RoomCommon, RoomEntry, room_entries};
use crate::typed::typed;
use crate::{AccountCommon, AllowBots, ConfigError, PeerKind, ReplyToMode};

/// What [`is_id`] asks for, to follow the name of a field.
pub const ID_RULE: &str =
    "must be 1 to 255 printable ASCII characters, without a space, any of \"*/<>\\|`, :thread: or :topic:";

const MAX_NAME_BYTES: usize = 32;
/// Beside the API's name, these already stand before a colon in ids, targets and session keys.
const RESERVED_NAMES: &str = "agent approval channel check cron direct group heartbeat hook linked main notice owner \
    person process replay role room run subagent task user webhook workflow";
/// A descriptor lasts as long as the process does, so this bounds the memory that changing configs can take.
const MAX_NAMES: usize = 10_000;

static NAMED: Mutex<Vec<&'static Descriptor>> = Mutex::new(Vec::new());

/// The rules of every bridged platform, under no platform's name.
pub const DESCRIPTOR: Descriptor = Descriptor {
    name: "bridge",
    title: "Bridged",
    other_name: None,
    // The bridge keeps the platform's tokens, and Guildhall never sees them.
    tokens: &[],
    shared_tokens: &[],
    guides: ["", ""],
    room_maps: &["rooms"],
    server_rule: None,
    has_workspaces: false,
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
        let RoomPath { room, thread } = RoomPath::parse(id);
        is_id(room) && thread.is_none_or(is_id)
    },
    id_prefixes: &[],
    plain_id: |_| None,
    is_private_chat: |_| false,
    bots_share_message_ids: |_| true,
    is_bare_message_id: |_| false,
    read_link: |_, _| None,
    cautions: |_, _| Vec::new(),
    schema: |generator| generator.subschema_for::<BridgedPlatform>(),
    read_account: |keys, path| {
        let BridgedAccount { common, rooms } = typed(keys, path)?;
        Ok(AccountSettings { common, rooms: room_entries(rooms), ..AccountSettings::default() })
    },
};

/// Whether text can be the id of one person, room or message. What is left out has a meaning in our own ids and
/// mentions, or in lists.
pub fn is_id(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && !b"\"*/<>\\|`".contains(&byte);
    (1..=255).contains(&text.len()) && text.bytes().all(is_allowed) && RoomPath::parse(text).thread.is_none()
}

/// Whether a bridged platform may have this name.
pub fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        && name != Platform::API
        && !RESERVED_NAMES.split(' ').any(|reserved| reserved == name)
        && Descriptor::of(Descriptor::own_name(name)).is_none()
}

/// The descriptor of the platform that this section of `channels` declares.
pub(crate) fn declared(name: &str, section: &Value) -> Result<&'static Descriptor, ConfigError> {
    let invalid =
        |message: String, fix: &str| ConfigError::new("invalid-value", message, fix).at(format!("channels.{name}"));
    if section["bridge"] != true {
        let fix = "write `bridge: true`; `enabled: false` turns the platform off";
        return Err(invalid(format!("{name:?} is not built in, so only a bridge can serve it"), fix));
    }
    if !is_name(name) {
        let fix = format!("write up to 32 lower-case letters, digits and -, and none of: api {RESERVED_NAMES}");
        return Err(invalid(format!("{name:?} can't be a bridged platform's name"), &fix));
    }
    let mut named = NAMED.lock();
    if let Some(known) = named.iter().copied().find(|known| known.name == name) {
        return Ok(known);
    }
    if named.len() >= MAX_NAMES {
        return Err(invalid(format!("this process has seen {MAX_NAMES} bridged platforms"), "restart it"));
    }
    let name: &'static str = name.to_owned().leak();
    let descriptor: &'static Descriptor = Box::leak(Box::new(Descriptor { name, title: name, ..DESCRIPTOR }));
    named.push(descriptor);
    Ok(descriptor)
}

/// A platform that is not built in, under a name of your choice. Its own keys are the base of every account.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "it only describes the section; accounts are read one by one, merged over the base")]
struct BridgedPlatform {
    /// Must be true. It says that a bridge serves this platform, and that the name is not misspelt.
    bridge: bool,
    #[serde(flatten)]
    base: BridgedAccount,
    /// Bot accounts by id. With none, the platform's own keys are the account `default`.
    #[serde(default)]
    accounts: IndexMap<String, BridgedAccount>,
}

/// A bot of a bridge.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct BridgedAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// Rooms by id, or `"*"`. An entry takes what it leaves unset from `"*"`.
    rooms: IndexMap<String, BridgedRoom>,
}

/// A room of a bridged platform, and the threads under it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct BridgedRoom {
    #[serde(flatten)]
    common: RoomCommon,
    /// If set, only these user ids are heard.
    users: Option<Vec<String>>,
    /// Replaces the account's `allowBots`.
    allow_bots: Option<AllowBots>,
    /// Replaces the account's `replyToMode`.
    reply_to_mode: Option<ReplyToMode>,
}

impl From<BridgedRoom> for RoomEntry {
    fn from(BridgedRoom { common, users, allow_bots, reply_to_mode }: BridgedRoom) -> Self {
        Self { users, allow_bots, reply_to_mode, ..common.into() }
    }
}
