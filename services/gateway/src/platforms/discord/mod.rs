//! Discord, by its gateway socket and its REST API.

mod catch_up;
mod channel;
mod content;
mod ids;
mod inbound;
mod interactions;
mod listener;
mod outbound;
mod payload;
mod permissions;
mod rest;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use self::rest::Rest;
use crate::channels::adapter::{Adapter, ChatPlatform, Edits, Transport};
use crate::channels::text::{Dialect, break_fences};

const NAME: &str = "discord";
const CACHE_LIFETIME: Duration = Duration::from_secs(600);
const INTENT_REMEDY: &str =
    "the Message Content intent is off: turn it on in the Developer Portal, under Bot, Privileged Gateway Intents";

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: MARKDOWN,
    max_length: 2000,
    max_length_with_buttons: 2000,
    replies_in_threads: false,
    follows_threads: true,
    shows_table: |_| false,
    // A channel takes about five changes in five seconds, and a bot may make 50 calls a second in all.
    edits: Some(Edits {
        pause_in_private: Duration::from_millis(1300),
        pause_in_room: Duration::from_millis(1300),
        pause_for_bot: Duration::from_millis(50),
        may_fetch_links: false,
    }),
    connect: |client, connection| {
        let rest = Arc::new(Rest::new(client, connection.api_url.clone(), &connection.token(0)));
        let (menu, language) = (connection.menu.clone(), connection.language);
        Adapter {
            sender: Arc::new(outbound::DiscordSender::new(rest.clone(), language)),
            receiver: Arc::new(inbound::DiscordReceiver::new(rest.clone())),
            transport: Transport::Socket(Arc::new(listener::DiscordListener { rest, menu, language })),
        }
    },
};

const MARKDOWN: Dialect = Dialect {
    // A lone run of backticks would pair with the fence of the next block.
    markdown: Some(|text| if text.matches("```").count() % 2 == 1 { break_fences(text) } else { text.to_owned() }),
    code: |text, language| format!("```{language}\n{}\n```", break_fences(text)),
    ..Dialect::PLAIN
};
