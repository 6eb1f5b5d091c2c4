//! Finding a room's entry again. A job, a task or a queued turn remembers the config path that the entry had when it
//! began, and an edit since may have moved the entry or removed it.

use indexmap::{IndexMap, IndexSet};

use crate::{Config, RoomTools};

const ANY: &str = "*";

/// What a turn's room is in this version of the config.
#[derive(Debug, Clone, Default)]
pub struct RoomNow {
    /// The entries that cover it. There are several if it has moved to several accounts, and then all of them apply.
    pub paths: Vec<String>,
    /// If its own entry is gone: that entry's path, and the limits that it last had. They go on applying.
    pub removed: Option<(String, RoomTools)>,
}

/// The parts of an entry's path, such as `channels.discord.guilds`, `1001` and `2001`.
struct Keys<'a> {
    map: String,
    outer: &'a str,
    inner: Option<&'a str>,
}

impl<'a> Keys<'a> {
    fn parse(path: &'a str, map: &str, inner_map: &str) -> Option<Self> {
        let (account, keys) = path.rsplit_once(&format!(".{map}."))?;
        let (outer, inner) = keys.split_once(&format!(".{inner_map}.")).map_or((keys, None), |(a, b)| (a, Some(b)));
        Some(Self { map: format!("{account}.{map}"), outer, inner })
    }

    fn path(&self, inner_map: &str) -> String {
        let inner = self.inner.map(|key| format!(".{inner_map}.{key}")).unwrap_or_default();
        format!("{}.{}{inner}", self.map, self.outer)
    }

    /// Whether this entry names the room at least as closely as the other did.
    fn takes_the_place_of(&self, old: &Self) -> bool {
        let has_inner = match old.inner {
            None => true,
            Some(ANY) => self.inner.is_some(),
            named => self.inner == named,
        };
        has_inner && (old.outer == ANY || self.outer == old.outer)
    }
}

impl Config {
    /// The room of a turn that began under the entry at `config_path`. An empty path is no room.
    pub fn room_now(&self, config_path: &str, audience: &str) -> RoomNow {
        let Some(platform) = config_path.split('.').nth(1) else { return RoomNow::default() };
        let room = audience.strip_prefix("room:").and_then(|name| name.strip_prefix(platform)?.strip_prefix(':'));
        let (map, inner_map) = match platform {
            "discord" => ("guilds", "channels"),
            "telegram" => ("groups", "topics"),
            _ => ("channels", "threads"),
        };
        let old = Keys::parse(config_path, map, inner_map);
        let covering = old.as_ref().map(|old| self.covering(platform, old, room)).unwrap_or_default();
        let is_successor = |keys: &&Keys| old.as_ref().is_some_and(|old| keys.takes_the_place_of(old));
        let mut found: Vec<&Keys> = covering.iter().filter(is_successor).collect();
        let removed = found.is_empty().then(|| {
            found.extend(&covering);
            // Limits that can't be known are not taken to be none.
            let nothing = RoomTools { allow: Some(Vec::new()), deny: Vec::new() };
            (config_path.to_owned(), self.former_rooms.get(config_path).cloned().unwrap_or(nothing))
        });
        if let Some(own) = old.as_ref().and_then(|old| found.iter().copied().find(|keys| keys.map == old.map)) {
            found = vec![own];
        }
        let paths: IndexSet<String> = found.iter().map(|keys| keys.path(inner_map)).collect();
        RoomNow { paths: paths.into_iter().collect(), removed }
    }

