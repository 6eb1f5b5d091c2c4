//! A message as an event has it, and as a fetch gives it.

use serde_json::{Value, json};

use super::{TENANT, open_id};
use crate::platforms::world::{Message, World, media_type};

/// What a fetch asks for.
#[derive(Default)]
pub struct View {
    pub has_union_ids: bool,
    pub has_names: bool,
    pub has_cards: bool,
}

/// The ids that a text mentions, in order.
pub fn mentioned(text: &str) -> Vec<&str> {
    let ids = text.split("<@").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
    ids.filter(|id| id.starts_with("on_") || id.starts_with("cli_")).collect()
}

pub fn file_key(number: usize, is_image: bool) -> String {
    format!("{}_v3_{number}", if is_image { "img" } else { "file" })
}

pub fn topic_id(root: &str) -> String {
    format!("omt_{}", root.trim_start_matches("om_"))
}

fn key(position: usize) -> String {
    format!("@_user_{}", position + 1)
}

/// The message's type and content.
fn body(world: &World, sent: &Message, has_cards: bool) -> (Value, String) {
    let keyed = |text: String, (position, id): (usize, &str)| text.replacen(&format!("<@{id}>"), &key(position), 1);
    let text = mentioned(&sent.text).into_iter().enumerate().fold(sent.text.clone(), keyed);
    let run = |file: &(String, Vec<u8>)| match media_type(&file.0).starts_with("image/") {
        true => json!({ "tag": "img", "image_key": file_key(world.file_number(file), true) }),
        false => json!({ "tag": "file", "file_key": file_key(world.file_number(file), false), "file_name": file.0 }),
    };
    let card = sent.mark.get("card").or(sent.fields.get("card"));
    let (kind, content) = match (card, sent.files.as_slice()) {
        _ if sent.fields.contains_key("content") => {
            (sent.fields["message_type"].as_str().unwrap(), sent.fields["content"].clone())
        }
        _ if sent.forwarded_from.is_some() => {
            return (json!("merge_forward"), "Merged and Forwarded Message".to_owned());
        }
        (Some(card), _) if has_cards => ("interactive", card.clone()),
        (Some(_), _) => (
            "interactive",
            json!({ "title": null, "elements": [[{ "tag": "text", "text": "请升级至最新版本客户端，以查看内容" }]] }),
        ),
        (None, []) => ("text", json!({ "text": text })),
        (None, [file]) if sent.is_voice => ("audio", json!({ "file_key": run(file)["file_key"], "duration": 2000 })),
        (None, [file]) if text.is_empty() => {
            let mut content = run(file);
            let tag = content.as_object_mut().unwrap().remove("tag").unwrap();
            (if tag == "img" { "image" } else { "file" }, content)
        }
        (None, files) => {
            let word = |word: &str| match word.trim_end() {
                key if key.starts_with("@_user_") => {
                    vec![json!({ "tag": "at", "user_id": key, "user_name": "" }), json!({ "tag": "text", "text": " " })]
                }
                _ => vec![json!({ "tag": "text", "text": word, "style": [] })],
            };
            let words: Value = text.split_inclusive(' ').flat_map(word).collect();
            let paragraphs: Value = [words].into_iter().chain(files.iter().map(|file| json!([run(file)]))).collect();
            ("post", json!({ "title": "", "content": paragraphs }))
        }
    };
    (json!(kind), content.to_string())
}

/// The fields that both forms have.
fn placed(world: &World, sent: &Message) -> Value {
    let time = (sent.second * 1000).to_string();
    let mut object =
        json!({ "message_id": sent.id, "chat_id": sent.place.room, "create_time": time, "update_time": time });
    if let Some(parent) = sent.reply_to.as_ref().or(sent.place.thread.as_ref()) {
        (object["parent_id"], object["root_id"]) = (json!(parent), json!(sent.place.thread.as_ref().unwrap_or(parent)));
    }
    // A message in a group of topics is the first of its own.
    let is_root = world.thread(&sent.id).is_some() || world.room_is(&sent.place.room, "topics");
    if let Some(root) = sent.place.thread.as_ref().or(is_root.then_some(&sent.id)) {
        object["thread_id"] = topic_id(root).into();
    }
    if let Some(copy) = sent.fields.get("sync_to_chat_info") {
        object["sync_to_chat_info"] = copy.clone();
    }
    object
}

pub fn event(world: &World, bot: usize, sent: &Message) -> Value {
    // A bot has a union id too, which is not its App ID.
    let ids = |user: &str| json!({ "open_id": open_id(bot, user), "union_id": user.replace("cli_", "on_b"), "user_id": null });
    let mention = |(position, user): (usize, &str)| {
        let kind = if user.starts_with("cli_") { "bot" } else { "user" };
        json!({ "key": key(position), "id": ids(user), "mentioned_type": kind, "name": world.user_name(user), "tenant_key": TENANT })
    };
    let (mut message, (kind, content)) = (placed(world, sent), body(world, sent, false));
    (message["message_type"], message["content"]) = (kind, content.into());
    message["chat_type"] = if sent.place.direct.is_some() { "p2p" } else { "group" }.into();
    if !mentioned(&sent.text).is_empty() && sent.forwarded_from.is_none() {
        message["mentions"] = mentioned(&sent.text).into_iter().enumerate().map(mention).collect();
    }
    let kind = if sent.by_bot { "bot" } else { "user" };
    json!({ "sender": { "sender_id": ids(&sent.author), "sender_type": kind, "tenant_key": TENANT }, "message": message })
}

pub fn item(world: &World, bot: usize, sent: &Message, view: &View) -> Value {
    let party = |user: &str, is_bot: bool| match is_bot {
        true => json!({ "id": user.replace("on_", "cli_"), "id_type": "app_id", "tenant_key": TENANT }),
        false if view.has_union_ids => json!({ "id": user, "id_type": "union_id", "tenant_key": TENANT }),
        false => json!({ "id": open_id(bot, user), "id_type": "open_id", "tenant_key": TENANT }),
    };
    let mention = |(position, user): (usize, &str)| {
        let mut mention = party(user, user.starts_with("cli_"));
        (mention["key"], mention["name"]) = (key(position).into(), world.user_name(user).into());
        mention
    };
    let (mut item, (kind, content)) = (placed(world, sent), body(world, sent, view.has_cards));
    (item["msg_type"], item["body"]) = (kind, json!({ "content": content }));
    (item["deleted"], item["updated"]) = (sent.deleted.into(), sent.is_edited.into());
    item["mentions"] = mentioned(&sent.text).into_iter().enumerate().map(mention).collect();
    item["sender"] = party(&sent.author, sent.by_bot);
    item["sender"]["sender_type"] = if sent.by_bot { "app" } else { "user" }.into();
    if view.has_names {
        item["sender"]["sender_name"] = world.user_name(&sent.author).into();
    }
    item
}

/// The message, and then those that it forwards.
pub fn items(world: &World, bot: usize, sent: &Message, view: &View) -> Value {
    let inner = sent.forwarded_from.as_ref().map(|writer| {
        let original =
            Message { id: format!("{}f", sent.id), author: writer.clone(), forwarded_from: None, ..sent.clone() };
        let mut inner = item(world, bot, &original, view);
        inner["upper_message_id"] = json!(sent.id);
        inner
    });
    [item(world, bot, sent, view)].into_iter().chain(inner).collect()
}
