//! Finding a room's entry again. A job, a task or a queued turn remembers the config path that the entry had when it
//! began, and an edit since may have moved the entry or removed it.

use guildhall_domain::Audience;
use indexmap::{IndexMap, IndexSet};

use crate::{BotAccount, Config, Descriptor, RoomEntry, RoomTools, WILDCARD};

/// What a turn's room is in this version of the config.
#[derive(Debug, Clone, Default)]
pub struct RoomNow {
    /// The entries that cover it. There are several if it has moved to several accounts, and then all of them apply.
    pub paths: Vec<String>,
    /// If its own entry is gone: that entry's path, and the limits that it last had. They go on applying.
    pub removed: Option<(String, RoomTools)>,
}

/// The parts of an entry's config path.
struct EntryPath<'a> {
    whole: &'a str,
    /// The path of the account's outermost map of rooms.
    map: String,
    outer: &'a str,
    inner: Option<&'a str>,
}

impl<'a> EntryPath<'a> {
    fn parse(whole: &'a str, platform: &Descriptor) -> Option<Self> {
        let map = platform.outer_map();
        let (account, keys) = whole.rsplit_once(&format!(".{map}."))?;
        let (outer, inner) = platform.split_room_keys(keys);
        Some(Self { whole, map: format!("{account}.{map}"), outer, inner })
    }

    /// Whether this entry names the room at least as exactly as the old one did.
    fn replaces(&self, old: &Self) -> bool {
        let has_inner = match old.inner {
            None => true,
            Some(WILDCARD) => self.inner.is_some(),
            named => self.inner == named,
        };
        has_inner && (old.outer == WILDCARD || self.outer == old.outer)
    }
}

impl Config {
    /// The room of a turn that began under the entry at `config_path`. An empty path is no room.
    pub fn room_now(&self, config_path: &str, audience: &str) -> RoomNow {
        let Some(platform) = config_path.split('.').nth(1).map(Descriptor::own_name) else { return RoomNow::default() };
        let room = match audience.parse() {
            Ok(Audience::Room(room)) if room.platform() == platform => Some(room),
            _ => None,
        };
        let room = room.as_ref().map(|room| room.local_id());
        let old = Descriptor::rules_of(platform).and_then(|platform| EntryPath::parse(config_path, platform));
        let accounts = self.channels.accounts_on(platform);
        let covering: Vec<_> = accounts.filter_map(|account| covering_entry(account, old.as_ref()?, room)).collect();
        let is_successor = |entry: &&EntryPath| old.as_ref().is_some_and(|old| entry.replaces(old));
        let mut found: Vec<&EntryPath> = covering.iter().filter(is_successor).collect();
        let removed = found.is_empty().then(|| {
            found.extend(&covering);
            // If its last limits are not known, it gets no tools.
            let nothing = RoomTools { allow: Some(Vec::new()), deny: Vec::new() };
            (config_path.to_owned(), self.former_rooms.get(config_path).cloned().unwrap_or(nothing))
        });
        if let Some(own) = old.as_ref().and_then(|old| found.iter().copied().find(|entry| entry.map == old.map)) {
            found = vec![own];
        }
        let paths: IndexSet<&str> = found.iter().map(|entry| entry.whole).collect();
        RoomNow { paths: paths.into_iter().map(str::to_owned).collect(), removed }
    }

    /// The config path of every room entry.
    pub fn room_paths(&self) -> IndexSet<String> {
        self.channels.room_entries().map(|entry| entry.path.clone()).collect()
    }
}

/// The account's entry that covers the room now.
fn covering_entry<'a>(account: &'a BotAccount, old: &EntryPath, room: Option<&str>) -> Option<EntryPath<'a>> {
    let (outer, inner) = if account.platform.has_servers() {
        let lists_room = |(_, server): &(_, &RoomEntry)| room.is_some_and(|id| server.children.contains_key(id));
        let server = match old.outer {
            WILDCARD => account.rooms.iter().find(lists_room).map(|(key, _)| key.as_str()),
            named => Some(named),
        };
        let outer = first_of(&account.rooms, [server, None])?;
        (outer, first_of(&outer.1.children, [old.inner, room]))
    } else {
        let outer = first_of(&account.rooms, [Some(old.outer), room])?;
        (outer, old.inner.and_then(|thread| first_of(&outer.1.children, [Some(thread), None])))
    };
    let whole = &inner.unwrap_or(outer).1.path;
    Some(EntryPath { whole, map: account.rooms_path(), outer: outer.0, inner: inner.map(|(key, _)| key) })
}

/// The entry of the first id that has one, or else `*`.
fn first_of<'a>(map: &'a IndexMap<String, RoomEntry>, ids: [Option<&str>; 2]) -> Option<(&'a str, &'a RoomEntry)> {
    let mut keys = ids.into_iter().flatten().filter(|id| *id != WILDCARD).chain([WILDCARD]);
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
