//! Slash commands and buttons. Each is routed as if its user had typed the command.

use std::sync::Arc;

use guildhall_config::MenuCommand;
use guildhall_text::{Language, say, truncate};
use reqwest::Method;
use serde_json::Value;
use serenity::all::{
    ApplicationId, CommandDataOptionValue, CommandOptionType, CreateAllowedMentions, CreateCommand,
    CreateCommandOption, CreateInteractionResponse, CreateInteractionResponseFollowup,
    CreateInteractionResponseMessage, EditInteractionResponse, Interaction,
};
use serenity::http::Route;
use tracing::warn;

use super::payload::{Author, Origin, Payload, remote_file};
use super::rest::Rest;
use crate::channels::adapter::{Inbox, Receipt};
use crate::channels::error::LOOKUP_RETRY;

const ECHO_CHARS: usize = 200;

pub fn slash_commands(menu: &[MenuCommand], language: Language) -> Vec<CreateCommand> {
    let slash_command = |command: &MenuCommand| {
        let text = (!command.argument.is_empty())
            .then(|| CreateCommandOption::new(CommandOptionType::String, "text", &command.argument));
        let file = command.takes_file.then(|| {
            CreateCommandOption::new(CommandOptionType::Attachment, "file", say!(language, "menu-file-argument"))
        });
        CreateCommand::new(command.name)
            .description(&command.description)
            .set_options(text.into_iter().chain(file).collect())
    };
    menu.iter().map(slash_command).collect()
}

/// Replaces the bot's slash commands. Typed commands work without them, so a failure stops nothing.
pub async fn register(rest: Arc<Rest>, application_id: ApplicationId, menu: Vec<CreateCommand>) {
    let register = || rest.send::<Value>(Method::PUT, Route::Commands { application_id }, |it| it.json(&menu));
    if let Err(error) = LOOKUP_RETRY.run(register).await {
        warn!("the slash commands were not registered: {error}");
    }
}

/// Acknowledges at once, as Discord allows three seconds. It never repeats an interaction, so waiting would save nothing.
pub async fn accept(rest: &Arc<Rest>, inbox: &dyn Inbox, interaction: Box<Interaction>) {
    let id = interaction.id().get();
    let (origin, text, files, response) = match &*interaction {
        Interaction::Command(slash) => {
            let arguments = slash.data.options.iter().filter_map(|option| match &option.value {
                CommandDataOptionValue::String(text) => Some(format!(" {text}")),
                _ => None,
            });
            let author = Author::new(&slash.user, slash.member.as_ref().map(|it| (&it.nick, &it.roles)), &slash.locale);
            (
                Origin { id, guild_id: slash.guild_id, channel_id: slash.channel_id, author },
                format!("/{}{}", slash.data.name, arguments.collect::<String>()),
                slash.data.resolved.attachments.values().map(remote_file).collect(),
                CreateInteractionResponse::Defer(CreateInteractionResponseMessage::new().ephemeral(true)),
            )
        }
        Interaction::Component(press) => {
            // The locale is left out, so that the answer is in the language of the message that has the button.
            let author = Author::new(&press.user, press.member.as_ref().map(|it| (&it.nick, &it.roles)), "");
            let origin = Origin { id, guild_id: press.guild_id, channel_id: press.channel_id, author };
            (origin, press.data.custom_id.clone(), Vec::new(), CreateInteractionResponse::Acknowledge)
        }
        _ => return,
    };
    let echo = truncate(text.trim(), ECHO_CHARS);
    let route = Route::InteractionResponse { interaction_id: interaction.id(), token: interaction.token() };
    let (receipt, acknowledged) = tokio::join!(
        inbox.accept(Payload::Command { origin, text, files }.arrival()),
        rest.send::<Value>(Method::POST, route, |request| request.json(&response)),
    );
    match acknowledged {
        Ok(_) => drop(tokio::spawn(respond(rest.clone(), interaction, receipt, echo))),
        Err(error) => warn!(message_id = format!("discord:{id}"), "an interaction was not acknowledged: {error}"),
    }
}

/// Shows the user the refusal, if there is one. A slash command that was accepted is echoed.
async fn respond(rest: Arc<Rest>, interaction: Box<Interaction>, receipt: Receipt, echo: String) {
    let (application_id, token) = (interaction.application_id(), interaction.token());
    let sent = match (&*interaction, receipt.finished().await) {
        (Interaction::Command(_), refusal) => {
            let shown = EditInteractionResponse::new()
                .content(refusal.unwrap_or(echo))
                .allowed_mentions(CreateAllowedMentions::new());
            let route = Route::WebhookOriginalInteractionResponse { application_id, token };
            rest.send::<Value>(Method::PATCH, route, |request| request.json(&shown)).await
        }
        (_, Some(refusal)) => {
            let shown = CreateInteractionResponseFollowup::new().content(refusal).ephemeral(true);
            let route = Route::WebhookFollowupMessages { application_id, token };
            rest.send::<Value>(Method::POST, route, |request| request.json(&shown)).await
        }
        (_, None) => return,
    };
    if let Err(error) = sent {
        warn!(message_id = format!("discord:{}", interaction.id()), "an interaction got no response: {error}");
    }
}
