//! Feishu's events, as ours.
//!
//! An event names everybody by an `open_id` that only the receiving app knows. So a person goes by their `union_id`,
//! and a bot by its App ID, which takes fetching one message that names the bot.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::platforms::feishu::DESCRIPTOR;
use guildhall_proto::common::{Address, Event, Peer, PeerKind, QuotationKind, Sender};
use guildhall_store::gateway::Cursors;
use moka::sync::Cache;
use serde_json::Value;
use tracing::warn;

use super::api::Api;
use super::catch_up::{self, Gap};
use super::message::{Message, Party};
use super::{NAME, content};
use crate::channels::adapter::{Inbound, Intake, MessageReceiver, Quoted, RemoteFile, Team};
use crate::channels::error::{PlatformError, parse_payload};
use crate::channels::json::Lenient;
use crate::channels::{cache, commands};

pub const MESSAGE: &str = "im.message.receive_v1";
pub const PRESS: &str = "card.action.trigger";
const CACHE_LIFETIME: Duration = Duration::from_secs(6 * 3600);
/// How many of a topic's first messages are looked through for an agent that is new to it.
const OPENING_MESSAGES: usize = 20;

/// Who did something, and where.
struct Origin<'a> {
    /// What names it among all that happens on the platform.
    id: &'a str,
    author: &'a Party,
    /// `None` in a private chat.
    group: Option<&'a str>,
    topic_root: Option<&'a str>,
}

pub struct FeishuReceiver {
    api: Arc<Api>,
    /// People's open ids by their union ids, for the sender.
    open_ids: Cache<String, String>,
    /// What fetched messages have told of people and bots, by open id.
    parties: Cache<String, Party>,
    /// Who wrote the first message of each topic.
    topic_authors: Cache<String, String>,
    /// The messages and presses that are stored. The router knows a repeat too, but only after its files are fetched.
    taken: Cache<String, ()>,
}

#[tonic::async_trait]
impl MessageReceiver for FeishuReceiver {
    /// The payload is an event from the socket, or holds a `gap`.
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        let envelope: Value = parse_payload(payload)?;
        let (header, event) = (&envelope["header"], &envelope["event"]);
        // A message that is sent again may have a new event id.
        let id = event["message"]["message_id"].as_str().unwrap_or(header["event_id"].text());
        if self.taken.contains_key(id) {
            return Ok(None);
        }
        let note = match header["event_type"].text() {
            MESSAGE => {
                let message = self.complete(Message::of_event(event, self.api.user_id_type)).await?;
                self.take_message(intake, &message).await.map(|()| None)?
            }
            PRESS => self.take_press(intake, id, event).await?,
            _ => return self.take_gap(intake, &parse_payload(&envelope["gap"].to_string())?).await.map(|()| None),
        };
        self.taken.insert(id.to_owned(), ());
        Ok(note)
    }

    async fn opening(&self, intake: &dyn Intake, thread: &Address) -> Result<Vec<Quoted>, PlatformError> {
        // In a group of topics, a message may be the first of its own.
        if thread.thread_id == thread.reply_to_id {
            return Ok(Vec::new());
        }
        let (root, team) = (Message::fetch(&self.api, &thread.thread_id).await?, intake.team().await);
        let later = match root.topic.as_str() {
            "" => Vec::new(),
            topic => Message::first_in_topic(&self.api, topic, OPENING_MESSAGES).await?,
        };
        // What people have said since the first is in the topic's history. Our answers to the first are not.
        let earlier = later.iter().take_while(|it| it.id != thread.reply_to_id);
        let answers = earlier.filter(|it| it.id != root.id && team.account_of(&it.author.id).is_some());
        Ok([&root].into_iter().chain(answers).flat_map(|it| quote(it, QuotationKind::Thread)).collect())
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        self.api.download(&file.location, limit).await
    }
}

impl FeishuReceiver {
    pub fn new(api: Arc<Api>, open_ids: Cache<String, String>) -> Self {
        let (parties, topic_authors) = (cache::expiring(CACHE_LIFETIME), cache::expiring(CACHE_LIFETIME));
        Self { api, open_ids, parties, topic_authors, taken: cache::expiring(CACHE_LIFETIME) }
    }

