//! A bridge's events, as the router's. The platform and the account come from the stream, so a bridge can't speak for
//! any other.

use std::sync::Arc;

use guildhall_config::platforms::bridge::DESCRIPTOR;
use guildhall_domain::MessageId;
use guildhall_proto::common::{Address, Event, Peer, PeerKind, QuotationKind, Sender};
use guildhall_proto::gateway::bridge_call::Action;
use guildhall_proto::gateway::{BridgeDownload, BridgeEvent, BridgeFile, BridgeQuotation, BridgeUser};
use guildhall_text::excerpt;
use prost::Message;

use super::outbound::call;
use crate::channels::adapter::{Content, Inbound, Intake, Link, MessageReceiver, Port, Quoted, RemoteFile, Team};
use crate::channels::error::PlatformError;
use crate::channels::http::too_large;

const NAME_CHARS: usize = 100;
const MAX_UNREAD: usize = 20;

pub struct BridgeReceiver(pub Arc<Port>);

#[tonic::async_trait]
impl MessageReceiver for BridgeReceiver {
    /// The payload is a checked `BridgeEvent`, in hexadecimal.
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        let event = hex::decode(payload).ok().and_then(|bytes| BridgeEvent::decode(bytes.as_slice()).ok());
        let event = event.ok_or_else(|| PlatformError::refused("it can't be read"))?;
        let (is_press, team) = (event.is_press, intake.team().await);
        let inbound = inbound(event, intake.bot().user.platform(), &team);
        if is_press {
            return intake.receive_command(inbound).await;
        }
        // Our own bots edit their previews again and again.
        if !inbound.event.is_edit || inbound.event.own_account_id.is_empty() {
            intake.receive(inbound).await?;
        }
        Ok(None)
    }

    async fn opening(&self, _: &dyn Intake, thread: &Address) -> Result<Vec<Quoted>, PlatformError> {
        let first = call(&self.0, thread, Action::ReadMessage(thread.thread_id.clone())).await?.message;
        // Nothing else bounds a result but the size of a file.
        let first = first.filter(|first| first.encoded_len() <= Link::MAX_EVENT_BYTES);
        let first = first.ok_or_else(|| PlatformError::refused("the bridge gave no message of at most 256 KiB"))?;
        Ok(vec![quoted(first, QuotationKind::Thread)])
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let download = BridgeDownload { location: file.location.clone(), limit_bytes: limit };
        let content = call(&self.0, &Address::default(), Action::Download(download)).await?.content;
        if content.len() as u64 > limit { Err(too_large(limit)) } else { Ok(content) }
    }
}

fn inbound(from: BridgeEvent, platform: &str, team: &Team) -> Inbound {
    let BridgeUser { id: sender_id, name, is_bot } = from.sender.unwrap_or_default();
    let peer = |kind: PeerKind, id: &str| Some(Peer { kind: kind.into(), id: id.to_owned() });
    let (room, thread) = (from.conversation_id, from.thread_id);
    let (peer, parent_peer) = match thread.as_str() {
        _ if from.is_private => (peer(PeerKind::Direct, &sender_id), None),
        "" => (peer(PeerKind::Channel, &room), None),
        thread => (peer(PeerKind::Channel, &DESCRIPTOR.thread_peer_id(&room, thread)), peer(PeerKind::Channel, &room)),
    };
    let replied_author = from.replied_to.as_ref().and_then(|replied| replied.author.as_ref());
    let replied_id = from.replied_to.as_ref().map_or(&thread, |replied| &replied.message_id).clone();
    let mentions = team.members().filter(|(_, bot)| from.mentioned_user_ids.iter().any(|id| id == bot.user_id()));
    let event = Event {
        message_id: MessageId::new(platform, &from.message_id).into(),
        peer,
        parent_peer,
        mentions: mentions.map(|(account, _)| account.to_owned()).collect(),
        reply_to: replied_author.and_then(|author| team.account_of(&author.id)).unwrap_or_default(),
        own_account_id: team.account_of(&sender_id).unwrap_or_default(),
        sender: Some(Sender { name: name_of(&name, &sender_id), id: sender_id, is_bot, ..Sender::default() }),
        reply_address: Some(Address {
            conversation_id: room,
            thread_id: thread,
            // A press is no message, so nothing can reply to it.
            reply_to_id: if from.is_press { String::new() } else { from.message_id },
            ..Address::default()
        }),
        is_edit: from.is_edit,
        ..Event::default()
    };
    let mut own = content(from.text, from.files);
    from.unread.iter().take(MAX_UNREAD).for_each(|kind| own.cannot_read(kind));
    // Its author wrote a forward elsewhere, so nobody vouches for their id.
    let forwards = from.forwards.into_iter().map(|forward| quoted(forward, QuotationKind::Unspecified));
    let forwards = forwards.map(|forward| Quoted::forward(&forward.author, forward.content));
    let replied = from.replied_to.map(|replied| quoted(replied, QuotationKind::Reply));
    let replied_id = Some(replied_id).filter(|id| !id.is_empty());
    Inbound { quoted: replied.into_iter().chain(forwards).collect(), replied_id, ..Inbound::new(event, own) }
}

fn quoted(BridgeQuotation { message_id, author, text, files }: BridgeQuotation, kind: QuotationKind) -> Quoted {
    let BridgeUser { id, name, .. } = author.unwrap_or_default();
    let (author, content) = (name_of(&name, &id), content(text, files));
    Quoted { kind, is_forward: false, author, author_id: id, post_id: message_id, content }
}

fn content(text: String, files: Vec<BridgeFile>) -> Content {
    let file = |BridgeFile { name, media_type, size_bytes, location, is_voice }| RemoteFile {
        name,
        media_type,
        size_bytes,
        location,
        is_voice,
        ..RemoteFile::default()
    };
    Content { files: files.into_iter().map(file).collect(), ..Content::of(text) }
}

fn name_of(name: &str, id: &str) -> String {
    excerpt(if name.is_empty() { id } else { name }, NAME_CHARS)
}
