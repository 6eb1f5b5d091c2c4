//! The Open API's calls.

use serde_json::{Value, json};

use super::objects::{self, View, file_key, topic_id};
use super::{cards, open_id, user_of};
use crate::platforms::Fault;
use crate::platforms::previews::is_preview;
use crate::platforms::server::{Answer, Call, Protocol, THROTTLE_SECONDS};
use crate::platforms::world::{Message, Place, World};

pub const PROTOCOL: Protocol = Protocol { poster, answer, refusal };
const SCOPES: [&str; 6] = [
    "im:chat:readonly",
    "im:message",
    "im:message.group_at_msg:readonly",
    "im:message.p2p_msg:readonly",
    "im:message:send_as_bot",
    "im:resource",
];
const EMOJI: [&str; 8] = ["GLANCE", "THUMBSUP", "DONE", "OK", "OnIt", "Typing", "PARTY", "CrossMark"];
const MAX_CARD_BYTES: usize = 30 * 1024;
/// Feishu may give fewer than were asked for.
const PAGE: usize = 3;

fn bot_of(world: &World, call: &Call) -> Option<usize> {
    world.feishu.tokens.get(call.authorization.strip_prefix("Bearer ")?).copied()
}

fn content(call: &Call) -> Value {
    serde_json::from_str(&call.text("content")).unwrap_or_default()
}

fn poster(world: &World, call: &Call) -> Option<usize> {
    let is_post = call.method == "POST" && (call.path.ends_with("/messages") || call.path.ends_with("/reply"));
    bot_of(world, call).filter(|_| is_post && !is_preview(&cards::markup(&content(call))))
}

fn refusal(fault: Fault) -> Answer {
    match fault {
        Fault::RateLimit => Answer { status: 429, ..error(99_991_400, "request trigger frequency limit") }
            .header("x-ogw-ratelimit-limit", 50)
            .header("x-ogw-ratelimit-reset", THROTTLE_SECONDS),
        Fault::BadMarkup => bad_card("ErrCode: 200621; ErrMsg: parse card json err"),
        _ => error(230_035, "Send Message Permission deny."),
    }
}

fn ok(data: Value) -> Answer {
    Answer::json(200, json!({ "code": 0, "msg": "success", "data": data }))
}

fn error(code: u64, message: &str) -> Answer {
    Answer::json(400, json!({ "code": code, "msg": message }))
}

fn bad_card(cause: &str) -> Answer {
    error(230_099, &format!("Failed to create card content, ext={cause}"))
}

fn outside_the_group() -> Answer {
    error(230_002, "The bot can not be outside the group.")
}

fn answer(world: &mut World, call: &Call) -> Answer {
    let path: Vec<&str> = call.path.trim_start_matches("/open-apis").split('/').skip(1).collect();
    // The official SDK sends the credentials with no content type.
    let given: Value = serde_json::from_slice(&call.body).unwrap_or_default();
    let app = |id: &str, secret: &str| {
        world.bots.iter().position(|bot| given[id] == bot.user_id && given[secret] == bot.token)
    };
    match (path.as_slice(), app("app_id", "app_secret"), app("AppID", "AppSecret")) {
        (["auth", "v3", "tenant_access_token", "internal"], Some(bot), _) => {
            let (token, expire) = (world.next_id().replace("om_", "t-"), world.feishu.token_seconds.unwrap_or(7200));
            world.feishu.tokens.insert(token.clone(), bot);
            Answer::json(200, json!({ "code": 0, "msg": "ok", "tenant_access_token": token, "expire": expire }))
        }
        (["auth", ..], ..) => Answer { status: 200, ..error(10_014, "app secret invalid") },
        (["callback", "ws", "endpoint"], _, bot) => endpoint(world, bot),
        (path, ..) => match bot_of(world, call) {
            Some(bot) => as_bot(world, bot, path, call),
            None => {
                error(99_991_663, "Invalid access token for authorization. Please make a request with token attached.")
            }
        },
    }
}

