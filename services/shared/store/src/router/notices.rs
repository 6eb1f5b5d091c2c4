//! Which notices have been sent, and through which bot each owner can be reached.

use std::collections::HashMap;

use guildhall_domain::{AccountId, DeliveryId, PersonId};
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

const OWNER_ACCOUNTS: &str = "owner-accounts";

fn sent_key(notice: &DeliveryId) -> String {
    format!("notice-sent:{notice}")
}

pub async fn was_sent(store: &Store, notice: &DeliveryId) -> Result<bool, StoreError> {
    store.query(&Cmd::exists(sent_key(notice))).await
}

pub fn mark_sent(commit: &mut Commit, notice: &DeliveryId) {
    commit.write(&Cmd::set_ex(sent_key(notice), 1, RETENTION.as_secs()));
}

/// Notes the bot that an owner last wrote to in private. On some platforms, no other bot may write to them.
pub fn set_owner_account(commit: &mut Commit, owner: &PersonId, account: &AccountId) {
    commit.write(&Cmd::hset(OWNER_ACCOUNTS, owner.as_str(), account.as_str()));
}

pub(crate) fn remove_owner_account(commit: &mut Commit, owner: &PersonId) {
    commit.write(&Cmd::hdel(OWNER_ACCOUNTS, owner.as_str()));
}

pub async fn owner_accounts(store: &Store) -> Result<HashMap<PersonId, AccountId>, StoreError> {
    let accounts: HashMap<String, String> = store.query(&Cmd::hgetall(OWNER_ACCOUNTS)).await?;
    Ok(accounts.into_iter().map(|(owner, account)| (owner.into(), account.into())).collect())
}
