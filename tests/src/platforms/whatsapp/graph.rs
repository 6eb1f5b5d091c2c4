//! The Graph API: tokens, the business number, its media, and what a probe asks.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{ACCESS_TOKEN, APP_ID, BUSINESS_ACCOUNT_ID, messages, number_id, sign};
use crate::platforms::Fault;
use crate::platforms::server::{Answer, Call, Protocol};
use crate::platforms::world::{World, media_type};

/// A file's id is its number above this.
pub const FIRST_MEDIA_ID: usize = 1_003_383_421_387_000;

/// The approved templates, each with its language and its body.
pub const TEMPLATES: [(&str, &str, &str); 3] = [
    ("hello_world", "en_US", "Hello World"),
    ("update", "ko", "새 소식: {{1}} 답장하면 이어서 알려 드립니다."),
    ("named_update", "en", "An update: {{news}} Reply to go on."),
];

const MEDIA_TYPES: &str = "audio/aac, audio/mp4, audio/mpeg, audio/amr, audio/ogg, audio/opus, \
    application/vnd.ms-powerpoint, application/msword, \
    application/vnd.openxmlformats-officedocument.wordprocessingml.document, \
    application/vnd.openxmlformats-officedocument.presentationml.presentation, \
    application/vnd.openxmlformats-officedocument.spreadsheetml.sheet, application/pdf, text/plain, \
    application/vnd.ms-excel, image/jpeg, image/png, image/webp, video/mp4, video/3gpp";

pub const PROTOCOL: Protocol = Protocol {
    poster: |world, call| {
        let is_post = call.params["type"].is_string() && call.params["type"] != "reaction";
        call.path.strip_suffix("/messages").filter(|_| is_post).and_then(|path| bot_of(world, path.rsplit('/').next()?))
    },
    answer,
    // Meta's rate limits are errors like any other, with the status 400.
    refusal: |fault| refusal(if fault == Fault::RateLimit { 131_056 } else { 131_030 }),
};

/// An error's title and its details.
pub fn described(code: u32) -> (&'static str, &'static str) {
    match code {
        131_026 => ("Message undeliverable", "Message Undeliverable."),
        131_030 => ("Recipient phone number not in allowed list", "Add recipient phone number to recipient list."),
        131_042 => ("Business eligibility payment issue", "There was an error related to your payment method."),
        131_047 => ("Re-engagement message", "More than 24 hours have passed since the customer last replied."),
        131_056 => ("(Business Account, Consumer Account) pair rate limit hit", "Too many messages were sent."),
        132_000 => {
            ("Number of parameters does not match the expected number of params", "body: wrong number of params")
        }
        132_001 => ("Template name does not exist in the translation", "template name does not exist"),
        _ => ("Parameter value is not valid", "One or more parameter values are invalid."),
    }
}

pub fn refusal(code: u32) -> Answer {
    let (title, details) = described(code);
    let mut answer = error(code, &format!("(#{code}) {title}"));
    answer.body["error"]["error_data"] = json!({ "messaging_product": "whatsapp", "details": details });
    answer
}

pub fn error(code: u32, message: &str) -> Answer {
    let error = json!({ "message": message, "type": "OAuthException", "code": code, "fbtrace_id": "AnpXtT1xyz" });
    Answer::json(if code == 190 { 401 } else { 400 }, json!({ "error": error }))
}

fn bot_of(world: &World, id: &str) -> Option<usize> {
    world.bots.iter().position(|bot| number_id(&bot.user_id) == id)
}

