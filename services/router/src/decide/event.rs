//! Questions about an event, and events that people make up.

use guildhall_config::{Config, Descriptor, EventSpec};
use guildhall_domain::Platform;
use guildhall_proto::common::{Address, ApiRequest, Event, Peer, PeerKind, Sender};

/// What some templates have in `owners` until a person names themselves.
pub(crate) const PLACEHOLDER_OWNER: &str = "api:owner";

pub(crate) fn is_from_owner(config: &Config, event: &Event) -> bool {
    event.api.as_ref().is_some_and(|api| api.operator) || config.is_owner(&event.person())
}

/// The same address, for another bot to post at. It replies to no message that this bot knows by another id.
pub(crate) fn through_account(address: &Address, account_id: &str) -> Address {
    let mut moved = Address { account_id: account_id.to_owned(), ..address.clone() };
    let has_own_ids = |platform: &Descriptor| !(platform.bots_share_message_ids)(&address.conversation_id);
    if address.account_id != account_id && Descriptor::of(&address.channel).is_some_and(has_own_ids) {
        moved.reply_to_id.clear();
    }
    moved
}

/// The event that a made-up message stands for.
pub fn made_up(spec: &EventSpec) -> Event {
    let peer = |peer: &guildhall_config::Peer| {
        let kind = match peer.kind {
            guildhall_config::PeerKind::Direct => PeerKind::Direct,
            guildhall_config::PeerKind::Group => PeerKind::Group,
            guildhall_config::PeerKind::Channel => PeerKind::Channel,
        };
        Peer { kind: kind.into(), id: peer.id.clone() }
    };
    let is_direct = spec.peer.kind == guildhall_config::PeerKind::Direct;
    let sender_id = if is_direct && spec.sender_id.is_empty() { &spec.peer.id } else { &spec.sender_id };
    let api = || ApiRequest { agent_id: spec.agent_id.clone().unwrap_or_default(), ..ApiRequest::default() };
    Event {
        channel: spec.channel.clone(),
        account_id: spec.account_id.clone(),
        peer: Some(peer(&spec.peer)),
        parent_peer: spec.parent_peer.as_ref().map(peer),
        guild_id: spec.guild_id.clone().unwrap_or_default(),
        roles: spec.roles.clone(),
        team_id: spec.team_id.clone().unwrap_or_default(),
        sender: Some(Sender { id: sender_id.clone(), is_bot: spec.sender_is_bot, ..Sender::default() }),
        text: spec.text.clone(),
        mentions: spec.mentions.clone(),
        reply_to: spec.reply_to.clone().unwrap_or_default(),
        absent_accounts: spec.absent.clone(),
        api: (spec.channel == Platform::API).then(api),
        ..Event::default()
    }
}
