//! What a platform knows: its users, rooms and messages, in one shape for all three.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value};
use tokio::sync::watch;

use super::mishaps::Mishaps;
use super::previews::{Showing, is_preview};
use super::{Exchange, Platform, discord, feishu, slack, telegram, whatsapp};

/// A bot's message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Post {
    pub id: String,
    pub bot: String,
    /// The room's id; for a thread, its room's.
    pub room: String,
    /// In a direct conversation, the person's id.
    pub dm_with: Option<String>,
    pub thread: Option<String>,
    pub reply_to: Option<String>,
    /// With the platform's tags and escapes undone.
    pub text: String,
    /// As it was sent.
    pub markup: String,
    /// Each label, and its command.
    pub buttons: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    /// The rows of a table that the platform draws itself.
    pub table: Vec<Vec<String>>,
}

/// A thread, a forum post or a topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Thread {
    pub id: String,
    pub room: String,
    pub name: String,
    pub owner: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Place {
    pub room: String,
    pub thread: Option<String>,
    /// The bot, and the person's id.
    pub direct: Option<(usize, String)>,
}

#[derive(Debug, Clone, Default)]
pub struct Message {
    pub id: String,
    pub author: String,
    pub by_bot: bool,
    /// Who wrote the text, if the author only forwards it.
    pub forwarded_from: Option<String>,
    pub roles: Vec<String>,
    pub place: Place,
    pub markup: String,
    pub text: String,
    pub reply_to: Option<String>,
    pub buttons: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    /// Discord's nonce, or Slack's metadata.
    pub mark: Value,
    pub second: i64,
    pub deleted: bool,
    pub is_edited: bool,
    pub is_voice: bool,
    pub table: Vec<Vec<String>>,
    /// Fields that go into the platform's own object as they are.
    pub fields: Map<String, Value>,
}

#[derive(Default)]
pub struct Bot {
    pub name: String,
    pub user_id: String,
    pub token: String,
    pub absent_from: HashSet<String>,
    /// It lacks the intent, the scope or the privacy setting that it needs.
    pub restricted: bool,
    /// Events for it: a Discord session's, or those that Telegram or Slack has not had acknowledged.
    pub inbox: Vec<Value>,
    /// Rises at each Discord login and each Telegram poll.
    pub session: u64,
    pub listeners: usize,
    pub menu: Vec<String>,
}

pub struct World {
    pub platform: Platform,
    pub address: String,
    pub bots: Vec<Bot>,
    /// By id.
    pub user_names: HashMap<String, String>,
    pub room_names: HashMap<String, String>,
    pub direct_places: Vec<Place>,
    pub threads: Vec<Thread>,
    pub messages: Vec<Message>,
    /// A file's number is its position.
    pub files: Vec<(String, Vec<u8>)>,
    pub reactions: Vec<(String, String)>,
    pub private_notes: Vec<String>,
    pub saw_typing: bool,
    pub showings: Vec<Showing>,
    pub traffic: Vec<Exchange>,
    pub violations: Vec<String>,
    pub mishaps: Mishaps,
    pub meta: whatsapp::Meta,
    pub feishu: feishu::State,
    serial: u64,
}

/// The same nine digits for the same name.
fn number(name: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    100_000_000 + hasher.finish() % 900_000_000
}

pub fn media_type(file_name: &str) -> &'static str {
    match file_name.rsplit('.').next() {
        Some("png") => "image/png",
        Some("jpg") => "image/jpeg",
        Some("pdf") => "application/pdf",
        Some("ogg") => "audio/ogg",
        _ => "text/plain",
    }
}