fn answer(world: &mut World, call: &Call) -> Answer {
    if call.authorization != format!("Bearer {ACCESS_TOKEN}") {
        return error(190, "Invalid OAuth access token - Cannot parse access token");
    } else if call.query["appsecret_proof"].as_str().is_some_and(|proof| proof != sign(ACCESS_TOKEN.as_bytes())) {
        return error(100, "Invalid appsecret_proof provided in the API argument");
    }
    let path: Vec<&str> = call.path.split('/').filter(|segment| !segment.is_empty()).collect();
    let node = path.get(1).copied().unwrap_or_default();
    let (bot, file) = (bot_of(world, node), file_number(world, node));
    let ok = |body| Answer::json(200, body);
    match (call.method.as_str(), path.as_slice(), bot, file) {
        ("GET", ["attachments", _], _, Some(file)) => Answer::file(world, &file.to_string()),
        ("GET", [_, _], _, Some(file)) => ok(media(world, file)),
        ("GET", [_, _], Some(bot), _) => ok(number(world, bot, &call.text("fields"))),
        ("POST", [_, _, "messages"], Some(bot), _) => messages::answer(world, bot, &call.params),
        ("POST", [_, _, "media"], Some(_), _) => upload(world, call),
        ("POST", [_, _, "conversational_automation"], Some(bot), _) => {
            let names =
                call.params["commands"].as_array().unwrap().iter().map(|it| it["command_name"].as_str().unwrap());
            world.bots[bot].menu = names.map(str::to_owned).collect();
            ok(json!({ "success": true }))
        }
        ("GET", [_, "debug_token"], ..) => {
            let end = if is_restricted(world) { jiff::Timestamp::now().as_second() + 3600 } else { 0 };
            ok(json!({ "data": { "app_id": APP_ID, "type": "SYSTEM_USER", "expires_at": end, "is_valid": true } }))
        }
        ("GET", [_, BUSINESS_ACCOUNT_ID, "subscribed_apps"], ..) => {
            let id = if is_restricted(world) { "2202427980234937" } else { APP_ID };
            ok(json!({ "data": [{ "whatsapp_business_api_data": { "id": id, "name": "An app" } }] }))
        }
        ("GET", [_, BUSINESS_ACCOUNT_ID, "message_templates"], ..) => {
            let template = |(name, language, text): (&str, &str, &str)| {
                let components = [json!({ "type": "BODY", "text": text })];
                json!({ "name": name, "language": language, "status": "APPROVED", "components": components })
            };
            let found = TEMPLATES.into_iter().filter(|it| it.0.contains(&call.text("name")));
            ok(json!({ "data": found.map(template).collect::<Value>() }))
        }
        _ => {
            let mut answer = error(100, &format!("Unsupported request. Object with ID '{node}' does not exist"));
            answer.body["error"]["error_subcode"] = 33.into();
            answer
        }
    }
}

/// The app is then not subscribed to the business account, and its token is one that lasts an hour.
fn is_restricted(world: &World) -> bool {
    world.bots.iter().any(|bot| bot.restricted)
}

pub fn file_number(world: &World, id: &str) -> Option<usize> {
    id.parse::<usize>().ok()?.checked_sub(FIRST_MEDIA_ID).filter(|number| *number < world.files.len())
}

/// Only the fields that are asked for, and the id.
fn number(world: &World, bot: usize, fields: &str) -> Value {
    let (digits, id) = (&world.bots[bot].user_id, number_id(&world.bots[bot].user_id));
    let entities = [("PHONE_NUMBER", id.as_str()), ("WABA", BUSINESS_ACCOUNT_ID), ("APP", APP_ID)]
        .map(|(kind, id)| json!({ "entity_type": kind, "id": id, "can_send_message": "AVAILABLE" }));
    let mut number = json!({
        "id": id,
        "verified_name": world.bots[bot].name,
        "display_phone_number": format!("+{} {}-{}-{}", &digits[..2], &digits[2..4], &digits[4..8], &digits[8..]),
        "platform_type": "CLOUD_API",
        "health_status": { "can_send_message": "AVAILABLE", "entities": entities },
    });
    if let Some(url) = &world.meta.callback {
        number["webhook_configuration"] = json!({ "application": url });
    }
    number.as_object_mut().unwrap().retain(|name, _| name == "id" || fields.split(',').any(|field| field == name));
    number
}

fn media(world: &World, file: usize) -> Value {
    let ((name, bytes), id) = (&world.files[file], (FIRST_MEDIA_ID + file).to_string());
    json!({
        "messaging_product": "whatsapp",
        "url": format!("{}/attachments/{id}", world.url()),
        "mime_type": world.meta.uploads.get(&file).map_or(media_type(name), String::as_str),
        "sha256": hex::encode(Sha256::digest(bytes)),
        "file_size": bytes.len(),
        "id": id,
    })
}

fn upload(world: &mut World, call: &Call) -> Answer {
    let (media_type, file) = (call.text("type"), &call.files[0]);
    if call.params["messaging_product"] != "whatsapp" {
        return error(100, "(#100) The parameter messaging_product is required.");
    } else if !MEDIA_TYPES.split(", ").any(|known| known == media_type) {
        return error(
            100,
            &format!("(#100) Param file must be a file with one of the following types: {MEDIA_TYPES}."),
        );
    } else if media_type.starts_with("image/") && file.1.len() > 5 << 20 {
        return error(100, "(#100) Invalid parameter");
    }
    world.meta.uploads.insert(world.files.len(), media_type);
    world.files.push(file.clone());
    Answer::json(200, json!({ "id": (FIRST_MEDIA_ID + world.files.len() - 1).to_string() }))
}
