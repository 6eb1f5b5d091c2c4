//! Discord's messages, as events.

use std::sync::Arc;

use guildhall_proto::common::{Address, Event, Peer, PeerKind, QuotationKind};
use guildhall_store::gateway::Cursors;
use moka::sync::Cache;
use serde_json::Value;

use super::ids::{Id, id};
use super::payload::{Origin, Payload, sender};
use super::rest::Rest;
use super::{CACHE_LIFETIME, catch_up, content, interactions};
use crate::channels::adapter::{Inbound, Intake, MessageReceiver, Quoted, RemoteFile};
use crate::channels::error::{PlatformError, parse_payload, unless_refused};
use crate::channels::json::Lenient;
use crate::channels::{cache, commands, http};

pub struct DiscordReceiver {
    rest: Arc<Rest>,
    /// Each role's name, and the user id of the bot that it stands for, if any.
    roles: Cache<String, (String, String)>,
}

#[tonic::async_trait]
impl MessageReceiver for DiscordReceiver {
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        match parse_payload(payload)? {
            Payload::Message { message, is_edit } => self.take(intake, &message, is_edit).await?,
            Payload::Interaction(act) => {
                let mut event = Event { text: interactions::text(&act), ..self.event(intake, &act).await? };
                // A press has no language, so that its answer is in that of the message that has the button.
                if interactions::is_command(&act) {
                    event.sender.get_or_insert_default().language = act["locale"].written();
                }
                let files = act["data"]["resolved"]["attachments"].as_object().into_iter().flat_map(|it| it.values());
                return intake
                    .receive_command(Inbound { event, files: files.map(content::file).collect(), ..Inbound::default() })
                    .await;
            }
            Payload::Gap(gap) => {
                for message in catch_up::messages(&self.rest, &gap).await? {
                    self.take(intake, &message, false).await?;
                }
            }
        }
        Ok(None)
    }

    /// A thread has the id of the message that began it. That is in the room, or for a forum in the thread itself.
    async fn opening(&self, _: &dyn Intake, thread: &Address) -> Result<Vec<Quoted>, PlatformError> {
        if thread.reply_to_id == thread.thread_id {
            return Ok(Vec::new());
        }
        let (room, starter) = (self.rest.channel(id(&thread.conversation_id)?).await?, id(&thread.thread_id)?);
        let channel = if room.is_forum() { starter } else { room.id };
        let found = unless_refused(self.rest.get(&format!("channels/{channel}/messages/{starter}")).await)?;
        Ok(found.filter(content::is_speech).map(|it| content::quote(&it, QuotationKind::Thread)).unwrap_or_default())
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        http::download(self.rest.client.get(&file.location), limit).await
    }
}

impl DiscordReceiver {
    pub fn new(rest: Arc<Rest>) -> Self {
        Self { rest, roles: cache::expiring(CACHE_LIFETIME) }
    }

    /// Routes a message, and then moves its channel's cursor past it.
    async fn take(&self, intake: &dyn Intake, message: &Value, is_edit: bool) -> Result<(), PlatformError> {
        let mut inbound = self.inbound(intake, message).await?;
        inbound.event.is_edit = is_edit;
        intake.receive(inbound).await?;
        if !is_edit {
            let origin = Origin::of(message)?;
            Cursors::new(intake.store(), &intake.bot().user).set(origin.cursor_scope(), origin.id.0).await?;
        }
        Ok(())
    }

