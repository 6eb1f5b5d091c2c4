//! One listener for each bot, and the backlog that the listener leaves for its successor.

use std::collections::HashMap;

use guildhall_domain::{AccountId, BotId, PersonId};
use guildhall_proto::gateway::AccountStatus;
use prost::Message;
use redis::Cmd;

use crate::{Commit, LEASE_TIME, RETENTION, Store, StoreError};

fn status_key(account: &BotId) -> String {
    format!("channel:status:{account}")
}

impl Store {
    /// What the account's holder last said of it. There is nothing while no gateway holds it.
    pub async fn account_status(&self, account: &BotId) -> Result<Option<AccountStatus>, StoreError> {
        self.message(&Cmd::get(status_key(account))).await
    }
}

/// The right to listen for a bot. It is named after the bot, not the account, so one token is never used twice.
#[derive(Clone)]
pub struct BotLease {
    store: Store,
    account: BotId,
    key: String,
    /// A hash of payloads. Each field is `<position> <conversation>`.
    backlog_key: String,
    /// `<unique> <account id>`.
    owner: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Holder {
    Us,
    /// Another gateway, for the same account.
    Peer,
    /// Another account that has the same token.
    Account(AccountId),
}

/// A message that the platform will not send again, and that the router does not have yet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BacklogEntry {
    /// It rises in the order of arrival.
    pub position: u64,
    pub conversation: String,
    /// Only the platform's adapter can read it.
    pub payload: String,
}

impl BacklogEntry {
    fn field(&self) -> String {
        format!("{} {}", self.position, self.conversation)
    }
}

impl BotLease {
    pub fn new(store: Store, account: BotId, bot_user: &PersonId) -> Self {
        let owner = format!("{} {}", uuid::Uuid::new_v4(), account.local_id());
        let (key, backlog_key) = (format!("channel:lease:{bot_user}"), format!("channel:backlog:{bot_user}"));
        Self { store, account, key, backlog_key, owner }
    }

    /// Takes the lease if it is free, or renews it, and publishes the account's status with it.
    pub async fn claim(&self, status: &AccountStatus) -> Result<Holder, StoreError> {
        let owner = self.store.query::<Option<String>>(&Cmd::get(&self.key)).await?.unwrap_or_default();
        match owner.split_once(' ') {
            Some((_, account)) if account != self.account.local_id() => return Ok(Holder::Account(account.into())),
            Some(_) if owner != self.owner => return Ok(Holder::Peer),
            _ => {}
        }
        let mut commit = Commit::new();
        commit
            .expect(&Cmd::get(&self.key), owner)
            .write(&Cmd::set_ex(&self.key, &self.owner, LEASE_TIME.as_secs()))
            .write(&Cmd::set_ex(status_key(&self.account), status.encode_to_vec(), LEASE_TIME.as_secs()));
        Ok(if commit.run_unless_done(&self.store).await? { Holder::Us } else { Holder::Peer })
    }

    /// Lets a standby take over at once.
    pub async fn release(&self) -> Result<(), StoreError> {
        let mut commit = self.while_held();
        commit.delete(&self.key).delete(&status_key(&self.account));
        commit.run_unless_done(&self.store).await.map(drop)
    }

    /// Only the holder may add: a successor reads the backlog once, and would miss a later entry.
    pub async fn add_to_backlog(&self, entry: &BacklogEntry) -> Result<(), StoreError> {
        let mut commit = self.while_held();
        commit.write(&Cmd::hset(&self.backlog_key, entry.field(), &entry.payload)).expire(&self.backlog_key, RETENTION);
        commit.run(&self.store).await
    }

    pub async fn remove_from_backlog(&self, entry: &BacklogEntry) -> Result<(), StoreError> {
        self.store.query(&Cmd::hdel(&self.backlog_key, entry.field())).await
    }

    /// In the order of arrival.
    pub async fn backlog(&self) -> Result<Vec<BacklogEntry>, StoreError> {
        let fields: HashMap<String, String> = self.store.query(&Cmd::hgetall(&self.backlog_key)).await?;
        let entry = |(field, payload): (String, String)| {
            let (position, conversation) = field.split_once(' ')?;
            Some(BacklogEntry { position: position.parse().ok()?, conversation: conversation.to_owned(), payload })
        };
        let mut entries: Vec<BacklogEntry> = fields.into_iter().filter_map(entry).collect();
        entries.sort();
        Ok(entries)
    }

    fn while_held(&self) -> Commit {
        let mut commit = Commit::new();
        commit.expect(&Cmd::get(&self.key), &self.owner);
        commit
    }
}
