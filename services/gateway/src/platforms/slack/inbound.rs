//! Slack's envelopes, as events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Address, Event, Peer, PeerKind, QuotationKind, Sender};
use guildhall_store::gateway::Cursors;
use guildhall_text::{Language, say};
use moka::sync::Cache;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::api::Api;
use super::catch_up::Gap;
use super::{MAX_LENGTH, content, markup};
use crate::channels::adapter::{Connection, Content, Inbound, Intake, MessageReceiver, Quoted, RemoteFile};
use crate::channels::error::{PlatformError, parse_payload, unless_refused};
use crate::channels::json::Lenient;
use crate::channels::{cache, commands};

const CACHE_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_NAMES_LOOKED_UP: usize = 20;
/// How many of a thread's first messages are shown to an agent that is new to it.
const OPENING_MESSAGES: usize = 20;
/// The subtypes of a message that somebody sent.
const SPEECH: [&str; 6] = ["", "bot_message", "file_share", "file_comment", "me_message", "thread_broadcast"];

#[derive(Clone)]
struct Profile {
    name: String,
    is_person: bool,
}

/// Who did something, and where.
struct Origin<'a> {
    team: &'a str,
    channel: &'a str,
    thread: Option<&'a str>,
    user: &'a str,
    /// What names it within the channel: a message's `ts`.
    id: &'a str,
}

pub struct SlackReceiver {
    api: Arc<Api>,
    commands: Vec<&'static str>,
    language: Language,
    profiles: Cache<String, Profile>,
    /// Mentions that were stored, by a digest of their event, with the type of event that each came as.
    mentions: Cache<Vec<u8>, Value>,
}

#[tonic::async_trait]
impl MessageReceiver for SlackReceiver {
    /// The payload is an envelope from the socket, or one of the type `gap`.
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        let mut envelope: Value = parse_payload(payload)?;
        let payload = envelope["payload"].take();
        match (envelope["type"].as_str(), payload["event"]["type"].as_str()) {
            (Some("events_api"), Some("message" | "app_mention")) => self.take_event(intake, payload).await?,
            (Some("interactive"), _) if payload["type"] == "block_actions" => self.take_press(intake, &payload).await?,
            (Some("slash_commands"), _) => return self.take_command(intake, &payload).await,
            (Some("gap"), _) => self.take_gap(intake, payload).await?,
            _ => {}
        }
        Ok(None)
    }

    /// Slack cuts a long text into several messages.
    fn awaits_more(&self, payload: &str) -> bool {
        payload.len() > MAX_LENGTH && event_in(payload)["text"].text().chars().count() > MAX_LENGTH - 200
    }

    fn continues(&self, last: &str, next: &str) -> bool {
        let (last, next) = (event_in(last), event_in(next));
        next["text"].is_string()
            && !next["text"].text().starts_with('/')
            && ["user", "thread_ts", "subtype"].iter().all(|name| last[name] == next[name])
    }

    async fn opening(&self, _: &dyn Intake, thread: &Address) -> Result<Vec<Quoted>, PlatformError> {
        let mut opening = Vec::new();
        for earlier in self.first_messages(&thread.conversation_id, &thread.thread_id, OPENING_MESSAGES).await? {
            // What people have said since the first is in the thread's history. Our answers to the first are not.
            let is_wanted = earlier["ts"] == thread.thread_id || earlier["metadata"]["event_type"] == super::POST_EVENT;
            if is_wanted && earlier["ts"].text() < thread.reply_to_id.as_str() {
                opening.extend(self.quote(&earlier, QuotationKind::Thread).await?);
            }
        }
        Ok(opening)
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        self.api.download(&file.location, limit).await
    }
}

impl SlackReceiver {
    pub fn new(api: Arc<Api>, connection: &Connection) -> Self {
        let commands = connection.menu.iter().map(|command| command.name).collect();
        let (profiles, mentions) = (cache::expiring(CACHE_LIFETIME), cache::expiring(CACHE_LIFETIME));
        Self { api, commands, language: connection.language, profiles, mentions }
    }

    async fn take_gap(&self, intake: &dyn Intake, payload: Value) -> Result<(), PlatformError> {
        let gap: Gap = parse_payload(&payload.to_string())?;
        let missed = gap.messages(&self.api).await?;
        if missed.is_empty() {
            return Ok(());
        }
        let team = self.api.read("auth.test", &[]).await?.body["team_id"].take();
        for event in missed {
            self.take_message(intake, team.text(), &event, false).await?;
        }
        Ok(())
    }

    async fn take_event(&self, intake: &dyn Intake, mut payload: Value) -> Result<(), PlatformError> {
        let mut event = payload["event"].take();
        let is_edit = event["subtype"] == "message_changed" || event["edited"].is_object();
        if event["subtype"] == "message_changed" {
            // A link's preview and a new reply change a message too.
            if event["message"]["text"] == event["previous_message"]["text"] || !event["message"].is_object() {
                return Ok(());
            }
            event["message"]["channel"] = event["channel"].take();
            event = event["message"].take();
        }
        // A bot edits its preview at each word.
        if event["hidden"] == true || (is_edit && event["bot_id"].is_string()) {
            return Ok(());
        }
        self.take_message(intake, payload["team_id"].text(), &event, is_edit).await
    }

