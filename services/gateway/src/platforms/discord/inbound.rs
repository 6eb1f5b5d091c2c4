//! Discord's messages, as events.

use std::sync::Arc;

use guildhall_proto::common::{Address, Event, Peer, PeerKind, Quotation, Sender};
use guildhall_store::gateway::Cursors;
use moka::sync::Cache;
use serde::Deserialize;
use serenity::all::{GuildId, RoleId, RoleTags, UserId};
use serenity::http::Route;

use super::payload::{ChatMessage, Origin, Payload};
use super::rest::Rest;
use super::{CACHE_LIFETIME, catch_up};
use crate::channels::adapter::{Inbound, Intake, MessageReceiver, RemoteFile};
use crate::channels::error::{PlatformError, parse_payload, unless_refused};
use crate::channels::{cache, commands, http};

pub struct DiscordReceiver {
    rest: Arc<Rest>,
    /// The bot, if any, that each role stands for.
    role_bots: Cache<RoleId, Option<UserId>>,
}

#[tonic::async_trait]
impl MessageReceiver for DiscordReceiver {
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        match parse_payload(payload)? {
            Payload::Message(message) => self.take(intake, *message).await?,
            Payload::Command { origin, text, files } => {
                let event = Event { text, ..self.event(intake, &origin).await? };
                return intake.receive_command(Inbound { event, files, replied_id: None }).await;
            }
            Payload::Gap(gap) => {
                for message in catch_up::messages(&self.rest, &gap).await? {
                    self.take(intake, message).await?;
                }
            }
        }
        Ok(None)
    }

    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError> {
        http::download(self.rest.client.get(&file.location), limit).await
    }
}

impl DiscordReceiver {
    pub fn new(rest: Arc<Rest>) -> Self {
        Self { rest, role_bots: cache::expiring(CACHE_LIFETIME) }
    }

    /// Routes a message, and then moves its channel's cursor past it.
    async fn take(&self, intake: &dyn Intake, message: ChatMessage) -> Result<(), PlatformError> {
        let (scope, id) = (message.origin.cursor_scope(), message.origin.id);
        if message.is_speech {
            intake.receive(self.inbound(intake, message).await?).await?;
        }
        Ok(Cursors::new(intake.store(), &intake.bot().user).set(scope, id).await?)
    }

    async fn inbound(&self, intake: &dyn Intake, message: ChatMessage) -> Result<Inbound, PlatformError> {
        let mut event = self.event(intake, &message.origin).await?;
        let team = intake.team().await;

        // Each mention as it is written, as it is shown, and whose it is. A reply's ping is not written.
        let mut mentions = Vec::new();
        for (id, name) in &message.mentioned_users {
            let written = [format!("<@{id}>"), format!("<@!{id}>")];
            mentions.extend(written.map(|written| (written, name.clone(), team.account_of(id))));
        }
        for &role in &message.mentioned_roles {
            // Discord offers a bot's own role beside the bot, under the same name.
            let user_id = self.bot_of_role(message.origin.guild_id, role).await?.map(|id| id.to_string());
            let ours = team.members().find(|(_, bot)| Some(bot.user_id()) == user_id.as_deref());
            mentions
                .extend(ours.map(|(account, bot)| (format!("<@&{role}>"), bot.name.clone(), Some(account.to_owned()))));
        }
        mentions.retain(|(written, ..)| message.content.contains(written));
        mentions.sort_by_key(|(written, ..)| message.content.find(written));

        let ours: Vec<String> = mentions.iter().filter(|it| it.2.is_some()).map(|it| it.0.clone()).collect();
        event.text = match commands::after_mentions(&message.content, &ours) {
            Some(command) => command.to_owned(),
            None => mentions
                .iter()
                .fold(message.full_text, |text, (written, name, _)| text.replace(written, &format!("@{name}"))),
        };
        event.mentions = mentions.into_iter().filter_map(|(.., account)| account).collect();
        // Discord does not say who wrote a message that is forwarded.
        let forward = |text| Quotation { is_forward: true, author: String::new(), text };
        event.quotations = message.forwards.into_iter().map(forward).collect();
        event.own_account_id = team.account_of(message.origin.author.id).unwrap_or_default();
        event.reply_to = message.replied.and_then(|(_, author)| team.account_of(author)).unwrap_or_default();
        event.reply_address.get_or_insert_default().reply_to_id = message.origin.id.to_string();
        Ok(Inbound { event, files: message.files, replied_id: message.replied.map(|(id, _)| id.to_string()) })
    }

    /// An event that has its place and sender, and no words yet.
    async fn event(&self, intake: &dyn Intake, origin: &Origin) -> Result<Event, PlatformError> {
        let peer = |kind: PeerKind, id: String| Peer { kind: kind.into(), id };
        let mut address = Address { conversation_id: origin.channel_id.to_string(), ..Address::default() };
        let mut event = Event {
            message_id: format!("discord:{}", origin.id),
            peer: Some(peer(PeerKind::Direct, origin.author.id.to_string())),
            roles: origin.author.roles.iter().map(ToString::to_string).collect(),
            sender: Some(Sender {
                language: origin.author.locale.clone(),
                id: origin.author.id.to_string(),
                name: origin.author.name.clone(),
                is_bot: origin.author.is_bot,
            }),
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

    async fn bot_of_role(&self, guild_id: Option<GuildId>, role_id: RoleId) -> Result<Option<UserId>, PlatformError> {
        #[derive(Deserialize)]
        struct Role {
            id: RoleId,
            #[serde(default)]
            tags: RoleTags,
        }
        let Some(guild_id) = guild_id else { return Ok(None) };
        let fetch = async {
            let roles: Option<Vec<Role>> = unless_refused(self.rest.get(Route::GuildRoles { guild_id }, &[]).await)?;
            Ok(roles.into_iter().flatten().find(|role| role.id == role_id).and_then(|role| role.tags.bot_id))
        };
        cache::get_or_fetch(&self.role_bots, role_id, fetch).await
    }
}
