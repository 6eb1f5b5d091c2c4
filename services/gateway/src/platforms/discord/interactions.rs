//! Slash commands and buttons. Each is routed as if its user had typed the command.

use std::sync::Arc;

use guildhall_config::MenuCommand;
use guildhall_text::{Language, say, truncate};
use reqwest::Method;
use serde_json::{Value, json};
use tracing::warn;

use super::payload::Payload;
use super::rest::Rest;
use crate::channels::adapter::{Inbox, Receipt};
use crate::channels::error::LOOKUP_RETRY;
use crate::channels::json::Lenient;

const ECHO_CHARS: usize = 200;
/// The types of interaction.
const COMMAND: u8 = 2;
const PRESS: u8 = 3;
/// The types of option.
const STRING: u8 = 3;
const ATTACHMENT: u8 = 11;
/// The types of acknowledgement.
const ANSWER_LATER: u8 = 5;
const UPDATE_LATER: u8 = 6;
const EPHEMERAL: u8 = 1 << 6;

pub fn slash_commands(menu: &[MenuCommand], language: Language) -> Value {
    let slash_command = |command: &MenuCommand| {
        let text = (!command.argument.is_empty())
            .then(|| json!({ "type": STRING, "name": "text", "description": command.argument }));
        let file = command.takes_file.then(
            || json!({ "type": ATTACHMENT, "name": "file", "description": say!(language, "menu-file-argument") }),
        );
        json!({ "name": command.name, "description": command.description, "options": text.into_iter().chain(file).collect::<Value>() })
    };
    menu.iter().map(slash_command).collect()
}

/// Replaces the bot's slash commands. Typed commands work without them, so a failure stops nothing.
pub async fn register(rest: Arc<Rest>, application_id: String, menu: Value) {
    let route = format!("applications/{application_id}/commands");
    if let Err(error) = LOOKUP_RETRY.run(|| rest.send::<Value>(Method::PUT, &route, |it| it.json(&menu))).await {
        warn!("the slash commands were not registered: {error}");
    }
}

pub fn is_command(interaction: &Value) -> bool {
    interaction["type"] == COMMAND
}

/// What its user would have typed.
pub fn text(interaction: &Value) -> String {
    let data = &interaction["data"];
    if !is_command(interaction) {
        return data["custom_id"].written();
    }
    let arguments = data["options"].items().iter().filter(|option| option["type"] == STRING);
    arguments.fold(format!("/{}", data["name"].text()), |text, option| format!("{text} {}", option["value"].text()))
}

/// Acknowledges at once, as Discord allows three seconds. It never repeats an interaction, so waiting would save nothing.
pub async fn accept(rest: &Arc<Rest>, inbox: &dyn Inbox, mut interaction: Value) {
    let response = match interaction["type"].as_u64().and_then(|kind| u8::try_from(kind).ok()) {
        Some(COMMAND) => json!({ "type": ANSWER_LATER, "data": { "flags": EPHEMERAL } }),
        Some(PRESS) => json!({ "type": UPDATE_LATER }),
        _ => return,
    };
    let (id, token) = (interaction["id"].written(), interaction["token"].take().written());
    let route = format!("interactions/{id}/{token}/callback");
    let (receipt, acknowledged) = tokio::join!(
        inbox.accept(Payload::Interaction(interaction.clone()).arrival()),
        rest.send::<Value>(Method::POST, &route, |request| request.json(&response)),
    );
    match acknowledged {
        Ok(_) => drop(tokio::spawn(respond(rest.clone(), interaction, token, receipt))),
        Err(error) => warn!(message_id = format!("discord:{id}"), "an interaction was not acknowledged: {error}"),
    }
}

/// Shows the user the refusal, if there is one. A slash command that was accepted is echoed.
async fn respond(rest: Arc<Rest>, interaction: Value, token: String, receipt: Receipt) {
    let webhook = format!("webhooks/{}/{token}", interaction["application_id"].text());
    let (method, route, shown) = match receipt.finished().await {
        refusal if is_command(&interaction) => {
            let content = refusal.unwrap_or_else(|| truncate(text(&interaction).trim(), ECHO_CHARS));
            (
                Method::PATCH,
                format!("{webhook}/messages/@original"),
                json!({ "content": content, "allowed_mentions": { "parse": [] } }),
            )
        }
        Some(refusal) => (Method::POST, webhook, json!({ "content": refusal, "flags": EPHEMERAL })),
        None => return,
    };
    if let Err(error) = rest.send::<Value>(method, &route, |request| request.json(&shown)).await {
        warn!(message_id = format!("discord:{}", interaction["id"].text()), "an interaction got no response: {error}");
    }
}
