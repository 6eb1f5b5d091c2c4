//! Finding a room in an account's config. What differs between platforms comes from the account's descriptor.

use guildhall_config::{AllowBots, BotAccount, GroupPolicy, Inheritance, RoomEntry, WILDCARD};
use guildhall_domain::Reason;
use guildhall_proto::common::Event;
use indexmap::IndexMap;

use super::steps::{Refused, Steps};

/// A room as one account sees it. A private conversation is a room with no entries.
pub(crate) struct Room<'a> {
    pub bot: &'a BotAccount,
    /// The entries that cover it, most specific first. Each takes what it leaves unset from the next.
    entries: Vec<&'a RoomEntry>,
    /// One more entry, which gives only its `requireMention`.
    mention_fallback: Option<&'a RoomEntry>,
    is_named: bool,
}

impl<'a> Room<'a> {
    pub fn private(bot: &'a BotAccount) -> Self {
        Self { bot, entries: Vec::new(), mention_fallback: None, is_named: false }
    }

    /// The room of an event, if the account hears it.
    pub fn enter(bot: &'a BotAccount, event: &Event, steps: &mut Steps) -> Result<Self, Refused> {
        let mut room = Self::private(bot);
        match bot.platform.server_rule {
            Some(rule) => room.find_in_server(rule, event, steps)?,
            None => room.find(event, steps)?,
        }
        if room.get(|entry| entry.enabled) == Some(false) {
            return Err(steps.refuse(bot.platform.room_word(), Reason::RoomDisabled, || {
                let path = room.path_of("enabled", |entry| entry.enabled);
                (path.clone(), "the room is switched off".to_owned(), format!("remove {path}, or set it to true"))
            }));
        }
        Ok(room)
    }

    /// The path of the most specific entry. Empty when there is none.
    pub fn config_path(&self) -> String {
        self.entries.first().map(|entry| entry.path.clone()).unwrap_or_default()
    }

    /// Whether the account lists this room or its server by id. If so, the bot is assumed to be in the room.
    pub fn is_named(&self) -> bool {
        self.is_named
    }

    pub fn requires_mention(&self) -> bool {
        self.mention_setting().unwrap_or(true)
    }

    /// `requireMention`, if the config sets it for this room.
    pub fn mention_setting(&self) -> Option<bool> {
        self.mention_entry().and_then(|entry| entry.require_mention).or(self.bot.common.require_mention)
    }

    pub fn mention_path(&self) -> String {
        let where_to_set = self.entries.first().copied().filter(|_| self.bot.common.require_mention.is_none());
        self.path_in(self.mention_entry().or(where_to_set), "requireMention")
    }

