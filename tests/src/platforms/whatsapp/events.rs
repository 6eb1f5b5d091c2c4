//! The webhook's payloads, as Meta's reference for the field `messages` has them.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::graph::{FIRST_MEDIA_ID, described};
use super::{BUSINESS_ACCOUNT_ID, number_id, scoped_id};
use crate::platforms::world::{Message, World, media_type};

/// `key` is `messages` or `statuses`.
fn send(world: &mut World, bot: usize, person: &str, key: &str, item: Value) {
    let number = &world.bots[bot].user_id;
    let mut contact = json!({ "profile": { "name": world.user_name(person) }, "user_id": scoped_id(person) });
    if !world.meta.hidden.contains(person) {
        contact["wa_id"] = person.into();
    }
    let value = json!({
        "messaging_product": "whatsapp",
        "metadata": { "display_phone_number": number, "phone_number_id": number_id(number) },
        "contacts": [contact],
        key: [item],
    });
    let entry = json!({ "id": BUSINESS_ACCOUNT_ID, "changes": [{ "value": value, "field": "messages" }] });
    world.send_event(bot, json!({ "object": "whatsapp_business_account", "entry": [entry] }));
}

/// `content` has the message's `type`, and what goes with it.
fn send_message(world: &mut World, bot: usize, sent: &Message, id: &str, content: Value) {
    let (person, now) = (&sent.author, jiff::Timestamp::now().as_second());
    let second = if sent.second == 0 { now } else { sent.second };
    let mut message = json!({ "from_user_id": scoped_id(person), "id": id, "timestamp": second.to_string() });
    if !world.meta.hidden.contains(person) {
        message["from"] = person.as_str().into();
    }
    let fields = content.as_object().unwrap().clone().into_iter().chain(sent.fields.clone());
    message.as_object_mut().unwrap().extend(fields);
    let written: i64 = message["timestamp"].as_str().unwrap().parse().unwrap();
    let heard = world.meta.heard.entry((bot, person.clone())).or_default();
    *heard = written.max(*heard);
    send(world, bot, person, "messages", message);
}

fn content(world: &World, bot: usize, sent: &Message) -> Value {
    let mut content = match sent.files.first() {
        None if sent.fields.contains_key("type") => json!({}),
        None => json!({ "type": "text", "text": { "body": sent.markup } }),
        Some(file) => {
            let (id, media_type) = (FIRST_MEDIA_ID + world.file_number(file), media_type(&file.0));
            let digest = hex::encode(Sha256::digest(&file.1));
            let url = format!("{}/attachments/{id}", world.url());
            let mut media = json!({ "mime_type": media_type, "sha256": digest, "id": id.to_string(), "url": url });
            let kind = media_type.split('/').next().filter(|it| ["image", "audio"].contains(it)).unwrap_or("document");
            match kind {
                "audio" => {
                    (media["mime_type"], media["voice"]) = ("audio/ogg; codecs=opus".into(), sent.is_voice.into())
                }
                "document" => media["filename"] = file.0.as_str().into(),
                _ => {}
            }
            if !sent.markup.is_empty() {
                media["caption"] = sent.markup.as_str().into();
            }
            json!({ "type": kind, kind: media })
        }
    };
    if let Some(replied) = &sent.reply_to {
        let author = world.message(replied).map_or(&world.bots[bot].user_id, |replied| &replied.author);
        content["context"] = json!({ "from": author, "id": replied });
    } else if sent.forwarded_from.is_some() {
        content["context"] = json!({ "forwarded": true });
    }
    content
}

/// A business number hears only what people write to it in private.
pub fn announce(world: &mut World, bot: usize, sent: &Message) {
    if sent.place.direct.is_none() || sent.by_bot {
        return;
    }
    let content = content(world, bot, sent);
    if sent.is_edited {
        let (id, edit) = (world.next_id(), json!({ "original_message_id": sent.id, "message": content }));
        send_message(world, bot, sent, &id, json!({ "type": "edit", "edit": edit }));
    } else {
        send_message(world, bot, sent, &sent.id, content);
    }
}

/// Each file is a message of its own, and nothing says that they belong together.
pub fn send_each_file(world: &mut World, whole: &Message) {
    let mut piece = whole.clone();
    for file in &whole.files {
        world.publish(Message { files: vec![file.clone()], ..piece.clone() });
        piece = Message { id: String::new(), text: String::new(), markup: String::new(), ..piece };
    }
}

pub fn press(world: &mut World, bot: usize, press: &Message, under: &Message) {
    let (title, id) = under.buttons.iter().find(|(_, command)| *command == press.text).unwrap();
    let kind = if under.mark == "list" { "list_reply" } else { "button_reply" };
    let content = json!({
        "context": { "from": under.author, "id": under.id },
        "type": "interactive",
        "interactive": { "type": kind, kind: { "id": id, "title": title } },
    });
    send_message(world, bot, press, &press.id, content);
}

pub fn status(world: &mut World, id: &str, status: &str, code: Option<u32>) {
    let (bot, person, tracker) = world.meta.accepted[id].clone();
    let now = jiff::Timestamp::now().as_second().to_string();
    let mut item = json!({ "id": id, "status": status, "timestamp": now, "recipient_user_id": scoped_id(&person) });
    if !world.meta.hidden.contains(&person) {
        item["recipient_id"] = person.as_str().into();
    }
    if !tracker.is_null() {
        item["biz_opaque_callback_data"] = tracker;
    }
    if let Some(code) = code {
        let (title, details) = described(code);
        item["errors"] =
            json!([{ "code": code, "title": title, "message": title, "error_data": { "details": details } }]);
    }
    send(world, bot, &person, "statuses", item);
}
