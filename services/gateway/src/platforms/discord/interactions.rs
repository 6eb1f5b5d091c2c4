//! Slash commands and buttons. Each is routed as if its user had typed the command.

use guildhall_config::MenuCommand;
use reqwest::Method;
use serde_json::Value;
use serenity::all::{
    ApplicationId, CommandDataOptionValue, CommandOptionType, CreateAllowedMentions, CreateCommand,
    CreateCommandOption, CreateInteractionResponse, CreateInteractionResponseFollowup,
    CreateInteractionResponseMessage, EditInteractionResponse, Interaction, InteractionId, Member,
};
use serenity::http::Route;
use tracing::warn;

use super::Discord;
use super::inbound::{Origin, remote_file};
use crate::channels::adapter::{Inbound, RemoteFile};
use crate::channels::commands;
use crate::channels::fault::{Fault, repeatable};
use crate::channels::inbound::Intake;
use crate::channels::text::shorten;

const ECHO_CHARS: usize = 200;

impl Discord {
    /// Replaces the bot's slash commands. Typed commands work without them, so a failure stops nothing.
    pub(super) async fn register_commands(&self, application_id: ApplicationId) {
        let menu: Vec<CreateCommand> = self.menu.iter().map(slash_command).collect();
        let register = || self.rest.send::<Value>(Method::PUT, Route::Commands { application_id }, |it| it.json(&menu));
        if let Err(fault) = repeatable(register).await {
            warn!("the slash commands were not registered: {fault}");
        }
    }

    pub(super) async fn answer(&self, intake: &Intake, interaction: Box<Interaction>) {
        if let Err(fault) = self.try_answer(intake, &interaction).await {
            warn!(message_id = format!("discord:{}", interaction.id()), "an interaction got no response: {fault}");
        }
    }

    async fn try_answer(&self, intake: &Intake, interaction: &Interaction) -> Result<(), Fault> {
        let (id, application_id, token) = (interaction.id(), interaction.application_id(), interaction.token());
        match interaction {
            Interaction::Command(slash) => {
                let deferred = CreateInteractionResponseMessage::new().ephemeral(true);
                self.acknowledge(id, token, CreateInteractionResponse::Defer(deferred)).await;
                let arguments = slash.data.options.iter().filter_map(|option| match &option.value {
                    CommandDataOptionValue::String(text) => Some(format!(" {text}")),
                    _ => None,
                });
                let text = format!("/{}{}", slash.data.name, arguments.collect::<String>());
                let files = slash.data.resolved.attachments.values().map(remote_file).collect();
                let (nick, roles) = standing(slash.member.as_deref());
                let (guild_id, channel_id, user) = (slash.guild_id, slash.channel_id, &slash.user);
                let origin = Origin { id: id.get(), guild_id, channel_id, user, nick, roles };
                let refusal = self.as_typed(intake, &origin, &text, files).await;
                let shown = EditInteractionResponse::new()
                    .content(refusal.unwrap_or_else(|| shorten(&text, ECHO_CHARS)))
                    .allowed_mentions(CreateAllowedMentions::new());
                let route = Route::WebhookOriginalInteractionResponse { application_id, token };
                self.rest.send::<Value>(Method::PATCH, route, |request| request.json(&shown)).await?;
            }
            Interaction::Component(press) => {
                self.acknowledge(id, token, CreateInteractionResponse::Acknowledge).await;
                let (nick, roles) = standing(press.member.as_ref());
                let (guild_id, channel_id, user) = (press.guild_id, press.channel_id, &press.user);
                let origin = Origin { id: id.get(), guild_id, channel_id, user, nick, roles };
                if let Some(refusal) = self.as_typed(intake, &origin, &press.data.custom_id, Vec::new()).await {
                    let shown = CreateInteractionResponseFollowup::new().content(refusal).ephemeral(true);
                    let route = Route::WebhookFollowupMessages { application_id, token };
                    self.rest.send::<Value>(Method::POST, route, |request| request.json(&shown)).await?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Discord never repeats an interaction, so one that is acknowledged too late is still routed.
    async fn acknowledge(&self, interaction_id: InteractionId, token: &str, response: CreateInteractionResponse) {
        let route = Route::InteractionResponse { interaction_id, token };
        if let Err(fault) = self.rest.send::<Value>(Method::POST, route, |request| request.json(&response)).await {
            warn!(message_id = format!("discord:{interaction_id}"), "an interaction was not acknowledged: {fault}");
        }
    }

    /// Routes a command, and returns what to tell its user if nothing came of it.
    async fn as_typed(
        &self,
        intake: &Intake,
        origin: &Origin<'_>,
        text: &str,
        files: Vec<RemoteFile>,
    ) -> Option<String> {
        let route = async {
            let mut event = self.event(intake, origin).await?;
            event.text = text.to_owned();
            event.mentions.extend(intake.team().await.account_of(&intake.bot().user_id));
            intake.receive(Inbound { event, files, replied_id: None }).await
        };
        commands::refusal(&format!("discord:{}", origin.id), route.await.ok().flatten().as_ref())
    }
}

fn standing(member: Option<&Member>) -> (Option<&str>, &[serenity::all::RoleId]) {
    member.map_or((None, &[]), |member| (member.nick.as_deref(), &member.roles))
}

fn slash_command(command: &MenuCommand) -> CreateCommand {
    let text = (!command.argument.is_empty())
        .then(|| CreateCommandOption::new(CommandOptionType::String, "text", &command.argument));
    let file =
        command.takes_file.then(|| CreateCommandOption::new(CommandOptionType::Attachment, "file", "A Markdown file"));
    CreateCommand::new(command.name)
        .description(&command.description)
        .set_options(text.into_iter().chain(file).collect())
}
