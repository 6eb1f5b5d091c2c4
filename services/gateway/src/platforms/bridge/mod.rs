//! Any platform that a bridge serves. The far side of this adapter is a program outside Guildhall, which attaches
//! through `BridgeService`.

mod inbound;
mod markup;
mod outbound;

use std::sync::Arc;
use std::time::Duration;

use crate::channels::adapter::{Adapter, ChatPlatform, Edits, Port, Transport};

/// An account's `textChunkLimit` lowers it, for a platform that takes less.
const MAX_LENGTH: usize = 4000;

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: guildhall_config::platforms::bridge::DESCRIPTOR.name,
    dialect: markup::MARKDOWN,
    max_length: MAX_LENGTH,
    max_length_with_buttons: MAX_LENGTH,
    replies_in_threads: false,
    follows_threads: true,
    shows_table: |_| false,
    // The platform's limits are not known, so these are careful.
    edits: Some(Edits {
        pause_in_private: Duration::from_secs(3),
        pause_in_room: Duration::from_secs(5),
        pause_for_bot: Duration::from_millis(200),
        may_fetch_links: true,
    }),
    connect: |_, _| {
        let port = Arc::new(Port::default());
        Adapter {
            sender: Arc::new(outbound::BridgeSender(port.clone())),
            receiver: Arc::new(inbound::BridgeReceiver(port.clone())),
            transport: Transport::Bridge(port),
        }
    },
};
