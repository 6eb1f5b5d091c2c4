//! Finding a room in an account's config, by each platform's own rules.

use guildhall_config::{AllowBots, DiscordAccount, GroupPolicy, SlackAccount, TelegramAccount, TelegramRoom};
use guildhall_proto::common::Event;
use indexmap::IndexMap;

use super::bots::Bot;
use super::steps::{Refused, Steps};

const ANY: &str = "*";

/// One config entry that covers a room: a server, channel, group or topic.
#[derive(Default)]
pub(crate) struct Entry<'a> {
    key: &'a str,
    /// A Discord channel's key within its server, or a Telegram topic's within its group.
    inner_key: Option<&'a str>,
    enabled: Option<bool>,
    group_policy: Option<GroupPolicy>,
    pub require_mention: Option<bool>,
    auto_thread: Option<bool>,
    agents: Option<&'a [String]>,
    pub users: Option<&'a [String]>,
    pub roles: Option<&'a [String]>,
    pub allow_bots: Option<AllowBots>,
}

/// A room as one account sees it. A private conversation is a room with no entries.
pub(crate) struct Room<'a> {
    pub bot: Bot<'a>,
    /// Most specific first: each takes what it leaves unset from the next.
    entries: Vec<Entry<'a>>,
}

impl<'a> Room<'a> {
    pub fn private(bot: Bot<'a>) -> Self {
        Self { bot, entries: Vec::new() }
    }

    /// The room of an event, if the account hears it.
    pub fn enter(bot: Bot<'a>, event: &Event, steps: &mut Steps) -> Result<Self, Refused> {
        let mut room = Self::private(bot);
        match bot {
            Bot::Discord(account) => room.enter_discord(&account.settings, event, steps)?,
            Bot::Telegram(account) => room.enter_telegram(&account.settings, event, steps)?,
            Bot::Slack(account) => room.enter_slack(&account.settings, event, steps)?,
        }
        if room.get(|entry| entry.enabled) == Some(false) {
            let rule = if matches!(bot, Bot::Telegram(_)) { "group" } else { "channel" };
            return Err(steps.refuse(rule, "room-disabled", || {
                let path = room.path_of("enabled", |entry| entry.enabled);
                (path.clone(), "the room is switched off".to_owned(), format!("remove {path}, or set it to true"))
            }));
        }
        Ok(room)
    }

