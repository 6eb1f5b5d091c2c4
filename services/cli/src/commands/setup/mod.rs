//! `guildhall setup`: it asks what no flag answers, and `guildhall_setup` does each step.

pub mod bot;
pub mod dialog;
mod model;
mod people;
pub mod services;

use clap::Args;
use clap::builder::PossibleValuesParser;
use guildhall_console::sign_in_link;
use guildhall_rpc::Credentials;
use guildhall_setup::templates::{self, Template};
use guildhall_setup::{Gap, Progress, Setup, Step};
use guildhall_text::{Language, say};
use serde_json::json;

use self::dialog::Dialog;
pub use self::people::{RoomArguments, room};
use self::services::Services;
use super::run::init;
use super::run::roles::http_address;
use crate::{Cli, Exit, Failure, Outcome, output};

/// What `--platform` takes to leave the bot out.
const NO_PLATFORM: &str = "none";

#[derive(Args)]
pub struct Arguments {
    /// The team to start from [default: solo]
    #[arg(long, value_parser = PossibleValuesParser::new(templates::NAMES))]
    template: Option<String>,
    /// The language of set-up, and of what Guildhall itself posts in chat
    #[arg(long, value_parser = PossibleValuesParser::new(Language::ALL.map(Language::tag)))]
    language: Option<String>,
    #[command(flatten)]
    model: model::Arguments,
    /// The chat platform of the first bot, or `none`
    #[arg(long)]
    platform: Option<String>,
    #[command(flatten)]
    bot: bot::Arguments,
    /// The owner: PLATFORM:ID, a pairing code, or `first` for whoever next writes to the bot in private
    #[arg(long, value_name = "WHO")]
    owner: Option<String>,
    #[command(flatten)]
    room: RoomArguments,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let mut dialog = Dialog::new(cli);
    let (mut template, mut language) =
        (arguments.template.clone(), arguments.language.as_deref().and_then(Language::of_tag));
    dialog.language = language.unwrap_or(dialog.language);
    if !arguments.bot.tokens.is_empty() && arguments.platform.as_deref().is_none_or(|name| name == NO_PLATFORM) {
        return Err(Failure::cannot(say!(dialog.language, "token-needs-platform")));
    }
    dialog.greet();
    // A new home gets its template before the first start, so that no other team's files are left in it.
    let is_new = !cli.home().config_file().exists();
    if is_new {
        services::is_any_running(cli, &dialog).await?;
        ask_for_team(&mut dialog, true, &mut template, &mut language).await?;
        init::prepare(cli.home(), template.as_deref())?;
    }
    let mut services = Services::ensure(cli, &dialog).await?;
    let exit = services.unless_failed(steps(&arguments, (template, language), is_new, &mut dialog, cli).await).await?;
    services.hand_over(&dialog).await?;
    Ok(exit)
}

/// `is_new` says that the home was made just now, and so the person has chosen its team.
async fn steps(
    arguments: &Arguments,
    (mut template, mut language): (Option<String>, Option<Language>),
    is_new: bool,
    dialog: &mut Dialog,
    cli: &Cli,
) -> Outcome {
    let mut setup = dialog.setup(cli)?;
    let progress = setup.progress().await?;
    if !is_new && !progress.is_done(Step::Team) {
        ask_for_team(dialog, progress.can_choose_template, &mut template, &mut language).await?;
        setup.language = dialog.language;
    }
    setup.choose_team(template.as_deref(), language).await?;

    model::step(&arguments.model, &setup, dialog).await?;
    let wants_bot = arguments.platform.as_deref() != Some(NO_PLATFORM)
        && bot::step(arguments.platform.as_deref(), &arguments.bot, &setup, dialog).await?;
    if wants_bot || arguments.owner.is_some() || arguments.room.is_given() {
        people::owner(arguments.owner.as_deref(), &setup, dialog).await?;
        let platform = arguments.platform.as_deref().map(guildhall_config::Descriptor::own_name);
        people::room_step(&arguments.room, platform, &setup, dialog).await?;
    }
    conclude(&setup.progress().await?, &setup, dialog, cli)
}

async fn ask_for_team(
    dialog: &mut Dialog,
    can_choose_template: bool,
    template: &mut Option<String>,
    language: &mut Option<Language>,
) -> Result<(), Failure> {
    if !dialog.is_interactive {
        return Ok(());
    }
    if language.is_none() {
        let names = Language::ALL.map(|it| (it.tag().to_owned(), say!(it, "language-name")));
        let chosen = dialog.choose(&say!(dialog.language, "ask-language"), &names, dialog.language.tag()).await?;
        *language = Language::of_tag(&chosen);
        dialog.language = language.unwrap_or_default();
    }
    if template.is_none() && can_choose_template {
        let all: Vec<_> = Template::all().map(|it| (it.name.to_owned(), it.summary(dialog.language))).collect();
        dialog.heading(Step::Team);
        *template = Some(dialog.choose(&say!(dialog.language, "ask-template"), &all, templates::DEFAULT).await?);
    }
    Ok(())
}

/// Says what is left. It is a finding only if nothing can answer.
fn conclude(progress: &Progress, setup: &Setup, dialog: &Dialog, cli: &Cli) -> Outcome {
    let (language, command) = (dialog.language, dialog.command);
    let can_answer = !progress.gaps.iter().any(Gap::stops_answers);
    let next = progress.steps().find(|&step| step != Step::Team && !progress.is_done(step));
    if cli.json {
        let gaps: Vec<_> = progress.gaps.iter().map(|gap| gap.describe(Language::En)).collect();
        let owners = &progress.config.owners;
        output::json(&json!({ "canAnswer": can_answer, "next": next.map(Step::name), "gaps": gaps, "owners": owners }));
        return Ok(Exit::fine_if(can_answer));
    }
    dialog.tell("");
    progress.gaps.iter().for_each(|gap| dialog.tell(gap.describe(language)));
    dialog.tell(match next {
        None => say!(language, "setup-done"),
        Some(Step::Model) if progress.wanted_provider().is_some() => say!(language, "next-stranded", command = command),
        Some(Step::Team | Step::Model) => say!(language, "next-model", command = command),
        Some(Step::Bot) => say!(language, "next-bot", command = command),
        Some(Step::Owner) => say!(language, "next-owner", command = command),
        Some(Step::Room) => say!(language, "next-room", command = command),
    });
    progress.sequel(language).inspect(|sequel| dialog.tell(sequel));
    // The link signs its holder in, so it is kept out of a script's log.
    if can_answer && dialog.is_interactive {
        let base = format!("http://{}", http_address(&setup.env).replace("0.0.0.0:", "127.0.0.1:"));
        let link = sign_in_link(&base, &Credentials::from_env(&setup.env)?.operator);
        dialog.tell(say!(language, "setup-ways", command = command, link = link));
    }
    Ok(Exit::fine_if(can_answer))
}
