//! What a room's entry gives to the turns in it.

use crate::{Config, RoomTools};

/// A room's settings, with what it takes from the entries around it.
#[derive(Debug, Clone, Default)]
pub struct RoomSettings<'a> {
    /// The room's tool policy, and that policy's config path.
    pub tools: Option<(String, &'a RoomTools)>,
    pub system_prompt: Option<&'a str>,
}

impl<'a> RoomSettings<'a> {
    /// Fills what is still unset from the entry at `path`.
    fn inherit(&mut self, path: &str, tools: &'a Option<RoomTools>, system_prompt: Option<&'a String>) {
        if self.tools.is_none() {
            self.tools = tools.as_ref().map(|tools| (format!("{path}.tools"), tools));
        }
        self.system_prompt = self.system_prompt.or(system_prompt.map(String::as_str));
    }
}

impl Config {
    /// The settings at a room's config path, such as `channels.discord.guilds.1001.channels.2001`.
    pub fn room(&self, config_path: &str) -> RoomSettings<'_> {
        let mut room = RoomSettings::default();
        if config_path.is_empty() {
            return room;
        }
        // The key in the map at `map_path`, and the key in that entry's `inner` map, if the path goes so deep.
        let keys = |map_path: &str, inner: &str| {
            let rest = config_path.strip_prefix(map_path)?.strip_prefix('.')?;
            Some(rest.split_once(inner).map_or((rest, None), |(outer, inner)| (outer, Some(inner))))
        };
        for account in self.channels.discord_accounts() {
            let map_path = account.path_of("guilds");
            let Some((key, channel)) = keys(&map_path, ".channels.") else { continue };
            let Some(guild) = account.settings.guilds.get(key) else { continue };
            if let Some(channel) = channel.and_then(|key| guild.channels.get(key)) {
                room.inherit(config_path, &channel.tools, channel.system_prompt.as_ref());
            }
            room.inherit(&format!("{map_path}.{key}"), &guild.tools, None);
        }
        for account in self.channels.telegram_accounts() {
            let map_path = account.path_of("groups");
            let Some((key, topic)) = keys(&map_path, ".topics.") else { continue };
            let Some(group) = account.settings.groups.get(key) else { continue };
            if let Some(topic) = topic.and_then(|key| group.topics.get(key)) {
                room.inherit(config_path, &topic.tools, topic.system_prompt.as_ref());
            }
            room.inherit(&format!("{map_path}.{key}"), &group.room.tools, group.room.system_prompt.as_ref());
        }
        for account in self.channels.slack_accounts() {
            let map_path = account.path_of("channels");
            let Some(key) = config_path.strip_prefix(&map_path).and_then(|rest| rest.strip_prefix('.')) else {
                continue;
            };
            for (key, channel) in [key, "*"].iter().filter_map(|key| account.settings.channels.get_key_value(*key)) {
                room.inherit(&format!("{map_path}.{key}"), &channel.tools, channel.system_prompt.as_ref());
            }
        }
        room
    }
}
