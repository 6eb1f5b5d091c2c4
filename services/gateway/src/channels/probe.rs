//! Asks a platform whether an account has all that it needs.

use std::time::Duration;

use guildhall_proto::gateway::{AccountState, AccountStatus, ProbeCheck};
use tokio::time::timeout;

use super::accounts::{Account, Settings};
use super::adapter::check;
use super::fault::Fault;

/// Within a caller's default deadline.
const TIME: Duration = Duration::from_secs(25);

pub async fn run(account: &Account, settings: &Settings<'_>, status: &AccountStatus) -> Vec<ProbeCheck> {
    let mut checks = Vec::new();
    let asked = timeout(TIME, ask(account, settings, &mut checks)).await;
    if let Err(fault) = asked.unwrap_or_else(|_| Err(Fault::Unconfirmed("the platform is too slow to answer".into()))) {
        let name = if checks.is_empty() && fault.is_refusal() { "token" } else { "platform" };
        checks.push(check(name, false, "", fault.to_string()));
    }
    let problem = if status.problem.is_empty() { "no gateway has connected it yet" } else { &status.problem };
    let connected = status.state() == AccountState::Connected;
    checks.push(check("connection", connected, format!("held by {}", status.holder), problem));
    checks
}

async fn ask(account: &Account, settings: &Settings<'_>, checks: &mut Vec<ProbeCheck>) -> Result<(), Fault> {
    let adapter = account.adapter.as_ref().map_err(Fault::refused)?;
    let bot = adapter.identify().await?;
    checks.push(check("token", true, format!("it belongs to {} ({})", bot.name, bot.user_id), ""));
    checks.extend(adapter.probe(&settings.listed).await?);
    for room in settings.listed.rooms.iter().filter(|room| *room != "*") {
        let absent =
            format!("{} can't see {room}: add the bot to it, or correct the id in {}", bot.name, settings.path);
        checks.push(check("room", adapter.is_in_room(&bot, room).await?, format!("it is in {room}"), absent));
    }
    Ok(())
}
