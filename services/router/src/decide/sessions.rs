//! Which session a message continues, and who may see it.

use guildhall_config::{Audience, Config, DmScope};
use guildhall_proto::common::{Event, Peer, PeerKind};

use super::event::{API, EventExt, is_from_owner};

pub(super) fn audience(config: &Config, event: &Event) -> Audience {
    if !event.is_direct() {
        Audience::Room(event.room_name())
    } else if is_from_owner(config, event) {
        Audience::Owner
    } else {
        Audience::Person(linked_name(config, event).map_or_else(|| event.person(), |name| format!("linked:{name}")))
    }
}

pub(crate) fn room_key(agent_id: &str, channel: &str, conversation: &Peer) -> String {
    let kind = if conversation.kind() == PeerKind::Group { "group" } else { "channel" };
    format!("agent:{agent_id}:{channel}:{kind}:{}", conversation.id).to_lowercase()
}

pub(super) fn private_key(config: &Config, agent_id: &str, event: &Event) -> String {
    let Event { channel, account_id, message_id, .. } = event;
    if event.api.as_ref().is_some_and(|api| api.stateless) {
        return format!("agent:{agent_id}:call:{message_id}");
    }
    let peer = match linked_name(config, event) {
        Some(name) => name.to_lowercase(),
        None if channel == API => event.peer_id().to_owned(),
        None => event.peer_id().to_lowercase(),
    };
    let account =
        if account_id.is_empty() { guildhall_config::DEFAULT_ACCOUNT.into() } else { account_id.to_lowercase() };
    match config.session.dm_scope {
        DmScope::Main => format!("agent:{agent_id}:main"),
        DmScope::PerPeer => format!("agent:{agent_id}:direct:{peer}"),
        DmScope::PerChannelPeer => format!("agent:{agent_id}:{channel}:direct:{peer}"),
        DmScope::PerAccountChannelPeer => format!("agent:{agent_id}:{channel}:{account}:direct:{peer}"),
    }
}

/// The name that `identityLinks` gives the sender.
fn linked_name<'a>(config: &'a Config, event: &Event) -> Option<&'a str> {
    let names_sender = |entry: &String| {
        let id = match entry.split_once(':') {
            Some((channel, id)) if channel == event.channel => id,
            // An API caller's name is free text, which must not pass for a platform's id.
            None if event.channel != API => entry,
            _ => return false,
        };
        id == event.sender_id() || (event.channel != API && id.eq_ignore_ascii_case(event.sender_id()))
    };
    let mut links = config.session.identity_links.iter();
    links.find(|(_, ids)| ids.iter().any(names_sender)).map(|(name, _)| name.as_str())
}
