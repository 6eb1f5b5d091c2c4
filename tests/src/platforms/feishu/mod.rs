//! Feishu and Lark: who is told of a message, and what a test can change.
//!
//! A person's id here is their union id, and a bot's is its App ID. Each app is shown open ids of its own.

mod api;
mod cards;
mod objects;
mod socket;

use std::collections::HashMap;

use serde_json::{Value, json};

pub use self::api::PROTOCOL;
pub use self::socket::socket;
use super::FakeChat;
use super::world::{Message, World};

const TENANT: &str = "736588c9260f175e";

/// What only this platform keeps.
#[derive(Default)]
pub struct State {
    /// Each living access token, and its bot.
    tokens: HashMap<String, usize>,
    /// What a token's answer gives as its lifetime, if not two hours.
    token_seconds: Option<u64>,
    /// Events longer than this come in several frames.
    piece_bytes: Option<usize>,
    /// Whether the apps have the scope for mentions by other bots.
    hears_bots: bool,
    /// Whether the apps belong to the other of the two sites.
    is_other_site: bool,
    /// Each uploaded file's `file_type`, by its number.
    file_types: HashMap<usize, String>,
    pings: usize,
}

/// The keys of a bot's account.
pub fn tokens(secret: &str) -> Value {
    json!({ "appId": secret.trim_end_matches(":fake"), "appSecret": secret })
}

/// How one app knows a person or a bot.
fn open_id(bot: usize, user: &str) -> String {
    format!("ou_{bot}x{}", user.rsplit('_').next().unwrap())
}

fn user_of(world: &World, bot: usize, open: &str) -> Option<String> {
    let bots = world.bots.iter().map(|bot| &bot.user_id);
    bots.chain(world.user_names.keys()).find(|user| open_id(bot, user) == open).cloned()
}

/// There is no event for an edit, and none for a bot's message unless it mentions an app that has the scope.
pub fn announce(world: &mut World, bot: usize, sent: &Message) {
    let me = &world.bots[bot];
    let is_mentioned = objects::mentioned(&sent.text).contains(&me.user_id.as_str());
    let hears = match sent.by_bot {
        true => world.feishu.hears_bots && is_mentioned && sent.author != me.user_id,
        false => !me.restricted || is_mentioned || sent.place.direct.is_some(),
    };
    if hears && !sent.is_edited {
        let (id, event) = (world.next_id().replace("om_", "ev"), objects::event(world, bot, sent));
        send(world, bot, &id, "im.message.receive_v1", event);
    }
}

/// An app has no slash commands, so people mention the bot and type the command.
pub fn slash(world: &mut World, bot: usize, typed: &Message) {
    let mention = if typed.place.direct.is_some() { String::new() } else { format!("<@{}> ", world.bots[bot].user_id) };
    world.publish(Message { text: mention + &typed.text, ..typed.clone() });
}

pub fn press(world: &mut World, bot: usize, press: &Message, under: &Message) {
    let value = &under.mark["values"][&press.text];
    let event = json!({
        "operator": { "tenant_key": TENANT, "open_id": open_id(bot, &press.author), "union_id": press.author },
        "token": "c-295ee57216a5dc9de90fefd0aadb4b1d7d", "action": { "value": value, "tag": "button" }, "host": "im_message",
        "context": { "open_message_id": under.id, "open_chat_id": under.place.room },
    });
    send(world, bot, &press.id, "card.action.trigger", event);
}

fn send(world: &mut World, bot: usize, id: &str, kind: &str, event: Value) {
    let header = json!({
        "event_id": id, "event_type": kind, "create_time": jiff::Timestamp::now().as_millisecond().to_string(), "token": "",
        "app_id": world.bots[bot].user_id, "tenant_key": TENANT,
    });
    world.send_event(bot, json!({ "schema": "2.0", "header": header, "event": event }));
}

impl FakeChat {
    /// The id that only this bot's app knows a person by.
    pub fn open_id(&self, bot: &str, person: &str) -> String {
        let bot = self.world.lock().bot_named(bot);
        open_id(bot, &self.user_id(person))
    }

    /// Feishu's access tokens die before their time, and new ones are said to last this long.
    pub fn expire_access_tokens(&self, next_seconds: u64) {
        let state = &mut self.world.lock().feishu;
        state.tokens.clear();
        state.token_seconds = Some(next_seconds);
    }

    /// Feishu sends each event in frames of this size, the last one first.
    pub fn split_events(&self, bytes: usize) {
        self.world.lock().feishu.piece_bytes = Some(bytes);
    }

    /// Gives the Feishu apps the scope with which a mention by another bot reaches them.
    pub fn grant_hearing_bots(&self) {
        self.world.lock().feishu.hears_bots = true;
    }

    /// Whether the apps are Lark's while this is Feishu, or the other way round.
    pub fn move_to_other_site(&self, is_other_site: bool) {
        self.world.lock().feishu.is_other_site = is_other_site;
    }

    /// How many of Feishu's own pings have come.
    pub fn pings(&self) -> usize {
        self.world.lock().feishu.pings
    }
}
