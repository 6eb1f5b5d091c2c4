//! The chat platforms. Each is a folder of the gateway, and every service reads that folder's descriptor.
//!
//! The descriptors are compiled here, and not in the gateway, because the config can't be parsed without them.

use serde_json::Value;

use crate::{AccountSettings, ConfigError};

#[path = "../../../gateway/src/platforms/discord/descriptor.rs"]
pub mod discord;
#[path = "../../../gateway/src/platforms/slack/descriptor.rs"]
pub mod slack;
#[path = "../../../gateway/src/platforms/telegram/descriptor.rs"]
pub mod telegram;

/// Every platform that has bots, in the order in which they are listed for people.
pub const PLATFORMS: &[&Descriptor] = &[&discord::DESCRIPTOR, &telegram::DESCRIPTOR, &slack::DESCRIPTOR];

/// All that the services need to know of a platform, short of talking to it.
#[derive(Debug)]
pub struct Descriptor {
    /// Its key under `channels`, and the first part of its ids.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    /// Each token's config key, and the variable that the account `default` falls back on.
    pub tokens: &'static [(&'static str, &'static str)],
    /// The config keys of its maps of rooms, from the outermost.
    pub room_maps: &'static [&'static str],
    /// Whether text has the form of one of its ids, and so is not a name.
    pub is_id: fn(&str) -> bool,
    /// Whether a conversation's id is also that of the one person in it.
    pub is_private_chat: fn(&str) -> bool,
    /// Whether a thread is addressed as a room of its own.
    pub threads_are_rooms: bool,
    /// Reads one account's keys, found at this config path, into the shape that all platforms share.
    pub(crate) read_account: fn(&Value, &str) -> Result<AccountSettings, ConfigError>,
}

impl Descriptor {
    pub fn of(name: &str) -> Option<&'static Self> {
        PLATFORMS.iter().copied().find(|platform| platform.name == name)
    }

    /// The platforms' names for a message, such as "a, b or c".
    pub fn names() -> String {
        let names: Vec<&str> = PLATFORMS.iter().map(|platform| platform.name).collect();
        names.split_last().map(|(last, rest)| format!("{} or {last}", rest.join(", "))).unwrap_or_default()
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
