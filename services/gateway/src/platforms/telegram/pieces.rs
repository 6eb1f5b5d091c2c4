//! Which updates are pieces of one thing that a person sent: an album, a long text that their app cut, or several
//! forwards with a comment.

use serde_json::Value;

use crate::channels::json::Lenient;

/// An app cuts a text at the last good place before 4,096 units.
const CUT_UNITS: usize = 3800;
/// The poller adds this field, since a forward does not say that more follow, and a lone one must not wait.
const IS_FOLLOWED: &str = "is_followed";

pub fn mark_followed(batch: &mut [Value]) {
    for position in 1..batch.len() {
        if continues(&batch[position - 1], &batch[position]) {
            batch[position - 1][IS_FOLLOWED] = true.into();
        }
    }
}

pub fn awaits_more(update: &Value) -> bool {
    update[IS_FOLLOWED] == true || update["message"]["media_group_id"].is_string() || is_cut(&update["message"])
}

pub fn continues(last: &Value, next: &Value) -> bool {
    let (last, next) = (&last["message"], &next["message"]);
    let is_same = |name| last[name] == next[name];
    let is_prompt =
        last["date"].as_i64().zip(next["date"].as_i64()).is_some_and(|(last, next)| next.abs_diff(last) <= 1);
    let is_rest = is_cut(last) && next["text"].is_string() && !next["text"].text().starts_with('/');
    let is_forwarded_with = next.get("forward_origin").is_some() && !last["text"].text().starts_with('/');
    let is_album = last["media_group_id"].is_string() && is_same("media_group_id");
    ["chat", "from", "sender_chat", "message_thread_id"].into_iter().all(is_same)
        && (is_album || (is_prompt && (is_rest || is_forwarded_with)))
}

fn is_cut(message: &Value) -> bool {
    message["text"].text().encode_utf16().count() >= CUT_UNITS
}
