//! Slack's envelopes, as events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Address, Event, Peer, PeerKind, Quotation, Sender};
use guildhall_store::gateway::Cursors;
use guildhall_text::{Language, say};
use moka::sync::Cache;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use slack_morphism::SlackFile;
use slack_morphism::events::{
    SlackCommandEvent, SlackInteractionBlockActionsEvent, SlackMessageEvent, SlackMessageEventType,
};
use tracing::error;

use super::api::Api;
use super::catch_up::Gap;
use super::markup;
use crate::channels::adapter::{Connection, Inbound, Intake, MessageReceiver, RemoteFile};
use crate::channels::error::{PlatformError, parse_payload};
use crate::channels::{cache, commands};

const CACHE_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_NAMES_LOOKED_UP: usize = 20;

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
    /// People's names, by id.
    names: Cache<String, String>,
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
            (Some("events_api"), Some("message" | "app_mention")) => self.take_message(intake, &payload).await?,
            (Some("interactive"), _) if payload["type"] == "block_actions" => self.take_press(intake, payload).await?,
            (Some("slash_commands"), _) => return self.take_command(intake, payload).await,
            (Some("gap"), _) => self.take_gap(intake, payload).await?,
            _ => {}
        }
        Ok(None)
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        self.api.download(&file.location, limit).await
    }
}

impl SlackReceiver {
    pub fn new(api: Arc<Api>, connection: &Connection) -> Self {
        let commands = connection.menu.iter().map(|command| command.name).collect();
        let (names, mentions) = (cache::expiring(CACHE_LIFETIME), cache::expiring(CACHE_LIFETIME));
        Self { api, commands, language: connection.language, names, mentions }
    }

    async fn take_gap(&self, intake: &dyn Intake, payload: Value) -> Result<(), PlatformError> {
        let Some(gap): Option<Gap> = parse(payload) else { return Ok(()) };
        let missed = gap.messages(&self.api).await?;
        if missed.is_empty() {
            return Ok(());
        }
        let team = self.api.read("auth.test", &[]).await?.body["team_id"].take();
        for event in missed {
            self.take_message(intake, &json!({ "team_id": team, "event": event })).await?;
        }
        Ok(())
    }

    async fn take_message(&self, intake: &dyn Intake, payload: &Value) -> Result<(), PlatformError> {
        use SlackMessageEventType::{BotMessage, FileShare, MeMessage, ThreadBroadcast};
        let parsed = parse(without_layout(payload["event"].clone()));
        let Some(SlackMessageEvent { origin, content, sender, subtype, .. }) = parsed else { return Ok(()) };
        let user = sender.user.as_ref().map(|user| &user.0).or(sender.bot_id.as_ref().map(|bot| &bot.0));
        let is_speech = matches!(subtype, None | Some(BotMessage | FileShare | MeMessage | ThreadBroadcast));
        let (Some(channel), Some(user), true) = (&origin.channel, user, is_speech) else { return Ok(()) };
        let thread = origin.thread_ts.as_ref().filter(|thread| **thread != origin.ts).map(|thread| thread.0.as_str());
        let team_id = payload["team_id"].as_str().unwrap_or_default();
        let mut event =
            self.event(&Origin { team: team_id, channel: &channel.0, thread, user, id: &origin.ts.0 }).await;
        let (text, files) =
            content.map(|it| (it.text.unwrap_or_default(), it.files.unwrap_or_default())).unwrap_or_default();

        let team = intake.team().await;
        event.mentions = markup::mentioned(&text).filter_map(|id| team.account_of(id)).collect();
        let ours: Vec<String> = team.members().map(|(_, bot)| format!("<@{}>", bot.user_id())).collect();
        event.text = match commands::after_mentions(&text, &ours) {
            Some(command) => markup::readable(command, |_| None),
            None => {
                let mut names = HashMap::new();
                let ids: Vec<&str> = markup::mentioned(&text).take(MAX_NAMES_LOOKED_UP).collect();
                for id in ids {
                    names.insert(id, self.name_of(id).await);
                }
                markup::readable(&text, |id| names.get(id).cloned())
            }
        };
        event.quotations = forwards(&payload["event"]).collect();
        event.sender.get_or_insert_default().is_bot = sender.bot_id.is_some();
        event.own_account_id = team.account_of(user).unwrap_or_default();
        event.reply_to =
            payload["event"]["parent_user_id"].as_str().and_then(|id| team.account_of(id)).unwrap_or_default();
        event.reply_address.get_or_insert_default().reply_to_id.clone_from(&origin.ts.0);
        let files: Vec<RemoteFile> = files.into_iter().map(remote_file).collect();

        // A mention comes as `message` and as `app_mention`. The router would take it once, but its files would be
        // fetched twice, and it would have two traces.
        let digest = Sha256::digest(format!("{event:?} {files:?}")).to_vec();
        let (kind, is_mention) = (&payload["event"]["type"], !event.mentions.is_empty());
        if self.mentions.get(&digest).is_some_and(|stored_as| stored_as != *kind) {
            return Ok(());
        }
        let inbound = Inbound { event, files, replied_id: thread.map(str::to_owned) };
        let cursors = Cursors::new(intake.store(), &intake.bot().user);
        let watch = async { Ok(cursors.watch(&channel.0, thread, jiff::Timestamp::now()).await?) };
        tokio::try_join!(watch, intake.receive(inbound))?;
        if is_mention {
            self.mentions.insert(digest, kind.clone());
        }
        Ok(())
    }