fn endpoint(world: &World, bot: Option<usize>) -> Answer {
    match bot {
        None => Answer { status: 200, ..error(1_000_040_345, "app_id or app_secret is invalid") },
        Some(_) if world.feishu.is_other_site => {
            Answer { status: 200, ..error(1_000_040_351, "Incorrect domain name") }
        }
        Some(bot) => ok(json!({
            "URL": format!("ws://{}/socket?ticket={bot}&device_id=7001&service_id={}", world.address, super::socket::SERVICE),
            "ClientConfig": super::socket::settings(),
        })),
    }
}

fn as_bot(world: &mut World, bot: usize, path: &[&str], call: &Call) -> Answer {
    let me = &world.bots[bot];
    match (call.method.as_str(), path) {
        ("GET", ["bot", "v3", "info"]) => {
            let info = json!({ "activate_status": 2, "app_name": me.name, "ip_white_list": [], "open_id": open_id(bot, &me.user_id) });
            Answer::json(200, json!({ "code": 0, "msg": "ok", "bot": info }))
        }
        ("GET", ["application", "v6", "scopes"]) => {
            let scope = |(name, is_granted): (&str, bool)| json!({ "scope_name": name, "grant_status": if is_granted { 1 } else { 2 }, "scope_type": "tenant" });
            let further = [
                ("im:message.group_msg", !me.restricted),
                ("im:message.group_at_msg.include_bot:readonly", world.feishu.hears_bots),
            ];
            ok(
                json!({ "scopes": SCOPES.map(|name| (name, true)).into_iter().chain(further).map(scope).collect::<Value>() }),
            )
        }
        ("GET", ["im", "v1", "chats", chat, "members", "is_in_chat"]) => match world.place(bot, chat) {
            Some(place) => ok(json!({ "is_in_chat": world.sees(bot, &place) })),
            None => error(232_006, "Your request specifies a chat_id which is invalid."),
        },
        ("POST", ["im", "v1", kind @ ("images" | "files")]) => upload(world, *kind == "images", call),
        ("POST", ["im", "v1", "messages"]) => create(world, bot, call),
        ("GET", ["im", "v1", "messages"]) => history(world, bot, call),
        (_, ["im", "v1", "messages", id, rest @ ..]) => match world.messages.iter().find(|it| it.id == *id).cloned() {
            Some(message) if !world.sees(bot, &message.place) => outside_the_group(),
            Some(message) => on_message(world, bot, message, rest, call),
            // A test may speak in a topic whose first message it never sent.
            None => match world.thread(id).and_then(|thread| world.place(bot, &thread.room)) {
                Some(place) if rest == ["reply"] => {
                    reply(world, bot, Message { id: (*id).to_owned(), place, ..Message::default() }, call)
                }
                _ => error(230_001, "Your request contains an invalid request parameter, ext=invalid message_id."),
            },
        },
        _ => unknown(world, call),
    }
}

fn unknown(world: &mut World, call: &Call) -> Answer {
    world.violations.push(format!("there is no call {} {}", call.method, call.path));
    Answer::json(404, Value::Null)
}

fn view(call: &Call) -> View {
    View {
        has_union_ids: call.text("user_id_type") == "union_id",
        has_names: call.text("with_sender_name").eq_ignore_ascii_case("true"),
        has_cards: call.text("card_msg_content_type") == "user_card_content",
    }
}

fn lacks_scope(world: &World, bot: usize, place: &Place) -> Option<Answer> {
    let lacks = world.bots[bot].restricted && place.direct.is_none();
    lacks.then(|| error(230_027, "Lack of necessary permissions, ext=need scope: im:message.group_msg"))
}

