//! Which agent an account's message is for: the highest tier with a match, then the earliest entry.

use std::collections::HashMap;

use guildhall_config::{BindingMatch, Config, DEFAULT_ACCOUNT, PeerKind, WILDCARD};
use guildhall_proto::common::Event;

/// What a binding matched by, from the strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tier {
    Peer,
    ParentPeer,
    AnyPeer,
    ServerRoles,
    Server,
    Workspace,
    Account,
    AnyAccount,
}

impl Tier {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Peer => "this room or person",
            Self::ParentPeer => "the thread's room",
            Self::AnyPeer => "any peer of this kind",
            Self::ServerRoles => "the server and a role",
            Self::Server => "the server",
            Self::Workspace => "the workspace",
            Self::Account => "the account",
            Self::AnyAccount => "any account",
        }
    }
}

/// Positions in `bindings`, by account id. Each list is in the config's order.
#[derive(Default)]
pub(super) struct BindingIndex(HashMap<String, AccountBindings>);

#[derive(Default)]
struct AccountBindings {
    peers: HashMap<String, Vec<usize>>,
    server_roles: HashMap<String, Vec<usize>>,
    servers: HashMap<String, Vec<usize>>,
    workspaces: HashMap<String, Vec<usize>>,
    whole: Vec<usize>,
}

impl BindingIndex {
    pub fn new(config: &Config) -> Self {
        let mut index = Self::default();
        for (position, binding) in config.bindings.iter().enumerate() {
            let BindingMatch { account_id, peer, guild_id, roles, team_id, .. } = &binding.matches;
            let account = index.0.entry(account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT).to_owned()).or_default();
            let list = match (peer, guild_id, team_id) {
                (Some(peer), _, _) => account.peers.entry(peer.id.clone()).or_default(),
                (_, Some(server), _) if !roles.is_empty() => account.server_roles.entry(server.clone()).or_default(),
                (_, Some(server), _) => account.servers.entry(server.clone()).or_default(),
                (_, _, Some(workspace)) => account.workspaces.entry(workspace.clone()).or_default(),
                _ => &mut account.whole,
            };
            list.push(position);
        }
        index
    }

    /// The position of the binding that takes this account's copy.
    pub fn find(&self, config: &Config, account_id: &str, event: &Event) -> Option<(usize, Tier)> {
        let (own, any) = (self.0.get(account_id), self.0.get(WILDCARD));
        let first = |list: Option<&Vec<usize>>| {
            list?.iter().copied().find(|&position| agrees(&config.bindings[position].matches, event))
        };
        let keyed = |tier, map: fn(&AccountBindings) -> &HashMap<String, Vec<usize>>, key: &str| {
            let positions = [own, any].into_iter().flatten().filter_map(|account| first(map(account).get(key)));
            Some((positions.min()?, tier))
        };
        keyed(Tier::Peer, |account| &account.peers, event.peer_id())
            .or_else(|| keyed(Tier::ParentPeer, |account| &account.peers, event.parent_id()?))
            .or_else(|| keyed(Tier::AnyPeer, |account| &account.peers, WILDCARD))
            .or_else(|| keyed(Tier::ServerRoles, |account| &account.server_roles, &event.guild_id))
            .or_else(|| keyed(Tier::Server, |account| &account.servers, &event.guild_id))
            .or_else(|| keyed(Tier::Workspace, |account| &account.workspaces, &event.team_id))
            .or_else(|| Some((first(own.map(|account| &account.whole))?, Tier::Account)))
            .or_else(|| Some((first(any.map(|account| &account.whole))?, Tier::AnyAccount)))
    }
}

/// Checks the fields that the index has not. `group` and `channel` are one kind.
fn agrees(binding: &BindingMatch, event: &Event) -> bool {
    binding.channel == event.channel
        && binding.peer.as_ref().is_none_or(|peer| (peer.kind == PeerKind::Direct) == event.is_direct())
        && binding.guild_id.as_ref().is_none_or(|server| *server == event.guild_id)
        && binding.team_id.as_ref().is_none_or(|workspace| *workspace == event.team_id)
        && (binding.roles.is_empty() || binding.roles.iter().any(|role| event.roles.contains(role)))
}
