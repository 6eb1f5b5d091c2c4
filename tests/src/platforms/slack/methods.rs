//! The Web API's methods.

use serde_json::{Value, json};

use super::{app_token, message};
use crate::platforms::server::{Answer, Call, Protocol, THROTTLE_SECONDS};
use crate::platforms::world::{Message, Place, World};
use crate::platforms::{Fault, TEAM_ID};

pub const PROTOCOL: Protocol = Protocol { poster, answer, refusal };
const SCOPES: &str = "app_mentions:read,channels:read,chat:write,commands,files:read,files:write,groups:history,\
    groups:read,im:history,im:write,mpim:history,mpim:read,reactions:write,users:read";
/// Slack may give fewer than were asked for.
const PAGE: usize = 3;

fn bot_of(world: &World, call: &Call) -> Option<usize> {
    world.bots.iter().position(|bot| call.authorization == format!("Bearer {}", bot.token))
}

fn poster(world: &World, call: &Call) -> Option<usize> {
    bot_of(world, call)
        .filter(|_| ["/api/chat.postMessage", "/api/files.completeUploadExternal"].contains(&&*call.path))
}

fn refusal(fault: Fault) -> Answer {
    match fault {
        Fault::RateLimit => Answer { status: 429, ..error("ratelimited") }.header("retry-after", THROTTLE_SECONDS),
        _ => error("restricted_action"),
    }
}

fn ok(mut body: Value) -> Answer {
    body["ok"] = true.into();
    Answer::json(200, body)
}

fn error(code: &str) -> Answer {
    Answer::json(200, json!({ "ok": false, "error": code }))
}

fn answer(world: &mut World, call: &Call) -> Answer {
    if let Some(number) = call.path.strip_prefix("/upload/") {
        world.files[number.parse::<usize>().unwrap()].1 = call.body.to_vec();
        return Answer::json(200, Value::Null);
    }
    if call.path == "/response" {
        world.private_notes.push(call.text("text"));
        return Answer::json(200, Value::Null);
    }
    if call.path == "/api/apps.connections.open" {
        let bot = world.bots.iter().position(|bot| call.authorization == format!("Bearer {}", app_token(&bot.token)));
        return bot.map_or(error("invalid_auth"), |bot| {
            ok(json!({ "url": format!("ws://{}/socket?ticket={bot}", world.address) }))
        });
    }
    let Some(bot) = bot_of(world, call) else { return error("invalid_auth") };
    if let Some(number) = call.path.strip_prefix("/files/") {
        return Answer::file(world, number);
    }
    match call.path.trim_start_matches("/api/") {
        "auth.test" => {
            let me = &world.bots[bot];
            let scopes = if me.restricted { SCOPES.to_owned() } else { format!("{SCOPES},channels:history") };
            let body = json!({ "url": world.url(), "team": "Fake", "team_id": TEAM_ID, "user": me.name, "user_id": me.user_id });
            ok(body).header("x-oauth-scopes", scopes)
        }
        "users.info" => {
            let id = call.text("user");
            let is_bot = world.bot_of(&id).is_some() || world.messages.iter().any(|it| it.author == id && it.by_bot);
            ok(
                json!({ "user": { "id": id, "name": world.user_name(&id), "is_bot": is_bot, "profile": { "display_name": "" } } }),
            )
        }
        "files.info" => {
            let id = call.text("file");
            let holder =
                Message { files: vec![world.files[id[1..].parse::<usize>().unwrap()].clone()], ..Message::default() };
            ok(json!({ "file": message(world, &holder)["files"][0], "comments": [] }))
        }
        "conversations.open" => ok(json!({ "channel": { "id": world.direct_place(bot, &call.text("users")).room } })),
        "files.getUploadURLExternal" => {
            let number = world.files.len();
            world.files.push((call.text("filename"), Vec::new()));
            ok(json!({ "upload_url": format!("{}/upload/{number}", world.url()), "file_id": format!("F{number:08}") }))
        }
        method => match world.place(bot, &(call.text("channel") + &call.text("channel_id"))) {
            Some(place) if method == "conversations.info" => {
                ok(json!({ "channel": { "id": place.room, "is_member": world.sees(bot, &place) } }))
            }
            Some(place) if world.sees(bot, &place) => in_channel(world, bot, place, method, call),
            Some(_) => error("not_in_channel"),
            None => error("channel_not_found"),
        },
    }
}