fn on_message(world: &mut World, bot: usize, message: Message, rest: &[&str], call: &Call) -> Answer {
    let is_own = message.author == world.bots[bot].user_id;
    match (call.method.as_str(), rest) {
        ("GET", []) => lacks_scope(world, bot, &message.place)
            .unwrap_or_else(|| ok(json!({ "items": objects::items(world, bot, &message, &view(call)) }))),
        _ if message.deleted => error(230_011, "The message is recalled."),
        ("GET", ["resources", _]) if message.forwarded_from.is_some() => error(234_043, "Unsupported message type."),
        ("GET", ["resources", key]) => {
            let mut numbers = message.files.iter().map(|file| world.file_number(file));
            match numbers.find(|number| file_key(*number, call.text("type") == "image") == *key) {
                Some(number) => Answer::file(world, &number.to_string()),
                None => error(234_003, "File not in message."),
            }
        }
        ("POST", ["reply"]) => reply(world, bot, message, call),
        ("POST", ["reactions"]) => match call.params["reaction_type"]["emoji_type"].as_str() {
            Some(emoji) if EMOJI.contains(&emoji) => {
                world.reactions.push((message.id, emoji.to_owned()));
                ok(json!({ "reaction_id": world.next_id(), "reaction_type": { "emoji_type": emoji } }))
            }
            _ => error(231_001, "reaction type is invalid."),
        },
        ("PATCH" | "DELETE", []) if !is_own => error(230_026, "No permission to operate this message."),
        ("PATCH", [])
            if [&message.mark["card"], &content(call)].iter().any(|it| it["config"]["update_multi"] != true) =>
        {
            error(230_001, "Your request contains an invalid request parameter, ext=only a shared card can be updated.")
        }
        ("PATCH", []) => match filled(world, bot, message, "interactive", call) {
            Ok(revised) => {
                world.revise(revised);
                ok(json!({}))
            }
            Err(refusal) => refusal,
        },
        ("DELETE", []) => {
            world.remove(&message.id);
            ok(json!({}))
        }
        _ => unknown(world, call),
    }
}

fn upload(world: &mut World, is_image: bool, call: &Call) -> Answer {
    let Some((own_name, bytes)) = call.files.first().cloned().filter(|(_, bytes)| !bytes.is_empty()) else {
        return error(234_010, "File's size can't be 0.");
    };
    let is_picture = [&b"\x89PNG"[..], b"\xff\xd8", b"GIF8", b"RIFF"].iter().any(|start| bytes.starts_with(start));
    let file_types = ["opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"];
    let is_described = match is_image {
        true => call.text("image_type") == "message",
        false => file_types.contains(&call.text("file_type").as_str()) && !call.text("file_name").is_empty(),
    };
    if !is_described {
        return error(234_001, "Invalid request param.");
    } else if bytes.len() > if is_image { 10 << 20 } else { 30 << 20 } {
        return error(234_006, "The file size exceed the max value.");
    } else if is_image && !is_picture {
        return error(234_011, "Can't regonnize the image format.");
    }
    let number = world.files.len();
    world.files.push((if is_image { own_name } else { call.text("file_name") }, bytes));
    world.feishu.file_types.insert(number, if is_image { "image".to_owned() } else { call.text("file_type") });
    let name = if is_image { "image_key" } else { "file_key" };
    ok(json!({ name: file_key(number, is_image) }))
}

fn create(world: &mut World, bot: usize, call: &Call) -> Answer {
    let receiver = call.text("receive_id");
    let place = match call.query["receive_id_type"].as_str() {
        Some("chat_id") => world.place(bot, &receiver),
        Some("union_id") if receiver.starts_with("on_") => Some(world.direct_place(bot, &receiver)),
        Some("open_id") => match user_of(world, bot, &receiver) {
            Some(person) => Some(world.direct_place(bot, &person)),
            None => return error(99_992_361, "open_id cross app"),
        },
        _ => None,
    };
    match place {
        Some(place) if world.sees(bot, &place) => post(world, bot, world.draft_by(bot, place), call),
        Some(_) => outside_the_group(),
        None => error(230_001, "Your request contains an invalid request parameter, ext=invalid receive_id."),
    }
}

/// A reply to a message in a topic is in that topic, whatever the call says.
fn reply(world: &mut World, bot: usize, to: Message, call: &Call) -> Answer {
    let mut sent = world.draft_by(bot, to.place);
    if sent.place.thread.is_none() && call.params["reply_in_thread"] == true {
        sent.place.thread = Some(to.id);
    } else {
        sent.reply_to = Some(to.id);
    }
    post(world, bot, sent, call)
}

