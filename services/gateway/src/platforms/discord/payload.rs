//! What the listener hands to the receiver. It holds only what is read later, in a form that can be stored.

use guildhall_store::gateway::CursorScope;
use serde::{Deserialize, Serialize};
use serenity::all::{Attachment, ChannelId, Embed, GuildId, Message, MessageId, MessageType, RoleId, User, UserId};

use crate::channels::adapter::{Arrival, RemoteFile};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Message(Box<ChatMessage>),
    /// A slash command or a button.
    Command {
        origin: Origin,
        text: String,
        files: Vec<RemoteFile>,
    },
    Gap(Gap),
}

impl Payload {
    /// A thread is a channel of its own, and so a conversation of its own.
    pub fn arrival(&self) -> Arrival {
        let channel = match self {
            Self::Message(message) => message.origin.channel_id,
            Self::Command { origin, .. } => origin.channel_id,
            Self::Gap(gap) => gap.channel_id,
        };
        Arrival::new(channel, self)
    }
}

/// The messages of a channel that no gateway may have heard. They take one place in the channel's order.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub guild_id: Option<GuildId>,
    pub channel_id: ChannelId,
    /// The id of the last message that was stored.
    pub after: u64,
}

/// Who did something, and where.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    pub id: u64,
    pub guild_id: Option<GuildId>,
    pub channel_id: ChannelId,
    pub author: Author,
}

impl Origin {
    pub fn cursor_scope(&self) -> CursorScope {
        let channel = self.channel_id.get();
        if self.guild_id.is_some() { CursorScope::Room(channel) } else { CursorScope::Direct(channel) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Author {
    pub id: UserId,
    pub name: String,
    pub is_bot: bool,
    pub roles: Vec<RoleId>,
    /// Only an interaction has one.
    pub locale: String,
}

impl Author {
    /// `member` is the user's nickname and roles on the server.
    pub fn new(user: &User, member: Option<(&Option<String>, &Vec<RoleId>)>, locale: &str) -> Self {
        let (nick, roles) = member.map(|(nick, roles)| (nick.clone(), roles.clone())).unwrap_or_default();
        let name = nick.unwrap_or_else(|| user.display_name().to_owned());
        Self { id: user.id, name, is_bot: user.bot, roles, locale: locale.to_owned() }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ChatMessage {
    pub origin: Origin,
    /// False for a notice, such as that someone has joined.
    pub is_speech: bool,
    /// What was typed.
    pub content: String,
    /// The same, with the words of stickers and embeds.
    pub full_text: String,
    /// Each with its name.
    pub mentioned_users: Vec<(UserId, String)>,
    pub mentioned_roles: Vec<RoleId>,
    pub forwards: Vec<String>,
    /// The message that it replies to, and that message's author.
    pub replied: Option<(MessageId, UserId)>,
    pub files: Vec<RemoteFile>,
}

impl From<&Message> for ChatMessage {
    fn from(message: &Message) -> Self {
        let author = Author::new(&message.author, message.member.as_ref().map(|it| (&it.nick, &it.roles)), "");
        let stickers = message.sticker_items.iter().map(|sticker| format!("(sticker: {})", sticker.name));
        let forwards = message.message_snapshots.iter();
        let forwarded_files = forwards.clone().flat_map(|snapshot| &snapshot.attachments);
        Self {
            origin: Origin { id: message.id.get(), guild_id: message.guild_id, channel_id: message.channel_id, author },
            is_speech: matches!(message.kind, MessageType::Regular | MessageType::InlineReply),
            content: message.content.clone(),
            full_text: words(&message.content, stickers, &message.embeds),
            mentioned_users: message.mentions.iter().map(|user| (user.id, user.display_name().to_owned())).collect(),
            mentioned_roles: message.mention_roles.clone(),
            forwards: forwards.map(|snapshot| words(&snapshot.content, std::iter::empty(), &snapshot.embeds)).collect(),
            replied: message.referenced_message.as_ref().map(|replied| (replied.id, replied.author.id)),
            files: message.attachments.iter().chain(forwarded_files).map(remote_file).collect(),
        }
    }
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
