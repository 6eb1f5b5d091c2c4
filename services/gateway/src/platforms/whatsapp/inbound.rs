//! WhatsApp's messages, as events.

use std::sync::Arc;

use guildhall_domain::{MessageId, PersonId, is_plain_id};
use guildhall_proto::common::{Address, Event, Peer, PeerKind, QuotationKind, Sender};
use guildhall_store::Commit;
use guildhall_store::gateway::MessageCopy;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::api::Api;
use super::{NAME, content};
use crate::channels::adapter::{Content, Inbound, Intake, MessageReceiver, Quoted, RemoteFile};
use crate::channels::error::{PlatformError, parse_payload};
use crate::channels::http::too_large;
use crate::channels::json::Lenient;

/// A longer message can't be quoted when it is replied to.
const MAX_COPY_BYTES: usize = 32 << 10;
/// Pictures and forwards that were sent together are written within this time of each other.
const PIECE_GAP: SignedDuration = SignedDuration::from_secs(10);
/// The agent is told the age of a message that comes this late.
const LATE: SignedDuration = SignedDuration::from_mins(15);

pub struct WhatsAppReceiver {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageReceiver for WhatsAppReceiver {
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        let message: Value = parse_payload(payload)?;
        let person = PersonId::new(NAME, content::writer(&message));
        let (id, said, is_edit) = match &message["edit"] {
            Value::Null => (message["id"].text(), &message, false),
            edit => (edit["original_message_id"].text(), &edit["message"], true),
        };
        let event = Event { is_edit, ..event(&message, id) };
        let inbound = if let Some(why) = content::not_speech(&message) {
            Inbound::new(Event { not_speech: why.to_owned(), ..event }, Content::default())
        } else if let Some(command) = content::command(said) {
            Inbound::new(event, Content::of(command))
        } else {
            // A reply names this message by its id alone.
            let copy = MessageCopy { is_by_bot: false, content: said.to_string() };
            if copy.content.len() <= MAX_COPY_BYTES {
                Commit::new().record_message_copy(id, &person, &copy).run(intake.store()).await?;
            }
            let mut inbound = speech(event, said, Timestamp::now().duration_since(content::time(&message)));
            if let Some(replied) = said["context"]["id"].as_str() {
                inbound.quoted.push(quotation(intake, &person, replied).await?);
                inbound.replied_id = Some(replied.to_owned());
            }
            inbound
        };
        intake.receive(inbound).await.map(|()| None)
    }

    fn awaits_more(&self, payload: &str) -> bool {
        is_piece(&parse_payload(payload).unwrap_or_default())
    }

    fn continues(&self, last: &str, next: &str) -> bool {
        let [last, next]: [Value; 2] = [last, next].map(|payload| parse_payload(payload).unwrap_or_default());
        let is_comment =
            content::is_forward(&last) && next["text"]["body"].as_str().is_some_and(|it| !it.starts_with('/'));
        content::time(&next).duration_since(content::time(&last)).abs() <= PIECE_GAP && (is_piece(&next) || is_comment)
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        if !is_plain_id(&file.location) {
            return Err(PlatformError::refused("Meta gave no id for it"));
        }
        // The address lasts five minutes, so the one in a message that has waited is of no use.
        let found = self.api.get(&file.location, &[]).await?;
        if found["file_size"].written().parse::<u64>().is_ok_and(|size| size > limit) {
            return Err(too_large(limit));
        }
        self.api.download(found["url"].text(), limit).await
    }
}

/// WhatsApp marks no album: each picture is a message of its own, as is each of several forwards.
fn is_piece(message: &Value) -> bool {
    let is_visual = matches!(message["type"].text(), "image" | "video");
    (is_visual || content::is_forward(message)) && content::not_speech(message).is_none()
}

/// An event with no words yet.
fn event(message: &Value, id: &str) -> Event {
    let writer = content::writer(message).to_owned();
    let name = message["profile"].first_text(&["name", "username"]).to_owned();
    Event {
        message_id: MessageId::new(NAME, id).into(),
        peer: Some(Peer { kind: PeerKind::Direct.into(), id: writer.clone() }),
        sender: Some(Sender { id: writer.clone(), name, ..Sender::default() }),
        reply_address: Some(Address { conversation_id: writer, reply_to_id: id.to_owned(), ..Address::default() }),
        ..Event::default()
    }
}

fn speech(event: Event, said: &Value, age: SignedDuration) -> Inbound {
    let (mut own, mut quoted) = (content::of(said), vec![content::referral(said)]);
    if content::is_forward(said) {
        quoted.push(Quoted::forward("", std::mem::take(&mut own)));
    }
    // A command that was copied from a post is still marked as code.
    let typed = own.lines.first().map(|line| line.trim().trim_matches('`'));
    if let Some(command) = typed.filter(|typed| typed.starts_with('/') && !typed.contains('`')) {
        own.lines = vec![command.to_owned()];
    } else if age >= LATE && !typed.is_some_and(|typed| typed.starts_with('/')) {
        let (hours, minutes) = (age.as_hours(), age.as_mins() % 60);
        own.add(format!("(this was written {hours} h {minutes} min ago, and has only now arrived)"));
    }
    Inbound { quoted, ..Inbound::new(event, own) }
}

/// The message that is replied to, from our own copy.
async fn quotation(intake: &dyn Intake, person: &PersonId, id: &str) -> Result<Quoted, PlatformError> {
    let reply = Quoted { kind: QuotationKind::Reply, post_id: id.to_owned(), ..Quoted::default() };
    Ok(match intake.store().message_copy(id, person).await? {
        Some(MessageCopy { is_by_bot: true, content }) => {
            let (author, author_id) = (intake.bot().name.clone(), intake.bot().user_id().to_owned());
            Quoted { author, author_id, content: Content::of(content), ..reply }
        }
        Some(MessageCopy { content, .. }) => {
            let earlier: Value = parse_payload(&content)?;
            let author_id = if content::is_forward(&earlier) { "" } else { person.local_id() }.to_owned();
            Quoted { author_id, content: content::of(&earlier), ..reply }
        }
        None => {
            let mut content = Content::default();
            content.cannot_read("an old message");
            Quoted { content, ..reply }
        }
    })
}
