//! Slack's Socket Mode: envelopes, sent again on each connection until they are acknowledged.

mod methods;

use std::collections::HashSet;

use axum::extract::ws::{Message as Frame, WebSocket};
use serde_json::{Value, json};

pub use self::methods::PROTOCOL;
use super::TEAM_ID;
use super::world::{Message, Shared, World, media_type};

const APP_ID: &str = "A1001";

pub fn app_token(bot_token: &str) -> String {
    bot_token.replace("xoxb", "xapp")
}

/// As Slack's clients send what a person typed.
pub fn escape(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut pieces = escaped.split("&lt;@");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| format!("{text}<@{}", piece.replacen("&gt;", ">", 1)))
}

fn message(world: &World, sent: &Message) -> Value {
    let mut object = json!({ "type": "message", "ts": sent.id, "user": sent.author, "text": sent.markup });
    if sent.by_bot {
        object["bot_id"] = sent.author.replace('U', "B").into();
    }
    if let Some(thread) = &sent.place.thread {
        object["thread_ts"] = json!(thread);
        if let Some(parent) = world.message(thread) {
            object["parent_user_id"] = json!(parent.author);
        }
    }
    if let Some(writer) = &sent.forwarded_from {
        let (name, text) = (world.user_name(writer), std::mem::replace(&mut object["text"], "".into()));
        object["attachments"] = json!([{
            "id": 1, "is_share": true, "is_msg_unfurl": true, "author_id": writer, "author_name": name, "text": text,
        }]);
    }
    if !sent.files.is_empty() {
        let file = |file: &(String, Vec<u8>)| {
            let number = world.file_number(file);
            json!({
                "id": format!("F{number:08}"), "name": file.0, "size": file.1.len(),
                "mimetype": media_type(&file.0), "subtype": sent.is_voice.then_some("slack_audio"),
                "url_private_download": format!("{}/files/{number}", world.url()),
            })
        };
        object["subtype"] = "file_share".into();
        object["files"] = sent.files.iter().map(file).collect();
    }
    if sent.is_edited {
        object["edited"] = json!({ "user": sent.author, "ts": sent.id });
    }
    if !sent.mark.is_null() {
        object["metadata"] = sent.mark.clone();
    }
    object.as_object_mut().unwrap().extend(sent.fields.clone());
    object
}

fn envelope(world: &mut World, bot: usize, kind: &str, payload: Value) {
    // One that no connection was there to take is first seen as a retry.
    let retry = u8::from(world.bots[bot].listeners == 0);
    let envelope = json!({
        "envelope_id": world.next_id(), "type": kind, "payload": payload,
        "accepts_response_payload": kind == "slash_commands", "retry_attempt": retry,
    });
    world.send_event(bot, envelope);
}

pub fn announce(world: &mut World, bot: usize, sent: &Message) {
    let mut event = message(world, sent);
    event["channel"] = json!(sent.place.room);
    event["event_ts"] = json!(sent.id);
    let mut mention = event.clone();
    mention["type"] = "app_mention".into();
    if sent.is_edited {
        let (ts, after) = (world.next_id(), message(world, sent));
        event = json!({
            "type": "message", "subtype": "message_changed", "hidden": true, "channel": sent.place.room, "ts": ts,
            "event_ts": ts, "message": after, "previous_message": { "type": "message", "ts": sent.id, "text": "before" },
        });
    }
    event["channel_type"] = if sent.place.direct.is_some() { "im" } else { "channel" }.into();
    let is_mentioned = sent.place.direct.is_none() && sent.markup.contains(&format!("<@{}>", world.bots[bot].user_id));
    let hears = !world.bots[bot].restricted || sent.place.direct.is_some();
    let mut events: Vec<Value> = hears.then_some(event).into_iter().chain(is_mentioned.then_some(mention)).collect();
    // Slack sends the two in either order.
    if world.messages.iter().filter(|it| !it.by_bot).count().is_multiple_of(2) {
        events.reverse();
    }
    for event in events {
        let payload = json!({
            "token": "unused", "team_id": TEAM_ID, "api_app_id": APP_ID, "type": "event_callback", "event": event,
            "event_id": format!("Ev{}", world.next_id()), "event_time": sent.second, "authed_users": [world.bots[bot].user_id],
        });
        envelope(world, bot, "events_api", payload);
    }
}

pub fn slash(world: &mut World, bot: usize, typed: &Message) {
    let payload = json!({
        "team_id": TEAM_ID, "channel_id": typed.place.room, "user_id": typed.author, "command": "/guildhall",
        "text": typed.markup[1..], "response_url": format!("{}/response", world.url()), "trigger_id": typed.id,
    });
    envelope(world, bot, "slash_commands", payload);
}

pub fn press(world: &mut World, bot: usize, press: &Message, under: &Message) {
    let payload = json!({
        "type": "block_actions", "team": { "id": TEAM_ID }, "api_app_id": APP_ID, "user": { "id": press.author },
        "container": { "type": "message", "message_ts": under.id, "channel_id": under.place.room }, "trigger_id": "1.2.3",
        "channel": { "id": under.place.room }, "message": message(world, under),
        "actions": [{ "type": "button", "action_id": "button", "block_id": "b", "value": press.text, "action_ts": press.id }],
    });
    envelope(world, bot, "interactive", payload);
}

pub async fn socket(shared: Shared, bot: usize, mut socket: WebSocket) {
    let mut changes = shared.changes();
    let (cuts, stalls) = shared.change(|world| {
        world.mishaps.logins += 1;
        (world.mishaps.cuts, world.mishaps.stalls)
    });
    let listening = shared.listen(bot);
    let mut dismissals = shared.lock().mishaps.dismissals;
    let mut sent = HashSet::new();
    let mut frames = vec![json!({
        "type": "hello", "num_connections": 1, "debug_info": { "host": "fake" }, "connection_info": { "app_id": APP_ID },
    })];
    loop {
        {
            let world = shared.lock();
            if world.mishaps.cuts != cuts {
                return;
            } else if world.mishaps.stalls != stalls {
                break;
            } else if std::mem::replace(&mut dismissals, world.mishaps.dismissals) != dismissals {
                frames.push(
                    json!({ "type": "disconnect", "reason": "refresh_requested", "debug_info": { "host": "fake" } }),
                );
            }
            frames
                .extend(world.bots[bot].inbox.iter().filter(|it| sent.insert(it["envelope_id"].to_string())).cloned());
        }
        for frame in frames.drain(..) {
            if socket.send(Frame::text(frame.to_string())).await.is_err() {
                return;
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            frame = socket.recv() => match frame {
                Some(Ok(Frame::Text(text))) => {
                    let acknowledgement: Value = serde_json::from_str(&text).unwrap();
                    let mut world = shared.lock();
                    world.bots[bot].inbox.retain(|it| it["envelope_id"] != acknowledgement["envelope_id"]);
                    world.private_notes.extend(acknowledgement["payload"]["text"].as_str().map(str::to_owned));
                }
                Some(Ok(_)) => {}
                _ => return,
            },
        }
    }
    drop(listening);
    std::future::pending().await
}
