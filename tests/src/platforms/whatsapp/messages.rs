//! `POST /<number>/messages`, with the limits that Meta's reference gives for each kind of message.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::graph::{TEMPLATES, error, file_number, refusal};
use super::{events, scoped_id};
use crate::platforms::server::Answer;
use crate::platforms::world::{Message, World};

const WINDOW_SECONDS: i64 = 24 * 3600;

pub fn answer(world: &mut World, bot: usize, request: &Value) -> Answer {
    accept(world, bot, request).map_or_else(|refusal| *refusal, |body| Answer::json(200, body))
}

type Checked<T> = Result<T, Box<Answer>>;

fn require(holds: bool, fault: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(error(100, &format!("(#100) {fault}")).into()) }
}

fn text(value: &Value, name: &str, most: usize) -> Checked<String> {
    let text = value[name].as_str().unwrap_or_default();
    require((1..=most).contains(&text.chars().count()), &format!("Param {name} must have 1 to {most} characters"))?;
    Ok(text.to_owned())
}

fn accept(world: &mut World, bot: usize, request: &Value) -> Checked<Value> {
    require(request["messaging_product"] == "whatsapp", "The parameter messaging_product is required.")?;
    let check_known = |id: &Value| match id.as_str().and_then(|id| world.message(id)) {
        Some(message) => Ok(message.id.clone()),
        None => Err(Box::new(refusal(131_009))),
    };
    if request["status"] == "read" {
        world.saw_typing |= request["typing_indicator"]["type"] == "text";
        return Ok(json!({ "success": true }));
    }
    let (person, input) = recipient(world, request)?;
    let (kind, tracker) = (request["type"].as_str().unwrap_or("text"), request["biz_opaque_callback_data"].clone());
    require(tracker.as_str().is_none_or(|it| it.len() <= 512), "Param biz_opaque_callback_data is too long")?;
    let reply_to = request.get("context").map(|context| check_known(&context["message_id"])).transpose()?;
    let reacted_to = request.get("reaction").map(|reaction| check_known(&reaction["message_id"])).transpose()?;
    let place = world.direct_place(bot, &person);
    let mut message = Message { id: world.next_id(), reply_to, ..world.draft_by(bot, place) };
    fill(world, &mut message, kind, &request[kind])?;

    let id = message.id.clone();
    world.meta.accepted.insert(id.clone(), (bot, person.clone(), tracker));
    let heard = world.meta.heard.get(&(bot, person.clone())).copied().unwrap_or(0);
    let is_closed = kind != "template" && jiff::Timestamp::now().as_second() - heard > WINDOW_SECONDS;
    let planned = world.meta.late_failures.remove(&world.mishaps.attempts);
    match (planned.or(is_closed.then_some(131_047)), reacted_to) {
        (Some(code), _) => events::status(world, &id, "failed", Some(code)),
        (None, Some(target)) => world.reactions.push((target, message.text)),
        (None, None) => {
            world.publish(message);
            ["sent", "delivered"].into_iter().for_each(|status| events::status(world, &id, status, None));
        }
    }
    let contact = match request["to"] {
        Value::Null => json!({ "input": input, "user_id": input }),
        _ => json!({ "input": input, "wa_id": person }),
    };
    Ok(json!({ "messaging_product": "whatsapp", "contacts": [contact], "messages": [{ "id": id }] }))
}

/// The person's number, and how the request wrote them.
fn recipient(world: &World, request: &Value) -> Checked<(String, String)> {
    let (number, input) = match (request["to"].as_str(), request["recipient"].as_str()) {
        (Some(to), _) => (Some(to.replace(['+', '-', ' ', '(', ')'], "")), to),
        (None, Some(id)) => (world.user_names.keys().find(|number| scoped_id(number) == id).cloned(), id),
        (None, None) => (None, ""),
    };
    let number = number.filter(|number| number.parse::<u64>().is_ok());
    Ok((number.ok_or_else(|| Box::new(refusal(131_009)))?, input.to_owned()))
}

fn fill(world: &mut World, message: &mut Message, kind: &str, body: &Value) -> Checked<()> {
    match kind {
        "text" => {
            message.markup = text(body, "body", 4096)?;
            world.forbid_preview(&message.markup, body["preview_url"] == true);
        }
        "interactive" => {
            (message.markup, message.buttons) = (text(&body["body"], "text", 1024)?, buttons(body)?);
            message.mark = body["type"].clone();
        }
        "template" => message.markup = template(body)?,
        "reaction" => message.markup = text(body, "emoji", 20)?,
        "image" | "audio" | "video" | "document" => {
            let file = body["id"].as_str().and_then(|id| file_number(world, id)).ok_or_else(|| refusal(131_009))?;
            let media_type = &world.meta.uploads[&file];
            require(kind == "document" || media_type.starts_with(kind), "The media is of another kind")?;
            require(body["voice"] != true || media_type == "audio/ogg", "A voice message must be Ogg with Opus")?;
            let (name, bytes) = world.files[file].clone();
            message.files = vec![(body["filename"].as_str().map_or(name, str::to_owned), bytes)];
        }
        _ => require(false, "Param type is not one of those listed")?,
    }
    message.text = message.markup.replace(['*', '`', '\u{200b}'], "");
    Ok(())
}

fn buttons(interactive: &Value) -> Checked<Vec<(String, String)>> {
    let (action, mut buttons) = (&interactive["action"], Vec::new());
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    if interactive["type"] == "button" {
        for button in items(&action["buttons"]) {
            buttons.push((text(&button["reply"], "title", 20)?, text(&button["reply"], "id", 256)?));
        }
        let titles: HashSet<_> = buttons.iter().map(|(title, _)| title).collect();
        require((1..=3).contains(&buttons.len()) && titles.len() == buttons.len(), "Invalid buttons count, or titles")?;
    } else {
        text(action, "button", 20)?;
        for row in items(&action["sections"]).iter().flat_map(|section| items(&section["rows"])) {
            row.get("description").map(|_| text(&row, "description", 72)).transpose()?;
            buttons.push((text(&row, "title", 24)?, text(&row, "id", 200)?));
        }
        require((1..=10).contains(&buttons.len()), "Total row count exceed max allowed count: 10")?;
    }
    Ok(buttons)
}

/// The template's body, with its variable filled.
fn template(template: &Value) -> Checked<String> {
    let is_it = |it: &(&str, &str, &str)| template["name"] == it.0 && template["language"]["code"] == it.1;
    let (_, _, body) = TEMPLATES.into_iter().find(is_it).ok_or_else(|| refusal(132_001))?;
    let parameter = &template["components"][0]["parameters"][0];
    let variable = format!("{{{{{}}}}}", parameter["parameter_name"].as_str().unwrap_or("1"));
    if parameter.is_null() && !body.contains("{{") {
        return Ok(body.to_owned());
    } else if parameter.is_null() || !body.contains(&variable) {
        return Err(refusal(132_000).into());
    }
    let text = text(parameter, "text", 1024)?;
    let is_one_line = !text.contains(['\n', '\t']) && !text.contains("     ");
    require(is_one_line, "Param text cannot have new-line/tab characters or more than 4 consecutive spaces")?;
    let filled = body.replace(&variable, &text);
    require(filled.chars().count() <= 1024, "Translated text too long").map(|()| filled)
}
