//! Feishu and Lark, by the long connection.

mod api;
mod cards;
mod catch_up;
mod content;
mod frame;
mod inbound;
mod markup;
mod message;
mod outbound;
mod scopes;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use self::api::Api;
use crate::channels::adapter::{Adapter, ChatPlatform, Edits, Transport};
use crate::channels::cache;

const NAME: &str = "feishu";
/// A request with a card has at most 30 KB, and its text is escaped as JSON twice.
const MAX_LENGTH: usize = 4000;
const OPEN_ID_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: markup::CARD_MARKDOWN,
    max_length: MAX_LENGTH,
    max_length_with_buttons: MAX_LENGTH,
    replies_in_threads: false,
    follows_threads: true,
    shows_table: |rows| {
        rows.iter().all(|row| row.cells.len() <= 20) && rows.iter().map(|row| row.cells.len()).sum::<usize>() <= 500
    },
    // A card takes five changes a second, and an app may make 1,000 a minute.
    edits: Some(Edits {
        pause_in_private: Duration::from_secs(1),
        pause_in_room: Duration::from_secs(1),
        pause_for_bot: Duration::from_millis(100),
        may_fetch_links: false,
    }),
    connect: |client, connection| {
        let (api, open_ids) = (Arc::new(Api::new(client, connection)), cache::expiring(OPEN_ID_LIFETIME));
        Adapter {
            sender: Arc::new(outbound::FeishuSender { api: api.clone(), open_ids: open_ids.clone() }),
            receiver: Arc::new(inbound::FeishuReceiver::new(api.clone(), open_ids)),
            transport: Transport::Socket(Arc::new(socket::LongConnection { api })),
        }
    },
};