fn post(world: &mut World, bot: usize, mut sent: Message, call: &Call) -> Answer {
    let uuid = &call.params["uuid"];
    let earlier =
        world.messages.iter().find(|it| !uuid.is_null() && it.author == sent.author && it.mark["uuid"] == *uuid);
    if let Some(earlier) = earlier {
        return ok(objects::item(world, bot, earlier, &View::default()));
    } else if call.text("uuid").len() > 50 {
        return error(99_992_402, "field validation failed");
    }
    sent.mark = json!({ "uuid": uuid });
    let sent = match filled(world, bot, sent, &call.text("msg_type"), call) {
        Ok(sent) => sent,
        Err(refusal) => return refusal,
    };
    if let Some(root) = &sent.place.thread {
        world.open_thread(root, &sent.place.room, "", &sent.author);
    }
    let sent = world.publish(sent);
    ok(objects::item(world, bot, &sent, &View::default()))
}

#[allow(clippy::result_large_err, reason = "a refusal is as large as any other answer")]
fn filled(world: &mut World, bot: usize, mut sent: Message, kind: &str, call: &Call) -> Result<Message, Answer> {
    let content = content(call);
    match kind {
        _ if !call.params["content"].is_string() || !content.is_object() => {
            return Err(error(
                230_001,
                "Your request contains an invalid request parameter, ext=content is not a string in json format.",
            ));
        }
        "interactive" if call.body.len() > MAX_CARD_BYTES => {
            world.violations.push(format!("a card has {} bytes", call.body.len()));
            return Err(error(230_025, "The length of the message content reaches its limit."));
        }
        "interactive" => cards::show(world, bot, &content, &mut sent).map_err(|cause| bad_card(&cause))?,
        "text" => {
            sent.text = content["text"].as_str().unwrap().to_owned();
            sent.markup.clone_from(&sent.text);
            world.forbid_preview(&sent.markup, true);
        }
        _ => {
            let key = content[if kind == "image" { "image_key" } else { "file_key" }].as_str().unwrap_or_default();
            let number = key.rsplit('_').next().and_then(|number| number.parse().ok()).unwrap_or(usize::MAX);
            match (kind, world.feishu.file_types.get(&number).map(String::as_str)) {
                ("image", Some("image")) | ("audio", Some("opus")) | ("file", Some("stream" | "pdf")) => {}
                _ => {
                    return Err(error(
                        230_055,
                        "The type of file upload does not match the type of message being sent.",
                    ));
                }
            }
            (sent.files, sent.is_voice) = (vec![world.files[number].clone()], kind == "audio");
        }
    }
    Ok(sent)
}

/// A chat's history leaves out the replies in its topics, and people have only open ids in it.
fn history(world: &World, bot: usize, call: &Call) -> Answer {
    let container = call.text("container_id");
    let is_inside = |it: &&Message| match call.text("container_id_type").as_str() {
        "chat" => it.place.room == container && it.place.thread.is_none(),
        "thread" => topic_id(it.place.thread.as_ref().unwrap_or(&it.id)) == container,
        _ => false,
    };
    let mut found: Vec<&Message> = world.messages.iter().filter(is_inside).collect();
    if found.iter().any(|it| !world.sees(bot, &it.place)) {
        return outside_the_group();
    } else if let Some(refusal) = found.first().and_then(|first| lacks_scope(world, bot, &first.place)) {
        return refusal;
    } else if call.text("sort_type") == "ByCreateTimeDesc" {
        found.reverse();
    }
    let (from, view) = (call.text("page_token").parse().unwrap_or(0), View { has_union_ids: false, ..view(call) });
    let items: Value = found.iter().skip(from).take(PAGE).map(|it| objects::item(world, bot, it, &view)).collect();
    ok(json!({ "items": items, "has_more": found.len() > from + PAGE, "page_token": (from + PAGE).to_string() }))
}
