//! One listener for each bot. The lease is named after the bot, not the account, so one token is never used twice.

use std::sync::LazyLock;

use guildhall_proto::gateway::AccountStatus;
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, LEASE_TIME, Store, StoreError};
use prost::Message;

use super::Account;
use crate::channels::adapter::Bot;

static HOLDER: LazyLock<String> = LazyLock::new(|| {
    let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "localhost".to_owned());
    format!("{host}:{}", std::process::id())
});

fn status_key(account_name: &str) -> String {
    format!("channel:status:{account_name}")
}

/// What the account's holder last said of it. Nothing while no gateway holds it.
pub async fn published_status(store: &Store, account_name: &str) -> Result<Option<AccountStatus>, StoreError> {
    store.message(&Cmd::get(status_key(account_name))).await
}

pub struct BotLease<'a> {
    store: &'a Store,
    account: &'a Account,
    key: String,
    /// `<unique> <account id>`.
    owner: String,
}

pub enum Holder {
    Us,
    /// Another gateway, for the same account.
    Peer,
    /// Another account that has the same token.
    Account(String),
}

impl<'a> BotLease<'a> {
    pub fn new(store: &'a Store, account: &'a Account, bot: &Bot) -> Self {
        let key = format!("channel:lease:{}:{}", account.platform, bot.user_id);
        Self { store, account, key, owner: format!("{} {}", uuid::Uuid::new_v4(), account.id) }
    }

    /// Takes the lease if it is free, or renews it, and publishes the account's status with it.
    pub async fn claim(&self) -> Result<Holder, StoreError> {
        let owner = self.store.query::<Option<String>>(&Cmd::get(&self.key)).await?.unwrap_or_default();
        match owner.split_once(' ') {
            Some((_, account)) if account != self.account.id => return Ok(Holder::Account(account.to_owned())),
            Some(_) if owner != self.owner => return Ok(Holder::Peer),
            _ => {}
        }
        let status = AccountStatus { holder: HOLDER.clone(), ..self.account.status.borrow().clone() };
        let mut commit = Commit::new();
        commit
            .expect(&Cmd::get(&self.key), owner)
            .write(&Cmd::set_ex(&self.key, &self.owner, LEASE_TIME.as_secs()))
            .write(&Cmd::set_ex(status_key(&self.account.name()), status.encode_to_vec(), LEASE_TIME.as_secs()));
        match commit.run(self.store).await {
            Err(StoreError::Conflict { .. }) => Ok(Holder::Peer),
            claimed => claimed.map(|()| Holder::Us),
        }
    }

    /// Lets a standby take over at once. If this fails, the lease lapses by itself.
    pub async fn release(&self) {
        let mut commit = Commit::new();
        commit.expect(&Cmd::get(&self.key), &self.owner);
        commit.write(&Cmd::del(&[self.key.clone(), status_key(&self.account.name())]));
        commit.run(self.store).await.ok();
    }
}
