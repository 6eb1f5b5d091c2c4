//! Telegram's updates, as events.

use std::sync::Arc;

use frankenstein::methods::AnswerCallbackQueryParams;
use frankenstein::types::{
    CallbackQuery, Chat, ChatType, File, MaybeInaccessibleMessage, Message, MessageEntityType, User,
};
use frankenstein::updates::{Update, UpdateContent};
use guildhall_proto::common::{Address, Event, Peer, PeerKind, Sender};
use guildhall_text::truncate;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::api::Api;
use super::{GENERAL_TOPIC, quotations};
use crate::channels::adapter::{Inbound, Intake, MessageReceiver, RemoteFile, Team};
use crate::channels::commands;
use crate::channels::error::{PlatformError, parse_payload};

const ALERT_CHARS: usize = 200;

pub struct TelegramReceiver {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageReceiver for TelegramReceiver {
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        match parse_payload::<Update>(payload)?.content {
            UpdateContent::Message(message) => {
                if let Some(inbound) = read(&message, self.api.bot_id(), &intake.team().await) {
                    intake.receive(inbound).await?;
                }
            }
            UpdateContent::CallbackQuery(press) => self.take_press(intake, &press).await?,
            _ => {}
        }
        Ok(None)
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let found: File = self.api.call("getFile", &json!({ "file_id": file.location })).await?;
        let path = found.file_path.ok_or_else(|| PlatformError::refused("Telegram does not offer it to bots"))?;
        self.api.download(&path, limit).await
    }
}

impl TelegramReceiver {
    async fn take_press(&self, intake: &dyn Intake, press: &CallbackQuery) -> Result<(), PlatformError> {
        let mut event = match &press.message {
            Some(MaybeInaccessibleMessage::Message(under)) => event(&under.chat, topic(under), &press.from),
            Some(MaybeInaccessibleMessage::InaccessibleMessage(under)) => event(&under.chat, None, &press.from),
            None => return Ok(()),
        };
        event.message_id = format!("telegram:press:{}", press.id);
        event.text = press.data.clone().unwrap_or_default();
        let refusal = intake.receive_command(Inbound { event, ..Inbound::default() }).await?;
        let refusal = refusal.map(|text| truncate(&text, ALERT_CHARS));
        let answer = AnswerCallbackQueryParams::builder().callback_query_id(&press.id).show_alert(refusal.is_some());
        // This only stops the button's spinner, and Telegram refuses it for an old press.
        self.api.call::<Value>("answerCallbackQuery", &answer.maybe_text(refusal).build()).await.ok();
        Ok(())
    }
}

/// Nothing for a service message, such as someone joining.
fn read(message: &Message, bot_id: u64, team: &Team) -> Option<Inbound> {
    let from = message.from.as_deref()?;
    let files = files(message);
    let text = words(message).or_else(|| (!files.is_empty()).then(String::new))?;
    let mut event = event(&message.chat, topic(message), from);
    let (chat, number) = (message.chat.id, message.message_id);
    let is_basic_group = message.chat.type_field == ChatType::Group;
    event.message_id = match message.chat.type_field {
        ChatType::Private => format!("telegram:{bot_id}:{chat}:{number}"),
        ChatType::Group => format!("telegram:{chat}:{}", fingerprint(message, from, &text)),
        ChatType::Supergroup | ChatType::Channel => format!("telegram:{chat}:{number}"),
    };
    // Each member of a basic group numbers its messages differently, so this id is of no use to another bot.
    event.reply_address.get_or_insert_default().reply_to_id =
        if is_basic_group { format!("{number}@{bot_id}") } else { number.to_string() };
    match quotations::forward(message, &text) {
        Some(forward) => event.quotations.push(forward),
        None => (event.text, event.mentions) = mentions(message, &text, team),
    }
    event.quotations.extend(quotations::answered_passage(message));
    event.own_account_id = team.account_of(from.id).unwrap_or_default();
    // Every message in a topic is marked as a reply to the topic's opening.
    let replied = message.reply_to_message.as_deref().filter(|replied| replied.forum_topic_created.is_none());
    let author = replied.and_then(|replied| replied.from.as_deref()).map(|author| author.id);
    event.reply_to = author.and_then(|author| team.account_of(author)).unwrap_or_default();
    let replied = replied.filter(|_| !is_basic_group || author == Some(bot_id));
    Some(Inbound { event, files, replied_id: replied.map(|replied| replied.message_id.to_string()) })
}

fn event(chat: &Chat, topic: Option<i32>, from: &User) -> Event {
    let peer = |kind: PeerKind, id: String| Some(Peer { kind: kind.into(), id });
    let group = peer(PeerKind::Group, chat.id.to_string());
    let (peer, parent_peer) = match topic {
        _ if chat.type_field == ChatType::Private => (peer(PeerKind::Direct, from.id.to_string()), None),
        Some(topic) => (peer(PeerKind::Group, format!("{}:topic:{topic}", chat.id)), group),
        None => (group, None),
    };
    Event {
        peer,
        parent_peer,
        room_username: chat.username.clone().filter(|_| chat.type_field != ChatType::Private).unwrap_or_default(),
        sender: Some(Sender {
            id: from.id.to_string(),
            name: quotations::name(from),
            is_bot: from.is_bot,
            language: from.language_code.clone().unwrap_or_default(),
        }),
        reply_address: Some(Address {
            conversation_id: chat.id.to_string(),
            thread_id: topic.map(|topic| topic.to_string()).unwrap_or_default(),
            ..Address::default()
        }),
        ..Event::default()
    }
}

