//! Pairing codes that wait for the operator, and the people who were approved. An approval never expires.

use std::time::Duration;

use guildhall_domain::{BotId, PersonId};
use guildhall_proto::router::{Pairing, WaitingPairings};
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError, decode};

/// How long a code can be approved.
pub const CODE_LIFETIME: Duration = Duration::from_secs(60 * 60);

/// The requests that wait on one bot.
#[derive(Debug)]
pub struct PendingPairings {
    key: String,
    as_read: Vec<u8>,
    pub pairings: Vec<Pairing>,
}

impl PendingPairings {
    /// Expired requests are left out.
    pub async fn read(store: &Store, bot: &BotId) -> Result<Self, StoreError> {
        let key = format!("pairing:{bot}");
        let as_read = store.query::<Option<Vec<u8>>>(&Cmd::get(&key)).await?.unwrap_or_default();
        let WaitingPairings { mut pairings } = decode(&as_read)?;
        let now = guildhall_proto::now().seconds;
        pairings.retain(|pairing| pairing.expire_time.is_some_and(|time| time.seconds > now));
        Ok(Self { key, as_read, pairings })
    }

    /// It is a conflict if they have changed since they were read.
    pub fn write(self, commit: &mut Commit) {
        let value = WaitingPairings { pairings: self.pairings }.encode_to_vec();
        commit.expect(&Cmd::get(&self.key), self.as_read);
        commit.write(&Cmd::set_ex(&self.key, value, CODE_LIFETIME.as_secs()));
    }
}

fn approved_key(bot: &BotId) -> String {
    format!("paired:{bot}")
}

pub(super) fn is_approved_command(bot: &BotId, person: &PersonId) -> Cmd {
    Cmd::hexists(approved_key(bot), person.local_id())
}

pub async fn is_approved(store: &Store, bot: &BotId, person: &PersonId) -> Result<bool, StoreError> {
    store.query(&is_approved_command(bot, person)).await
}

pub async fn approved(store: &Store, bot: &BotId) -> Result<Vec<Pairing>, StoreError> {
    store.messages(&Cmd::hvals(approved_key(bot))).await
}

pub fn approve(commit: &mut Commit, bot: &BotId, person: &PersonId, pairing: &Pairing) {
    commit.write(&Cmd::hset(approved_key(bot), person.local_id(), pairing.encode_to_vec()));
}

pub fn revoke(commit: &mut Commit, bot: &BotId, person: &PersonId) {
    commit.write(&Cmd::hdel(approved_key(bot), person.local_id()));
}
