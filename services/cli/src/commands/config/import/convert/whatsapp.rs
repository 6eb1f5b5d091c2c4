//! WhatsApp. OpenClaw links a phone, and we use Meta's Cloud API, so the rules carry over and the connection does not.

use serde_json::Value;

use super::section::{Section, put};

const NO_GROUPS: &str = "a number on the Cloud API is used for private chats only";
const NO_PHONE: &str = "no phone is linked: the bot is a business number of its own";
const ROOM_KEYS: [&str; 4] = ["groups", "groupAllowFrom", "groupPolicy", "requireMention"];

/// Adds what only WhatsApp has to an account, which already holds the keys that all platforms share.
pub(super) fn account(written: &mut Section, account: &mut Value, is_base: bool) {
    if is_base {
        written.notes.change(
            &written.path,
            "OpenClaw linked a phone, and this is Meta's Cloud API. It needs a business number, a Meta app and \
             a public address: run `guildhall channels add whatsapp`. People must write to that number, and 24 hours \
             after their last message a post waits for their next, unless you set `template`",
        );
    }
    for key in ROOM_KEYS {
        let carried = account.as_object_mut().and_then(|keys| keys.shift_remove(key));
        if written.take(key).or(carried).is_some() {
            written.notes.skip(written.path_of(key), NO_GROUPS);
        }
    }
    for key in ["selfChatMode", "authDir"] {
        if written.take(key).is_some_and(|value| value != false) {
            written.notes.skip(written.path_of(key), NO_PHONE);
        }
    }
    put(account, "sendReadReceipts", written.take("sendReadReceipts"));
    let megabytes = written.take("mediaMaxMb").and_then(|size| size.as_f64());
    put(account, "maxAttachmentBytes", megabytes.map(|size| (size * f64::from(1 << 20)) as u64));
    let mut reaction = written.section("ackReaction");
    reaction.take("group");
    let (is_off, emoji) = (reaction.is_off("direct"), reaction.text("emoji"));
    put(account, "ackReaction", if is_off { Some(String::new()) } else { emoji });
}
