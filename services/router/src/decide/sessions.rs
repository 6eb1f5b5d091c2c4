//! Which session a message continues, and who may see it.

use guildhall_config::{Config, DmScope};
use guildhall_domain::Audience;
use guildhall_proto::common::{Event, Peer, PeerKind};

use super::event::EventExt;

pub(super) fn audience(config: &Config, event: &Event) -> Audience {
    if !event.is_direct() {
        Audience::Room(event.room_name().into())
    } else if event.api.as_ref().is_some_and(|api| api.operator) {
        Audience::Owner
    } else {
        config.audience_of(&event.person())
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
    let person = event.person();
    let peer = config.private_peer(&match config.linked_name(&person) {
        Some(_) => person,
        None => format!("{channel}:{}", event.peer_id()).into(),
    });
    let account =
        if account_id.is_empty() { guildhall_config::DEFAULT_ACCOUNT.into() } else { account_id.to_lowercase() };
    match config.session.dm_scope {
        DmScope::Main => format!("agent:{agent_id}:main"),
        DmScope::PerPeer => format!("agent:{agent_id}:direct:{peer}"),
        DmScope::PerChannelPeer => format!("agent:{agent_id}:{channel}:direct:{peer}"),
        DmScope::PerAccountChannelPeer => format!("agent:{agent_id}:{channel}:{account}:direct:{peer}"),
    }
}
