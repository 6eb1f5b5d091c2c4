//! Slack, by Socket Mode. Slack-morphism gives the events' and the blocks' types.

mod api;
mod catch_up;
mod inbound;
mod markup;
mod outbound;
mod socket;

use std::sync::Arc;

use self::api::Api;
use crate::channels::adapter::{Adapter, ChatPlatform, Transport};

const NAME: &str = "slack";
const MAX_LENGTH: usize = 4000;

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: markup::MRKDWN,
    max_length: MAX_LENGTH,
    // Text above buttons goes in a section block, which holds less.
    max_length_with_buttons: 3000,
    replies_in_threads: true,
    follows_threads: true,
    connect: |client, connection| {
        let api = Arc::new(Api::new(client, connection.api_url.clone(), connection.token(0), connection.token(1)));
        Adapter {
            sender: Arc::new(outbound::SlackSender { api: api.clone() }),
            receiver: Arc::new(inbound::SlackReceiver::new(api.clone(), connection)),
            transport: Transport::Socket(Arc::new(socket::SocketMode { api })),
        }
    },
};
