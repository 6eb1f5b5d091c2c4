//! Which session a message continues, and who may see it.

use guildhall_config::{Config, DmScope};
use guildhall_domain::{Audience, PersonId, RoomId, SessionKey};
use guildhall_proto::common::{ApiRequest, Event, Peer, PeerKind};

pub(crate) fn audience(config: &Config, event: &Event) -> Audience {
    if !event.is_direct() {
        Audience::Room(RoomId::new(&event.channel, event.room_id()))
    } else if event.api.as_ref().is_some_and(|api| api.operator) {
        Audience::Owner
    } else {
        config.audience_of(&event.person())
    }
}

pub(crate) fn room_key(agent_id: &str, channel: &str, conversation: &Peer) -> SessionKey {
    let kind = if conversation.kind() == PeerKind::Group { "group" } else { "channel" };
    format!("agent:{agent_id}:{channel}:{kind}:{}", conversation.id).to_lowercase().into()
}

pub(crate) fn private_key(config: &Config, agent_id: &str, event: &Event) -> SessionKey {
    let Event { channel, account_id, message_id, .. } = event;
    if event.api.as_ref().is_some_and(|api| api.stateless) {
        return format!("agent:{agent_id}:call:{message_id}").into();
    }
    // The audience, which is part of a session's id, keeps two people's conversations of one name apart.
    if let Some(id) = event.conversation_id().filter(|id| *id != ApiRequest::MAIN_CONVERSATION) {
        return format!("agent:{agent_id}:chat:{id}").into();
    }
    let person = event.person();
    let peer = config.private_peer(&match config.linked_name(&person) {
        Some(_) => person,
        None => PersonId::new(channel, event.peer_id()),
    });
    let account =
        if account_id.is_empty() { guildhall_config::DEFAULT_ACCOUNT.into() } else { account_id.to_lowercase() };
    // The person's part stays last, where a change of `identityLinks` finds it.
    let topic = if event.private_topic.is_empty() { String::new() } else { format!(":topic:{}", event.private_topic) };
    let agent_id = format!("{agent_id}{topic}");
    let key = match config.session.dm_scope {
        DmScope::Main => format!("agent:{agent_id}:main"),
        DmScope::PerPeer => format!("agent:{agent_id}:direct:{peer}"),
        DmScope::PerChannelPeer => format!("agent:{agent_id}:{channel}:direct:{peer}"),
        DmScope::PerAccountChannelPeer => format!("agent:{agent_id}:{channel}:{account}:direct:{peer}"),
    };
    key.into()
}
