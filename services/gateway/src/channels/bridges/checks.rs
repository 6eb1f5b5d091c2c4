//! What a bridge may send. Its token vouches for its platform's people, but not for the form of anything.

use std::collections::HashSet;

use guildhall_config::platforms::bridge::{ID_RULE, is_id};
use guildhall_proto::gateway::{BridgeEvent, BridgeHello};
use guildhall_text::excerpt;
use prost::Message;

use crate::channels::adapter::Link;

const MAX_BOTS: usize = 1000;
const SHOWN_CHARS: usize = 80;

pub(super) fn hello(hello: &BridgeHello) -> Result<(), String> {
    if !(1..=MAX_BOTS).contains(&hello.bots.len()) {
        return Err("a hello names 1 to 1,000 bots".to_owned());
    }
    let mut seen = HashSet::new();
    for bot in &hello.bots {
        id("a bot's user_id", &bot.user_id)?;
        if !seen.insert(&bot.account_id) {
            return Err(format!("the hello names the account {:?} twice", shown(&bot.account_id)));
        }
    }
    Ok(())
}

pub(super) fn event(event: &BridgeEvent) -> Result<(), String> {
    if event.encoded_len() > Link::MAX_EVENT_BYTES {
        return Err("an event has at most 256 KiB; send a longer text as a file".to_owned());
    }
    id("message_id", &event.message_id)?;
    id("conversation_id", &event.conversation_id)?;
    id("sender.id", event.sender.as_ref().map_or("", |sender| sender.id.as_str()))?;
    let replied = event.replied_to.as_ref().map_or("", |replied| replied.message_id.as_str());
    let optional = [("thread_id", event.thread_id.as_str()), ("replied_to.message_id", replied)];
    optional.into_iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(field, text)| id(field, text))
}

fn id(field: &str, text: &str) -> Result<(), String> {
    if is_id(text) { Ok(()) } else { Err(format!("{field} {ID_RULE}, and it is {:?}", shown(text))) }
}

/// A bridge's text, short enough for a log or a status.
pub(super) fn shown(text: &str) -> String {
    excerpt(text, SHOWN_CHARS)
}
