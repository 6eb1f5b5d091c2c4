//! Slack, by Socket Mode.

mod api;
mod catch_up;
mod content;
mod inbound;
mod markup;
mod outbound;
mod socket;

use std::sync::Arc;
use std::time::Duration;

use self::api::Api;
use crate::channels::adapter::{Adapter, ChatPlatform, Edits, Transport};

const NAME: &str = "slack";
/// The type of the metadata that our posts carry.
const POST_EVENT: &str = "guildhall_post";
const MAX_LENGTH: usize = 4000;

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: markup::MRKDWN,
    max_length: MAX_LENGTH,
    // Text above buttons goes in a section block, which holds less.
    max_length_with_buttons: 3000,
    replies_in_threads: true,
    follows_threads: true,
    shows_table: |rows| rows.len() <= 100 && rows.iter().all(|row| row.cells.len() <= 20),
    // An app may call chat.update about 50 times a minute in a workspace, and the replies need some of those.
    edits: Some(Edits {
        pause_in_private: Duration::from_millis(1500),
        pause_in_room: Duration::from_millis(1500),
        pause_for_bot: Duration::from_millis(1500),
        may_fetch_links: true,
    }),
    connect: |client, connection| {
        let api = Arc::new(Api::new(client, connection.api_url.clone(), connection.token(0), connection.token(1)));
        Adapter {
            sender: Arc::new(outbound::SlackSender { api: api.clone() }),
            receiver: Arc::new(inbound::SlackReceiver::new(api.clone(), connection)),
            transport: Transport::Socket(Arc::new(socket::SocketMode { api })),
        }
    },
};