    pub fn get<T>(&self, setting: impl Fn(&Entry<'a>) -> Option<T>) -> Option<T> {
        self.entries.iter().find_map(setting)
    }

    /// Where a setting comes from; if no entry has it, where to set it for this room.
    pub fn path_of<T>(&self, key: &str, setting: impl Fn(&Entry<'a>) -> Option<T>) -> String {
        match self.entries.iter().find(|entry| setting(entry).is_some()).or(self.entries.first()) {
            Some(entry) => format!("{}.{key}", self.entry_path(entry)),
            None => self.bot.path_of(key),
        }
    }

    /// The path of the most specific entry. Empty when there is none.
    pub fn config_path(&self) -> String {
        self.entries.first().map(|entry| self.entry_path(entry)).unwrap_or_default()
    }

    /// Whether the account lists this room or its server by id, and so is taken to be in it.
    pub fn is_named(&self) -> bool {
        let is_discord = matches!(self.bot, Bot::Discord(_));
        self.entries
            .iter()
            .any(|entry| entry.key != ANY || (is_discord && entry.inner_key.is_some_and(|key| key != ANY)))
    }

    pub fn requires_mention(&self) -> bool {
        self.get(|entry| entry.require_mention).or(self.bot.common().require_mention).unwrap_or(true)
    }

    pub fn mention_path(&self) -> String {
        match (self.get(|entry| entry.require_mention), self.bot.common().require_mention) {
            (None, Some(_)) => self.bot.path_of("requireMention"),
            _ => self.path_of("requireMention", |entry| entry.require_mention),
        }
    }

    pub fn agents(&self) -> &'a [String] {
        self.get(|entry| entry.agents).unwrap_or_default()
    }

    pub fn agents_path(&self) -> String {
        self.path_of("agents", |entry| entry.agents)
    }

    pub fn opens_threads(&self) -> bool {
        self.get(|entry| entry.auto_thread) == Some(true)
    }

    pub fn policy(&self) -> GroupPolicy {
        self.get(|entry| entry.group_policy).unwrap_or(self.bot.common().group_policy)
    }

    fn entry_path(&self, entry: &Entry) -> String {
        let inner_map = if matches!(self.bot, Bot::Discord(_)) { "channels" } else { "topics" };
        match entry.inner_key {
            Some(inner_key) => format!("{}.{}.{inner_map}.{inner_key}", self.bot.rooms_path(), entry.key),
            None => format!("{}.{}", self.bot.rooms_path(), entry.key),
        }
    }

    fn check_policy(&self, steps: &mut Steps) -> Result<(), Refused> {
        let path = || match self.get(|entry| entry.group_policy) {
            Some(_) => self.path_of("groupPolicy", |entry| entry.group_policy),
            None => self.bot.path_of("groupPolicy"),
        };
        let detail = match self.policy() {
            GroupPolicy::Allowlist => "only listed rooms are heard",
            GroupPolicy::Open => "rooms are open",
            GroupPolicy::Disabled => {
                return Err(steps.refuse("group-policy", "rooms-disabled", || {
                    (path(), "groupPolicy is \"disabled\"".to_owned(), format!("set {} to \"allowlist\"", path()))
                }));
            }
        };
        steps.pass("group-policy", || (path(), detail.to_owned()));
        Ok(())
    }

    fn pass_listed(&self, rule: &str, id: &str, steps: &mut Steps) {
        steps.pass(rule, || (self.config_path(), format!("{rule} {id} is covered by this entry")));
    }

    fn enter_discord(&mut self, account: &'a DiscordAccount, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
        self.check_policy(steps)?;
        let Some((key, guild)) = first_listed(&account.guilds, &[&event.guild_id, ANY]) else {
            if account.guilds.is_empty() && self.policy() == GroupPolicy::Open {
                return Ok(());
            }
            return Err(unlisted("guild", "guild-not-listed", &event.guild_id, || self.bot.rooms_path(), steps));
        };
        self.entries.push(Entry {
            key,
            require_mention: guild.require_mention,
            agents: guild.agents.as_deref(),
            users: guild.users.as_deref(),
            roles: guild.roles.as_deref(),
            ..Entry::default()
        });
        self.pass_listed("guild", &event.guild_id, steps);
        if guild.channels.is_empty() {
            return Ok(());
        }
        let Some((inner_key, channel)) = first_listed(&guild.channels, &[event.peer_id(), event.room_id(), ANY]) else {
            let map = || format!("{}.channels", self.config_path());
            return Err(unlisted("channel", "room-not-listed", event.room_id(), map, steps));
        };
        let entry = Entry {
            key,
            inner_key: Some(inner_key),
            enabled: channel.enabled,
            require_mention: channel.require_mention,
            auto_thread: channel.auto_thread,
            agents: channel.agents.as_deref(),
            users: channel.users.as_deref(),
            roles: channel.roles.as_deref(),
            ..Entry::default()
        };
        self.entries.insert(0, entry);
        self.pass_listed("channel", event.room_id(), steps);
        Ok(())
    }

    fn enter_telegram(
        &mut self,
        account: &'a TelegramAccount,
        event: &Event,
        steps: &mut Steps,
    ) -> Result<(), Refused> {
        if let Some((key, group)) = first_listed(&account.groups, &[event.room_id(), ANY]) {
            let topic = event.peer_id().split_once(":topic:").map(|(_, number)| number);
            let topics = topic.into_iter().flat_map(|number| [number, ANY]);
            let topics = topics.filter_map(|number| group.topics.get_key_value(number));
            self.entries.extend(topics.map(|(inner_key, topic)| telegram_entry(key, Some(inner_key), topic)));
            self.entries.push(telegram_entry(key, None, &group.room));
            // A listed group takes this one setting from "*".
            if let Some(any) = account.groups.get(ANY).filter(|_| key != ANY) {
                self.entries.push(Entry { key: ANY, require_mention: any.room.require_mention, ..Entry::default() });
            }
        }
        self.check_policy(steps)?;
        if !self.entries.is_empty() {
            self.pass_listed("group", event.room_id(), steps);
        } else if !account.groups.is_empty() || self.policy() == GroupPolicy::Allowlist {
            return Err(unlisted("group", "room-not-listed", event.room_id(), || self.bot.rooms_path(), steps));
        }
        Ok(())
    }

    fn enter_slack(&mut self, account: &'a SlackAccount, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
        self.check_policy(steps)?;
        let channels = [event.room_id(), ANY].into_iter().filter_map(|id| account.channels.get_key_value(id));
        self.entries.extend(channels.map(|(key, channel)| Entry {
            key,
            enabled: channel.enabled,
            require_mention: channel.require_mention,
            agents: channel.agents.as_deref(),
            users: channel.users.as_deref(),
            allow_bots: channel.allow_bots,
            ..Entry::default()
        }));
        if !self.entries.is_empty() {
            self.pass_listed("channel", event.room_id(), steps);
        } else if self.policy() == GroupPolicy::Allowlist {
            return Err(unlisted("channel", "room-not-listed", event.room_id(), || self.bot.rooms_path(), steps));
        }
        Ok(())
    }
}

fn first_listed<'a, T>(map: &'a IndexMap<String, T>, ids: &[&str]) -> Option<(&'a str, &'a T)> {
    ids.iter().find_map(|id| map.get_key_value(*id)).map(|(key, entry)| (key.as_str(), entry))
}

fn unlisted(rule: &str, reason: &'static str, id: &str, map: impl FnOnce() -> String, steps: &mut Steps) -> Refused {
    steps.refuse(rule, reason, || {
        let map = map();
        let fix = format!("add {id:?}: {{}} to {map}, or \"*\": {{}} for every other {rule}");
        (map, format!("{rule} {id:?} is not listed"), fix)
    })
}

fn telegram_entry<'a>(key: &'a str, inner_key: Option<&'a str>, room: &'a TelegramRoom) -> Entry<'a> {
    Entry {
        key,
        inner_key,
        enabled: room.enabled,
        group_policy: room.group_policy,
        require_mention: room.require_mention,
        agents: room.agents.as_deref(),
        users: room.allow_from.as_deref(),
        ..Entry::default()
    }
}
