//! Discord's objects, with every field that its OpenAPI description requires.

use serde_json::{Value, json};

use super::role_of;
use crate::platforms::SERVER_ID;
use crate::platforms::world::{Message, Place, World, media_type};

const CATEGORY_ID: &str = "1002";
const LONG_AGO: &str = "2026-01-01T00:00:00.000000+00:00";

pub fn channel_id(place: &Place) -> &str {
    place.thread.as_deref().unwrap_or(&place.room)
}

pub fn user(world: &World, id: &str) -> Value {
    json!({
        "id": id, "username": world.user_name(id), "global_name": null, "avatar": null, "discriminator": "0",
        "public_flags": 0, "flags": 0, "primary_guild": null, "bot": world.bot_of(id).is_some(),
    })
}

pub fn own_user(world: &World, bot: usize) -> Value {
    let mut user = user(world, &world.bots[bot].user_id);
    user["mfa_enabled"] = false.into();
    user["locale"] = "en-US".into();
    user
}

/// The author of a message, as a member of the server.
pub fn member(world: &World, message: &Message) -> Value {
    json!({
        "user": user(world, &message.author), "roles": message.roles, "nick": null, "avatar": null, "banner": null,
        "joined_at": LONG_AGO, "premium_since": null, "communication_disabled_until": null, "flags": 0,
        "pending": false, "mute": false, "deaf": false,
    })
}

pub fn attachment(world: &World, file: &(String, Vec<u8>)) -> Value {
    let number = world.file_number(file);
    let url = format!("{}/attachments/{number}", world.url());

    json!({
        "id": (6000 + number).to_string(), "filename": file.0, "size": file.1.len(), "url": url, "proxy_url": url,
        "content_type": media_type(&file.0),
    })
}

pub fn message(world: &World, sent: &Message) -> Value {
    let replied = sent.reply_to.as_ref().and_then(|id| world.message(id));
    let is_named =
        |id: &&String| sent.markup.contains(&format!("<@{id}>")) || replied.is_some_and(|it| it.author == **id);
    let roles =
        world.bots.iter().map(|bot| role_of(&bot.user_id)).filter(|role| sent.markup.contains(&format!("<@&{role}>")));
    let button = |((label, command), id): (&(String, String), u32)| json!({ "type": 2, "id": id, "style": 1, "label": label, "custom_id": command });
    let row =
        |row: &[_]| json!({ "type": 1, "id": 1, "components": row.iter().zip(2..).map(button).collect::<Value>() });
    let mut object = json!({
        "id": sent.id, "channel_id": channel_id(&sent.place), "type": if replied.is_some() { 19 } else { 0 },
        "author": user(world, &sent.author), "content": sent.markup,
        "timestamp": jiff::Timestamp::from_second(sent.second).unwrap().to_string(), "edited_timestamp": sent.is_edited.then(|| jiff::Timestamp::now().to_string()),
        "mentions": world.user_names.keys().filter(is_named).map(|id| user(world, id)).collect::<Value>(),
        "mention_roles": roles.collect::<Value>(), "mention_everyone": false,
        "attachments": sent.files.iter().map(|file| attachment(world, file)).collect::<Value>(),
        "components": sent.buttons.chunks(5).map(row).collect::<Value>(),
        "embeds": [], "flags": u32::from(sent.is_voice) << 13, "pinned": false, "tts": false,
    });
    object["author"]["bot"] = sent.by_bot.into();
    if sent.forwarded_from.is_some() {
        let kept = [
            "type",
            "content",
            "mentions",
            "mention_roles",
            "attachments",
            "embeds",
            "timestamp",
            "edited_timestamp",
            "flags",
            "components",
        ];
        let snapshot: Value = kept.into_iter().map(|name| (name, object[name].clone())).collect();
        object["message_snapshots"] = json!([{ "message": snapshot }]);
        object["message_reference"] = json!({ "type": 1, "channel_id": channel_id(&sent.place), "message_id": "1" });
        (object["content"], object["mentions"], object["attachments"]) = (json!(""), json!([]), json!([]));
    }
    if let Some(replied) = replied {
        object["message_reference"] =
            json!({ "type": 0, "channel_id": channel_id(&replied.place), "message_id": replied.id });
        object["referenced_message"] = message(world, &Message { reply_to: None, ..replied.clone() });
    }
    object.as_object_mut().unwrap().extend(sent.fields.clone());
    object
}