    async fn take_message(
        &self,
        intake: &dyn Intake,
        team_id: &str,
        message: &Value,
        is_edit: bool,
    ) -> Result<(), PlatformError> {
        let (channel, ts, user) =
            (message["channel"].text(), message["ts"].text(), message.first_text(&["user", "bot_id"]));
        if [channel, ts, user].contains(&"") {
            return Err(PlatformError::refused("it has no channel, time or sender"));
        }
        let thread = message["thread_ts"].as_str().filter(|thread| *thread != ts);
        let mut event = Event { is_edit, ..self.event(&Origin { team: team_id, channel, thread, user, id: ts }).await };
        let team = intake.team().await;
        event.own_account_id = team.account_of(user).unwrap_or_default();
        // What a person posts through an app has that app's bot id.
        event.sender.get_or_insert_default().is_bot =
            message["bot_id"].is_string() && !self.profile(user).await.is_person;
        event.reply_to = team.account_of(message["parent_user_id"].text()).unwrap_or_default();
        ts.clone_into(&mut event.reply_address.get_or_insert_default().reply_to_id);
        if !SPEECH.contains(&message["subtype"].text()) {
            event.not_speech = format!("it is a notice by Slack ({})", message["subtype"].text());
        }

        let (mut own, mut quoted) = content::read(message);
        let text = own.lines.join("\n");
        event.mentions = markup::mentioned(&text).filter_map(|id| team.account_of(id)).collect();
        let ours: Vec<String> = team.members().map(|(_, bot)| format!("<@{}>", bot.user_id())).collect();
        for content in quoted.iter_mut().map(|quoted| &mut quoted.content).chain([&mut own]) {
            self.resolve(content).await?;
        }
        if let Some(command) = commands::after_mentions(&text, &ours) {
            own.lines = vec![markup::readable(command, |_| None)];
        }
        // A private chat's threads share one session, so each reply says which message it is under.
        if let Some(thread) = thread.filter(|_| event.is_direct() && event.own_account_id.is_empty()) {
            match unless_refused(self.first_messages(channel, thread, 1).await)? {
                Some(first) => {
                    for root in first.iter().filter(|it| it["ts"] == thread) {
                        quoted.extend(self.quote(root, QuotationKind::Reply).await?);
                    }
                }
                None => own.unread.push("the message that it replies to".to_owned()),
            }
        }
        let inbound = Inbound { quoted, replied_id: thread.map(str::to_owned), ..Inbound::new(event, own) };

        // A mention comes as `message` and as `app_mention`. The router would take it once, but its files would be
        // fetched twice, and it would have two traces.
        let digest = Sha256::digest(format!("{inbound:?}")).to_vec();
        let (kind, is_mention) = (&message["type"], !inbound.event.mentions.is_empty());
        if self.mentions.get(&digest).is_some_and(|stored_as| stored_as != *kind) {
            return Ok(());
        }

        let cursors = Cursors::new(intake.store(), &intake.bot().user);
        let watch = async { Ok(cursors.watch(channel, thread, jiff::Timestamp::now()).await?) };
        tokio::try_join!(watch, intake.receive(inbound))?;
        if is_mention {
            self.mentions.insert(digest, kind.clone());
        }
        Ok(())
    }

    async fn first_messages(&self, channel: &str, thread: &str, count: usize) -> Result<Vec<Value>, PlatformError> {
        let query =
            [("channel", channel), ("ts", thread), ("limit", &count.to_string()), ("include_all_metadata", "true")];
        Ok(self.api.read("conversations.replies", &query).await?.body["messages"].items().to_vec())
    }

    /// An earlier message, and what it shares.
    async fn quote(&self, message: &Value, kind: QuotationKind) -> Result<Vec<Quoted>, PlatformError> {
        let ((content, shared), author_id) =
            (content::read(message), message.first_text(&["user", "bot_id"]).to_owned());
        let author = self.profile(&author_id).await.name;
        let own = Quoted { kind, author, author_id, post_id: message["ts"].written(), content, is_forward: false };
        let mut all: Vec<Quoted> = [own].into_iter().chain(shared.into_iter().map(|it| it.within(kind))).collect();
        for quoted in &mut all {
            self.resolve(&mut quoted.content).await?;
        }
        Ok(all)
    }

