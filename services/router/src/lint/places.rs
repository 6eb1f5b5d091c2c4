//! The places that a config tells apart.

use std::collections::HashMap;
use std::fmt;

use guildhall_config::{BindingMatch, Config, Peer, PeerKind};
use indexmap::IndexSet;

use crate::decide::PLATFORMS;

/// An id that no config lists, and so stands for every other room, server or person.
pub(super) const OTHER: &str = "9000000009";
pub(super) const ANY: &str = "*";

/// Where a message is written, and with which role. An empty field is one that the platform does not have.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub channel: &'static str,
    pub is_direct: bool,
    pub peer: String,
    pub guild: String,
    pub team: String,
    pub role: Option<String>,
}

impl Place {
    pub fn room(channel: &'static str, guild: &str, peer: &str) -> Self {
        let guild = if channel == "discord" { guild.replace(ANY, OTHER) } else { String::new() };
        Self { channel, is_direct: false, peer: peer.replace(ANY, OTHER), guild, team: String::new(), role: None }
    }

    pub fn direct(channel: &'static str, peer: &str) -> Self {
        Self { is_direct: true, guild: String::new(), ..Self::room(channel, ANY, peer) }
    }

    /// The same place, with the workspace and role that a binding asks for.
    pub fn meeting(&self, wanted: &BindingMatch, role: Option<&String>) -> Self {
        Self { team: wanted.team_id.clone().unwrap_or_default(), role: role.cloned(), ..self.clone() }
    }

    /// Whether the config gives this very room's id.
    pub fn is_listed(&self) -> bool {
        !self.peer.contains(OTHER)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named =
            |what: &str, id: &str| if id == OTHER { format!("an unlisted {what}") } else { format!("{what} {id}") };
        write!(f, "{} ", self.channel)?;
        match (self.is_direct, self.peer.split_once(":topic:")) {
            (true, _) if self.peer == OTHER => f.write_str("DMs")?,
            (true, _) => write!(f, "DMs with {}", self.peer)?,
            (_, Some((group, topic))) => write!(f, "{} of {}", named("topic", topic), named("group", group))?,
            _ if self.peer == OTHER => f.write_str("rooms that are not listed")?,
            _ => f.write_str(&named(if self.channel == "telegram" { "group" } else { "channel" }, &self.peer))?,
        }
        for (what, id) in [("server", &self.guild), ("workspace", &self.team)] {
            if !id.is_empty() && (id != OTHER || self.peer == OTHER) {
                write!(f, " of {}", named(what, id))?;
            }
        }
        self.role.iter().try_for_each(|role| write!(f, ", for role {role}"))
    }
}

/// Every place that one of these configs tells apart.
pub(super) struct Places {
    pub list: IndexSet<Place>,
    /// The Discord servers that are listed, and one that is not.
    guilds: IndexSet<String>,
    /// The server that each Discord channel is listed in.
    guild_of: HashMap<String, String>,
}

pub(super) fn all(configs: &[&Config]) -> Places {
    let mut places = Places { list: IndexSet::new(), guilds: IndexSet::new(), guild_of: HashMap::new() };
    configs.iter().for_each(|config| places.add_rooms(config));
    places.guilds.insert(OTHER.to_owned());
    for channel in PLATFORMS {
        places.list.extend([Place::room(channel, ANY, ANY), Place::direct(channel, ANY)]);
    }
    for binding in configs.iter().flat_map(|config| &config.bindings) {
        places.list.extend(places.of_binding(&binding.matches));
    }
    places
}

impl Places {
    fn add_rooms(&mut self, config: &Config) {
        // Accounts that inherit a map need it read only once.
        let mut maps = IndexSet::new();
        for account in config.channels.discord_accounts().iter().filter(|it| maps.insert(it.path_of("guilds"))) {
            for (id, guild) in &account.settings.guilds {
                self.guilds.insert(id.replace(ANY, OTHER));
                for channel in guild.channels.keys().filter(|channel| *channel != ANY) {
                    self.guild_of.insert(channel.clone(), id.replace(ANY, OTHER));
                    self.list.insert(Place::room("discord", id, channel));
                }
                self.list.insert(Place::room("discord", id, ANY));
            }
        }
        for account in config.channels.telegram_accounts().iter().filter(|it| maps.insert(it.path_of("groups"))) {
            for (id, group) in &account.settings.groups {
                self.list.insert(Place::room("telegram", "", id));
                let topics =
                    group.topics.keys().map(|topic| Place::room("telegram", "", &format!("{id}:topic:{topic}")));
                self.list.extend(topics);
            }
        }
        for account in config.channels.slack_accounts().iter().filter(|it| maps.insert(it.path_of("channels"))) {
            self.list.extend(account.settings.channels.keys().map(|id| Place::room("slack", "", id)));
        }
    }

    /// The plainest places that a binding matches: if another binding takes these, it takes every other too.
    pub fn of_binding(&self, wanted: &BindingMatch) -> Vec<Place> {
        let Some(channel) = PLATFORMS.into_iter().find(|channel| *channel == wanted.channel) else { return Vec::new() };
        let peer = wanted.peer.as_ref().map_or(ANY, |peer| &peer.id);
        let places = match (&wanted.peer, wanted.guild_id.as_ref().or(self.guild_of.get(peer))) {
            (Some(Peer { kind: PeerKind::Direct, .. }), _) => vec![Place::direct(channel, peer)],
            (_, Some(guild)) => vec![Place::room(channel, guild, peer)],
            // The channel may be in any of the servers.
            (Some(_), None) if channel == "discord" => {
                self.guilds.iter().take(MAX_GUESSED_GUILDS).map(|guild| Place::room(channel, guild, peer)).collect()
            }
            (_, None) => vec![Place::room(channel, ANY, peer)],
        };
        let roles: Vec<_> = if wanted.roles.is_empty() { vec![None] } else { wanted.roles.iter().map(Some).collect() };
        places.iter().flat_map(|place| roles.iter().map(|role| place.meeting(wanted, *role))).collect()
    }

    /// The rooms of a Discord channel that no `channels` map lists can't all be tried when servers are very many.
    pub fn guesses_every_guild(&self) -> bool {
        self.guilds.len() <= MAX_GUESSED_GUILDS
    }
}

const MAX_GUESSED_GUILDS: usize = 16;

/// Whether a room's key or a peer's id has the form of the platform's ids, and not that of a name.
pub fn is_platform_id(channel: &str, id: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match channel {
        _ if id.contains("${") => true,
        "discord" => is_number(id),
        "telegram" => {
            let (chat, topic) = id.split_once(":topic:").unwrap_or((id, "1"));
            is_number(chat.strip_prefix('-').unwrap_or(chat)) && is_number(topic)
        }
        _ => {
            let room = id.split_once(":thread:").map_or(id, |(room, _)| room);
            !room.is_empty()
                && room.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        }
    }
}
