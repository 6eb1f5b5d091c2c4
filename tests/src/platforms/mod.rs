//! Fakes of Discord, Telegram and Slack. Each speaks its platform's protocol, and one API drives all three.
//!
//! Rooms and people exist once they are named. Every bot is in every room. The room `forum` is a Discord or Telegram
//! forum, and `basic` is a Telegram basic group.

mod discord;
mod draft;
mod feishu;
mod mishaps;
mod previews;
pub(crate) mod server;
mod slack;
mod telegram;
pub mod whatsapp;
mod world;

use serde_json::{Map, Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub use self::draft::{Draft, Said};
pub use self::mishaps::Fault;
pub use self::previews::Showing;
pub use self::server::Exchange;
use self::world::{Message, Shared, World};
pub use self::world::{Post, Thread};
use crate::eventually;

/// The room that is meant when none is named.
pub const ROOM: &str = "general";
/// The one Discord server.
pub const SERVER_ID: &str = "1001";
/// The one Slack workspace.
pub const TEAM_ID: &str = "T1001";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Discord,
    Telegram,
    Slack,
    Feishu,
    WhatsApp,
}

impl Platform {
    /// Those that have rooms.
    pub const ALL: [Self; 4] = [Self::Discord, Self::Telegram, Self::Slack, Self::Feishu];

    /// Its name in the config.
    pub fn name(self) -> &'static str {
        match self {
            Self::Discord => "discord",
            Self::Telegram => "telegram",
            Self::Slack => "slack",
            Self::WhatsApp => "whatsapp",
            Self::Feishu => "feishu",
        }
    }
}

/// One platform, with its bots. When dropped, it fails the test if a bot did what no bot should.
pub struct FakeChat {
    pub platform: Platform,
    world: Shared,
    _server: AbortOnDropHandle<()>,
}

impl FakeChat {
    /// Each bot's name is also its account's id.
    pub async fn start(platform: Platform, bots: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        Self::serve(platform, bots, listener, &address)
    }

    /// Listens on one address, and names another in its socket and file URLs.
    pub async fn start_at(platform: Platform, bots: &[&str], listen: &str, advertised: &str) -> Self {
        Self::serve(platform, bots, TcpListener::bind(listen).await.unwrap(), advertised)
    }

    fn serve(platform: Platform, bots: &[&str], listener: TcpListener, advertised: &str) -> Self {
        let world = Shared::new(World::new(platform, bots, advertised));
        Self { platform, _server: AbortOnDropHandle::new(tokio::spawn(server::serve(listener, world.clone()))), world }
    }

    /// The config's `channels`: every bot, the room `general` with these keys, and direct messages open to all.
    pub fn channels(&self, room: Value) -> Value {
        self.channels_with(json!({}), &[(ROOM, room)])
    }

    /// The same, with keys of the platform's own, and with rooms by name or `"*"`.
    pub fn channels_with(&self, keys: Value, rooms: &[(&str, Value)]) -> Value {
        let id = |name: &str| if name == "*" { name.to_owned() } else { self.room_id(name) };
        let rooms: Map<String, Value> = rooms.iter().map(|(name, keys)| (id(name), keys.clone())).collect();
        let world = self.world.lock();
        let accounts: Map<String, Value> =
            world.bots.iter().map(|bot| (bot.name.clone(), self.tokens_of(&bot.token))).collect();
        let mut section =
            json!({ "apiUrl": world.url(), "dmPolicy": "open", "allowFrom": ["*"], "accounts": accounts });
        match self.platform {
            Platform::Discord => section["guilds"] = json!({ SERVER_ID: { "channels": rooms } }),
            Platform::Telegram => {
                section["groups"] = rooms.into();
                section["groupAllowFrom"] = json!(["*"]);
            }
            Platform::Feishu => section["groups"] = rooms.into(),
            Platform::WhatsApp => {}
            Platform::Slack => section["channels"] = rooms.into(),
        }
        if keys.get("dmPolicy").is_some_and(|policy| policy != "open") {
            section["allowFrom"] = json!([]);
        }
        section.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        json!({ self.platform.name(): section })
    }

    /// The token keys of a bot's account.
    pub fn tokens(&self, bot: &str) -> Value {
        let world = self.world.lock();
        self.tokens_of(&world.bots[world.bot_named(bot)].token)
    }

    fn tokens_of(&self, token: &str) -> Value {
        match self.platform {
            Platform::WhatsApp => whatsapp::keys(token),
            Platform::Discord => json!({ "token": token }),
            Platform::Telegram => json!({ "botToken": token }),
            Platform::Feishu => feishu::tokens(token),
            Platform::Slack => json!({ "botToken": token, "appToken": slack::app_token(token) }),
        }
    }

