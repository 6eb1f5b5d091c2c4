//! The Bot API's methods.

use serde_json::{Value, json};

use super::{first_number, message, user};
use crate::platforms::Fault;
use crate::platforms::server::{Answer, Call, Protocol, THROTTLE_SECONDS};
use crate::platforms::world::{Message, Place, World};

pub const PROTOCOL: Protocol = Protocol { poster, answer, refusal };
const POSTING: [&str; 5] = ["sendMessage", "sendRichMessage", "sendDocument", "sendPhoto", "sendVoice"];
const BAD_MARKUP: &str = "Bad Request: can't parse entities: Unsupported start tag at byte offset 0";

pub fn bot_of(world: &World, call: &Call) -> Option<usize> {
    world.bots.iter().position(|bot| call.path.contains(&format!("/bot{}/", bot.token)))
}

fn method(call: &Call) -> &str {
    call.path.rsplit('/').next().unwrap()
}

fn poster(world: &World, call: &Call) -> Option<usize> {
    bot_of(world, call).filter(|_| POSTING.contains(&method(call)))
}

fn refusal(fault: Fault) -> Answer {
    match fault {
        Fault::RateLimit => {
            let mut answer = error(429, &format!("Too Many Requests: retry after {THROTTLE_SECONDS}"));
            answer.body["parameters"] = json!({ "retry_after": THROTTLE_SECONDS });
            answer
        }
        Fault::BadMarkup => error(400, BAD_MARKUP),
        _ => error(400, "Bad Request: not enough rights to send text messages to the chat"),
    }
}

pub fn ok(result: Value) -> Answer {
    Answer::json(200, json!({ "ok": true, "result": result }))
}

pub fn error(code: u16, description: &str) -> Answer {
    Answer::json(code, json!({ "ok": false, "error_code": code, "description": description }))
}

fn answer(world: &mut World, call: &Call) -> Answer {
    let Some(bot) = bot_of(world, call) else { return error(401, "Unauthorized") };
    match method(call) {
        number if call.path.starts_with("/file/") => Answer::file(world, number),
        "getMe" => {
            let mut me = user(world, &world.bots[bot].user_id);
            me["can_read_all_group_messages"] = (!world.bots[bot].restricted).into();
            ok(me)
        }
        "getWebhookInfo" => ok(json!({ "url": "", "has_custom_certificate": false, "pending_update_count": 0 })),
        "getFile" => {
            let id = call.text("file_id");
            ok(json!({ "file_id": id, "file_unique_id": id, "file_path": format!("documents/{id}") }))
        }
        "setMyCommands" => {
            let commands = call.params["commands"].as_array().unwrap();
            world.bots[bot].menu = commands.iter().map(|it| it["command"].as_str().unwrap().to_owned()).collect();
            ok(true.into())
        }
        "answerCallbackQuery" => {
            world.private_notes.extend(call.params["text"].as_str().map(str::to_owned));
            ok(true.into())
        }
        _ => {
            let chat = call.text("chat_id");
            let place =
                if chat.starts_with('-') { world.place(bot, &chat) } else { Some(world.direct_place(bot, &chat)) };
            match place {
                Some(place) if world.sees(bot, &place) => in_chat(world, bot, place, call),
                Some(_) => error(403, "Forbidden: bot was kicked from the supergroup chat"),
                None => error(400, "Bad Request: chat not found"),
            }
        }
    }
}

fn in_chat(world: &mut World, bot: usize, place: Place, call: &Call) -> Answer {
    match method(call) {
        "getChatMember" => ok(json!({ "status": "member", "user": user(world, &call.text("user_id")) })),
        "sendChatAction" => {
            world.saw_typing = true;
            ok(true.into())
        }
        "setMessageReaction" => {
            let emoji = call.params["reaction"][0]["emoji"].as_str().unwrap().to_owned();
            world.reactions.push((call.text("message_id"), emoji));
            ok(true.into())
        }
        "createForumTopic" if !world.room_is(&place.room, "forum") => {
            error(400, "Bad Request: the chat is not a forum")
        }
        "createForumTopic" => {
            let id = world.next_id();
            world.open_thread(&id, &place.room, &call.text("name"), &world.bots[bot].user_id.clone());
            ok(
                json!({ "message_thread_id": id.parse::<i64>().unwrap(), "name": call.text("name"), "icon_color": 7_322_096 }),
            )
        }
        posting if POSTING.contains(&posting) => send(world, bot, place, call),
        "sendMessageDraft" if place.direct.is_none() => error(400, "Bad Request: TEXTDRAFT_PEER_INVALID"),
        "sendMessageDraft" => match without_tags(&call.text("text")).filter(|text| text.encode_utf16().count() <= 4096)
        {
            Some(text) => {
                world.note_preview(&Message { text, ..Message::default() });
                ok(true.into())
            }
            None => error(400, BAD_MARKUP),
        },
        change @ ("editMessageText" | "deleteMessage") => {
            let id = (call.params["message_id"].as_i64().unwrap() - first_number(world, bot, &place)).to_string();
            match world.own_message(bot, &place, &id) {
                None => error(400, "Bad Request: message to edit not found"),
                Some(_) if change == "deleteMessage" => {
                    world.remove(&id);
                    ok(true.into())
                }
                Some(before) if before.markup == call.text("text") && before.buttons.is_empty() => {
                    error(400, "Bad Request: message is not modified")
                }
                Some(before) => write(world, bot, before, call),
            }
        }
        unknown => {
            world.violations.push(format!("there is no method {unknown}"));
            error(404, "Not Found")
        }
    }
}

