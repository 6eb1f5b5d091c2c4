//! Making up a message from the ids that a person knows, whatever its platform.

use guildhall_domain::Platform;
use guildhall_proto::common::{self, ApiRequest, Event, Sender};

use crate::{Channels, EventSpec, Peer, PeerKind};

/// Where a made-up message is written, and by whom. An id that its platform does not have is left out of the event.
#[derive(Debug, Clone, Copy, Default)]
pub struct MessageOrigin<'a> {
    pub platform: &'a str,
    /// The bot account that receives it.
    pub account_id: &'a str,
    pub sender_id: &'a str,
    /// Without a room, it is a private message.
    pub room: Option<&'a str>,
    pub thread: Option<&'a str>,
    /// Default: the server that lists the room, or else the account's first.
    pub server: Option<&'a str>,
    pub workspace: Option<&'a str>,
}

impl MessageOrigin<'_> {
    /// An event from here, with no text and no mentions.
    pub fn event_spec(&self, channels: &Channels) -> EventSpec {
        let platform = channels.platform(self.platform);
        let sender_id = platform.and_then(|it| (it.plain_id)(self.sender_id)).unwrap_or(self.sender_id.to_owned());
        let mut spec = EventSpec {
            channel: self.platform.to_owned(),
            account_id: self.account_id.to_owned(),
            peer: Peer { kind: PeerKind::Direct, id: sender_id.clone() },
            sender_id,
            team_id: self.workspace.filter(|_| platform.is_some_and(|it| it.has_workspaces)).map(str::to_owned),
            ..EventSpec::default()
        };
        let (Some(platform), Some(room)) = (platform, self.room) else { return spec };
        let peer = |id: String| Peer { kind: platform.room_kind, id };
        spec.peer = peer(self.thread.map_or_else(|| room.to_owned(), |thread| platform.thread_peer_id(room, thread)));
        spec.parent_peer = self.thread.map(|_| peer(room.to_owned()));
        let listed = || channels.account(self.platform, self.account_id)?.likely_server(room);
        spec.guild_id = self.server.or_else(listed).filter(|_| platform.has_servers()).map(str::to_owned);
        spec
    }
}

impl EventSpec {
    /// The event that this stands for.
    pub fn event(&self) -> Event {
        let peer = |peer: &Peer| {
            let kind = match peer.kind {
                PeerKind::Direct => common::PeerKind::Direct,
                PeerKind::Group => common::PeerKind::Group,
                PeerKind::Channel => common::PeerKind::Channel,
            };
            common::Peer { kind: kind.into(), id: peer.id.clone() }
        };
        let is_direct = self.peer.kind == PeerKind::Direct;
        let sender_id = if is_direct && self.sender_id.is_empty() { &self.peer.id } else { &self.sender_id };
        let api = || ApiRequest { agent_id: self.agent_id.clone().unwrap_or_default(), ..ApiRequest::default() };
        Event {
            channel: self.channel.clone(),
            account_id: self.account_id.clone(),
            peer: Some(peer(&self.peer)),
            parent_peer: self.parent_peer.as_ref().map(peer),
            guild_id: self.guild_id.clone().unwrap_or_default(),
            roles: self.roles.clone(),
            team_id: self.team_id.clone().unwrap_or_default(),
            sender: Some(Sender { id: sender_id.clone(), is_bot: self.sender_is_bot, ..Sender::default() }),
            text: self.text.clone(),
            mentions: self.mentions.clone(),
            reply_to: self.reply_to.clone().unwrap_or_default(),
            absent_accounts: self.absent.clone(),
            api: (self.channel == Platform::API).then(api),
            ..Event::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Env};

    #[test]
    fn each_platform_gets_its_own_form_of_thread_and_only_the_ids_that_it_has() {
        let text = "{channels: {discord: {guilds: {'1': {}, '2': {channels: {'5': {}}}}}}}";
        let channels = Document::parse(text, &Env::default()).unwrap().config.channels;
        let made = |platform| {
            let (room, thread, workspace) = (Some("5"), Some("7"), Some("T1"));
            let origin =
                MessageOrigin { platform, account_id: "default", room, thread, workspace, ..Default::default() };
            let spec = origin.event_spec(&channels);
            (spec.peer.kind, spec.peer.id, spec.guild_id, spec.team_id)
        };
        assert_eq!(made("discord"), (PeerKind::Channel, "7".into(), Some("2".into()), None));
        assert_eq!(made("telegram"), (PeerKind::Group, "5:topic:7".into(), None, None));
        assert_eq!(made("slack"), (PeerKind::Channel, "5:thread:7".into(), None, Some("T1".into())));
    }
}