    /// In each of the platform's accounts, the entry that covers the room now.
    fn covering<'a>(&'a self, platform: &str, old: &Keys, room: Option<&str>) -> Vec<Keys<'a>> {
        let (outer, channels) = (Some(old.outer), &self.channels);
        match platform {
            "discord" => {
                let entries = channels.discord_accounts().iter().filter_map(|account| {
                    let guilds = &account.settings.guilds;
                    let lists_room =
                        || guilds.iter().find(|(_, it)| room.is_some_and(|id| it.channels.contains_key(id)));
                    let server = if old.outer == ANY { lists_room().map(|(key, _)| key.as_str()) } else { outer };
                    let (outer, guild) = first_of(guilds, [server, None])?;
                    let inner = first_of(&guild.channels, [old.inner, room]).map(|(key, _)| key);
                    Some(Keys { map: account.path_of("guilds"), outer, inner })
                });
                entries.collect()
            }
            "telegram" => {
                let entries = channels.telegram_accounts().iter().filter_map(|account| {
                    let (outer, group) = first_of(&account.settings.groups, [outer, room])?;
                    let inner = old.inner.and_then(|_| first_of(&group.topics, [old.inner, None])).map(|(key, _)| key);
                    Some(Keys { map: account.path_of("groups"), outer, inner })
                });
                entries.collect()
            }
            _ => {
                let entries = channels.slack_accounts().iter().filter_map(|account| {
                    let (outer, _) = first_of(&account.settings.channels, [outer, room])?;
                    Some(Keys { map: account.path_of("channels"), outer, inner: None })
                });
                entries.collect()
            }
        }
    }

    /// The config path of every room entry.
    pub fn room_paths(&self) -> IndexSet<String> {
        let mut paths = IndexSet::new();
        let mut add = |path: String, inner_map: &str, inner: Vec<&String>| {
            paths.extend(inner.into_iter().map(|key| format!("{path}.{inner_map}.{key}")));
            paths.insert(path);
        };
        for account in self.channels.discord_accounts() {
            for (key, guild) in &account.settings.guilds {
                add(format!("{}.{key}", account.path_of("guilds")), "channels", guild.channels.keys().collect());
            }
        }
        for account in self.channels.telegram_accounts() {
            for (key, group) in &account.settings.groups {
                add(format!("{}.{key}", account.path_of("groups")), "topics", group.topics.keys().collect());
            }
        }
        for account in self.channels.slack_accounts() {
            for key in account.settings.channels.keys() {
                add(format!("{}.{key}", account.path_of("channels")), "", Vec::new());
            }
        }
        paths
    }
}

/// The entry of the first id that has one, or else `*`.
fn first_of<'a, T>(map: &'a IndexMap<String, T>, ids: [Option<&str>; 2]) -> Option<(&'a str, &'a T)> {
    let mut keys = ids.into_iter().flatten().filter(|id| *id != ANY).chain([ANY]);
    keys.find_map(|id| map.get_key_value(id)).map(|(key, entry)| (key.as_str(), entry))
}

#[cfg(test)]
mod tests {
    use crate::{Document, Env};

    /// The entries that apply, each without `channels.`, and whether the old one counts as removed.
    fn found(channels: &str, path: &str, room: &str) -> (String, bool) {
        let config = Document::parse(&format!("{{channels: {{{channels}}}}}"), &Env::default()).unwrap().config;
        let now = config.room_now(&format!("channels.{path}"), &format!("room:{room}"));
        let paths: Vec<_> = now.paths.iter().map(|it| it.trim_start_matches("channels.")).collect();
        (paths.join(" "), now.removed.is_some())
    }

    #[test]
    fn a_room_is_found_wherever_its_entry_has_gone() {
        let (named, any) = ("discord.guilds.1.channels.2", "discord.guilds.*.channels.*");
        for (guilds, old, now, is_removed) in [
            ("{'1': {channels: {'2': {}, '*': {}}}}", named, named, false),
            ("{'1': {channels: {'2': {}}}}", "discord.guilds.1", named, false),
            ("{'1': {channels: {'2': {}}}, '*': {channels: {'*': {}}}}", any, named, false),
            ("{'*': {channels: {'*': {}}}}", any, any, false),
            ("{'1': {channels: {'*': {}}}}", named, "discord.guilds.1.channels.*", true),
            ("{}", named, "", true),
        ] {
            assert_eq!(found(&format!("discord: {{guilds: {guilds}}}"), old, "discord:2"), (now.into(), is_removed));
        }
        let split = "telegram: {accounts: {a: {groups: {'-1': {topics: {'7': {}}}}}, b: {groups: {'*': {}}}}}";
        let topic = found(split, "telegram.groups.-1.topics.7", "telegram:-1");
        assert_eq!(topic, ("telegram.accounts.a.groups.-1.topics.7".into(), false));
        let both = "slack: {accounts: {a: {channels: {C1: {}}}, b: {channels: {C1: {}}}}}";
        let (a, b) = ("slack.accounts.a.channels.C1", "slack.accounts.b.channels.C1");
        assert_eq!(found(both, "slack.channels.*", "slack:C1").0, format!("{a} {b}"));
        assert_eq!(found(both, b, "slack:C1").0, b);
    }
}
