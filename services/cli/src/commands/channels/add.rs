//! `guildhall channels add`.

use clap::Args;
use guildhall_config::Descriptor;
use guildhall_setup::{NewBot, Step};
use guildhall_text::say;
use serde_json::json;

use crate::commands::setup::dialog::Dialog;
use crate::commands::setup::services::Services;
use crate::commands::setup::{self, RoomArguments, bot};
use crate::{Cli, Exit, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// The chat platform, as under `channels` in the config
    platform: String,
    #[command(flatten)]
    bot: bot::Arguments,
    /// The bot's id in the config [default: the agent's id, or else `default`]
    #[arg(long, value_name = "ID")]
    account: Option<String>,
    /// The agent that answers through this bot [default: the default agent]
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    #[command(flatten)]
    room: RoomArguments,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let config = cli.document()?.config;
    let (dialog, platform) = (Dialog::new(cli), arguments.platform.to_lowercase());
    let (account, agent) = (arguments.account.unwrap_or_default(), arguments.agent.unwrap_or_default());
    let answers = NewBot { account, agent, ..arguments.bot.answers(&platform) };
    let (platform, account) = (Descriptor::own_name(&platform).to_owned(), answers.account_id(&config));
    let mut services = Services::ensure(cli, &dialog).await?;
    let setup = dialog.setup(cli)?;
    let is_only_a_room = arguments.room.is_given()
        && answers.tokens.is_empty()
        && config.channels.account(&platform, &account).is_some();
    let adding = async {
        let added = if is_only_a_room { None } else { Some(bot::add(answers, &setup, &dialog).await?) };
        setup::room(&arguments.room, &platform, Some(&account), &setup, &dialog).await?;
        Ok(added)
    };
    let added = services.unless_failed(adding.await).await?;
    if cli.json {
        let bot = added.map(|it| json!({ "name": it.name, "chatUrl": it.chat_url, "inviteUrl": it.invite_url }));
        output::json(&json!({ "channel": platform, "accountId": account, "bot": bot }));
    } else if !setup.progress().await?.is_done(Step::Owner) {
        dialog.tell(say!(dialog.language, "next-owner", command = dialog.command));
    }
    services.stop(&dialog).await?;
    Ok(Exit::Fine)
}
