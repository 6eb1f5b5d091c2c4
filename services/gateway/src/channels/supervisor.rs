//! Runs a task for each enabled account. The task learns who the bot is, and listens while it holds the bot's lease.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_config::platforms::bridge;
use guildhall_proto::gateway::{AccountState, AccountStatus};
use guildhall_store::gateway::{BotLease, Holder};
use guildhall_store::{LEASE_TIME, RetryPolicy, Snapshot, StoreError};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tracing::warn;

use super::Shared;
use super::account::{self, Account, Identity};
use super::adapter::{Bot, ChatPlatform, Listener, MessageSender, Port, Transport};
use super::error::PlatformError;
use super::inbound::{AccountIntake, SocketInbox};

const TICK: Duration = Duration::from_secs(1);
/// The longest pause keeps a bot that can never connect under a platform's limit of 1,000 logins a day.
const RECONNECT: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(120));
/// After a connection that lasted this long, the pauses start again from the shortest.
const STEADY: Duration = Duration::from_secs(60);
const NO_BRIDGE: &str =
    "no bridge has attached a bot for it: start the bridge, and check that it has a bot for this account's id";

static HOLDER: LazyLock<String> = LazyLock::new(|| {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "localhost".to_owned());
    format!("{host}:{}", std::process::id())
});

