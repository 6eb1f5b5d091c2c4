//! The guild's posts, and where they go.

use guildhall_config::Descriptor;
use guildhall_config::guild::GuildRooms;
use guildhall_domain::RoomPath;
use guildhall_proto::common::{Address, Button, Outbound};

use crate::context::Context;
use crate::report;
use crate::wording::Say;

/// One text as its posts, named `<id>#<part>`, with the buttons under the last.
pub fn messages(context: &Context, id: &str, address: &Address, text: &str, buttons: &[Button]) -> Vec<Outbound> {
    let post = |(part, text)| Outbound {
        id: format!("{id}#{part}"),
        address: Some(address.clone()),
        text,
        ..Outbound::default()
    };
    let mut posts: Vec<Outbound> = (1..).zip(report::parts(&context.say(Say::Emblem), text)).map(post).collect();
    if let Some(last) = posts.last_mut() {
        last.buttons = buttons.into();
    }
    posts
}

/// The submission whose thread a post is for. Such a post's id ends in `:<submission>#<part>`.
pub fn submission_of(post: &Outbound) -> &str {
    post.id.rsplit(['#', ':']).nth(1).unwrap_or_default()
}

/// A room in the config may be one topic of a group.
pub fn room_address(platform: &str, rooms: &GuildRooms, room: &str) -> Address {
    let RoomPath { room, thread } = RoomPath::parse(room);
    Address {
        channel: platform.into(),
        account_id: rooms.account_id.clone(),
        conversation_id: room.into(),
        thread_id: thread.unwrap_or_default().into(),
        ..Address::default()
    }
}

/// Whether this platform has topics in place of threads. Many submissions share a topic, so posts there are replies.
pub fn has_topics(address: &Address) -> bool {
    Descriptor::of(&address.channel).is_some_and(|platform| platform.has_topics)
}