    async fn take_press(&self, intake: &dyn Intake, mut payload: Value) -> Result<(), PlatformError> {
        let under = payload["message"].take();
        let Some(press): Option<SlackInteractionBlockActionsEvent> = parse(payload) else { return Ok(()) };
        let action = press.actions.iter().flatten().next();
        let (Some(user), Some(channel), Some(action)) = (&press.user, &press.channel, action) else { return Ok(()) };
        let (Some(command), Some(ts)) = (&action.value, &action.action_ts) else { return Ok(()) };
        let thread = under["thread_ts"].as_str().filter(|thread| under["ts"] != *thread);
        let origin = Origin { team: &press.team.id.0, channel: &channel.id.0, thread, user: &user.id.0, id: &ts.0 };
        if let Some(refusal) = self.as_typed(intake, &origin, command.clone()).await? {
            self.api.post_ephemeral(&channel.id.0, thread, &user.id.0, &refusal).await;
        }
        Ok(())
    }

    /// Slack keeps names such as `/status` for itself, so one command carries them all: `/guildhall status`.
    async fn take_command(&self, intake: &dyn Intake, payload: Value) -> Result<Option<String>, PlatformError> {
        let Some(slash): Option<SlackCommandEvent> = parse(payload) else { return Ok(None) };
        let words = markup::readable(slash.text.as_deref().unwrap_or_default(), |_| None);
        let words = words.trim().trim_start_matches('/');
        let text = match slash.command.0.trim_start_matches('/') {
            name if self.commands.contains(&name) => format!("/{name} {words}"),
            _ if words.is_empty() => {
                return Ok(Some(say!(self.language, "command-missing", commands = self.commands.join(", "))));
            }
            _ => format!("/{words}"),
        };
        let (team, channel, user) = (&slash.team_id.0, &slash.channel_id.0, &slash.user_id.0);
        let origin = Origin { team, channel, thread: None, user, id: &slash.trigger_id.0 };
        self.as_typed(intake, &origin, text.trim_end().to_owned()).await
    }

    /// Routes a command, and returns what to tell its user if nothing came of it.
    async fn as_typed(
        &self,
        intake: &dyn Intake,
        origin: &Origin<'_>,
        text: String,
    ) -> Result<Option<String>, PlatformError> {
        let mut event = Event { text, ..self.event(origin).await };
        // Slack offers the command in conversations between people too, where the bot can't post.
        if origin.channel.starts_with('D') && origin.thread.is_none() {
            event.reply_address = Some(Address { user_id: origin.user.to_owned(), ..Address::default() });
        }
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
                name: self.name_of(user).await,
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
    async fn name_of(&self, user_id: &str) -> String {
        let fetch = async {
            let user = self.api.read("users.info", &[("user", user_id)]).await?.body["user"].take();
            let names = [&user["profile"]["display_name"], &user["real_name"], &user["name"]];
            let name = names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty());
            Ok::<_, PlatformError>(name.unwrap_or(user_id).to_owned())
        };
        cache::get_or_fetch(&self.names, user_id.to_owned(), fetch).await.unwrap_or_else(|_| user_id.to_owned())
    }
}

/// `text` says what the blocks say, and a kind of block that is new to the parser must not cost the message.
fn without_layout(mut message: Value) -> Value {
    if let Some(fields) = message.as_object_mut() {
        let read = ["ts", "thread_ts", "channel", "user", "bot_id", "subtype", "text", "files"];
        fields.retain(|name, _| read.contains(&name.as_str()));
    }
    message
}

/// A message that is forwarded, or whose link is pasted, comes as an attachment and never in `text`.
fn forwards(message: &Value) -> impl Iterator<Item = Quotation> {
    let attachments = message["attachments"].as_array().into_iter().flatten();
    attachments.filter(|it| it["is_share"] == true || it["is_msg_unfurl"] == true).map(|shared| {
        let first = |names: [&str; 2]| names.iter().filter_map(|name| shared[name].as_str()).find(|it| !it.is_empty());
        let author = first(["author_name", "author_subname"]).unwrap_or_default().to_owned();
        let text = markup::readable(first(["text", "fallback"]).unwrap_or_default(), |_| None);
        Quotation { is_forward: true, author, text }
    })
}

fn parse<T: DeserializeOwned>(payload: Value) -> Option<T> {
    serde_json::from_value(payload).inspect_err(|cause| error!("a Slack event is skipped as unreadable: {cause}")).ok()
}

fn remote_file(file: SlackFile) -> RemoteFile {
    RemoteFile {
        name: file.name.unwrap_or(file.id.0),
        media_type: file.mimetype.map(|it| it.0).unwrap_or_default(),
        size_bytes: 0,
        location: file.url_private_download.or(file.url_private).map(String::from).unwrap_or_default(),
    }
}