fn in_channel(world: &mut World, bot: usize, mut place: Place, method: &str, call: &Call) -> Answer {
    place.thread = Some(call.text("thread_ts") + &call.text("ts")).filter(|thread| !thread.is_empty());
    match method {
        "chat.postMessage" => post(world, world.draft_by(bot, place), call),
        "chat.update" | "chat.delete" => match world.own_message(bot, &place, &call.text("ts")) {
            None => error("message_not_found"),
            Some(before) if method == "chat.update" => post(world, before, call),
            Some(before) => {
                world.remove(&before.id);
                ok(json!({ "channel": place.room, "ts": before.id }))
            }
        },
        "files.completeUploadExternal" => {
            let id = call.params["files"][0]["id"].as_str().unwrap();
            let files = vec![world.files[id[1..].parse::<usize>().unwrap()].clone()];
            world.publish(Message { files, ..world.draft_by(bot, place) });
            ok(json!({ "files": [{ "id": id }] }))
        }
        "chat.postEphemeral" => {
            world.private_notes.push(call.text("text"));
            ok(json!({ "message_ts": world.next_id() }))
        }
        "reactions.add" => {
            world.reactions.push((call.text("timestamp"), call.text("name")));
            ok(json!({}))
        }
        "conversations.history" | "conversations.replies" => history(world, &place, call),
        unknown => {
            world.violations.push(format!("there is no method {unknown}"));
            error("unknown_method")
        }
    }
}

fn history(world: &World, place: &Place, call: &Call) -> Answer {
    let oldest = call.text("oldest").parse().unwrap_or(0);
    let is_root = |it: &Message| place.thread.as_ref() == Some(&it.id);
    let mut found: Vec<&Message> = world
        .messages
        .iter()
        .filter(|it| !it.deleted && (is_root(it) || it.place == *place && it.second >= oldest))
        .collect();
    if place.thread.is_none() {
        found.reverse();
    }
    let from = call.text("cursor").parse().unwrap_or(0);
    let shown = |sent: &&Message| {
        let mut object = message(world, sent);
        let replies = world.messages.iter().filter(|it| it.place.thread.as_ref() == Some(&sent.id)).count();
        if replies > 0 {
            (object["reply_count"], object["thread_ts"]) = (replies.into(), json!(sent.id));
        }
        if call.text("include_all_metadata") != "true" {
            object.as_object_mut().unwrap().remove("metadata");
        }
        object
    };
    let has_more = found.len() > from + PAGE;
    let next_cursor = if has_more { (from + PAGE).to_string() } else { String::new() };
    ok(json!({
        "messages": found.iter().skip(from).take(PAGE).map(shown).collect::<Value>(), "has_more": has_more,
        "response_metadata": { "next_cursor": next_cursor },
        "pin_count": 0, "channel_actions_ts": null, "channel_actions_count": 0,
    }))
}

fn post(world: &mut World, mut sent: Message, call: &Call) -> Answer {
    sent.markup = call.text("text");
    sent.text = sent.markup.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let is_edit = !sent.id.is_empty();
    if !is_edit {
        sent.mark = call.params["metadata"].clone();
    }
    let rows = call.params["blocks"][0]["rows"].as_array().into_iter().flatten();
    let cells =
        |row: &Value| row.as_array().unwrap().iter().map(|cell| cell["text"].as_str().unwrap().to_owned()).collect();
    sent.table = rows.map(cells).collect();
    if sent.table.iter().flatten().any(String::is_empty) {
        return error("invalid_blocks");
    }
    let section = &call.params["blocks"][0]["text"];
    let limit = if section.is_null() { 4000 } else { 3000 };
    if sent.markup.chars().count() > limit || sent.markup.trim().is_empty() {
        world.violations.push(format!("a message has {} characters", sent.markup.chars().count()));
        return error("msg_too_long");
    }
    let links_names = call.params["link_names"] == true
        || (is_edit && call.params["parse"] != "none")
        || (!section.is_null() && section["verbatim"] != true);
    if sent.markup.contains("<!")
        || (links_names && ["@here", "@channel", "@everyone"].iter().any(|it| sent.markup.contains(it)))
    {
        world.violations.push(format!("it pinged a crowd: {}", sent.markup));
    }
    world.forbid_preview(&sent.markup, call.params["unfurl_links"] != false || call.params["unfurl_media"] != false);
    let buttons = call.params["blocks"][1]["elements"].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    // An edit that names no blocks keeps the old ones.
    if !call.params["blocks"].is_null() {
        sent.buttons = buttons.map(|button| (text(&button["text"]["text"]), text(&button["value"]))).collect();
    }
    if let Some(thread) = &sent.place.thread {
        world.open_thread(thread, &sent.place.room, "", &sent.author);
    }
    let sent = if is_edit { world.revise(sent) } else { world.publish(sent) };
    ok(json!({ "channel": sent.place.room, "ts": sent.id, "text": sent.markup, "message": message(world, &sent) }))
}