    /// Adds what an event leaves out: its sender's name, the bots' App IDs, and what a card or a forward holds.
    async fn complete(&self, mut message: Message) -> Result<Message, PlatformError> {
        let own = self.api.own_open_id().await?;
        let is_new = |party: &Party| party.open_id != own && !self.parties.contains_key(&party.open_id);
        let is_summary = ["interactive", "merge_forward"].contains(&message.kind.as_str());
        if is_summary || is_new(&message.author) || message.mentions.iter().any(|it| it.is_bot && is_new(it)) {
            match Message::fetch(&self.api, &message.id).await {
                Ok(fetched) => {
                    self.learn(&message, &fetched);
                    if is_summary {
                        (message.content, message.forwarded) = (fetched.content, fetched.forwarded);
                    }
                }
                Err(error) => warn!(message_id = message.id, "a message is read from its event alone: {error}"),
            }
        }
        for party in message.mentions.iter_mut().chain([&mut message.author]) {
            let known = self.parties.get(&party.open_id).unwrap_or_default();
            if party.open_id == own || known.is_bot {
                party.id = if known.is_bot { known.id } else { self.api.app_id().to_owned() };
            } else if !party.is_bot {
                self.open_ids.insert(party.id.clone(), party.open_id.clone());
            }
            if party.name.is_empty() {
                party.name = known.name;
            }
        }
        Ok(message)
    }

    fn learn(&self, event: &Message, fetched: &Message) {
        let mentioned =
            event.mentions.iter().filter_map(|it| Some((it, fetched.mentions.iter().find(|same| same.key == it.key)?)));
        for (party, known) in
            mentioned.chain([(&event.author, &fetched.author)]).filter(|(it, _)| !it.open_id.is_empty())
        {
            self.parties.insert(party.open_id.clone(), known.clone());
        }
    }

    async fn take_gap(&self, intake: &dyn Intake, gap: &Gap) -> Result<(), PlatformError> {
        for id in gap.message_ids(&self.api).await.into_iter().filter(|id| !self.taken.contains_key(id)) {
            // A list gives people's open ids only, so each message is fetched by itself.
            match Message::fetch(&self.api, &id).await {
                Ok(mut message) => {
                    message.is_private = gap.is_private;
                    self.take_message(intake, &message).await?;
                    self.taken.insert(id, ());
                }
                Err(error) => warn!(message_id = id, "a missed message waits until it is sent again: {error}"),
            }
        }
        Ok(())
    }

    async fn take_message(&self, intake: &dyn Intake, message: &Message) -> Result<(), PlatformError> {
        let Message { id, chat, author, .. } = message;
        if [id, chat, &author.id].iter().any(|id| id.is_empty()) {
            return Err(PlatformError::refused("it has no id, chat or sender"));
        }
        let group = Some(chat.as_str()).filter(|_| !message.is_private);
        let mut event = event(&Origin { id, author, group, topic_root: message.topic_root() });
        id.clone_into(&mut event.reply_address.get_or_insert_default().reply_to_id);
        let team = intake.team().await;
        event.own_account_id = team.account_of(&author.id).unwrap_or_default();
        if message.kind == "system" {
            "it is a notice by the platform".clone_into(&mut event.not_speech);
        } else if message.is_copy {
            "it is the copy of a reply in a topic, which is answered there".clone_into(&mut event.not_speech);
        }

        let (mut own, mut quoted) = content::read(message);
        let ours = message.mentions.iter().filter_map(|it| Some((account_of(&team, it)?, format!("@{}", it.name))));
        let names: Vec<String>;
        (event.mentions, names) = ours.unzip();
        if let Some(command) = commands::after_mentions(&own.lines.join("\n"), &names) {
            own.lines = vec![command.to_owned()];
        }
        let replied_id = Some(message.parent.clone()).filter(|it| !it.is_empty() && event.own_account_id.is_empty());
        if let Some(parent) = &replied_id {
            // A group's topic has a session of its own, which is shown the first message once.
            let author = if group.is_some() && message.topic_root() == Some(parent) {
                self.topic_author(parent).await
            } else {
                match Message::fetch(&self.api, parent).await {
                    Ok(parent) => {
                        quoted.extend(quote(&parent, QuotationKind::Reply));
                        parent.author.id
                    }
                    Err(error) => {
                        own.unread.push(format!("the message that it replies to ({error})"));
                        String::new()
                    }
                }
            };
            event.reply_to = team.account_of(author).unwrap_or_default();
        }
        let inbound = Inbound { quoted, replied_id, ..Inbound::new(event, own) };
        let cursors = Cursors::new(intake.store(), &intake.bot().user);
        tokio::try_join!(catch_up::watch(&cursors, message), intake.receive(inbound)).map(drop)
    }

