//! Feishu and Lark accounts, whose groups OpenClaw admits by several keys together.

use guildhall_config::platforms::feishu::is_id_of;
use serde_json::{Map, Value, json};

use super::section::{Notes, Section, put};
use super::{members, rooms};

const ADMITTED: &str = "groupAllowFrom";
const SENDERS: &str = "groupSenderAllowFrom";

/// The keys that only this platform has. [`finish`] then works the two lists into `groups`.
pub(super) fn account(written: &mut Section, account: &mut Value) {
    ["domain", "replyInThread", "allowBots"].iter().for_each(|key| put(account, key, written.take(key)));
    if written.take("connectionMode").is_some_and(|mode| mode != "websocket") {
        let change = "only the long connection is supported: choose it under the app's Events & Callbacks";
        written.notes.change(written.path_of("connectionMode"), change);
    }
    if account["groupPolicy"] == "allowall" {
        account["groupPolicy"] = "open".into();
    }
    if let Some(streaming) = written.take("streaming") {
        let is_off = streaming == false || streaming["mode"] == "off";
        account["streamReplies"] = if is_off { "off" } else { "always" }.into();
    }
    if let Some(listed) = written.texts(ADMITTED) {
        let is_group = |id: &String| id == "*" || is_id_of("oc_", id);
        let (groups, others): (Vec<_>, Vec<_>) = listed.into_iter().partition(is_group);
        for other in others {
            written.notes.skip(written.path_of(ADMITTED), format!("{other} is not a group's chat id"));
        }
        account[ADMITTED] = groups.into();
    }
    put(account, SENDERS, rooms::senders(written, SENDERS));
    rooms::feishu(written, account);
}

/// An account takes each of the keys from its base by itself, so this waits until all accounts are read.
pub(super) fn finish(platform: &mut Value, notes: &Notes) {
    let base = platform.clone();
    let accounts = platform.get_mut("accounts").and_then(Value::as_object_mut);
    for account in accounts.into_iter().flat_map(Map::values_mut) {
        if ["groups", "groupPolicy", "replyInThread", ADMITTED, SENDERS].iter().any(|key| !account[key].is_null()) {
            account["groups"] =
                groups(|key| if account[key].is_null() { base[key].clone() } else { account[key].clone() }).into();
        }
        drop_lists(account);
    }
    drop_lists(platform);
    if let Some(keys) = platform.as_object_mut() {
        keys.shift_remove("groups");
    }
    put(platform, "groups", groups(|key| base[key].clone()));
    // Its lists, pairings and conversations all know people by these.
    platform["userIdType"] = "open_id".into();
    notes.change(
        "channels.feishu.userIdType",
        "people keep their open ids, which differ from bot to bot; a team of several bots does better with union ids",
    );
}

fn drop_lists(account: &mut Value) {
    if let Some(keys) = account.as_object_mut() {
        keys.retain(|key, _| key != ADMITTED && key != SENDERS);
    }
}

/// An entry for each group that is heard.
fn groups(setting: impl Fn(&str) -> Value) -> Map<String, Value> {
    let mut groups = setting("groups").as_object().cloned().unwrap_or_default();
    // There, `"*"` only holds the keys of admitted groups that have no entry. Here it would admit every group.
    let usual = groups.shift_remove("*").unwrap_or_else(|| json!({}));
    let (admitted, senders) = (setting(ADMITTED), setting(SENDERS));
    let all = (setting("groupPolicy") == "open").then_some("*");
    for id in members(&admitted).iter().filter_map(Value::as_str).chain(all) {
        groups.entry(id).or_insert_with(|| usual.clone());
    }
    for group in groups.values_mut().filter(|group| group["allowFrom"].is_null()) {
        put(group, "allowFrom", senders.clone());
    }
    groups
}
