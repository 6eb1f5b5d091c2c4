//! Telegram's updates, as events.

use std::sync::Arc;

use guildhall_proto::common::{Address, Event, Peer, PeerKind, Sender};
use guildhall_text::truncate;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::api::Api;
use super::entities::Formatted;
use super::{GENERAL_TOPIC, content, media, pieces, rich};
use crate::channels::adapter::{Content, Inbound, Intake, MessageReceiver, RemoteFile, Team};
use crate::channels::commands;
use crate::channels::error::{PlatformError, parse_payload};
use crate::channels::json::Lenient;

const ALERT_CHARS: usize = 200;

pub struct TelegramReceiver {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageReceiver for TelegramReceiver {
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        let update: Value = parse_payload(payload)?;
        // A live location is edited at each move, and a bot's preview at each word.
        let edit = update.get("edited_message").filter(|it| it.get("location").is_none() && !sender(it).is_bot);
        if let Some(message) = update.get("message").or(edit) {
            let mut inbound = read(message, self.api.bot_id(), &intake.team().await);
            inbound.event.is_edit = edit.is_some();
            intake.receive(inbound).await?;
        } else if let Some(press) = update.get("callback_query").filter(|press| press["message"].is_object()) {
            self.take_press(intake, press).await?;
        }
        Ok(None)
    }

    fn awaits_more(&self, payload: &str) -> bool {
        pieces::awaits_more(&parse_payload(payload).unwrap_or_default())
    }

    fn continues(&self, last: &str, next: &str) -> bool {
        pieces::continues(&parse_payload(last).unwrap_or_default(), &parse_payload(next).unwrap_or_default())
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        let found: Value = self.api.call("getFile", &json!({ "file_id": file.location })).await?;
        let path =
            found["file_path"].as_str().ok_or_else(|| PlatformError::refused("Telegram does not offer it to bots"))?;
        self.api.download(path, limit).await
    }
}

impl TelegramReceiver {
    async fn take_press(&self, intake: &dyn Intake, press: &Value) -> Result<(), PlatformError> {
        let (message_id, text) = (format!("telegram:press:{}", press["id"].written()), press["data"].written());
        let event = Event { message_id, text, ..event(&press["message"], sender(press)) };
        let refusal = intake.receive_command(Inbound { event, ..Inbound::default() }).await?;
        let mut answer = json!({ "callback_query_id": press["id"], "show_alert": refusal.is_some() });
        if let Some(refusal) = refusal {
            answer["text"] = truncate(&refusal, ALERT_CHARS).into();
        }
        // This only stops the button's spinner, and Telegram refuses it for an old press.
        self.api.call::<Value>("answerCallbackQuery", &answer).await.ok();
        Ok(())
    }
}

fn read(message: &Value, bot_id: u64, team: &Team) -> Inbound {
    let (mut event, formatted) = (event(message, sender(message)), Formatted::of(message));
    let (chat, number) = (message["chat"]["id"].written(), message["message_id"].written());
    let is_basic_group = message["chat"]["type"] == "group";
    event.message_id = match message["chat"]["type"].text() {
        "private" => format!("telegram:{bot_id}:{chat}:{number}"),
        "group" => format!("telegram:{chat}:{}", fingerprint(message, formatted.text)),
        _ => format!("telegram:{chat}:{number}"),
    };
    // Each member of a basic group numbers its messages differently, so this id is of no use to another bot.
    event.reply_address.get_or_insert_default().reply_to_id =
        if is_basic_group { format!("{number}@{bot_id}") } else { number };
    event.own_account_id = team.account_of(event.sender_id()).unwrap_or_default();
    event.room_moved_to = message["migrate_to_chat_id"].written();
    let has_nothing_said = formatted.text.is_empty() && media::media(message).is_empty();
    if let Some(kind) = content::notice_kind(message).filter(|_| has_nothing_said) {
        return Inbound::new(
            Event { not_speech: format!("it is a notice by Telegram ({kind})"), ..event },
            Content::default(),
        );
    }
    if message["is_automatic_forward"] == true {
        "it is a channel's post, which Telegram copied into the channel's group".clone_into(&mut event.not_speech);
    }

    let replied = content::replied(message);
    let author = replied.map(|replied| content::sender(replied)["id"].written()).unwrap_or_default();
    event.reply_to = team.account_of(&author).unwrap_or_default();
    let replied_id =
        replied.filter(|_| !is_basic_group || author == bot_id.to_string()).map(|it| it["message_id"].written());
    let mut quoted = content::answered(message, replied_id.as_deref().unwrap_or_default());
    let own = match content::forward(message) {
        Some(forward) => {
            quoted.push(forward);
            Content::default()
        }
        None => content::with_text(message, own_text(&mut event, message, &formatted, team)),
    };
    let lasting_id = is_basic_group.then(|| format!("{chat}:{}", message["message_id"]));
    let mut inbound = Inbound { quoted, replied_id, lasting_id, ..Inbound::new(event, own) };
    if inbound.event.text.is_empty()
        && inbound.files.is_empty()
        && inbound.quoted.iter().all(|it| it.content.is_empty())
    {
        "it holds nothing that a person can see".clone_into(&mut inbound.event.not_speech);
    }
    inbound
}