/// Outside a forum, `message_thread_id` only marks a chain of replies.
fn topic(message: &Message) -> Option<i32> {
    let named = message.message_thread_id.filter(|_| message.is_topic_message == Some(true));
    named.or((message.chat.is_forum == Some(true)).then_some(GENERAL_TOPIC))
}

fn words(message: &Message) -> Option<String> {
    let sticker = message.sticker.as_ref().map(|it| format!("(sticker: {})", it.emoji.as_deref().unwrap_or("?")));
    let place = message.location.as_ref().map(|it| format!("(location: {}, {})", it.latitude, it.longitude));
    let contact = message.contact.as_ref().map(|it| format!("(contact: {}, {})", it.first_name, it.phone_number));
    let poll = message.poll.as_ref().map(|it| format!("(poll: {})", it.question));
    message.text.clone().or(message.caption.clone()).or(sticker).or(place).or(contact).or(poll)
}

/// The text, with a command freed of the bot's name, and the accounts that it mentions.
fn mentions(message: &Message, text: &str, team: &Team) -> (String, Vec<String>) {
    let units: Vec<u16> = text.encode_utf16().collect();
    let by_name =
        |name: &str| team.members().find(|(_, bot)| bot.name.eq_ignore_ascii_case(name)).map(|it| it.0.to_owned());
    let blocks = quotations::blocks(message);
    let (mut text, mut accounts, mut written) =
        (quotations::with_blocks_marked(&units, &blocks), Vec::new(), Vec::new());
    for entity in message.entities.iter().chain(&message.caption_entities).flatten() {
        let start = usize::from(entity.offset);
        if blocks.iter().any(|block| block.contains(&start)) {
            continue;
        }
        let marked = String::from_utf16_lossy(units.get(start..start + usize::from(entity.length)).unwrap_or_default());
        let account = match (&entity.type_field, marked.split_once('@')) {
            (MessageEntityType::Mention, Some((_, name))) => by_name(name),
            (MessageEntityType::TextMention, _) => entity.user.as_ref().and_then(|user| team.account_of(user.id)),
            (MessageEntityType::BotCommand, Some((command, name))) => {
                by_name(name).inspect(|_| text = text.replacen(&marked, command, 1))
            }
            _ => None,
        };
        if let Some(account) = account.filter(|_| !marked.is_empty()) {
            accounts.push(account);
            written.push(marked);
        }
    }
    (commands::after_mentions(&text, &written).unwrap_or(&text).to_owned(), accounts)
}

/// What every bot's copy of a message has in common.
fn fingerprint(message: &Message, from: &User, text: &str) -> String {
    let document = message.document.as_ref().map(|document| &document.file_unique_id);
    let photo = message.photo.iter().flatten().last().map(|photo| &photo.file_unique_id);
    let video = message.video.as_ref().map(|video| &video.file_unique_id);
    let audio = message.audio.as_ref().map(|audio| &audio.file_unique_id);
    let voice = message.voice.as_ref().map(|voice| &voice.file_unique_id);
    let video_note = message.video_note.as_ref().map(|note| &note.file_unique_id);
    let file = document.or(photo).or(video).or(audio).or(voice).or(video_note).map_or("", String::as_str);
    hex::encode(&Sha256::digest(format!("{} {} {file} {text}", from.id, message.date))[..8])
}

fn files(message: &Message) -> Vec<RemoteFile> {
    let file = |id: &str, name: Option<&str>, media_type: Option<&str>, size: Option<u64>| RemoteFile {
        name: name.unwrap_or("file").to_owned(),
        media_type: media_type.unwrap_or_default().to_owned(),
        size_bytes: size.unwrap_or(0),
        location: id.to_owned(),
    };
    let Message { document, photo, audio, video, voice, video_note, .. } = message;
    let largest_photo = photo.iter().flatten().max_by_key(|size| size.width);
    let files = [
        document.as_ref().map(|it| file(&it.file_id, it.file_name.as_deref(), it.mime_type.as_deref(), it.file_size)),
        audio.as_ref().map(|it| file(&it.file_id, it.file_name.as_deref(), it.mime_type.as_deref(), it.file_size)),
        video.as_ref().map(|it| file(&it.file_id, it.file_name.as_deref(), it.mime_type.as_deref(), it.file_size)),
        largest_photo.map(|it| file(&it.file_id, Some("photo.jpg"), Some("image/jpeg"), it.file_size)),
        voice.as_ref().map(|it| file(&it.file_id, Some("voice.ogg"), it.mime_type.as_deref(), it.file_size)),
        video_note.as_ref().map(|it| file(&it.file_id, Some("video.mp4"), Some("video/mp4"), it.file_size)),
    ];
    files.into_iter().flatten().collect()
}
