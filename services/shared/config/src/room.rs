//! What a room's entry gives to the turns in it.

use crate::{Config, Descriptor, Inheritance, RoomEntry, RoomTools, WILDCARD};

/// A room's settings, with what it takes from the entries around it.
#[derive(Debug, Clone, Default)]
pub struct RoomSettings<'a> {
    /// The room's tool policy, and that policy's config path.
    pub tools: Option<(String, &'a RoomTools)>,
    pub system_prompt: Option<&'a str>,
}

impl<'a> RoomSettings<'a> {
    /// Fills what is still unset from this entry.
    fn inherit(&mut self, entry: &'a RoomEntry) {
        if self.tools.is_none() {
            self.tools = entry.tools.as_ref().map(|tools| (format!("{}.tools", entry.path), tools));
        }
        self.system_prompt = self.system_prompt.or(entry.system_prompt.as_deref());
    }
}

impl Config {
    /// The settings of the room whose entry has this config path. An empty path is no room.
    pub fn room(&self, config_path: &str) -> RoomSettings<'_> {
        let mut room = RoomSettings::default();
        let platform = Descriptor::own_name(config_path.split('.').nth(1).unwrap_or_default());
        for account in self.channels.accounts_on(platform) {
            let keys = config_path.strip_prefix(&account.rooms_path()).and_then(|rest| rest.strip_prefix('.'));
            let Some(keys) = keys else { continue };
            let (outer_key, inner_key) = account.platform.split_room_keys(keys);
            let outer = account.rooms.get(outer_key);
            let inner = outer.zip(inner_key).and_then(|(outer, key)| outer.children.get(key));
            let inherits_all = account.platform.from_wildcard == Inheritance::Everything;
            let wildcard = account.rooms.get(WILDCARD).filter(|_| inherits_all);
            [inner, outer, wildcard].into_iter().flatten().for_each(|entry| room.inherit(entry));
        }
        room
    }
}
