//! Telegram, by long polling.

mod api;
mod content;
mod entities;
mod inbound;
mod media;
mod outbound;
mod pieces;
mod poll;
mod rich;

use std::sync::Arc;
use std::time::Duration;

use self::api::Api;
use crate::channels::adapter::{Adapter, ChatPlatform, Edits, Transport};
use crate::channels::text::{Dialect, Length, escape_html};

const NAME: &str = "telegram";
/// A forum's first topic. It is read as topic 1, but posted to with no topic at all.
const GENERAL_TOPIC: i32 = 1;

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: HTML,
    max_length: 4096,
    max_length_with_buttons: 4096,
    replies_in_threads: false,
    // A topic lasts as a room does, so having posted there is no reason to answer everything.
    follows_threads: false,
    shows_table: |rows| rows.len() <= 100 && rows.iter().all(|row| row.cells.len() <= 20),
    // A bot may send one message a second to a chat, 20 a minute to a group, and 30 a second in all.
    edits: Some(Edits {
        pause_in_private: Duration::from_secs(1),
        pause_in_room: Duration::from_secs(4),
        pause_for_bot: Duration::from_millis(50),
        may_fetch_links: false,
    }),
    connect: |client, connection| {
        let api = Arc::new(Api::new(client, connection.api_url.clone(), connection.token(0)));
        Adapter {
            sender: Arc::new(outbound::TelegramSender { api: api.clone() }),
            receiver: Arc::new(inbound::TelegramReceiver { api: api.clone() }),
            transport: Transport::Socket(Arc::new(poll::Poller { api, menu: connection.menu.clone() })),
        }
    },
};

const HTML: Dialect = Dialect {
    code: |text, language| match language {
        "" => format!("<pre>{}</pre>", escape_html(text)),
        _ => format!("<pre><code class=\"language-{language}\">{}</code></pre>", escape_html(text)),
    },
    mention: |id| {
        id.bytes().all(|byte| byte.is_ascii_digit()).then(|| format!("<a href=\"tg://user?id={id}\">@{id}</a>"))
    },
    length: Length::Utf16WithoutMarkup,
    ..Dialect::HTML
};
