//! Questions about an event, and events that people make up.

use guildhall_config::{Config, EventSpec};
use guildhall_proto::common::{Address, ApiRequest, Event, Peer, PeerKind, Sender};

pub(crate) const API: &str = "api";
pub(crate) const PLATFORMS: [&str; 3] = ["discord", "telegram", "slack"];

/// An event's optional parts, with what their absence means.
pub(crate) trait EventExt {
    fn is_direct(&self) -> bool;
    fn is_from_bot(&self) -> bool;
    fn peer_id(&self) -> &str;
    /// The room of a thread or topic.
    fn parent_id(&self) -> Option<&str>;
    fn sender_id(&self) -> &str;
    /// The sender, as `owners` names people.
    fn person(&self) -> String;
    /// The room with its threads, as message lists name it.
    fn room_name(&self) -> String;

    fn room_id(&self) -> &str {
        self.parent_id().unwrap_or(self.peer_id())
    }
}

impl EventExt for Event {
    fn is_direct(&self) -> bool {
        self.peer.as_ref().is_some_and(|peer| peer.kind() == PeerKind::Direct)
    }

    fn is_from_bot(&self) -> bool {
        self.sender.as_ref().is_some_and(|sender| sender.is_bot)
    }

    fn peer_id(&self) -> &str {
        self.peer.as_ref().map_or("", |peer| &peer.id)
    }

    fn parent_id(&self) -> Option<&str> {
        match &self.parent_peer {
            _ if self.is_direct() => None,
            Some(parent) => Some(&parent.id),
            None => self.peer_id().split_once(':').map(|(room, _)| room),
        }
    }

    fn sender_id(&self) -> &str {
        self.sender.as_ref().map_or("", |sender| &sender.id)
    }

    fn person(&self) -> String {
        format!("{}:{}", self.channel, self.sender_id())
    }

    fn room_name(&self) -> String {
        format!("{}:{}", self.channel, if self.is_direct() { "direct" } else { self.room_id() })
    }
}

pub(crate) fn is_from_owner(config: &Config, event: &Event) -> bool {
    event.api.as_ref().is_some_and(|api| api.operator) || config.is_owner(&event.person())
}

/// The same place, for another bot to post in.
pub(crate) fn through_account(address: &Address, account_id: &str) -> Address {
    let mut moved = Address { account_id: account_id.to_owned(), ..address.clone() };
    // Outside supergroups, Telegram numbers messages apart for each bot.
    if address.account_id != account_id && address.channel == "telegram" && !address.conversation_id.starts_with("-100")
    {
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
        sender: Some(Sender { id: sender_id.clone(), name: String::new(), is_bot: spec.sender_is_bot }),
        text: spec.text.clone(),
        mentions: spec.mentions.clone(),
        reply_to: spec.reply_to.clone().unwrap_or_default(),
        absent_accounts: spec.absent.clone(),
        api: (spec.channel == API).then(api),
        ..Event::default()
    }
}
