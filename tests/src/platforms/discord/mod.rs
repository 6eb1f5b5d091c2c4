//! Discord's gateway: logins, heartbeats, resumes and events.

mod objects;
mod rest;

use axum::extract::ws::{CloseFrame, Message as Frame, WebSocket};
use serde_json::{Value, json};

pub use self::rest::PROTOCOL;
use super::SERVER_ID;
use super::world::{Listening, Message, Shared, World};

const EPOCH_MS: i64 = 1_420_070_400_000;
/// Short enough that a test can wait for a missed beat.
const HEARTBEAT_MS: u64 = 10_000;
const MESSAGE_CONTENT: u64 = 1 << 15;

pub fn snowflake(time: jiff::Timestamp, serial: u64) -> u64 {
    ((time.as_millisecond() - EPOCH_MS) as u64) << 22 | serial
}

/// The id of the role that Discord makes for a bot.
pub fn role_of(bot_id: &str) -> String {
    format!("4{bot_id}")
}

fn dispatch(world: &mut World, bot: usize, name: &str, data: Value) {
    let sequence = world.bots[bot].inbox.len() + 1;
    world.send_event(bot, json!({ "op": 0, "s": sequence, "t": name, "d": data }));
}

pub fn announce(world: &mut World, bot: usize, message: &Message) {
    let mut data = objects::message(world, message);
    if message.place.direct.is_none() {
        data["guild_id"] = message.fields.get("guild_id").cloned().unwrap_or(SERVER_ID.into());
        data["member"] = objects::member(world, message);
    }
    dispatch(world, bot, if message.is_edited { "MESSAGE_UPDATE" } else { "MESSAGE_CREATE" }, data);
}

pub fn slash(world: &mut World, bot: usize, typed: &Message) {
    let (name, argument) = typed.text[1..].split_once(' ').unwrap_or((&typed.text[1..], ""));
    world.files.extend(typed.files.clone());
    let mut data = json!({ "id": "5001", "name": name, "type": 1, "options": [] });
    let mut options =
        Vec::from_iter((!argument.is_empty()).then(|| json!({ "name": "text", "type": 3, "value": argument })));
    if let Some(file) = typed.files.first().map(|file| objects::attachment(world, file)) {
        options.push(json!({ "name": "file", "type": 11, "value": file["id"] }));
        data["resolved"] = json!({ "attachments": { file["id"].as_str().unwrap(): file } });
    }
    data["options"] = options.into();
    let interaction = objects::interaction(world, bot, 2, typed, data);
    dispatch(world, bot, "INTERACTION_CREATE", interaction);
}

pub fn press(world: &mut World, bot: usize, press: &Message, under: &Message) {
    let mut interaction =
        objects::interaction(world, bot, 3, press, json!({ "custom_id": press.text, "component_type": 2 }));
    interaction["message"] = objects::message(world, under);
    dispatch(world, bot, "INTERACTION_CREATE", interaction);
}

struct Session {
    listening: Listening,
    number: u64,
    /// How many of the bot's events have been sent.
    sent: usize,
}

/// A session can be resumed only at the address that its login named for that.
pub async fn socket(world: Shared, mut socket: WebSocket, can_resume: bool) {
    let mut changes = world.changes();
    let mishaps = |world: &World| (world.mishaps.cuts, world.mishaps.stalls);
    let (cuts, stalls) = mishaps(&world.lock());
    let dismissals = world.lock().mishaps.dismissals;
    let mut session: Option<Session> = None;
    let mut frames = vec![text(json!({ "op": 10, "d": { "heartbeat_interval": HEARTBEAT_MS } }))];
    loop {
        for frame in frames.drain(..) {
            if socket.send(frame).await.is_err() {
                return;
            }
        }
        let received = tokio::select! {
            _ = changes.changed() => None,
            frame = socket.recv() => match frame {
                Some(Ok(Frame::Text(text))) => Some(serde_json::from_str::<Value>(&text).unwrap()),
                Some(Ok(_)) => None,
                _ => return,
            },
        };
        let now = mishaps(&world.lock());
        if now.0 != cuts {
            return;
        } else if now.1 != stalls {
            drop(session);
            return std::future::pending().await;
        }
        let close_code = Some(&world.lock().mishaps).filter(|it| it.dismissals != dismissals).map(|it| it.close_code);
        if let Some(code) = close_code {
            socket.send(Frame::Close((code != 0).then(|| CloseFrame { code, reason: "".into() }))).await.ok();
            return;
        }
        frames.extend(received.and_then(|received| answer(&world, &mut session, &received, can_resume)));
        if let Some(session) = &mut session {
            let bot = &world.lock().bots[session.listening.bot];
            if bot.session == session.number {
                frames.extend(bot.inbox[session.sent..].iter().cloned().map(text));
                session.sent = bot.inbox.len();
            }
        }
    }
}

fn answer(shared: &Shared, session: &mut Option<Session>, received: &Value, can_resume: bool) -> Option<Frame> {
    let close = |code, reason: &str| Some(Frame::Close(Some(CloseFrame { code, reason: reason.into() })));
    let (operation, data) = (received["op"].as_u64(), &received["d"]);
    if operation == Some(1) {
        return Some(text(json!({ "op": 11 })));
    }
    let mut world = shared.lock();
    let Some(bot) = rest::bot_of(&world, data["token"].as_str()?) else { return close(4004, "Authentication failed.") };
    let sent = if operation == Some(6) {
        if !can_resume || data["session_id"].as_str()?.parse() != Ok(world.bots[bot].session) {
            return Some(text(json!({ "op": 9, "d": false })));
        }
        world.mishaps.resumes += 1;
        dispatch(&mut world, bot, "RESUMED", json!({}));
        data["seq"].as_u64()? as usize
    } else {
        if data["intents"].as_u64()? & MESSAGE_CONTENT == 0 {
            world.violations.push("it did not ask for the Message Content intent".to_owned());
        } else if world.bots[bot].restricted {
            return close(4014, "Disallowed intent(s).");
        }
        world.mishaps.logins += 1;
        world.bots[bot].session += 1;
        world.bots[bot].inbox.clear();
        let ready = objects::ready(&world, bot);
        dispatch(&mut world, bot, "READY", ready);
        0
    };
    let number = world.bots[bot].session;
    drop(world);
    *session = Some(Session { listening: shared.listen(bot), number, sent });
    None
}

fn text(value: Value) -> Frame {
    Frame::text(value.to_string())
}
