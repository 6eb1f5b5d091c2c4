//! The bot accounts of the newest config, as one gateway sees them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use guildhall_config::{BotAccount, Config, Env, Secret};
use guildhall_domain::BotId;
use guildhall_proto::gateway::{AccountState, AccountStatus};
use tokio::sync::watch;
use tracing::{info, warn};

use super::adapter::{Adapter, Bot, ChatPlatform, Connection, Port, Transport, Webhook};
use super::{commands, http};

/// The accounts that are enabled.
#[derive(Default)]
pub struct Accounts(pub watch::Sender<Vec<Arc<Account>>>);

impl Accounts {
    pub fn enabled(&self) -> Vec<Arc<Account>> {
        self.0.borrow().clone()
    }

    pub fn get(&self, id: &BotId) -> Option<Arc<Account>> {
        self.0.borrow().iter().find(|account| account.id == *id).cloned()
    }

    /// A worker's partitions: the served accounts that pass a test, and accounts that the config has `removed`.
    pub fn partitions(&self, passes: impl Fn(&Account) -> bool, removed: &[String]) -> Vec<String> {
        let served = self.enabled().into_iter().filter(|account| account.is_served() && passes(account));
        let all: BTreeSet<String> = served.map(|account| account.id.to_string()).chain(removed.to_vec()).collect();
        all.into_iter().collect()
    }
}

/// The queue partitions of all the accounts in a config, enabled or not.
pub fn configured_partitions(config: &Config) -> Vec<String> {
    config.channels.accounts().iter().map(|account| account.bot_id().into()).collect()
}

pub struct Account {
    pub platform: &'static ChatPlatform,
    pub id: BotId,
    /// The error says why there is none, such as a token that is not set.
    pub adapter: Result<Adapter, String>,
    pub connection: Result<Connection, String>,
    pub identity: watch::Sender<Identity>,
    pub status: watch::Sender<AccountStatus>,
    is_served: AtomicBool,
}

#[derive(Clone, PartialEq)]
pub enum Identity {
    NotAskedYet,
    Unknown,
    Known(Bot),
}

impl Account {
    pub fn new(platform: &'static ChatPlatform, id: BotId, connection: Result<Connection, String>) -> Self {
        let status =
            AccountStatus { change_time: Some(guildhall_proto::now()), ..status(&id, AccountState::Connecting) };
        let connect = |connection| Ok((platform.connect)(http::client()?, connection));
        Self {
            platform,
            id,
            adapter: connection.as_ref().map_err(String::clone).and_then(connect),
            connection,
            identity: watch::Sender::new(Identity::NotAskedYet),
            status: watch::Sender::new(status),
            is_served: AtomicBool::new(false),
        }
    }

    pub fn bot(&self) -> Option<Bot> {
        match &*self.identity.borrow() {
            Identity::Known(bot) => Some(bot.clone()),
            Identity::NotAskedYet | Identity::Unknown => None,
        }
    }

    /// Records whose account it is.
    pub fn identify(&self, bot: &Bot) {
        self.identity.send_replace(Identity::Known(bot.clone()));
        self.status.send_modify(|status| {
            let Bot { name, chat_url, invite_url, .. } = bot.clone();
            (status.bot_name, status.chat_url, status.invite_url) = (name, chat_url, invite_url);
        });
    }

    /// Where its bridge attaches, if a bridge serves it.
    pub fn port(&self) -> Option<&Port> {
        match &self.adapter {
            Ok(Adapter { transport: Transport::Bridge(port), .. }) => Some(port),
            _ => None,
        }
    }

    /// Whether a post that waits may stay with this gateway. A bridge that went away may come back to another.
    pub fn can_send(&self) -> bool {
        self.port().is_none() || self.is_served()
    }

    pub fn webhook(&self) -> Option<Arc<dyn Webhook>> {
        match &self.adapter {
            Ok(Adapter { transport: Transport::Webhook(webhook), .. }) => Some(webhook.clone()),
            _ => None,
        }
    }

    pub fn uses_webhook(&self) -> bool {
        self.webhook().is_some()
    }

    /// Whether this gateway works on the account's queues: it holds the lease, or the account needs none.
    pub fn is_served(&self) -> bool {
        self.is_served.load(Ordering::Relaxed)
    }

    pub fn set_served(&self, is_served: bool) {
        self.is_served.store(is_served, Ordering::Relaxed);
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
            AccountState::Connected if changed => info!(account = self.id.as_str(), "connected"),
            AccountState::Failing if changed => warn!(account = self.id.as_str(), "not connected: {problem}"),
            _ => {}
        }
    }

    /// Takes back a problem that has passed, unless another has been reported since.
    pub fn clear(&self, problem: &str) {
        if self.status.borrow().problem == problem {
            self.report(AccountState::Connected, "");
        }
    }
}

pub fn status(id: &BotId, state: AccountState) -> AccountStatus {
    let (channel, account_id) = (id.platform().to_owned(), id.local_id().to_owned());
    AccountStatus { channel, account_id, state: state.into(), ..AccountStatus::default() }
}

/// Resolves an account's tokens, or says which one is missing.
pub fn connection(config: &Config, account: &BotAccount, env: &Env) -> Result<Connection, String> {
    let resolve = |((key, _), secret): (&(&str, &str), &Option<Secret>)| match secret {
        Some(secret) => env.resolve(secret).map_err(|error| format!("{}.{key}: {error}", account.path)),
        None => Err(format!("{}.{key} is not set: write \"${{NAME}}\" there, and set NAME in .env", account.path)),
    };
    Ok(Connection {
        tokens: account.platform.all_tokens().zip(&account.tokens).map(resolve).collect::<Result<_, _>>()?,
        api_url: account.common.api_url.as_ref().map(|url| url.trim_end_matches('/').to_owned()),
        options: account.options.clone(),
        menu: commands::menu(config, account),
        language: config.language_for(None),
    })
}
