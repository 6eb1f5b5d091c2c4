//! The bot accounts of the newest config. Every gateway knows them all; one holds each.

mod keeper;
mod lease;
mod settings;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use guildhall_config::Config;
use guildhall_proto::gateway::{AccountState, AccountStatus};
use guildhall_store::{Queue, Snapshot};
use parking_lot::RwLock;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

pub use self::lease::published_status;
use self::settings::Connection;
pub use self::settings::{Listed, Settings};
use super::Hub;
use super::adapter::{Adapter, Bot, Platform};

#[derive(Default)]
pub struct Accounts {
    enabled: RwLock<Vec<Arc<Account>>>,
    /// Accounts that have posts waiting and are not in the config. Those can never be sent.
    retired: OnceLock<watch::Receiver<Vec<String>>>,
}

pub struct Account {
    pub platform: Platform,
    pub id: String,
    /// Or why there is none, such as a token that is not set.
    pub adapter: Result<Arc<dyn Adapter>, String>,
    pub identity: watch::Sender<Identity>,
    /// As this gateway sees it.
    pub status: watch::Sender<AccountStatus>,
    connection: Result<Connection, String>,
    held: AtomicBool,
}

#[derive(Clone, PartialEq)]
pub enum Identity {
    NotAskedYet,
    Unknown,
    Known(Bot),
}

impl Accounts {
    pub fn enabled(&self) -> Vec<Arc<Account>> {
        self.enabled.read().clone()
    }

    pub fn get(&self, channel: &str, id: &str) -> Option<Arc<Account>> {
        self.enabled().into_iter().find(|account| account.platform.name() == channel && account.id == id)
    }

    /// The outbox partitions that this gateway works on.
    pub fn partitions(&self) -> Vec<String> {
        let held = self.enabled().into_iter().filter(|account| account.held.load(Ordering::Relaxed));
        let retired = self.retired.get().map(|names| names.borrow().clone()).unwrap_or_default();
        let all: BTreeSet<String> = held.map(|account| account.name()).chain(retired).collect();
        all.into_iter().collect()
    }
}

impl Account {
    fn new(settings: &Settings, connection: Result<Connection, String>) -> Self {
        let status = AccountStatus {
            channel: settings.platform.to_string(),
            account_id: settings.id.to_owned(),
            state: AccountState::Connecting.into(),
            change_time: Some(guildhall_proto::now()),
            ..AccountStatus::default()
        };
        Self {
            platform: settings.platform,
            id: settings.id.to_owned(),
            adapter: connection.as_ref().map_err(String::clone).and_then(Connection::adapter),
            identity: watch::Sender::new(Identity::NotAskedYet),
            status: watch::Sender::new(status),
            connection,
            held: AtomicBool::new(false),
        }
    }

    pub fn name(&self) -> String {
        format!("{}:{}", self.platform, self.id)
    }

    pub fn bot(&self) -> Option<Bot> {
        match &*self.identity.borrow() {
            Identity::Known(bot) => Some(bot.clone()),
            Identity::NotAskedYet | Identity::Unknown => None,
        }
    }

    /// Records how the connection stands, and logs a change.
    pub fn report(&self, state: AccountState, problem: &str) {
        let changed = self.status.send_if_modified(|status| {
            let changed = status.state() != state || status.problem != problem;
            if status.state() != state {
                status.change_time = Some(guildhall_proto::now());
            }
            status.set_state(state);
            problem.clone_into(&mut status.problem);
            changed
        });
        match state {
            AccountState::Connected if changed => info!(account = self.name(), "connected"),
            AccountState::Failing if changed => warn!(account = self.name(), "not connected: {problem}"),
            _ => {}
        }
    }
}

struct Kept {
    account: Arc<Account>,
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// Keeps one task for each enabled account, and replaces only those whose connection a new version changes.
pub(super) async fn follow_config(hub: &Arc<Hub>, shutdown: &CancellationToken) {
    let mut changes = hub.config.changes();
    let names = |config: &Config| Settings::all(config).map(|settings| settings.name()).collect();
    hub.accounts.retired.get_or_init(|| hub.store.strays(Queue::OUTBOX, hub.config.clone(), names));
    let mut kept: Vec<Kept> = Vec::new();
    loop {
        let snapshot = changes.borrow_and_update().clone();
        let accounts = wanted(&hub.accounts, &snapshot);
        *hub.accounts.enabled.write() = accounts.clone();
        let is_wanted = |kept: &Kept| accounts.iter().any(|account| Arc::ptr_eq(account, &kept.account));
        end(kept.extract_if(.., |kept| !is_wanted(kept)).collect()).await;
        for account in accounts {
            if !kept.iter().any(|kept| Arc::ptr_eq(&kept.account, &account)) {
                let stop = CancellationToken::new();
                let task = tokio::spawn(keeper::keep(hub.clone(), account.clone(), stop.clone()));
                kept.push(Kept { account, stop, task });
            }
        }
        if !matches!(shutdown.run_until_cancelled(changes.changed()).await, Some(Ok(()))) {
            return end(kept).await;
        }
    }
}

fn wanted(known: &Accounts, snapshot: &Snapshot) -> Vec<Arc<Account>> {
    let enabled = Settings::all(snapshot.config()).filter(|settings| settings.common.is_enabled());
    let account = |settings: Settings| {
        let connection = settings.connection(&snapshot.env);
        let same = known.get(settings.platform.name(), settings.id).filter(|known| known.connection == connection);
        same.unwrap_or_else(|| Arc::new(Account::new(&settings, connection)))
    };
    enabled.map(account).collect()
}

async fn end(kept: Vec<Kept>) {
    kept.iter().for_each(|kept| kept.stop.cancel());
    for kept in kept {
        kept.task.await.ok();
    }
}
