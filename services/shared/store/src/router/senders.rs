//! The counters behind the limits on senders.

use std::time::Duration;

use guildhall_domain::PersonId;
use guildhall_proto::common::Event;
use redis::Cmd;

use super::messages::listed_room;
use crate::Commit;

pub(super) fn rate_key(sender: &PersonId) -> String {
    format!("sender-rate:{sender}")
}

pub(super) fn warned_key(sender: &PersonId) -> String {
    format!("sender-told:{sender}")
}

/// It is by room, because an answer in a new thread would otherwise start the count again.
pub(super) fn streak_key(event: &Event) -> String {
    match event.is_direct() {
        true => format!("bot-streak:{}", event.person()),
        false => format!("bot-streak:{}", listed_room(event)),
    }
}

/// Counts one more message in the sender's window. It is a conflict unless the count is still `so_far`.
pub fn count_message(commit: &mut Commit, sender: &PersonId, so_far: u32, window: Duration) {
    let key = rate_key(sender);
    commit.expect(&Cmd::get(&key), if so_far == 0 { String::new() } else { so_far.to_string() });
    commit.write(&Cmd::incr(&key, 1)).write(redis::cmd("EXPIRE").arg(&key).arg(window.as_secs()).arg("NX"));
}

/// Notes that the sender was told of a limit. It is a conflict if that is already noted.
pub fn mark_warned(commit: &mut Commit, sender: &PersonId, lasting: Duration) {
    let key = warned_key(sender);
    commit.expect_absent(&key).write(&Cmd::set_ex(&key, 1, lasting.as_secs()));
}

/// Counts one more answer to an outside bot in the event's room.
pub fn extend_bot_streak(commit: &mut Commit, event: &Event, lasting: Duration) {
    let key = streak_key(event);
    commit.write(&Cmd::incr(&key, 1)).expire(&key, lasting);
}

pub fn end_bot_streak(commit: &mut Commit, event: &Event) {
    commit.write(&Cmd::del(streak_key(event)));
}
