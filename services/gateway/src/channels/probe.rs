//! Asks a platform whether an account has all that it needs.

use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_proto::gateway::{AccountState, AccountStatus, ProbeCheck};
use tokio::time::timeout;

use super::account::Account;
use super::adapter::{Bot, check};
use super::error::PlatformError;

/// Within a caller's default deadline.
const TIME: Duration = Duration::from_secs(25);

/// Whose tokens an account has, and what the platform says of its settings. It needs no connection.
pub async fn of_settings(account: &Account, settings: &BotAccount) -> (Option<Bot>, Vec<ProbeCheck>) {
    let (mut bot, mut checks) = (None, Vec::new());
    let asked = timeout(TIME, ask(account, settings, &mut bot, &mut checks)).await;
    if let Err(error) = asked.unwrap_or_else(|_| Err(PlatformError::unconfirmed("the platform is too slow to answer")))
    {
        let name = if checks.is_empty() && error.is_refusal() { "token" } else { "platform" };
        checks.push(check(name, false, "", error.to_string()));
    }
    (bot, checks)
}

pub async fn run(account: &Account, settings: &BotAccount, status: &AccountStatus) -> Vec<ProbeCheck> {
    let mut checks = match account.port().is_some_and(|port| port.attached().is_err()) {
        true if status.holder.is_empty() => Vec::new(),
        true => vec![check("bridge", true, "another gateway has it, so its rooms were not checked", "")],
        false => of_settings(account, settings).await.1,
    };
    if checks.iter().all(|check| check.passed) {
        checks.extend(of_webhook(account).await);
    }
    let problem = if status.problem.is_empty() { "no gateway has connected it yet" } else { &status.problem };
    let connected = status.state() == AccountState::Connected;
    let holder = if account.uses_webhook() { "every gateway" } else { &status.holder };
    checks.push(check("connection", connected, format!("held by {holder}"), problem));
    checks
}

/// What a webhook needs, which can be put right only once its account is in the config.
pub async fn of_webhook(account: &Account) -> Vec<ProbeCheck> {
    let Some(webhook) = account.webhook() else { return Vec::new() };
    let too_slow = |_| vec![check("webhook", false, "", "the platform is too slow to answer")];
    timeout(TIME / 2, webhook.probe()).await.unwrap_or_else(too_slow)
}

async fn ask(
    account: &Account,
    settings: &BotAccount,
    bot: &mut Option<Bot>,
    checks: &mut Vec<ProbeCheck>,
) -> Result<(), PlatformError> {
    let sender = &account.adapter.as_ref().map_err(PlatformError::refused)?.sender;
    let bot = bot.insert(sender.identify().await?);
    checks.push(check("token", true, format!("it belongs to {} ({})", bot.name, bot.user_id()), ""));
    checks.extend(sender.probe(settings).await?);
    for room in sender.listed_rooms(settings).into_iter().filter(|room| *room != "*") {
        let absent =
            format!("{} can't see {room}: add the bot to it, or correct the id in {}", bot.name, settings.path);
        checks.push(check("room", sender.is_in_room(room).await?, format!("it is in {room}"), absent));
    }
    Ok(())
}