    /// Turns markup into what a reader saw, and asks for the files that came as bare ids.
    async fn resolve(&self, content: &mut Content) -> Result<(), PlatformError> {
        let (text, mut names) = (content.lines.join("\n"), HashMap::new());
        for id in markup::mentioned(&text).take(MAX_NAMES_LOOKED_UP).collect::<Vec<_>>() {
            names.insert(id, self.profile(id).await.name);
        }
        content.lines.iter_mut().for_each(|line| *line = markup::readable(line, |id| names.get(id).cloned()));
        for file in content.files.iter_mut().filter(|file| !file.location.contains('/')) {
            if let Some(info) = unless_refused(self.api.read("files.info", &[("file", &file.location)]).await)? {
                *file = content::file(&info.body["file"]);
            }
        }
        Ok(())
    }

    async fn take_press(&self, intake: &dyn Intake, press: &Value) -> Result<(), PlatformError> {
        let (under, action) = (&press["message"], &press["actions"][0]);
        let (channel, user) = (press["channel"]["id"].text(), press["user"]["id"].text());
        let Some(command) = action["value"].as_str() else { return Ok(()) };
        let thread = under["thread_ts"].as_str().filter(|thread| under["ts"] != *thread);
        let origin = Origin { team: press["team"]["id"].text(), channel, thread, user, id: action["action_ts"].text() };
        if let Some(refusal) = self.as_typed(intake, &origin, command.to_owned(), press["response_url"].text()).await? {
            self.api.post_ephemeral(channel, thread, user, &refusal).await;
        }
        Ok(())
    }

    /// Slack keeps names such as `/status` for itself, so one command carries them all: `/guildhall status`.
    async fn take_command(&self, intake: &dyn Intake, slash: &Value) -> Result<Option<String>, PlatformError> {
        let words = markup::readable(slash["text"].text(), |_| None);
        let words = words.trim().trim_start_matches('/');
        let text = match slash["command"].text().trim_start_matches('/') {
            name if self.commands.contains(&name) => format!("/{name} {words}"),
            _ if words.is_empty() => {
                return Ok(Some(say!(self.language, "command-missing", commands = self.commands.join(", "))));
            }
            _ => format!("/{words}"),
        };
        let (team, channel, user) = (slash["team_id"].text(), slash["channel_id"].text(), slash["user_id"].text());
        let origin = Origin { team, channel, thread: None, user, id: slash["trigger_id"].text() };
        self.as_typed(intake, &origin, text.trim_end().to_owned(), slash["response_url"].text()).await
    }

    /// Routes a command, and returns what to tell its user if nothing came of it.
    async fn as_typed(
        &self,
        intake: &dyn Intake,
        origin: &Origin<'_>,
        text: String,
        response_url: &str,
    ) -> Result<Option<String>, PlatformError> {
        let mut event = Event { text, ..self.event(origin).await };
        // Slack offers the command in conversations between people too, where the bot can't post.
        if origin.channel.starts_with('D') && origin.thread.is_none() {
            event.reply_address = Some(Address { user_id: origin.user.to_owned(), ..Address::default() });
        }
        response_url.clone_into(&mut event.reply_address.get_or_insert_default().response_url);
        intake.receive_command(Inbound { event, ..Inbound::default() }).await
    }

    async fn event(&self, origin: &Origin<'_>) -> Event {
        let Origin { team, channel, thread, user, id } = *origin;
        let peer = |kind: PeerKind, id: &str| Some(Peer { kind: kind.into(), id: id.to_owned() });
        let (peer, parent_peer) = match thread {
            _ if channel.starts_with('D') => (peer(PeerKind::Direct, user), None),
            Some(ts) => (peer(PeerKind::Channel, &format!("{channel}:thread:{ts}")), peer(PeerKind::Channel, channel)),
            None => (peer(PeerKind::Channel, channel), None),
        };
        Event {
            message_id: format!("slack:{channel}:{id}"),
            peer,
            parent_peer,
            team_id: team.to_owned(),
            sender: Some(Sender {
                id: user.to_owned(),
                name: self.profile(user).await.name,
                is_bot: false,
                ..Sender::default()
            }),
            reply_address: Some(Address {
                conversation_id: channel.to_owned(),
                thread_id: thread.unwrap_or_default().to_owned(),
                ..Address::default()
            }),
            ..Event::default()
        }
    }

    /// A name is only shown, so the id serves when Slack won't give one.
    async fn profile(&self, user_id: &str) -> Profile {
        let fetch = async {
            let user = unless_refused(self.api.read("users.info", &[("user", user_id)]).await)?
                .map(|mut it| it.body["user"].take())
                .unwrap_or_default();
            let names = [user["profile"]["display_name"].text(), user.first_text(&["real_name", "name"])];
            let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or(user_id).to_owned();
            Ok::<_, PlatformError>(Profile { name, is_person: user["is_bot"] == false && user_id != "USLACKBOT" })
        };
        let unknown = |_| Profile { name: user_id.to_owned(), is_person: false };
        cache::get_or_fetch(&self.profiles, user_id.to_owned(), fetch).await.unwrap_or_else(unknown)
    }
}

fn event_in(envelope: &str) -> Value {
    parse_payload::<Value>(envelope)
        .ok()
        .and_then(|mut it| it.pointer_mut("/payload/event").map(Value::take))
        .unwrap_or_default()
}
