//! Discord's messages, as events.

use futures::StreamExt;
use guildhall_proto::common::{Address, Event, Peer, PeerKind, Quotation, Sender};
use serde::Deserialize;
use serenity::all::{Attachment, ChannelId, Embed, GuildId, Message, MessageType, RoleId, RoleTags, User, UserId};
use serenity::http::Route;
use serenity::model::event::Event as Dispatch;
use tokio_stream::wrappers::ReceiverStream;

use super::catch_up::Cursors;
use super::{Discord, socket};
use crate::channels::adapter::{Inbound, RemoteFile};
use crate::channels::commands;
use crate::channels::fault::{Fault, unless_refused};
use crate::channels::inbound::Intake;

const INTERACTIONS_AT_ONCE: usize = 32;

/// Who did something, and where.
pub struct Origin<'a> {
    pub id: u64,
    pub guild_id: Option<GuildId>,
    pub channel_id: ChannelId,
    pub user: &'a User,
    pub nick: Option<&'a str>,
    pub roles: &'a [RoleId],
}

impl Discord {
    pub(super) async fn receive(&self, intake: &Intake) -> Result<(), Fault> {
        let socket::Socket { mut events, interactions, ended } = socket::connect(&self.rest).await?;
        let cursors = Cursors::new(intake);
        let messages = async {
            while let Some(event) = events.recv().await {
                match *event {
                    Dispatch::Ready(login) => {
                        intake.connected();
                        self.register_commands(login.ready.application.id).await;
                        self.catch_up(intake, &cursors, &login.ready.guilds).await?;
                    }
                    Dispatch::MessageCreate(created) => self.take(intake, &cursors, &created.message).await?,
                    _ => {}
                }
            }
            Ok::<(), Fault>(())
        };
        let interactions = async {
            let answer = |interaction| self.answer(intake, interaction);
            ReceiverStream::new(interactions).for_each_concurrent(INTERACTIONS_AT_ONCE, answer).await;
            Ok(())
        };
        // Both end with the socket, but only after what it had already received.
        tokio::try_join!(messages, interactions)?;
        Err(ended.await.unwrap_or_else(|_| Fault::Unavailable("the connection's thread ended".to_owned())))
    }

    /// Routes a message, and then moves its channel's cursor past it.
    pub(super) async fn take(&self, intake: &Intake, cursors: &Cursors<'_>, message: &Message) -> Result<(), Fault> {
        cursors.watch(message).await?;
        if matches!(message.kind, MessageType::Regular | MessageType::InlineReply) {
            intake.receive(self.read(intake, message).await?).await?;
        }
        cursors.pass(message).await
    }

    async fn read(&self, intake: &Intake, message: &Message) -> Result<Inbound, Fault> {
        let member = message.member.as_deref();
        let origin = Origin {
            id: message.id.get(),
            guild_id: message.guild_id,
            channel_id: message.channel_id,
            user: &message.author,
            nick: member.and_then(|member| member.nick.as_deref()),
            roles: member.map_or(&[], |member| &member.roles),
        };
        let mut event = self.event(intake, &origin).await?;
        let team = intake.team().await;

        // Each mention as it is written, as it is shown, and whose it is. A reply's ping is not written.
        let mut mentions = Vec::new();
        for user in &message.mentions {
            let written = [format!("<@{}>", user.id), format!("<@!{}>", user.id)];
            mentions.extend(written.map(|written| (written, user.display_name().to_owned(), team.account_of(user.id))));
        }
        for &role in &message.mention_roles {
            // Discord offers a bot's own role beside the bot, under the same name.
            let user_id = self.bot_of_role(message.guild_id, role).await?.map(|id| id.to_string());
            let ours = team.members().find(|(_, bot)| Some(&bot.user_id) == user_id.as_ref());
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
                .fold(full_text(message), |text, (written, name, _)| text.replace(written, &format!("@{name}"))),
        };
        event.mentions = mentions.into_iter().filter_map(|(.., account)| account).collect();
        event.quotations = forwards(message).collect();
        event.own_account_id = team.account_of(message.author.id).unwrap_or_default();
        let replied = message.referenced_message.as_deref();
        event.reply_to = replied.and_then(|replied| team.account_of(replied.author.id)).unwrap_or_default();
        event.reply_address.get_or_insert_default().reply_to_id = message.id.to_string();
        let forwarded = message.message_snapshots.iter().flat_map(|snapshot| &snapshot.attachments);
        let files = message.attachments.iter().chain(forwarded).map(remote_file).collect();
        Ok(Inbound { event, files, replied_id: replied.map(|replied| replied.id.to_string()) })
    }

    /// An event that has its place and sender, and no words yet.
    pub(super) async fn event(&self, intake: &Intake, origin: &Origin<'_>) -> Result<Event, Fault> {
        let peer = |kind: PeerKind, id: String| Peer { kind: kind.into(), id };
        let mut address = Address { conversation_id: origin.channel_id.to_string(), ..Address::default() };
        let mut event = Event {
            message_id: format!("discord:{}", origin.id),
            peer: Some(peer(PeerKind::Direct, origin.user.id.to_string())),
            roles: origin.roles.iter().map(ToString::to_string).collect(),
            sender: Some(Sender {
                language: String::new(),
                id: origin.user.id.to_string(),
                name: origin.nick.unwrap_or(origin.user.display_name()).to_owned(),
                is_bot: origin.user.bot,
            }),
            ..Event::default()
        };
        if let Some(guild_id) = origin.guild_id {
            event.guild_id = guild_id.to_string();
            event.peer = Some(peer(PeerKind::Channel, origin.channel_id.to_string()));
            if let Some(thread) = unless_refused(self.channel(origin.channel_id).await)?
                && let Some(parent) = thread.thread_parent()
            {
                event.parent_peer = Some(peer(PeerKind::Channel, parent.to_string()));
                event.in_own_thread = thread.owner_id.is_some_and(|owner| owner.to_string() == intake.bot().user_id);
                address.thread_id = std::mem::replace(&mut address.conversation_id, parent.to_string());
            }
        }
        event.reply_address = Some(address);
        Ok(event)
    }

    async fn bot_of_role(&self, guild_id: Option<GuildId>, role_id: RoleId) -> Result<Option<UserId>, Fault> {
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
        self.role_bots.or_fetch(role_id, fetch).await
    }
}

/// A sticker and a bot's embed keep their words outside `content`.
fn full_text(message: &Message) -> String {
    let stickers = message.sticker_items.iter().map(|sticker| format!("(sticker: {})", sticker.name));
    words(&message.content, stickers, &message.embeds)
}

/// Discord does not say who wrote a message that is forwarded.
fn forwards(message: &Message) -> impl Iterator<Item = Quotation> {
    message.message_snapshots.iter().map(|snapshot| Quotation {
        is_forward: true,
        author: String::new(),
        text: words(&snapshot.content, std::iter::empty(), &snapshot.embeds),
    })
}

fn words(content: &str, stickers: impl Iterator<Item = String>, embeds: &[Embed]) -> String {
    let embeds = embeds.iter().filter(|_| content.is_empty());
    let embeds = embeds.flat_map(|embed| [embed.title.clone(), embed.description.clone()]).flatten();
    let pieces = [content.to_owned()].into_iter().chain(stickers).chain(embeds);
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn remote_file(attachment: &Attachment) -> RemoteFile {
    RemoteFile {
        name: attachment.filename.clone(),
        media_type: attachment.content_type.clone().unwrap_or_default(),
        size_bytes: attachment.size.into(),
        location: attachment.url.clone(),
    }
}
