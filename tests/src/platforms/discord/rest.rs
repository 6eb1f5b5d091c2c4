//! Discord's REST API.

use serde_json::{Value, json};

use super::objects;
use crate::platforms::server::{Answer, Call, Protocol, THROTTLE_SECONDS};
use crate::platforms::world::{Message, Place, World};
use crate::platforms::{Fault, SERVER_ID};

pub const PROTOCOL: Protocol = Protocol { poster, answer, refusal };
const SUPPRESS_EMBEDS: u64 = 1 << 2;

pub fn bot_of(world: &World, authorization: &str) -> Option<usize> {
    world.bots.iter().position(|bot| authorization.strip_prefix("Bot ") == Some(&bot.token))
}

fn poster(world: &World, call: &Call) -> Option<usize> {
    bot_of(world, &call.authorization).filter(|_| call.method == "POST" && call.path.ends_with("/messages"))
}

fn refusal(fault: Fault) -> Answer {
    if fault != Fault::RateLimit {
        return error(403, 50013, "Missing Permissions");
    }
    let body = json!({ "code": 0, "message": "You are being rate limited.", "retry_after": THROTTLE_SECONDS, "global": false });
    Answer::json(429, body).header("retry-after", THROTTLE_SECONDS)
}

fn error(status: u16, code: u32, message: &str) -> Answer {
    Answer::json(status, json!({ "code": code, "message": message }))
}

fn ok(body: Value) -> Answer {
    Answer::json(if body.is_null() { 204 } else { 200 }, body)
}

fn answer(world: &mut World, call: &Call) -> Answer {
    if let Some(number) = call.path.strip_prefix("/attachments/") {
        return Answer::file(world, number);
    }
    let Some(bot) = bot_of(world, &call.authorization) else { return error(401, 0, "401: Unauthorized") };
    let path: Vec<&str> = call.path.trim_start_matches("/api/v10/").split('/').collect();
    match (call.method.as_str(), path.as_slice()) {
        ("GET", ["users", "@me"]) => ok(objects::own_user(world, bot)),
        ("GET", ["oauth2", "applications", "@me"]) => ok(objects::application(world, bot)),
        ("GET", ["gateway", "bot"]) => ok(json!({
            "url": format!("ws://{}/socket", world.address), "shards": 1,
            "session_start_limit": { "total": 1000, "remaining": 999, "reset_after": 1000, "max_concurrency": 1 },
        })),
        ("POST", ["users", "@me", "channels"]) => {
            let place = world.direct_place(bot, &call.text("recipient_id"));
            ok(objects::channel(world, &place))
        }
        ("PUT", ["applications", application, "commands"]) => {
            let commands = call.params.as_array().unwrap();
            world.bots[bot].menu = commands.iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect();
            let stored = |it: &Value| {
                json!({
                    "id": "5001", "application_id": application, "version": "1", "default_member_permissions": null,
                    "type": 1, "name": it["name"], "description": it["description"],
                })
            };
            ok(commands.iter().map(stored).collect())
        }
        ("POST", ["interactions", _, _, "callback"]) => ok(Value::Null),
        ("POST" | "PATCH", ["webhooks", ..]) => {
            world.private_notes.push(call.text("content"));
            let place = Place { room: SERVER_ID.to_owned(), ..Place::default() };
            let note = Message { id: world.next_id(), markup: call.text("content"), ..world.draft_by(bot, place) };
            ok(objects::message(world, &note))
        }
        ("GET", ["guilds", SERVER_ID, rest @ ..]) => ok(server(world, bot, rest)),
        ("GET", ["guilds", ..]) => error(404, 10004, "Unknown Guild"),
        (_, ["channels", id, rest @ ..]) => {
            let thread =
                world.thread(id).map(|it| Place { room: it.room.clone(), thread: Some(it.id.clone()), direct: None });
            match thread.or_else(|| world.place(bot, id)) {
                Some(place) if world.sees(bot, &place) => channel(world, bot, place, call, rest),
                Some(_) => error(403, 50001, "Missing Access"),
                None => error(404, 10003, "Unknown Channel"),
            }
        }
        _ => unknown(world, call),
    }
}

fn unknown(world: &mut World, call: &Call) -> Answer {
    world.violations.push(format!("there is no {} {}", call.method, call.path));
    error(404, 0, "404: Not Found")
}

fn server(world: &World, bot: usize, path: &[&str]) -> Value {
    let place =
        |room: &String, thread: Option<&String>| Place { room: room.clone(), thread: thread.cloned(), direct: None };
    match path {
        ["channels"] => world.room_names.keys().map(|room| objects::channel(world, &place(room, None))).collect(),
        ["threads", "active"] => {
            let threads = world.threads.iter().map(|thread| place(&thread.room, Some(&thread.id)));
            let threads: Value =
                threads.filter(|it| world.sees(bot, it)).map(|it| objects::channel(world, &it)).collect();
            json!({ "threads": threads, "members": [], "has_more": false })
        }
        ["roles"] => world
            .bots
            .iter()
            .map(|bot| objects::bot_role(world, &bot.user_id))
            .chain([objects::everyone(world)])
            .collect(),
        ["members", id] => {
            let silent = Message { author: (*id).to_owned(), ..Message::default() };
            objects::member(world, world.messages.iter().rfind(|it| it.author == *id).unwrap_or(&silent))
        }
        _ => Value::Null,
    }
}

