//! What people do: write, use a slash command, press a button.

use serde_json::Value;

use super::world::{Message, Place, Post, World};
use super::{FakeChat, Platform, ROOM, discord, feishu, slack, telegram, whatsapp};

/// Something that a person has said.
#[derive(Debug, Clone)]
pub struct Said {
    /// What `explain` takes. Empty in a Telegram basic group, where the gateway makes one up.
    pub id: String,
    /// The platform's own id for it.
    pub native_id: String,
    pub(super) place: Place,
}

/// A message that is not sent yet.
#[must_use]
pub struct Draft<'a> {
    chat: &'a FakeChat,
    message: Message,
    mentions: String,
    slash_to: Option<String>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(chat: &'a FakeChat, person: &str, text: &str) -> Self {
        let place = Place { room: chat.room_id(ROOM), ..Place::default() };
        let message = Message { author: chat.user_id(person), text: text.to_owned(), place, ..Message::default() };
        Self { chat, message, mentions: String::new(), slash_to: None }
    }

    /// Puts a mention of a bot or a person in front of the text.
    pub fn mention(mut self, name: &str) -> Self {
        self.mentions += &format!("{} ", self.chat.mention(name));
        self
    }

    pub fn room(mut self, name: &str) -> Self {
        self.message.place = Place { room: self.chat.room_id(name), ..Place::default() };
        self
    }

    /// In a room whose id somebody else's config has chosen.
    pub fn room_with_id(mut self, id: &str) -> Self {
        self.chat.world.lock().room_names.insert(id.to_owned(), id.to_owned());
        self.message.place = Place { room: id.to_owned(), ..Place::default() };
        self
    }

    pub fn dm(mut self, bot: &str) -> Self {
        let mut world = self.chat.world.lock();
        let bot = world.bot_named(bot);
        self.message.place = world.direct_place(bot, &self.message.author);
        drop(world);
        self
    }

    /// In the thread or topic of this id, which is opened in the draft's room if there is none.
    pub fn thread(mut self, id: &str) -> Self {
        if let Some(thread) = self.chat.world.lock().thread(id) {
            self.message.place.room.clone_from(&thread.room);
        }
        self.message.place.thread = Some(id.to_owned());
        self
    }

    /// In the thread that hangs on a message. On Telegram, that is a topic.
    pub fn thread_of(mut self, said: &Said) -> Self {
        self.message.place = said.place.clone();
        self.message.place.thread.get_or_insert_with(|| said.native_id.clone());
        self
    }

    /// On Slack, that is in the post's thread.
    pub fn reply_to(self, post: &Post) -> Self {
        self.answering(&post.id)
    }

    /// The same for any message, by the platform's own id.
    pub fn answering(mut self, id: &str) -> Self {
        self.message.place = self.chat.world.lock().message(id).unwrap().place.clone();
        if self.chat.platform == Platform::Slack {
            self.message.place.thread.get_or_insert_with(|| id.to_owned());
        } else {
            self.message.reply_to = Some(id.to_owned());
        }
        self
    }

    pub fn file(mut self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.message.files.push((name.to_owned(), content.as_ref().to_vec()));
        self
    }

    /// A recording that was made in the platform's app.
    pub fn voice(mut self, content: impl AsRef<[u8]>) -> Self {
        self.message.is_voice = true;
        self.file("voice.ogg", content)
    }

    /// Sets fields of the platform's own message object.
    pub fn fields(mut self, fields: Value) -> Self {
        self.message.fields = serde_json::from_value(fields).unwrap();
        self
    }

    /// The text is somebody else's message, which the sender forwards.
    pub fn forwarded_from(mut self, author: &str) -> Self {
        self.message.forwarded_from = Some(self.chat.user_id(author));
        self
    }

    /// Gives the sender a Discord role.
    pub fn role(mut self, id: &str) -> Self {
        self.message.roles.push(id.to_owned());
        self
    }

    /// The sender is a bot that is not one of ours.
    #[allow(clippy::wrong_self_convention, reason = "it reads as the sentence does")]
    pub fn as_bot(mut self) -> Self {
        self.message.by_bot = true;
        self
    }

    /// The text, such as `/status`, is chosen from this bot's command menu.
    pub fn slash(self, bot: &str) -> Self {
        Self { slash_to: Some(bot.to_owned()), ..self }
    }

    pub fn send(self) -> Said {
        let Self { chat, mut message, mentions, slash_to } = self;
        message.text.insert_str(0, &mentions);
        message.markup = markup(chat.platform, &message.text);
        chat.world.change(|world| {
            message.id = world.next_id();
            if let Some(thread) = &message.place.thread {
                world.open_thread(thread, &message.place.room, "a thread", &message.author);
            }
            let slash_to = slash_to.map(|bot| world.bot_named(&bot));
            match (slash_to, world.platform) {
                (Some(bot), Platform::Discord) => discord::slash(world, bot, &message),
                (Some(bot), Platform::Feishu) => feishu::slash(world, bot, &message),
                (Some(bot), Platform::Slack) => slack::slash(world, bot, &message),
                (Some(bot), Platform::Telegram) => {
                    let name = format!("@{}", telegram::username(world, &world.bots[bot].user_id));
                    message.markup.insert_str(message.text.find(' ').unwrap_or(message.text.len()), &name);
                    world.publish(message.clone());
                }
                (None, Platform::Telegram) if message.files.len() > 1 => telegram::album(world, &message),
                (None, Platform::WhatsApp) if message.files.len() > 1 => whatsapp::send_each_file(world, &message),
                (None, _) | (_, Platform::WhatsApp) => drop(world.publish(message.clone())),
            }
            said(world, message)
        })
    }
}

pub(super) fn markup(platform: Platform, typed: &str) -> String {
    if platform == Platform::Slack { slack::escape(typed) } else { typed.to_owned() }
}

pub(super) fn press(world: &mut World, person: &str, post: &Post, command: &str) -> Said {
    let under = world.message(&post.id).unwrap().clone();
    let bot = world.bot_named(&post.bot);
    let press = Message {
        id: world.next_id(),
        author: world.user_id(person),
        place: under.place.clone(),
        text: command.to_owned(),
        ..Message::default()
    };
    match world.platform {
        Platform::Discord => discord::press(world, bot, &press, &under),
        Platform::Telegram => telegram::press(world, bot, &press, &under),
        Platform::Feishu => feishu::press(world, bot, &press, &under),
        Platform::Slack => slack::press(world, bot, &press, &under),
        Platform::WhatsApp => whatsapp::press(world, bot, &press, &under),
    }
    let said = said(world, press);
    if world.platform == Platform::Telegram {
        Said { id: format!("telegram:press:{}", said.native_id), ..said }
    } else {
        said
    }
}

fn said(world: &World, Message { id: native_id, place, .. }: Message) -> Said {
    let id = match (world.platform, &place.direct) {
        (Platform::Discord, _) => format!("discord:{native_id}"),
        (Platform::WhatsApp, _) => format!("whatsapp:{native_id}"),
        (Platform::Feishu, _) => format!("feishu:{native_id}"),
        (Platform::Telegram, Some((bot, _))) => {
            format!("telegram:{}:{}:{native_id}", world.bots[*bot].user_id, place.room)
        }
        (Platform::Telegram, None) if world.room_is(&place.room, "basic") => String::new(),
        (platform, _) => format!("{}:{}:{native_id}", platform.name(), place.room),
    };
    Said { id, native_id, place }
}