pub fn channel(world: &World, place: &Place) -> Value {
    let last = world.messages.iter().rfind(|message| message.place == *place).map(|message| &message.id);
    match (&place.direct, place.thread.as_ref().and_then(|id| world.thread(id))) {
        (Some((_, person)), _) => {
            json!({ "id": place.room, "type": 1, "flags": 0, "last_message_id": last, "recipients": [user(world, person)] })
        }
        (None, Some(thread)) => json!({
            "id": thread.id, "type": 11, "flags": 0, "last_message_id": last, "guild_id": SERVER_ID, "name": thread.name,
            "parent_id": thread.room, "owner_id": thread.owner, "message_count": 0, "member_count": 1, "total_message_sent": 0,
            "thread_metadata": { "archived": false, "archive_timestamp": null, "auto_archive_duration": 1440, "locked": false },
        }),
        (None, None) => json!({
            "id": place.room, "type": if world.room_is(&place.room, "forum") { 15 } else { 0 }, "flags": 0,
            "last_message_id": last, "guild_id": SERVER_ID, "name": world.room_names[&place.room], "position": 0,
            "parent_id": CATEGORY_ID,
            "permission_overwrites": Vec::from_iter((world.mishaps.muted_room == place.room).then(|| {
                json!({ "id": SERVER_ID, "type": 0, "allow": "0", "deny": "2048" })
            })),
        }),
    }
}

pub fn bot_role(world: &World, bot_id: &str) -> Value {
    json!({
        "id": role_of(bot_id), "name": world.user_name(bot_id), "permissions": "0", "position": 1, "color": 0,
        "colors": { "primary_color": 0, "secondary_color": null, "tertiary_color": null }, "hoist": false,
        "managed": true, "mentionable": false, "icon": null, "unicode_emoji": null, "flags": 0, "tags": { "bot_id": bot_id },
    })
}

/// With the permissions that a new server gives it.
pub fn everyone(world: &World) -> Value {
    let mut role = bot_role(world, SERVER_ID);
    role.as_object_mut().unwrap().remove("tags");
    (role["id"], role["name"], role["permissions"]) = (SERVER_ID.into(), "@everyone".into(), "2248473465835073".into());
    role
}

fn application_flags(world: &World, bot: usize) -> u32 {
    if world.bots[bot].restricted { 0 } else { 1 << 19 }
}

pub fn application(world: &World, bot: usize) -> Value {
    let (id, flags) = (&world.bots[bot].user_id, application_flags(world, bot));
    json!({
        "id": id, "name": world.user_name(id), "icon": null, "description": "", "type": null, "verify_key": "00",
        "flags": flags, "flags_new": flags.to_string(), "redirect_uris": [], "interactions_endpoint_url": null,
        "role_connections_verification_url": null, "owner": user(world, "7001"), "approximate_guild_count": 1,
        "approximate_user_install_count": 0, "approximate_user_authorization_count": 0, "explicit_content_filter": 0,
        "team": null, "eligible_oauth2_scopes": [],
    })
}

pub fn ready(world: &World, bot: usize) -> Value {
    json!({
        "v": 10, "user": own_user(world, bot), "guilds": [{ "id": SERVER_ID, "unavailable": true }],
        "session_id": world.bots[bot].session.to_string(), "resume_gateway_url": format!("ws://{}/resume", world.address),
        "application": { "id": world.bots[bot].user_id, "flags": application_flags(world, bot) },
    })
}

pub fn interaction(world: &World, bot: usize, kind: u8, act: &Message, data: Value) -> Value {
    let mut interaction = json!({
        "id": act.id, "application_id": world.bots[bot].user_id, "type": kind, "data": data,
        "channel_id": channel_id(&act.place), "token": format!("token-{}", act.id), "version": 1, "locale": "ko",
        "entitlements": [], "attachment_size_limit": 10 << 20,
    });
    if act.place.direct.is_some() {
        interaction["user"] = user(world, &act.author);
    } else {
        interaction["guild_id"] = SERVER_ID.into();
        interaction["member"] = member(world, act);
    }
    interaction
}
