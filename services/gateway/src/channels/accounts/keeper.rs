//! One account's life in one gateway: learn who the bot is, stand by, and listen while the lease is ours.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use guildhall_proto::gateway::AccountState;
use guildhall_store::LEASE_TIME;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::lease::{BotLease, Holder};
use super::{Account, Identity};
use crate::channels::Hub;
use crate::channels::adapter::{Adapter, Bot};
use crate::channels::fault::Backoff;
use crate::channels::inbound::Intake;

const TICK: Duration = Duration::from_secs(1);
/// Keeps a bot that can never connect under Discord's 1,000 logins a day.
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A connection that lasted this long was a good one, and the pauses start again from the shortest.
const STEADY: Duration = Duration::from_secs(60);

pub(super) async fn keep(hub: Arc<Hub>, account: Arc<Account>, stop: CancellationToken) {
    let adapter = match &account.adapter {
        Ok(adapter) => adapter.clone(),
        Err(problem) => {
            account.identity.send_replace(Identity::Unknown);
            return account.report(AccountState::Failing, problem);
        }
    };
    let Some(bot) = stop.run_until_cancelled(identify(&account, &*adapter)).await else { return };
    let lease = BotLease::new(&hub.store, &account, &bot);
    let intake = Intake::new(hub.clone(), account.clone(), adapter.clone(), bot);
    let serve = async {
        loop {
            stand_by(&account, &lease).await;
            account.held.store(true, Ordering::Relaxed);
            tokio::select! {
                () = listen(&account, &*adapter, &intake) => {}
                () = hold(&account, &lease) => warn!(account = account.name(), "lost the lease; standing by"),
            }
            account.held.store(false, Ordering::Relaxed);
            account.report(AccountState::Connecting, "");
        }
    };
    stop.run_until_cancelled(serve).await;
    account.held.store(false, Ordering::Relaxed);
    timeout(TICK, lease.release()).await.ok();
}

async fn identify(account: &Account, adapter: &dyn Adapter) -> Bot {
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        match adapter.identify().await {
            Ok(bot) => {
                account.identity.send_replace(Identity::Known(bot.clone()));
                account.status.send_modify(|status| status.bot_name.clone_from(&bot.name));
                account.report(AccountState::Connecting, "");
                return bot;
            }
            Err(fault) => {
                account.identity.send_replace(Identity::Unknown);
                account.report(AccountState::Failing, &fault.to_string());
                sleep(backoff.after(&fault)).await;
            }
        }
    }
}

async fn stand_by(account: &Account, lease: &BotLease<'_>) {
    loop {
        match lease.claim().await {
            Ok(Holder::Us) => return account.report(AccountState::Connecting, ""),
            Ok(Holder::Peer) => account.report(AccountState::Connecting, ""),
            Ok(Holder::Account(other)) => {
                let problem = format!("it is the same bot as the account `{other}`: give each account its own token");
                account.report(AccountState::Failing, &problem);
            }
            Err(error) => account.report(AccountState::Failing, &error.to_string()),
        }
        sleep(TICK).await;
    }
}

/// Returns once the lease is another's, or may be.
async fn hold(account: &Account, lease: &BotLease<'_>) {
    let mut news = account.status.subscribe();
    let mut lapse = Instant::now() + LEASE_TIME;
    loop {
        timeout(TICK, news.changed()).await.ok();
        let asked = Instant::now();
        match timeout_at(lapse.max(asked + TICK), lease.claim()).await {
            Ok(Ok(Holder::Us)) => lapse = asked + LEASE_TIME,
            Ok(Err(_)) if Instant::now() < lapse => {}
            _ => return,
        }
    }
}

async fn listen(account: &Account, adapter: &dyn Adapter, intake: &Intake) {
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    loop {
        let began = Instant::now();
        let ended = adapter.listen(intake).await;
        if began.elapsed() >= STEADY {
            backoff = Backoff::up_to(LONGEST_PAUSE);
        }
        match ended {
            Ok(()) => sleep(TICK.saturating_sub(began.elapsed())).await,
            Err(fault) => {
                account.report(AccountState::Failing, &fault.to_string());
                sleep(backoff.after(&fault)).await;
            }
        }
    }
}