impl World {
    pub fn new(platform: Platform, bots: &[&str], address: &str) -> Self {
        let mut world = Self {
            platform,
            address: address.to_owned(),
            bots: Vec::new(),
            user_names: HashMap::new(),
            room_names: HashMap::new(),
            direct_places: Vec::new(),
            threads: Vec::new(),
            messages: Vec::new(),
            files: Vec::new(),
            reactions: Vec::new(),
            private_notes: Vec::new(),
            saw_typing: false,
            showings: Vec::new(),
            traffic: Vec::new(),
            violations: Vec::new(),
            mishaps: Mishaps::default(),
            meta: whatsapp::Meta::default(),
            feishu: feishu::State::default(),
            serial: 1,
        };
        for &name in bots {
            if platform == Platform::Feishu {
                world.user_names.insert(format!("cli_{}", number(name)), name.to_owned());
            }
            let user_id = world.user_id(name);
            let token = if platform == Platform::Slack { format!("xoxb-{user_id}") } else { format!("{user_id}:fake") };
            world.bots.push(Bot { name: name.to_owned(), user_id, token, ..Bot::default() });
        }
        world
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn user_id(&mut self, name: &str) -> String {
        if self.platform == Platform::Feishu {
            let app = Some(format!("cli_{}", number(name))).filter(|app| self.user_names.contains_key(app));
            let id = app.unwrap_or_else(|| format!("on_{}", number(name)));
            self.user_names.insert(id.clone(), name.to_owned());
            return id;
        }
        let prefix = match self.platform {
            Platform::Slack => "U",
            Platform::WhatsApp => "821",
            _ => "",
        };
        let id = format!("{prefix}{}", number(name));
        self.user_names.insert(id.clone(), name.to_owned());
        id
    }

    pub fn user_name(&self, id: &str) -> &str {
        self.user_names.get(id).map_or("someone", String::as_str)
    }

    pub fn room_id(&mut self, name: &str) -> String {
        let prefix = match self.platform {
            Platform::Discord | Platform::WhatsApp => "2",
            Platform::Telegram if name == "basic" => "-",
            Platform::Telegram => "-100",
            Platform::Slack => "C",
            Platform::Feishu => "oc_",
        };
        let id = format!("{prefix}{}", number(name));
        self.room_names.insert(id.clone(), name.to_owned());
        id
    }

    pub fn room_is(&self, room: &str, name: &str) -> bool {
        self.room_names.get(room).is_some_and(|known| known == name)
    }

    pub fn mention(&mut self, name: &str) -> String {
        let id = self.user_id(name);
        if self.platform == Platform::Telegram {
            format!("@{}", telegram::username(self, &id))
        } else {
            format!("<@{id}>")
        }
    }

    pub fn bot_named(&self, name: &str) -> usize {
        self.bots.iter().position(|bot| bot.name == name).unwrap_or_else(|| panic!("no bot is named {name}"))
    }

    pub fn bot_of(&self, user_id: &str) -> Option<usize> {
        self.bots.iter().position(|bot| bot.user_id == user_id)
    }

    pub fn direct_place(&mut self, bot: usize, person: &str) -> Place {
        let pair = number(&format!("{bot} {person}"));
        let room = match self.platform {
            Platform::Discord => format!("3{pair}"),
            Platform::Telegram | Platform::WhatsApp => person.to_owned(),
            Platform::Slack => format!("D{pair}"),
            Platform::Feishu => format!("oc_d{pair}"),
        };
        let place = Place { room, thread: None, direct: Some((bot, person.to_owned())) };
        if !self.direct_places.contains(&place) {
            self.direct_places.push(place.clone());
        }
        place
    }

    /// The room or direct conversation of this id, whether or not the bot may see it.
    pub fn place(&self, bot: usize, id: &str) -> Option<Place> {
        let is_it = |place: &&Place| place.room == id && place.direct.as_ref().is_some_and(|(own, _)| *own == bot);
        let room = || self.room_names.contains_key(id).then(|| Place { room: id.to_owned(), ..Place::default() });
        self.direct_places.iter().find(is_it).cloned().or_else(room)
    }

    pub fn sees(&self, bot: usize, place: &Place) -> bool {
        place.direct.as_ref().map_or(!self.bots[bot].absent_from.contains(&place.room), |(own, _)| *own == bot)
    }

    pub fn thread(&self, id: &str) -> Option<&Thread> {
        self.threads.iter().find(|thread| thread.id == id)
    }

    pub fn open_thread(&mut self, id: &str, room: &str, name: &str, owner: &str) {
        if self.thread(id).is_none() {
            let [id, room, name, owner] = [id, room, name, owner].map(str::to_owned);
            self.threads.push(Thread { id, room, name, owner });
        }
    }

    pub fn message(&self, id: &str) -> Option<&Message> {
        self.messages.iter().find(|message| message.id == id && !message.deleted)
    }

    /// A message's id in the platform's form, above all before it.
    pub fn next_id(&mut self) -> String {
        self.serial += 1;
        let now = jiff::Timestamp::now();
        match self.platform {
            Platform::Discord => discord::snowflake(now, self.serial).to_string(),
            Platform::Telegram => self.serial.to_string(),
            Platform::WhatsApp => whatsapp::message_id(self.serial),
            Platform::Feishu => format!("om_{:08}", self.serial),
            Platform::Slack => format!("{}.{:06}", now.as_second(), self.serial),
        }
    }

    /// Keeps a message, and tells each bot that the platform would tell.
    pub fn publish(&mut self, mut message: Message) -> Message {
        if message.id.is_empty() {
            message.id = self.next_id();
        }
        message.second = jiff::Timestamp::now().as_second();
        self.files.extend(message.files.clone());
        self.messages.push(message.clone());
        self.note_preview(&message);
        self.announce(&message);
        message
    }

    /// Puts a message's new version in place of the old.
    pub fn revise(&mut self, revised: Message) -> Message {
        let revised = Message { is_edited: true, ..revised };
        self.messages.iter_mut().filter(|it| it.id == revised.id).for_each(|it| it.clone_from(&revised));
        self.note_preview(&revised);
        self.announce(&revised);
        revised
    }

    pub fn remove(&mut self, id: &str) {
        self.messages.iter_mut().filter(|message| message.id == id).for_each(|it| it.deleted = true);
    }

    /// A message that this bot wrote in this room, and so may change.
    pub fn own_message(&self, bot: usize, place: &Place, id: &str) -> Option<Message> {
        self.message(id).filter(|it| it.author == self.bots[bot].user_id && it.place.room == place.room).cloned()
    }

    pub fn announce(&mut self, message: &Message) {
        for bot in 0..self.bots.len() {
            if self.sees(bot, &message.place) {
                match self.platform {
                    Platform::Discord => discord::announce(self, bot, message),
                    Platform::Telegram => telegram::announce(self, bot, message),
                    Platform::Feishu => feishu::announce(self, bot, message),
                    Platform::Slack => slack::announce(self, bot, message),
                    Platform::WhatsApp => whatsapp::announce(self, bot, message),
                }
            }
        }
    }

    pub fn file_number(&self, file: &(String, Vec<u8>)) -> usize {
        self.files.iter().position(|known| known == file).unwrap()
    }

    pub fn send_event(&mut self, bot: usize, event: Value) {
        self.traffic.push(Exchange { method: "EVENT".to_owned(), response: event.clone(), ..Exchange::default() });
        self.bots[bot].inbox.push(event);
    }

    /// A preview makes the platform fetch a link that nobody has clicked.
    pub fn forbid_preview(&mut self, markup: &str, is_previewed: bool) {
        if is_previewed && markup.contains("https://") {
            self.violations.push(format!("a link would be fetched for a preview: {markup}"));
        }
    }

    /// A bot's message, with nothing in it yet.
    pub fn draft_by(&self, bot: usize, place: Place) -> Message {
        Message { author: self.bots[bot].user_id.clone(), by_bot: true, place, ..Message::default() }
    }

    pub fn posts(&self) -> Vec<Post> {
        let post = |message: &Message| {
            let bot = self.bots[self.bot_of(&message.author)?].name.clone();
            let Message { id, place, markup, text, reply_to, buttons, files, table, .. } = message.clone();
            let dm_with = place.direct.map(|(_, person)| person);
            Some(Post {
                id,
                bot,
                room: place.room,
                dm_with,
                thread: place.thread,
                reply_to,
                text,
                markup,
                buttons,
                files,
                table,
            })
        };
        self.messages.iter().filter(|it| !it.deleted && !is_preview(&it.text)).filter_map(post).collect()
    }
}

/// The world, and news of its changes for the connections that wait on it.
#[derive(Clone)]
pub struct Shared(Arc<(Mutex<World>, watch::Sender<()>)>);

impl Shared {
    pub fn new(world: World) -> Self {
        Self(Arc::new((Mutex::new(world), watch::Sender::new(()))))
    }

    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let result = change(&mut self.lock());
        self.0.1.send_replace(());
        result
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.1.subscribe()
    }

    /// Counts a bot as listening until the guard is dropped.
    pub fn listen(&self, bot: usize) -> Listening {
        self.lock().bots[bot].listeners += 1;
        Listening { world: self.clone(), bot }
    }
}

pub struct Listening {
    world: Shared,
    pub bot: usize,
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.world.lock().bots[self.bot].listeners -= 1;
    }
}