fn channel(world: &mut World, bot: usize, place: Place, call: &Call, path: &[&str]) -> Answer {
    let is_forum = place.thread.is_none() && world.room_is(&place.room, "forum");
    match (call.method.as_str(), path) {
        ("GET", []) => ok(objects::channel(world, &place)),
        ("GET", ["messages"]) => {
            let after: u64 = call.text("after").parse().unwrap();
            let here = world.messages.iter().filter(|it| it.place == place && !it.deleted);
            let page =
                here.filter(|it| it.id.parse::<u64>().unwrap() > after).take(call.text("limit").parse().unwrap());
            ok(page.collect::<Vec<_>>().into_iter().rev().map(|it| objects::message(world, it)).collect())
        }
        (_, ["messages", id]) if world.message(id).is_none_or(|it| it.place != place) => {
            error(404, 10008, "Unknown Message")
        }
        ("GET", ["messages", id]) => ok(objects::message(world, world.message(id).unwrap())),
        (method, ["messages", id]) => match world.own_message(bot, &place, id) {
            None => error(403, 50005, "Cannot edit a message authored by another user"),
            Some(_) if method == "DELETE" => {
                world.remove(id);
                ok(Value::Null)
            }
            Some(before) => create(world, before, &call.params, call),
        },
        ("POST", ["messages"]) if is_forum => error(400, 50008, "Cannot send messages in a non-text channel"),
        ("POST", ["messages"]) => create(world, world.draft_by(bot, place), &call.params, call),
        ("POST", ["typing"]) => {
            world.saw_typing = true;
            ok(Value::Null)
        }
        ("PUT", ["messages", id, "reactions", emoji, "@me"]) => {
            let emoji = String::from_utf8(hex::decode(emoji.replace('%', "")).unwrap_or_default()).unwrap();
            world.reactions.push(((*id).to_owned(), emoji));
            ok(Value::Null)
        }
        ("POST", [.., "threads"]) if place.thread.is_some() || place.direct.is_some() => {
            error(400, 50024, "Cannot execute action on this channel type")
        }
        ("POST", ["messages", id, "threads"]) if world.message(id).is_none() => error(404, 10008, "Unknown Message"),
        ("POST", ["messages", id, "threads"]) if world.thread(id).is_some() => {
            error(400, 160_004, "A thread has already been created for this message")
        }
        ("POST", [anchor @ .., "threads"]) => {
            let id = anchor.last().map_or_else(|| world.next_id(), |id| (*id).to_owned());
            world.open_thread(&id, &place.room, &call.text("name"), &world.bots[bot].user_id.clone());
            let place = Place { thread: Some(id.clone()), ..place };
            if is_forum {
                create(world, Message { id, ..world.draft_by(bot, place.clone()) }, &call.params["message"], call);
            }
            Answer::json(201, objects::channel(world, &place))
        }
        _ => unknown(world, call),
    }
}

fn create(world: &mut World, mut message: Message, params: &Value, call: &Call) -> Answer {
    message.markup = params["content"].as_str().unwrap_or_default().to_owned();
    message.text.clone_from(&message.markup);
    message.files.clone_from(&call.files);
    let is_edit = call.method == "PATCH";
    if !is_edit {
        message.mark = params["nonce"].clone();
    }
    if message.markup.chars().count() > 2000 || (message.markup.trim().is_empty() && message.files.is_empty()) {
        world.violations.push(format!("a message has {} characters", message.markup.chars().count()));
        return error(400, 50035, "Invalid Form Body");
    }
    let may_ping =
        |kind: &str| params["allowed_mentions"]["parse"].as_array().is_none_or(|kinds| kinds.contains(&kind.into()));
    let names = |marks: &[&str]| marks.iter().any(|mark| message.markup.contains(mark));
    if (may_ping("everyone") && names(&["@everyone", "@here"])) || (may_ping("roles") && names(&["<@&"])) {
        world.violations.push(format!("it pinged a crowd: {}", message.markup));
    }
    world.forbid_preview(&message.markup, params["flags"].as_u64().unwrap_or(0) & SUPPRESS_EMBEDS == 0);
    let is_repeat = |earlier: &&Message| earlier.author == message.author && earlier.mark == message.mark;
    if let Some(earlier) = world.messages.iter().find(is_repeat).filter(|_| params["enforce_nonce"] == true) {
        return ok(objects::message(world, earlier));
    }
    let reference = &params["message_reference"];
    if let Some(id) = reference["message_id"].as_str() {
        message.reply_to = world.message(id).filter(|it| it.place == message.place).map(|it| it.id.clone());
        if message.reply_to.is_none() && reference["fail_if_not_exists"] != false {
            return error(400, 50035, "Invalid Form Body");
        }
    }
    let buttons =
        params["components"].as_array().into_iter().flatten().flat_map(|row| row["components"].as_array().unwrap());
    let field = |button: &Value, name: &str| button[name].as_str().unwrap().to_owned();
    message.buttons = buttons.map(|button| (field(button, "label"), field(button, "custom_id"))).collect();
    let message = if is_edit { world.revise(message) } else { world.publish(message) };
    ok(objects::message(world, &message))
}
