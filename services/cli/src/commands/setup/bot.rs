//! Asking for a platform and a bot's tokens.

use clap::Args;
use guildhall_config::{Config, Descriptor, PLATFORMS};
use guildhall_setup::{AddedBot, NewBot, Setup, Step, guide, token_variables};
use guildhall_text::say;

use super::NO_PLATFORM;
use super::dialog::Dialog;
use crate::{Failure, progress};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The bot's token. Where a platform has several, give them in the order of its guide [default: their usual variables]
    #[arg(long = "token", value_name = "TOKEN")]
    pub tokens: Vec<String>,
    /// The platform's API address, for a proxy or a test server
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
}

impl Arguments {
    pub fn answers(&self, platform: &str) -> NewBot {
        let (tokens, api_url) = (self.tokens.clone(), self.api_url.clone().unwrap_or_default());
        NewBot { platform: platform.to_owned(), tokens, api_url, ..NewBot::default() }
    }
}

/// Returns whether the team has a bot.
pub async fn step(platform: Option<&str>, flags: &Arguments, setup: &Setup, dialog: &Dialog) -> Result<bool, Failure> {
    let (language, progress) = (dialog.language, setup.progress().await?);
    let is_done = |platform: &str| {
        let platform = Descriptor::own_name(platform);
        let mut variables = Descriptor::of(platform).into_iter().flat_map(|platform| platform.all_tokens());
        let has_news = !flags.tokens.is_empty() || variables.any(|(_, name)| setup.env.of_process(name).is_some());
        !has_news && progress.bots.iter().any(|bot| bot.channel == platform)
    };
    let platform = match platform {
        Some(platform) if is_done(platform) => None,
        Some(platform) => Some(platform.to_owned()),
        None if progress.bots.is_empty() && dialog.is_interactive => {
            dialog.heading(Step::Bot);
            let platforms =
                PLATFORMS.iter().flat_map(|it| it.brands()).map(|(name, _)| (name.to_owned(), String::new()));
            let options: Vec<_> =
                platforms.chain([(NO_PLATFORM.to_owned(), say!(language, "platform-none"))]).collect();
            Some(dialog.choose(&say!(language, "ask-platform"), &options, "").await?).filter(|it| it != NO_PLATFORM)
        }
        None => None,
    };
    if let Some(platform) = platform {
        add(flags.answers(&platform), setup, dialog).await?;
    }
    // An imported team has bots whose tokens may not have come with it.
    for bot in setup.progress().await?.failing_bots() {
        dialog.tell(say!(
            language,
            "bot-fails",
            platform = bot.channel,
            account = bot.account_id,
            problem = bot.problem
        ));
        if dialog.is_interactive && dialog.confirm(&say!(language, "ask-new-token"), true).await? {
            let account = bot.account_id.clone();
            add(NewBot { account, tokens: Vec::new(), ..flags.answers(&bot.channel) }, setup, dialog).await?;
        }
    }
    Ok(setup.progress().await?.bots.iter().any(|bot| bot.problem.is_empty()))
}

/// Asks for the tokens that are missing, and again after a refusal.
pub async fn add(mut answers: NewBot, setup: &Setup, dialog: &Dialog) -> Result<AddedBot, Failure> {
    let (language, config) = (dialog.language, setup.progress().await?.config);
    let unknown = || Failure::refused(say!(language, "platform-unknown", names = Descriptor::names()));
    let platform = Descriptor::of(Descriptor::own_name(&answers.platform.to_lowercase())).ok_or_else(unknown)?;
    if answers.tokens.is_empty() && dialog.is_interactive {
        dialog.tell(format!(
            "\n{}\n{}",
            say!(language, "make-a-bot", platform = platform.title),
            guide(platform, language)
        ));
    }
    loop {
        fill_tokens(&mut answers, platform, &config, setup, dialog).await?;
        match progress::during(say!(language, "checking-bot"), setup.add_bot(&answers)).await {
            Ok(bot) => {
                dialog.tell(say!(language, "bot-works", bot = bot.name, platform = platform.title));
                if !bot.invite_url.is_empty() {
                    dialog.tell(say!(language, "bot-invite", link = bot.invite_url));
                }
                bot.warnings.iter().for_each(|warning| dialog.tell(say!(language, "warning", text = warning)));
                return Ok(bot);
            }
            // No other token would help an account that is taken.
            Err(status) if status.code() == tonic::Code::AlreadyExists => return Err(status.into()),
            Err(status) => dialog.mendable(status)?,
        }
        // A token is shown only once, and the fault may be a setting of the bot that has been mended since.
        if answers.tokens.iter().any(String::is_empty)
            || dialog.confirm(&say!(language, "ask-other-token"), true).await?
        {
            answers.tokens.clear();
        }
    }
}

async fn fill_tokens(
    answers: &mut NewBot,
    platform: &Descriptor,
    config: &Config,
    setup: &Setup,
    dialog: &Dialog,
) -> Result<(), Failure> {
    let variables = token_variables(config, platform, &answers.account_id(config));
    for ((_, usual), variable) in platform.all_tokens().zip(variables).skip(answers.tokens.len()) {
        let present = setup.env.get(&variable);
        let typed = match &present {
            _ if !dialog.is_interactive => String::new(),
            Some(_) => dialog.ask_secret(&say!(dialog.language, "ask-token-or-keep", variable = variable)).await?,
            None => dialog.ask_secret(usual).await?,
        };
        answers.tokens.push(if typed.is_empty() { present.unwrap_or_default() } else { typed });
    }
    Ok(())
}
