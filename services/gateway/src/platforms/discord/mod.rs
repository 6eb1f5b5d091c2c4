//! Discord. Serenity runs the gateway connection, and gives the routes, builders and models of the REST calls.

mod catch_up;
mod channel;
mod inbound;
mod interactions;
mod listener;
mod outbound;
mod payload;
mod rest;
mod shard;

use std::sync::Arc;
use std::time::Duration;

use self::rest::Rest;
use crate::channels::adapter::{Adapter, ChatPlatform, Transport};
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
