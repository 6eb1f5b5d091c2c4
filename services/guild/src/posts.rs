//! The guild's posts, and where they go.

use guildhall_config::Descriptor;
use guildhall_config::guild::GuildRooms;
use guildhall_domain::{PersonId, Platform, RoomPath};
use guildhall_proto::common::{Address, Button, Outbound};
use guildhall_proto::workflow::{Member, Submission};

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

/// The member's account on the platform that the submission's thread is on.
pub fn account_in(subject: &Submission, member: &Member) -> Option<PersonId> {
    let thread = subject.thread.as_ref()?;
    member.accounts.iter().map(PersonId::from).find(|account| account.platform() == thread.channel)
}

/// Where to write to a member alone: through the bot of the guild's rooms, or else through any that posts for the herald.
pub fn private_address(context: &Context, member: &Member) -> Option<Address> {
    let (rules, config) = (&context.rules, context.snapshot.config());
    let accounts = || member.accounts.iter().map(PersonId::from).filter(|it| it.platform() != Platform::API);
    let of_rooms = |it: PersonId| Some((rules.rooms.on(it.platform())?.account_id.clone(), it));
    let of_herald = |it: PersonId| Some((config.posting_account(&rules.herald, it.platform())?.id.to_string(), it));
    let (account_id, person) = accounts().find_map(of_rooms).or_else(|| accounts().find_map(of_herald))?;
    let (channel, user_id) = (person.platform().to_owned(), person.local_id().to_owned());
    Some(Address { channel, account_id, user_id, ..Address::default() })
}

/// Whether this platform has topics in place of threads. Many submissions share a topic, so posts there are replies.
pub fn has_topics(address: &Address) -> bool {
    Descriptor::of(&address.channel).is_some_and(|platform| platform.has_topics)
}