/// An event that has the place of `message`, and no words yet.
fn event(message: &Value, sender: Sender) -> Event {
    let (chat, is_private) = (message["chat"]["id"].written(), message["chat"]["type"] == "private");
    // Outside a forum, `message_thread_id` only marks a chain of replies.
    let topic = match message["message_thread_id"].written() {
        named if message["is_topic_message"] == true => named,
        _ if message["chat"]["is_forum"] == true && !is_private => GENERAL_TOPIC.to_string(),
        _ => String::new(),
    };
    let peer = |kind: PeerKind, id: String| Some(Peer { kind: kind.into(), id });
    let group = peer(PeerKind::Group, chat.clone());
    let (peer, parent_peer) = match topic.as_str() {
        _ if is_private => (peer(PeerKind::Direct, sender.id.clone()), None),
        "" => (group, None),
        topic => (peer(PeerKind::Group, format!("{chat}:topic:{topic}")), group),
    };
    Event {
        peer,
        parent_peer,
        room_username: if is_private { String::new() } else { message["chat"]["username"].written() },
        private_topic: if is_private { topic.clone() } else { String::new() },
        sender: Some(sender),
        reply_address: Some(Address { conversation_id: chat, thread_id: topic, ..Address::default() }),
        ..Event::default()
    }
}

fn sender(message: &Value) -> Sender {
    let party = content::sender(message);
    Sender {
        id: party["id"].written(),
        name: message["author_signature"].as_str().map_or_else(|| content::name(party), str::to_owned),
        is_bot: party["is_bot"] == true,
        language: party["language_code"].written(),
    }
}

/// The text, with a command freed of the bot's name. The accounts that it mentions go into the event.
fn own_text(event: &mut Event, message: &Value, formatted: &Formatted, team: &Team) -> String {
    let by_name =
        |name: &str| team.members().find(|(_, bot)| bot.name.eq_ignore_ascii_case(name)).map(|it| it.0.to_owned());
    event.mentions.extend(rich::mentions(&message["rich_message"]).into_iter().filter_map(by_name));
    let (mut typed, mut written) = (formatted.markdown(true), Vec::new());
    for entity in formatted.entities.iter().filter(|entity| !formatted.is_quoted(entity.range.start)) {
        let marked = formatted.slice(entity.range.clone());
        let account = match (entity.kind, marked.split_once('@')) {
            ("mention", Some((_, name))) => by_name(name),
            ("text_mention", _) => team.account_of(entity.fields["user"]["id"].written()),
            ("bot_command", Some((command, name))) => {
                if entity.range.start == 0 && by_name(name).is_none() {
                    event.not_speech = format!("it is a command for another bot, @{name}");
                }
                by_name(name).inspect(|_| typed = typed.replacen(&marked, command, 1))
            }
            _ => None,
        };
        if let Some(account) = account {
            event.mentions.push(account);
            written.push(marked);
        }
    }
    // A command that was copied from a post is still formatted as code.
    commands::after_mentions(&typed, &written).map_or_else(|| formatted.markdown(false), str::to_owned)
}

/// What every bot's copy of a message has in common.
fn fingerprint(message: &Value, text: &str) -> String {
    let (from, date, file) = (&message["from"]["id"], &message["date"], media::shared_file_id(message));
    let text =
        if text.is_empty() { content::with_text(message, String::new()).lines.join("\n") } else { text.to_owned() };
    hex::encode(&Sha256::digest(format!("{from} {date} {file} {text}"))[..8])
}
