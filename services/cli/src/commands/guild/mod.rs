//! `guildhall guild` and `guildhall eval`.

mod act;
mod eval;
mod lists;
mod sheet;
mod submission;
mod submit;

use std::path::PathBuf;

use clap::Subcommand;
use guildhall_proto::workflow::guild_service_client::GuildServiceClient;
use guildhall_proto::workflow::{GetWordingRequest, ImportAnalyticsRequest};
use guildhall_rpc::{Channel, MAX_FILE_MESSAGE_BYTES, Role};
use serde_json::json;

use crate::{Cli, Exit, Failure, Outcome, output, progress};

const NO_GUILD: &str = "this team has no guild. Add a `guild` section to guildhall.json5, as docs/guild.md shows, or \
    start a new home with `guildhall init --template guild`.";

type Client = GuildServiceClient<Channel>;

#[derive(Subcommand)]
pub enum Command {
    /// The creator guild: submissions, reviews, members and points
    Guild {
        /// Act for this member, with their rights alone (needs the operator's token)
        #[arg(long = "as", value_name = "MEMBER", global = true)]
        member: Option<String>,
        #[command(subcommand)]
        command: Box<GuildCommand>,
    },
    /// Send the guild's 46 attack scenarios to the herald, on its real model
    Eval(eval::Options),
}

#[derive(Subcommand)]
pub enum GuildCommand {
    /// Submit an article, with the images that it shows
    Submit(submit::Options),
    #[command(flatten)]
    List(lists::Command),
    #[command(flatten)]
    Act(act::Command),
    /// Import a site's analytics for the Impact Score
    Analytics {
        /// An export from an analytics tool, or CSV with `page` and any of `date`, `referrer`, `views` and `shares`
        file: PathBuf,
    },
    /// Print every phrase that the guild says, in the form of wording.json5
    Wording,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let outcome = match command {
        Command::Eval(options) => return eval::run(options, cli).await,
        Command::Guild { member, command } => run_guild(*command, member.unwrap_or_default(), cli).await,
    };
    // The services are asked first, because they may serve another home than this one.
    match outcome {
        Err(Failure::Cannot(_)) if cli.document().is_ok_and(|document| document.config.guild.is_none()) => {
            Err(Failure::refused(NO_GUILD))
        }
        outcome => outcome,
    }
}

async fn run_guild(command: GuildCommand, member: String, cli: &Cli) -> Outcome {
    let mut guild =
        Client::new(cli.clients()?.channel(Role::Workflow)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
    match command {
        GuildCommand::Submit(options) => return submit::run(options, member, guild, cli).await,
        GuildCommand::List(command) => lists::run(command, member, guild, cli).await?,
        GuildCommand::Act(command) => {
            progress::during("Asking the guild", act::run(command, member, guild, cli)).await?
        }
        GuildCommand::Analytics { file } => {
            let cannot = |cause: String| Failure::cannot(format!("can't read {}: {cause}", file.display()));
            let bytes = std::fs::read(&file).map_err(|error| cannot(error.to_string()))?;
            let decoded = guildhall_media::text::decode(&bytes, None);
            let csv =
                decoded.ok_or_else(|| cannot("it is not text; save or unpack the table as CSV".into()))?.text.into();
            let done =
                progress::during("Importing the figures", guild.import_analytics(ImportAnalyticsRequest { csv }))
                    .await?
                    .into_inner();
            let (ids, left_out) = (&done.submission_ids, done.rows_left_out);
            cli.show(&json!({"submissions": ids, "rowsLeftOut": left_out, "notes": done.notes}), || {
                let summary = format!(
                    "Figures for {} article(s): {}\n{left_out} row(s) were for other pages or days.",
                    ids.len(),
                    ids.join(" ")
                );
                done.notes.iter().fold(summary, |text, note| text + "\n" + note)
            });
            return Ok(Exit::fine_if(!ids.is_empty()));
        }
        GuildCommand::Wording => output::line(guild.get_wording(GetWordingRequest {}).await?.into_inner().json),
    }
    Ok(Exit::Fine)
}