    async fn inbound(&self, intake: &dyn Intake, message: &Value) -> Result<Inbound, PlatformError> {
        let (mut event, team) = (self.event(intake, message).await?, intake.team().await);
        event.own_account_id = team.account_of(event.sender_id()).unwrap_or_default();
        event.reply_address.get_or_insert_default().reply_to_id = message["id"].written();
        if !content::is_speech(message) {
            event.not_speech = format!("it is a notice by Discord (of the type {})", message["type"]);
            return Ok(Inbound { event, ..Inbound::default() });
        }
        let ((mut own, mut quoted), typed) = (content::read(message), message["content"].text());

        // Each mention of one of our bots as it is written, and whose it is. A reply's ping is not written.
        let mut ours = Vec::new();
        for user in message["mentions"].items().iter().map(|user| user["id"].text()) {
            ours.extend(
                team.account_of(user)
                    .into_iter()
                    .flat_map(|it| [(format!("<@{user}>"), it.clone()), (format!("<@!{user}>"), it)]),
            );
        }
        for role in message["mention_roles"].items().iter().map(Value::text) {
            // Discord offers a bot's own role beside the bot, under the same name.
            let (written, (name, bot)) = (format!("<@&{role}>"), self.role(id(&event.guild_id).ok(), role).await?);
            own.lines
                .iter_mut()
                .filter(|_| !name.is_empty())
                .for_each(|line| *line = line.replace(&written, &format!("@{name}")));
            ours.extend(team.account_of(bot).map(|account| (written, account)));
        }
        ours.retain(|(written, _)| typed.contains(written));
        ours.sort_by_key(|(written, _)| typed.find(written));
        let (written, accounts): (Vec<String>, _) = ours.into_iter().unzip();
        event.mentions = accounts;
        if let Some(command) = commands::after_mentions(typed, &written) {
            own.lines = vec![command.to_owned()];
        }

        let replied = message
            .get("referenced_message")
            .filter(|it| it.is_object() && message["message_snapshots"].items().is_empty());
        if let Some(replied) = replied {
            event.reply_to = team.account_of(sender(replied).id).unwrap_or_default();
            quoted.splice(..0, content::quote(replied, QuotationKind::Reply));
        } else if message["type"] == 19 {
            own.cannot_read("the message that this replies to");
        }
        Ok(Inbound { quoted, replied_id: replied.map(|it| it["id"].written()), ..Inbound::new(event, own) })
    }

    /// An event that has the place and sender of a message or an interaction, and no words yet.
    async fn event(&self, intake: &dyn Intake, act: &Value) -> Result<Event, PlatformError> {
        let (origin, sender) = (Origin::of(act)?, sender(act));
        let peer = |kind: PeerKind, id: String| Peer { kind: kind.into(), id };
        let mut address = Address { conversation_id: origin.channel_id.to_string(), ..Address::default() };
        let mut event = Event {
            message_id: format!("discord:{}", origin.id),
            peer: Some(peer(PeerKind::Direct, sender.id.clone())),
            roles: act["member"]["roles"].items().iter().map(Value::written).collect(),
            sender: Some(sender),
            ..Event::default()
        };
        if let Some(guild_id) = origin.guild_id {
            event.guild_id = guild_id.to_string();
            event.peer = Some(peer(PeerKind::Channel, origin.channel_id.to_string()));
            if let Some(thread) = unless_refused(self.rest.channel(origin.channel_id).await)?
                && let Some(parent) = thread.thread_parent()
            {
                event.parent_peer = Some(peer(PeerKind::Channel, parent.to_string()));
                event.in_own_thread = thread.owner_id.is_some_and(|owner| owner.to_string() == intake.bot().user_id());
                address.thread_id = std::mem::replace(&mut address.conversation_id, parent.to_string());
            }
        }
        event.reply_address = Some(address);
        Ok(event)
    }

    async fn role(&self, guild_id: Option<Id>, role_id: &str) -> Result<(String, String), PlatformError> {
        let Some(guild_id) = guild_id else { return Ok(Default::default()) };
        let fetch = async {
            let roles: Value =
                unless_refused(self.rest.get(&format!("guilds/{guild_id}/roles")).await)?.unwrap_or_default();
            let role = roles.items().iter().find(|role| role["id"] == role_id);
            Ok(role.map(|role| (role["name"].written(), role["tags"]["bot_id"].written())).unwrap_or_default())
        };
        cache::get_or_fetch(&self.roles, role_id.to_owned(), fetch).await
    }
}