    pub fn agents(&self) -> &'a [String] {
        self.get(|entry| entry.agents.as_deref()).unwrap_or_default()
    }

    pub fn agents_path(&self) -> String {
        self.path_of("agents", |entry| entry.agents.as_ref())
    }

    pub fn users(&self) -> Option<&'a [String]> {
        self.get(|entry| entry.users.as_deref())
    }

    pub fn users_path(&self) -> String {
        self.path_of(self.bot.platform.senders_key, |entry| entry.users.as_ref())
    }

    pub fn roles(&self) -> Option<&'a [String]> {
        self.get(|entry| entry.roles.as_deref())
    }

    pub fn roles_path(&self) -> String {
        self.path_of("roles", |entry| entry.roles.as_ref())
    }

    pub fn allow_bots(&self) -> AllowBots {
        self.get(|entry| entry.allow_bots).or(self.bot.common.allow_bots).unwrap_or(AllowBots::Flag(false))
    }

    pub fn allow_bots_path(&self) -> String {
        self.path_in(self.entry_with(|entry| entry.allow_bots), "allowBots")
    }

    pub fn opens_threads(&self) -> bool {
        self.get(|entry| entry.auto_thread) == Some(true)
    }

    pub fn policy(&self) -> GroupPolicy {
        self.get(|entry| entry.group_policy).unwrap_or(self.bot.common.group_policy)
    }

    fn get<T>(&self, setting: impl Fn(&'a RoomEntry) -> Option<T>) -> Option<T> {
        self.entries.iter().copied().find_map(setting)
    }

    fn entry_with<T>(&self, setting: impl Fn(&'a RoomEntry) -> Option<T>) -> Option<&'a RoomEntry> {
        self.entries.iter().copied().find(|entry| setting(entry).is_some())
    }

    fn mention_entry(&self) -> Option<&'a RoomEntry> {
        self.entries.iter().copied().chain(self.mention_fallback).find(|entry| entry.require_mention.is_some())
    }

    /// Where a setting comes from. If no entry has it, this is where to set it for this room.
    fn path_of<T>(&self, key: &str, setting: impl Fn(&'a RoomEntry) -> Option<T>) -> String {
        self.path_in(self.entry_with(setting).or(self.entries.first().copied()), key)
    }

    /// The path of a key in this entry, or in the account if there is no entry.
    fn path_in(&self, entry: Option<&RoomEntry>, key: &str) -> String {
        entry.map_or_else(|| self.bot.path_of(key), |entry| format!("{}.{key}", entry.path))
    }

    fn check_policy(&self, steps: &mut Steps) -> Result<(), Refused> {
        let path = || self.path_in(self.entry_with(|entry| entry.group_policy), "groupPolicy");
        let detail = match self.policy() {
            GroupPolicy::Allowlist => "only listed rooms are heard",
            GroupPolicy::Open => "rooms are open",
            GroupPolicy::Disabled => {
                return Err(steps.refuse("group-policy", Reason::RoomsDisabled, || {
                    (path(), "groupPolicy is \"disabled\"".to_owned(), format!("set {} to \"allowlist\"", path()))
                }));
            }
        };
        steps.pass("group-policy", || (path(), detail.to_owned()));
        Ok(())
    }

    fn hears_unlisted(&self) -> bool {
        self.policy() == GroupPolicy::Open && (self.bot.rooms.is_empty() || !self.bot.platform.listing_closes_the_rest)
    }

    /// Adds the entry of the first id that has one, or else `"*"`, as the most specific so far.
    fn add_entry(&mut self, map: &'a IndexMap<String, RoomEntry>, ids: &[&str]) -> Option<&'a RoomEntry> {
        let (key, entry) = ids.iter().chain([&WILDCARD]).find_map(|id| map.get_key_value(*id))?;
        self.is_named |= key != WILDCARD;
        self.entries.insert(0, entry);
        Some(entry)
    }

    /// The server must be listed. So must the room, if that server lists any.
    fn find_in_server(&mut self, server_rule: &str, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
        let (bot, room_word) = (self.bot, self.bot.platform.room_word());
        self.check_policy(steps)?;
        let Some(server) = self.add_entry(&bot.rooms, &[&event.guild_id]) else {
            if self.hears_unlisted() {
                return Ok(());
            }
            let words = || unlisted("server", &event.guild_id, bot.rooms_path());
            return Err(steps.refuse(server_rule, Reason::ServerNotListed, words));
        };
        steps.pass(server_rule, || self.listed("server", &event.guild_id));
        if server.children.is_empty() {
            return Ok(());
        }
        if self.add_entry(&server.children, &[event.peer_id(), event.room_id()]).is_none() {
            let words =
                || unlisted(room_word, event.room_id(), format!("{}.{}", server.path, bot.platform.inner_map()));
            return Err(steps.refuse(room_word, Reason::RoomNotListed, words));
        }
        steps.pass(room_word, || self.listed(room_word, event.room_id()));
        Ok(())
    }

    /// For a platform with no servers. An entry may set its own policy, so the entries are found first.
    fn find(&mut self, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
        let (bot, room_word) = (self.bot, self.bot.platform.room_word());
        if let Some(room) = self.add_entry(&bot.rooms, &[event.room_id()]) {
            let thread = bot.platform.listable_thread(event.peer_id());
            let keys = thread.into_iter().flat_map(|(_, thread)| [thread, WILDCARD]);
            self.entries.splice(0..0, keys.filter_map(|key| room.children.get(key)));
            let wildcard = bot.rooms.get(WILDCARD).filter(|_| self.is_named);
            match bot.platform.from_wildcard {
                Inheritance::Nothing => {}
                Inheritance::RequireMention => self.mention_fallback = wildcard,
                Inheritance::Everything => self.entries.extend(wildcard),
            }
        }
        self.check_policy(steps)?;
        if !self.entries.is_empty() {
            steps.pass(room_word, || self.listed(room_word, event.room_id()));
        } else if !self.hears_unlisted() {
            let words = || {
                let (path, detail, fix) = unlisted(room_word, event.room_id(), bot.rooms_path());
                // An empty entry would hear nobody where a room also needs a list of senders.
                let is_enough = bot.platform.account_senders_key.is_none()
                    || bot.room_senders.is_some()
                    || !bot.common.allow_from.is_empty();
                let (platform, account, room) = (bot.platform.name, &bot.id, event.room_id());
                let command = format!("run `guildhall channels add {platform} --account {account} --room {room}`");
                (path, detail, if is_enough { fix } else { command })
            };
            return Err(steps.refuse(room_word, Reason::RoomNotListed, words));
        }
        Ok(())
    }

    fn listed(&self, word: &str, id: &str) -> (String, String) {
        (self.config_path(), format!("{word} {id} is covered by this entry"))
    }
}

fn unlisted(word: &str, id: &str, map_path: String) -> (String, String, String) {
    let fix = format!("add {id:?}: {{}} to {map_path}, or \"*\": {{}} for every other {word}");
    (map_path, format!("{word} {id:?} is not listed"), fix)
}
