//! The locations that a config tells apart: each listed room and person, and one that stands for all the rest.

use std::collections::HashMap;
use std::fmt;

use guildhall_config::{BindingMatch, BotAccount, Config, Descriptor, Peer, PeerKind, WILDCARD};
use indexmap::IndexSet;

/// An id that no config lists, and so stands for every other room, server or person.
pub(super) const OTHER: &str = "9000000009";
const MAX_GUESSED_SERVERS: usize = 16;

/// Where a message is written, and with which role. An empty field is one that the platform does not have.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Location {
    pub platform: &'static Descriptor,
    pub is_direct: bool,
    pub peer: String,
    pub server: String,
    pub workspace: String,
    pub role: Option<String>,
}

impl Location {
    pub fn room(platform: &'static Descriptor, server: &str, peer: &str) -> Self {
        let server = if platform.has_servers() { server.replace(WILDCARD, OTHER) } else { String::new() };
        Self {
            platform,
            is_direct: false,
            peer: peer.replace(WILDCARD, OTHER),
            server,
            workspace: String::new(),
            role: None,
        }
    }

    pub fn direct(platform: &'static Descriptor, peer: &str) -> Self {
        Self { is_direct: true, server: String::new(), ..Self::room(platform, WILDCARD, peer) }
    }

    /// The same location, with the workspace and role that a binding asks for.
    pub fn matching(&self, wanted: &BindingMatch, role: Option<&String>) -> Self {
        Self { workspace: wanted.team_id.clone().unwrap_or_default(), role: role.cloned(), ..self.clone() }
    }

    /// Whether the config gives this room's own id.
    pub fn is_listed(&self) -> bool {
        !self.peer.contains(OTHER)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named =
            |what: &str, id: &str| if id == OTHER { format!("an unlisted {what}") } else { format!("{what} {id}") };
        write!(f, "{} ", self.platform.name)?;
        match (self.is_direct, self.platform.listable_thread(&self.peer)) {
            (true, _) if self.peer == OTHER => f.write_str("DMs")?,
            (true, _) => write!(f, "DMs with {}", self.peer)?,
            (_, Some((room, thread))) => {
                write!(f, "{} of {}", named(self.platform.thread_word, thread), named(self.platform.room_word(), room))?
            }
            _ if self.peer == OTHER => f.write_str("rooms that are not listed")?,
            _ => f.write_str(&named(self.platform.room_word(), &self.peer))?,
        }
        for (what, id) in [("server", &self.server), ("workspace", &self.workspace)] {
            if !id.is_empty() && (id != OTHER || self.peer == OTHER) {
                write!(f, " of {}", named(what, id))?;
            }
        }
        self.role.iter().try_for_each(|role| write!(f, ", for role {role}"))
    }
}

/// Every location that one of these configs tells apart.
pub(super) struct Locations {
    pub list: IndexSet<Location>,
    platforms: IndexSet<&'static Descriptor>,
    /// For each platform that has servers: those that are listed, and one that is not.
    servers: HashMap<&'static str, IndexSet<String>>,
    /// The server that each room is listed in, by platform and room.
    server_of: HashMap<(&'static str, String), String>,
}

pub(super) fn all(configs: &[&Config]) -> Locations {
    let platforms = configs.iter().flat_map(|config| config.channels.platforms()).collect();
    let mut locations =
        Locations { list: IndexSet::new(), platforms, servers: HashMap::new(), server_of: HashMap::new() };
    for account in configs.iter().flat_map(|config| config.channels.accounts_with_distinct_rooms()) {
        locations.add_rooms(account);
    }
    for &platform in &locations.platforms {
        if platform.has_servers() {
            locations.servers.entry(platform.name).or_default().insert(OTHER.to_owned());
        }
        locations.list.extend([Location::room(platform, WILDCARD, WILDCARD), Location::direct(platform, WILDCARD)]);
    }
    for binding in configs.iter().flat_map(|config| &config.bindings) {
        locations.list.extend(locations.of_binding(&binding.matches));
    }
    locations
}

impl Locations {
    fn add_rooms(&mut self, account: &BotAccount) {
        let platform = account.platform;
        for (id, entry) in &account.rooms {
            if !platform.has_servers() {
                let threads = entry.children.keys().map(|thread| platform.thread_peer_id(id, thread));
                self.list
                    .extend([id.clone()].into_iter().chain(threads).map(|peer| Location::room(platform, "", &peer)));
                continue;
            }
            let server = id.replace(WILDCARD, OTHER);
            for room in entry.children.keys().filter(|room| *room != WILDCARD) {
                self.server_of.insert((platform.name, room.clone()), server.clone());
                self.list.insert(Location::room(platform, id, room));
            }
            self.list.insert(Location::room(platform, id, WILDCARD));
            self.servers.entry(platform.name).or_default().insert(server);
        }
    }

    /// The most general locations that a binding matches. If another binding wins in these, it wins in all the others.
    pub fn of_binding(&self, wanted: &BindingMatch) -> Vec<Location> {
        let Some(&platform) = self.platforms.iter().find(|it| it.name == wanted.channel) else { return Vec::new() };
        let peer = wanted.peer.as_ref().map_or(WILDCARD, |peer| &peer.id);
        let server = wanted.guild_id.as_ref().or_else(|| self.server_of.get(&(platform.name, peer.to_owned())));
        let locations = match (&wanted.peer, server, self.servers.get(platform.name)) {
            (Some(Peer { kind: PeerKind::Direct, .. }), _, _) => vec![Location::direct(platform, peer)],
            (_, Some(server), _) => vec![Location::room(platform, server, peer)],
            // The room may be in any of the servers.
            (Some(_), None, Some(servers)) => {
                servers.iter().take(MAX_GUESSED_SERVERS).map(|server| Location::room(platform, server, peer)).collect()
            }
            _ => vec![Location::room(platform, WILDCARD, peer)],
        };
        let roles: Vec<_> = if wanted.roles.is_empty() { vec![None] } else { wanted.roles.iter().map(Some).collect() };
        locations.iter().flat_map(|location| roles.iter().map(|role| location.matching(wanted, *role))).collect()
    }

    /// Whether there are few enough servers for an unlisted room to be tried in each of them.
    pub fn tries_every_server(&self) -> bool {
        self.servers.values().all(|servers| servers.len() <= MAX_GUESSED_SERVERS)
    }
}

/// Whether a room's key or a peer's id has the form of the platform's ids, and not that of a name.
pub fn is_platform_id(platform: &Descriptor, id: &str) -> bool {
    id.contains("${") || (platform.is_id)(id)
}