    /// Empty if Feishu won't say.
    async fn topic_author(&self, root: &str) -> String {
        let fetch = async { Message::fetch(&self.api, root).await.map(|root| root.author.id) };
        cache::get_or_fetch(&self.topic_authors, root.to_owned(), fetch).await.unwrap_or_default()
    }

    /// A press does not say what kind of chat it is in, or which topic, so the button's value does.
    async fn take_press(&self, intake: &dyn Intake, id: &str, press: &Value) -> Result<Option<String>, PlatformError> {
        let (operator, value) = (&press["operator"], &press["action"]["value"]);
        let Some(command) = value["command"].as_str() else { return Ok(None) };
        let author = Party {
            id: operator.first_text(&[self.api.user_id_type, "open_id"]).to_owned(),
            name: self.parties.get(operator["open_id"].text()).unwrap_or_default().name,
            ..Party::default()
        };
        let group = Some(press["context"]["open_chat_id"].text()).filter(|_| value["private"] != true);
        let topic_root = value["topic"].as_str().filter(|root| !root.is_empty());
        let event = Event { text: command.to_owned(), ..event(&Origin { id, author: &author, group, topic_root }) };
        intake.receive_command(Inbound { event, ..Inbound::default() }).await
    }
}

/// Which of our bots a mention names. Where Feishu would not give the bot's App ID, its name has to do.
fn account_of(team: &Team, mention: &Party) -> Option<String> {
    let by_name = || {
        let is_unidentified = mention.is_bot && !mention.id.starts_with("cli_");
        let named = team.members().find(|(_, bot)| is_unidentified && bot.name == mention.name);
        named.map(|(account, _)| account.to_owned())
    };
    team.account_of(&mention.id).or_else(by_name)
}

/// An earlier message, and what it shares.
fn quote(message: &Message, kind: QuotationKind) -> Vec<Quoted> {
    let ((content, shared), Party { id, name, .. }) = (content::read(message), message.author.clone());
    let own = Quoted { kind, author: name, author_id: id, post_id: message.id.clone(), content, is_forward: false };
    [own].into_iter().chain(shared.into_iter().map(|it| it.within(kind))).collect()
}

fn event(origin: &Origin<'_>) -> Event {
    let Origin { id, author, group, topic_root } = *origin;
    let peer = |kind: PeerKind, id: &str| Some(Peer { kind: kind.into(), id: id.to_owned() });
    let (peer, parent_peer) = match (group, topic_root) {
        (None, _) => (peer(PeerKind::Direct, &author.id), None),
        (Some(group), None) => (peer(PeerKind::Group, group), None),
        (Some(group), Some(root)) => {
            (peer(PeerKind::Group, &DESCRIPTOR.thread_peer_id(group, root)), peer(PeerKind::Group, group))
        }
    };
    // A name is only shown, so the id serves when Feishu won't give one.
    let name = if author.name.is_empty() { &author.id } else { &author.name };
    Event {
        message_id: format!("{NAME}:{id}"),
        peer,
        parent_peer,
        sender: Some(Sender { id: author.id.clone(), name: name.clone(), is_bot: author.is_bot, ..Sender::default() }),
        reply_address: Some(Address {
            conversation_id: group.unwrap_or(&author.id).to_owned(),
            thread_id: topic_root.unwrap_or_default().to_owned(),
            ..Address::default()
        }),
        ..Event::default()
    }
}