    /// The config's `bindings`: each account to the agent of the same id.
    pub fn bindings(&self) -> Value {
        let bind =
            |name: &str| json!({ "agentId": name, "match": { "channel": self.platform.name(), "accountId": name } });
        self.world.lock().bots.iter().map(|bot| bind(&bot.name)).collect()
    }

    pub fn room_id(&self, name: &str) -> String {
        self.world.lock().room_id(name)
    }

    /// A person's or a bot's id.
    pub fn user_id(&self, name: &str) -> String {
        self.world.lock().user_id(name)
    }

    /// A person as `owners` names them.
    pub fn person(&self, name: &str) -> String {
        format!("{}:{}", self.platform.name(), self.user_id(name))
    }

    /// A mention of a person or a bot, as the platform writes it.
    pub fn mention(&self, name: &str) -> String {
        self.world.lock().mention(name)
    }

    /// A mention of the role that Discord made for a bot.
    pub fn role_mention(&self, bot: &str) -> String {
        format!("<@&{}>", discord::role_of(&self.user_id(bot)))
    }

    /// Waits until every bot is listening.
    pub async fn connected(&self) {
        eventually("every bot to listen", async || self.world.lock().bots.iter().all(|bot| bot.listeners > 0)).await;
    }

    /// How many connections a bot is listening on.
    pub fn listeners(&self, bot: &str) -> usize {
        let world = self.world.lock();
        world.bots[world.bot_named(bot)].listeners
    }

    /// A person's message, in `general` unless the draft says otherwise.
    pub fn say(&self, person: &str, text: &str) -> Draft<'_> {
        Draft::new(self, person, text)
    }

    /// A person changes the text of what they said.
    pub fn edit(&self, said: &Said, text: &str) {
        self.world.change(|world| {
            let before = world.message(&said.native_id).unwrap().clone();
            world.revise(Message { text: text.to_owned(), markup: draft::markup(self.platform, text), ..before });
        });
    }

    /// Presses the button with this label.
    pub fn press(&self, person: &str, post: &Post, label: &str) -> Said {
        let button = post.buttons.iter().find(|(shown, _)| shown == label);
        let (_, command) = button.unwrap_or_else(|| panic!("no button `{label}` under {post:?}"));
        self.world.change(|world| draft::press(world, person, post, command))
    }

    /// All that the bots have posted, in order.
    pub fn posts(&self) -> Vec<Post> {
        self.world.lock().posts()
    }

    /// Waits for at least this many posts, and returns all.
    pub async fn wait_posts(&self, count: usize) -> Vec<Post> {
        eventually(&format!("{count} posts on {:?}", self.platform), async || {
            Some(self.posts()).filter(|posts| posts.len() >= count)
        })
        .await
    }

    pub async fn wait_post(&self, is_it: impl Fn(&Post) -> bool) -> Post {
        eventually(&format!("a post on {:?}", self.platform), async || self.posts().into_iter().find(&is_it)).await
    }

    pub fn threads(&self) -> Vec<Thread> {
        self.world.lock().threads.clone()
    }

    /// Each reaction by a bot: the message's own id, and the emoji or its name.
    pub fn reactions(&self) -> Vec<(String, String)> {
        self.world.lock().reactions.clone()
    }

    /// Whether a bot has shown that it is typing.
    pub fn saw_typing(&self) -> bool {
        self.world.lock().saw_typing
    }

    /// What was shown only to the user of a button or slash command.
    pub fn private_notes(&self) -> Vec<String> {
        self.world.lock().private_notes.clone()
    }

    /// The commands that a bot has registered.
    pub fn menu(&self, bot: &str) -> Vec<String> {
        let world = self.world.lock();
        world.bots[world.bot_named(bot)].menu.clone()
    }

    /// Every API call so far, and every event that was sent.
    pub fn traffic(&self) -> Vec<Exchange> {
        self.world.lock().traffic.clone()
    }
}

impl Drop for FakeChat {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let posts =
                self.posts().into_iter().map(|post| (post.bot, post.text.chars().take(200).collect::<String>()));
            eprintln!("--- posts on {:?}: {:#?}", self.platform, posts.collect::<Vec<_>>());
        } else {
            assert_eq!(self.world.lock().violations.clone(), [""; 0], "a bot broke {:?}'s rules", self.platform);
        }
    }
}