fn send(world: &mut World, bot: usize, mut place: Place, call: &Call) -> Answer {
    place.thread = Some(call.text("message_thread_id")).filter(|topic| !topic.is_empty());
    if place.thread.as_ref().is_some_and(|topic| world.thread(topic).is_none_or(|topic| topic.room != place.room)) {
        return error(400, "Bad Request: message thread not found");
    }
    let sent = Message { is_voice: method(call) == "sendVoice", ..world.draft_by(bot, place) };
    let Some(html) = call.params["rich_message"]["html"].as_str() else { return write(world, bot, sent, call) };
    let html = html.replace("th>", "td>");
    let cells = |row: &str| row.split("<td>").skip(1).map(|cell| without_tags(cell.split("</td>").next()?)).collect();
    let Some(table) = html.split("<tr>").skip(1).map(cells).collect() else { return error(400, BAD_MARKUP) };
    let sent = world.publish(Message { table, ..sent });
    ok(message(world, bot, &sent))
}

/// Fills a new message, or one that is edited.
fn write(world: &mut World, bot: usize, mut sent: Message, call: &Call) -> Answer {
    sent.markup = call.text("text");
    sent.files.clone_from(&call.files);
    let text = if call.params["parse_mode"] == "HTML" { without_tags(&sent.markup) } else { Some(sent.markup.clone()) };
    let Some(text) = text else {
        world.violations.push(format!("its HTML does not parse: {}", sent.markup));
        return error(400, BAD_MARKUP);
    };
    if text.encode_utf16().count() > 4096 || (text.trim().is_empty() && sent.files.is_empty()) {
        world.violations.push(format!("a message has {} characters", text.encode_utf16().count()));
        return error(400, "Bad Request: message is too long");
    }
    sent.text = text;
    world.forbid_preview(&sent.markup, call.params["link_preview_options"]["is_disabled"] != true);
    let reply = &call.params["reply_parameters"];
    if let Some(number) = reply["message_id"].as_i64() {
        let id = (number - first_number(world, bot, &sent.place)).to_string();
        if world.messages.iter().all(|known| known.id != id) {
            world.violations.push(format!("it replied to {number}, which is not its own number for a message"));
        }
        sent.reply_to = world.message(&id).map(|it| it.id.clone());
        if sent.reply_to.is_none() && reply["allow_sending_without_reply"] != true {
            return error(400, "Bad Request: message to be replied not found");
        }
    }
    let rows = call.params["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let field = |button: &Value, name: &str| button[name].as_str().unwrap().to_owned();
    sent.buttons = rows
        .flat_map(|row| row.as_array().unwrap())
        .map(|it| (field(it, "text"), field(it, "callback_data")))
        .collect();
    if sent.buttons.iter().any(|(_, data)| data.len() > 64) {
        return error(400, "Bad Request: BUTTON_DATA_INVALID");
    }
    let sent = if sent.id.is_empty() { world.publish(sent) } else { world.revise(sent) };
    ok(message(world, bot, &sent))
}

/// Nothing for a tag that Telegram does not know, or one that is not closed in order.
fn without_tags(html: &str) -> Option<String> {
    let mut pieces = html.split('<');
    let mut text = pieces.next()?.to_owned();
    let mut open = Vec::new();
    for piece in pieces {
        let (tag, after) = piece.split_once('>')?;
        match tag.strip_prefix('/') {
            Some(name) => open.pop().filter(|opened| *opened == name).map(drop)?,
            None => open.push(
                tag.split(' ')
                    .next()
                    .filter(|it| ["a", "b", "i", "s", "u", "code", "pre", "blockquote"].contains(it))?,
            ),
        }
        text.push_str(after);
    }
    open.is_empty().then(|| text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
}