struct Running {
    account: Arc<Account>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// Runs until shutdown. A new config version restarts only the accounts whose connection it changes.
pub(super) async fn follow_config(shared: &Arc<Shared>, platforms: &[&'static ChatPlatform]) {
    let mut changes = shared.config.changes();
    let mut running: Vec<Running> = Vec::new();
    loop {
        let snapshot = changes.borrow_and_update().clone();
        let accounts = enabled_accounts(shared, platforms, &snapshot);
        shared.accounts.0.send_replace(accounts.clone());
        let is_wanted = |running: &Running| accounts.iter().any(|account| Arc::ptr_eq(account, &running.account));
        stop_all(running.extract_if(.., |running| !is_wanted(running)).collect()).await;
        for account in accounts {
            if !running.iter().any(|running| Arc::ptr_eq(&running.account, &account)) {
                let stop = CancellationToken::new();
                let task = tokio::spawn(serve(shared.clone(), account.clone(), stop.clone()));
                running.push(Running { account, stop, task });
            }
        }
        if !matches!(shared.shutdown.run_until_cancelled(changes.changed()).await, Some(Ok(()))) {
            return stop_all(running).await;
        }
    }
}

fn enabled_accounts(shared: &Shared, platforms: &[&'static ChatPlatform], snapshot: &Snapshot) -> Vec<Arc<Account>> {
    let config = snapshot.config();
    let account = |settings: &BotAccount| {
        let name = if settings.platform.is_bridged() { bridge::DESCRIPTOR.name } else { settings.platform.name };
        let platform = platforms.iter().find(|platform| platform.name == name)?;
        let (id, connection) = (settings.bot_id(), account::connection(config, settings, &snapshot.env));
        let unchanged = shared.accounts.get(&id).filter(|known| known.connection == connection);
        Some(unchanged.unwrap_or_else(|| Arc::new(Account::new(platform, id, connection))))
    };
    config.channels.accounts().iter().filter(|settings| settings.common.is_enabled()).filter_map(account).collect()
}

async fn stop_all(running: Vec<Running>) {
    running.iter().for_each(|running| running.stop.cancel());
    for running in running {
        running.task.await.ok();
    }
}

pub(super) async fn serve(shared: Arc<Shared>, account: Arc<Account>, stop: CancellationToken) {
    let adapter = match &account.adapter {
        Ok(adapter) => adapter,
        Err(problem) => {
            account.identity.send_replace(Identity::Unknown);
            return account.report(AccountState::Failing, problem);
        }
    };
    let intake = |bot: Bot| AccountIntake {
        shared: shared.clone(),
        account: account.clone(),
        receiver: adapter.receiver.clone(),
        bot,
    };
    if let Transport::Bridge(port) = &adapter.transport {
        return serve_bridges(&account, port, intake, &stop).await;
    }
    let Some(bot) = stop.run_until_cancelled(identify(&account, &*adapter.sender)).await else { return };
    let Transport::Socket(listener) = &adapter.transport else {
        account.set_served(true);
        account.report(AccountState::Connected, "");
        if let Some(webhook) = account.webhook()
            && let Some(Err(error)) = stop.run_until_cancelled(webhook.offer_menu()).await
        {
            warn!(account = account.id.as_str(), "the command menu was not set: {error}");
        }
        return;
    };
    take_turns(&**listener, &intake(bot), stop.cancelled()).await;
}

/// Only a gateway that has the bridge's stream can serve the account, so only such a one asks for the lease.
async fn serve_bridges(
    account: &Account,
    port: &Port,
    intake: impl Fn(Bot) -> AccountIntake,
    stop: &CancellationToken,
) {
    if account.bot().is_none() {
        account.identity.send_replace(Identity::Unknown);
    }
    while !stop.is_cancelled() {
        if port.attached().is_err() {
            account.report(AccountState::Failing, NO_BRIDGE);
        }
        let Some(bridged) = stop.run_until_cancelled(port.until_attached()).await else { return };
        let link = &bridged.link;
        let until_gone = async {
            if stop.run_until_cancelled(link.ended()).await.is_none() {
                link.drain().await;
                link.end(Status::unavailable("the gateway is stopping, or restarting an account; attach again"));
            }
        };
        take_turns(&*bridged, &intake(bridged.bot.clone()), until_gone).await;
    }
}

/// Listens whenever this gateway holds the bot's lease, until `end`.
async fn take_turns(listener: &dyn Listener, intake: &AccountIntake, end: impl Future<Output = ()>) {
    let account = &*intake.account;
    let lease = BotLease::new(intake.shared.store.clone(), account.id.clone(), &intake.bot.user);
    let turns = async {
        loop {
            stand_by(account, &lease).await;
            account.set_served(true);
            tokio::select! {
                () = listen(listener, intake, &lease) => {}
                () = hold(account, &lease) => warn!(account = account.id.as_str(), "lost the lease; standing by"),
            }
            account.set_served(false);
            account.report(AccountState::Connecting, "");
        }
    };
    tokio::select! {
        biased;
        () = end => {}
        () = turns => {}
    }
    account.set_served(false);
    // If this fails, the lease lapses by itself.
    timeout(TICK, lease.release()).await.ok();
}

async fn identify(account: &Account, sender: &dyn MessageSender) -> Bot {
    let mut backoff = RECONNECT.backoff();
    loop {
        match sender.identify().await {
            Ok(bot) => {
                account.identify(&bot);
                account.report(AccountState::Connecting, "");
                return bot;
            }
            Err(error) => {
                account.identity.send_replace(Identity::Unknown);
                account.report(AccountState::Failing, &error.detail);
                sleep(backoff.after(error.kind).unwrap_or(TICK)).await;
            }
        }
    }
}

async fn claim(account: &Account, lease: &BotLease) -> Result<Holder, StoreError> {
    let status = AccountStatus { holder: HOLDER.clone(), ..account.status.borrow().clone() };
    lease.claim(&status).await
}

async fn stand_by(account: &Account, lease: &BotLease) {
    loop {
        match claim(account, lease).await {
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

/// Renews the lease, and returns once another gateway has it or may have it.
async fn hold(account: &Account, lease: &BotLease) {
    let mut changes = account.status.subscribe();
    let mut lapse = Instant::now() + LEASE_TIME;
    loop {
        timeout(TICK, changes.changed()).await.ok();
        let asked = Instant::now();
        match timeout_at(lapse.max(asked + TICK), claim(account, lease)).await {
            Ok(Ok(Holder::Us)) => lapse = asked + LEASE_TIME,
            Ok(Err(_)) if Instant::now() < lapse => {}
            _ => return,
        }
    }
}

/// The inbox outlasts each connection, so that a new connection does not start a download again.
async fn listen(listener: &dyn Listener, intake: &AccountIntake, lease: &BotLease) {
    let report = |error: &PlatformError| intake.account.report(AccountState::Failing, &error.detail);
    let open = || async { SocketInbox::open(intake.clone(), lease.clone()).await.inspect_err(report) };
    let Ok(inbox) = RECONNECT.run(open).await else { return };
    let mut backoff = RECONNECT.backoff();
    loop {
        let began = Instant::now();
        let ended = listener.listen(&inbox).await;
        if began.elapsed() >= STEADY {
            backoff = RECONNECT.backoff();
        }
        match ended.inspect_err(report) {
            Ok(()) => sleep(TICK.saturating_sub(began.elapsed())).await,
            Err(error) => sleep(backoff.after(error.kind).unwrap_or(TICK)).await,
        }
    }
}
