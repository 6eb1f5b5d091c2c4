//! Telegram's updates, and the long poll that fetches them.

mod methods;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

pub use self::methods::PROTOCOL;
use super::server::{Answer, Call};
use super::world::{Message, Place, Shared, World, media_type};

/// In a basic group each bot numbers the messages in its own way: here, from a multiple of this.
const NUMBERING: i64 = 100_000;

pub fn username(world: &World, id: &str) -> String {
    format!("{}{}", world.user_name(id), if world.bot_of(id).is_some() { "_bot" } else { "" })
}

fn user(world: &World, id: &str) -> Value {
    let number: u64 = id.parse().unwrap();
    json!({ "id": number, "is_bot": world.bot_of(id).is_some(), "first_name": world.user_name(id), "username": username(world, id) })
}

fn first_number(world: &World, bot: usize, place: &Place) -> i64 {
    if world.room_is(&place.room, "basic") { NUMBERING * bot as i64 } else { 0 }
}

fn message(world: &World, bot: usize, sent: &Message) -> Value {
    let place = &sent.place;
    let kind = match place.direct {
        Some(_) => "private",
        None if world.room_is(&place.room, "basic") => "group",
        None => "supergroup",
    };
    let mut object = json!({
        "message_id": first_number(world, bot, place) + sent.id.parse::<i64>().unwrap(), "date": sent.second,
        "from": user(world, &sent.author), "chat": { "id": place.room.parse::<i64>().unwrap(), "type": kind },
    });
    object["from"]["is_bot"] = sent.by_bot.into();
    if world.room_is(&place.room, "forum") {
        object["chat"]["is_forum"] = true.into();
    }
    let text = if world.bot_of(&sent.author).is_some() { &sent.text } else { &sent.markup };
    let (text_field, entities_field) =
        if sent.files.is_empty() { ("text", "entities") } else { ("caption", "caption_entities") };
    if !text.is_empty() {
        object[text_field] = json!(text);
        object[entities_field] = entities(text);
    }
    if let Some(writer) = &sent.forwarded_from {
        object["forward_origin"] = json!({ "type": "user", "date": sent.second, "sender_user": user(world, writer) });
    }
    if let Some(file) = sent.files.first() {
        let id = world.file_number(file).to_string();
        let stored = json!({ "file_id": id, "file_unique_id": id, "file_size": file.1.len() });
        let with = |more: Value| -> Value {
            stored.as_object().unwrap().clone().into_iter().chain(more.as_object().unwrap().clone()).collect()
        };
        if sent.is_voice {
            object["voice"] = with(json!({ "duration": 3, "mime_type": "audio/ogg" }));
        } else if media_type(&file.0).starts_with("image/") {
            object["photo"] = json!([with(json!({ "width": 90, "height": 90 }))]);
        } else {
            object["document"] = with(json!({ "file_name": file.0, "mime_type": media_type(&file.0) }));
        }
    }
    if let Some(topic) = place.thread.as_ref().and_then(|id| world.thread(id)) {
        let number: i64 = topic.id.parse().unwrap();
        object["message_thread_id"] = number.into();
        object["is_topic_message"] = true.into();
        object["reply_to_message"] = json!({
            "message_id": number, "date": sent.second, "from": user(world, &topic.owner), "chat": object["chat"],
            "forum_topic_created": { "name": topic.name, "icon_color": 7_322_096 },
        });
    }
    if let Some(replied) = sent.reply_to.as_ref().and_then(|id| world.message(id)) {
        object["reply_to_message"] = message(world, bot, &Message { reply_to: None, ..replied.clone() });
    }
    if sent.is_edited {
        object["edit_date"] = jiff::Timestamp::now().as_second().into();
    }
    object.as_object_mut().unwrap().extend(sent.fields.clone());
    object
}

/// Mentions and commands, placed in UTF-16 units.
fn entities(text: &str) -> Value {
    let mut offset = 0;
    let mut found = Vec::new();
    for word in text.split([' ', '\n']) {
        let length = 1 + word.chars().skip(1).take_while(|c| c.is_ascii_alphanumeric() || "_@".contains(*c)).count();
        match word.chars().next().filter(|_| length > 1) {
            Some('@') => found.push(json!({ "type": "mention", "offset": offset, "length": length })),
            Some('/') => found.push(json!({ "type": "bot_command", "offset": offset, "length": length })),
            _ => {}
        }
        offset += word.encode_utf16().count() + 1;
    }
    found.into()
}

fn update(world: &mut World, bot: usize, kind: &str, content: Value) {
    // The first bot's ids are far above the others', as those of an old bot are above a new one's.
    let id = world.next_id().parse::<u64>().unwrap() + if bot == 0 { 900_000 } else { 0 };
    world.send_event(bot, json!({ "update_id": id, kind: content }));
}

pub fn announce(world: &mut World, bot: usize, sent: &Message) {
    let is_hidden = world.bots[bot].restricted && sent.place.direct.is_none() && !sent.markup.starts_with('/');
    if world.bot_of(&sent.author).is_none() && !is_hidden {
        update(world, bot, if sent.is_edited { "edited_message" } else { "message" }, message(world, bot, sent));
    }
}

/// Each file is a message of its own, and only the first has the caption.
pub fn album(world: &mut World, whole: &Message) {
    let mut piece = whole.clone();
    piece.fields.insert("media_group_id".to_owned(), whole.id.as_str().into());
    for file in &whole.files {
        world.publish(Message { files: vec![file.clone()], ..piece.clone() });
        piece = Message { id: String::new(), text: String::new(), markup: String::new(), ..piece };
    }
}

pub fn press(world: &mut World, bot: usize, press: &Message, under: &Message) {
    let query = json!({
        "id": press.id, "from": user(world, &press.author), "message": message(world, bot, under),
        "chat_instance": "1", "data": press.text,
    });
    update(world, bot, "callback_query", query);
}

pub async fn poll(shared: &Shared, call: &Call) -> Answer {
    let Some(bot) = methods::bot_of(&shared.lock(), call) else { return methods::error(401, "Unauthorized") };
    let deadline = Instant::now() + Duration::from_secs(call.params["timeout"].as_u64().unwrap_or(0));
    let (session, cuts, stalls) = shared.change(|world| {
        let offset = call.params["offset"].as_u64();
        world.bots[bot].inbox.retain(|update| update["update_id"].as_u64() >= offset);
        // It gives only the kinds of update that were asked for.
        let asked = call.params["allowed_updates"].as_array().unwrap();
        world.bots[bot].inbox.retain(|update| asked.iter().any(|kind| update.get(kind.as_str().unwrap()).is_some()));
        world.bots[bot].session += 1;
        (world.bots[bot].session, world.mishaps.cuts, world.mishaps.stalls)
    });
    let listening = shared.listen(bot);
    let mut changes = shared.changes();
    loop {
        {
            let mut world = shared.lock();
            if world.mishaps.stalls != stalls {
                break;
            } else if world.mishaps.cuts != cuts {
                return Answer::default();
            } else if world.mishaps.rival_poller || world.bots[bot].session != session {
                world.mishaps.poll_conflicts += 1;
                return methods::error(
                    409,
                    "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running",
                );
            } else if !world.bots[bot].inbox.is_empty() || Instant::now() >= deadline {
                return methods::ok(world.bots[bot].inbox.iter().take(100).cloned().collect());
            }
        }
        timeout_at(deadline, changes.changed()).await.ok();
    }
    drop(listening);
    std::future::pending().await
}
