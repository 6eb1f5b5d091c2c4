//! Servers, groups, topics and channels.

use guildhall_config::{Descriptor, platforms};
use serde_json::{Map, Value, json};

use super::section::{Section, put};
use super::{agent_id, in_own_case, tools};

const PREFIXES: [&str; 8] = ["discord:", "telegram:", "tg:", "slack:", "user:", "role:", "feishu:", "lark:"];

/// The peer id of each topic that names an agent, and that agent.
pub(super) type TopicAgents = Vec<(String, String)>;

/// A list of senders as bare ids. OpenClaw's empty list restricts nothing, and is left out.
pub(super) fn senders(written: &mut Section, key: &str) -> Option<Vec<String>> {
    let entries = written.texts(key).filter(|entries| !entries.is_empty())?;
    let (groups, people): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.starts_with("accessGroup:"));
    for group in groups {
        written.notes.skip(written.path_of(key), format!("{group}: list its members' ids"));
    }
    Some(people.into_iter().map(|entry| bare(entry).to_owned()).collect())
}

fn bare(entry: &str) -> &str {
    let id = PREFIXES.iter().fold(entry.trim(), |id, prefix| id.strip_prefix(prefix).unwrap_or(id));
    id.trim_start_matches("<@").trim_start_matches(['!', '&']).trim_end_matches('>')
}

/// A person's id as the platform writes it. `None` for a name, a pattern or a group. OpenClaw stores some ids in lower
/// case, and a digit tells those from names.
pub fn person_id(platform: &Descriptor, entry: &str) -> Option<String> {
    if let Some(id) = (platform.plain_id)(platform.listed_id(entry)) {
        return Some(id);
    }
    let id = in_own_case(bare(entry));
    let is_name = id != bare(entry) && !id.bytes().any(|byte| byte.is_ascii_digit());
    let is_one_person = id.bytes().all(|byte| byte.is_ascii_alphanumeric()) || (platform.is_private_chat)(&id);
    (!is_name && is_one_person && (platform.is_id)(&id)).then_some(id)
}

/// The keys that every kind of room has.
fn room(written: &mut Section, keys: &[&str], lists: &[&str]) -> Value {
    let mut room = written.carry(keys);
    let switches: Vec<Value> = ["enabled", "allow", "allowed"].iter().filter_map(|key| written.take(key)).collect();
    if !switches.is_empty() {
        room["enabled"] = switches.iter().all(|switch| *switch == true).into();
    }
    lists.iter().for_each(|key| put(&mut room, key, senders(written, key)));
    put(&mut room, "tools", tools::room_policy(written));
    room
}

/// Converts a map of rooms. Returns it, and whether it had to be closed to rooms that it does not list.
///
/// Rooms are known by id alone here, so an entry under a name matches nothing. If such an entry restricted its room,
/// that room must not fall through to `"*"`.
fn rooms(
    written: &mut Section,
    platform: &str,
    key: &str,
    mut convert: impl FnMut(&str, &mut Section) -> Value,
) -> (Option<Map<String, Value>>, bool) {
    let is_set = !written.peek(key).is_null();
    let (mut rooms, mut closes) = (Map::new(), false);
    for (id, mut entry) in written.entries(key) {
        let room = convert(&id, &mut entry);
        if id != "*" && !Descriptor::of(platform).is_some_and(|platform| (platform.is_id)(&id)) {
            written.notes.change(&entry.path, "rooms are known by id, not by name; put its id here");
            closes |= room.as_object().into_iter().flatten().any(|(key, value)| match key.as_str() {
                "enabled" => *value == false,
                "requireMention" => *value == true,
                other => !matches!(other, "systemPrompt" | "autoThread" | "replyToMode"),
            });
        }
        rooms.insert(id, room);
    }
    if let Some(any) = closes.then(|| rooms.shift_remove("*")).flatten() {
        written
            .notes
            .skip(written.path_of(&format!("{key}.*")), "a room that is restricted by name would fall through to it");
        for room in rooms.values_mut().filter(|_| platform == "slack").filter_map(Value::as_object_mut) {
            for (key, value) in any.as_object().into_iter().flatten() {
                room.entry(key).or_insert(value.clone());
            }
        }
    }
    (is_set.then_some(rooms), closes)
}

pub(super) fn discord(written: &mut Section, account: &mut Value, empty_map_shuts: bool) {
    let channel =
        |_: &str, it: &mut Section| room(it, &["requireMention", "systemPrompt", "autoThread"], &["users", "roles"]);
    let (servers, _) = rooms(written, "discord", "guilds", |_, written| {
        let is_shut = empty_map_shuts && written.take_if("channels", json!({}));
        let mut server = room(written, &["requireMention"], &["users", "roles"]);
        put(&mut server, "channels", rooms(written, "discord", "channels", channel).0);
        // A server has no `enabled` key here.
        let switch = server.as_object_mut().and_then(|keys| keys.shift_remove("enabled"));
        if is_shut || switch.is_some_and(|enabled| enabled == false) {
            server["channels"] = json!({ "*": { "enabled": false } });
        }
        server
    });
    set(account, "guilds", servers);
}

pub(super) fn telegram(written: &mut Section, account: &mut Value) -> TopicAgents {
    const KEYS: [&str; 3] = ["requireMention", "systemPrompt", "groupPolicy"];
    let mut agents = Vec::new();
    let (groups, _) =
        rooms(written, "telegram", "groups", |chat, written| {
            let mut group = room(written, &KEYS, &["allowFrom"]);
            for (number, mut topic) in written.entries("topics") {
                if chat != "*" && number != "*" {
                    agents.extend(topic.text("agentId").map(|agent| {
                        (platforms::telegram::DESCRIPTOR.thread_peer_id(chat, &number), agent_id(&agent))
                    }));
                }
                group["topics"][number] = room(&mut topic, &KEYS, &["allowFrom"]);
            }
            group
        });
    set(account, "groups", groups);
    agents
}

pub(super) fn slack(written: &mut Section, account: &mut Value) {
    let (channels, closes) = rooms(written, "slack", "channels", |_, written| {
        let mut channel = room(written, &["requireMention", "systemPrompt", "replyToMode"], &["users"]);
        // OpenClaw heard only the bots in `users`; without that list, we would hear them all.
        if !channel["users"].is_null() {
            put(&mut channel, "allowBots", written.take("allowBots"));
        }
        channel
    });
    if closes && account["groupPolicy"] != "disabled" {
        account["groupPolicy"] = "allowlist".into();
    }
    set(account, "channels", channels);
}

pub(super) fn feishu(written: &mut Section, account: &mut Value) {
    let keys = ["requireMention", "systemPrompt", "replyInThread"];
    let (groups, closes) = rooms(written, "feishu", "groups", |_, written| room(written, &keys, &["allowFrom"]));
    if closes && account["groupPolicy"] != "disabled" {
        account["groupPolicy"] = "allowlist".into();
    }
    set(account, "groups", groups);
}

/// An empty map stays, since an account's hides its base's.
fn set(account: &mut Value, key: &str, rooms: Option<Map<String, Value>>) {
    if let Some(rooms) = rooms {
        account[key] = rooms.into();
    }
}
