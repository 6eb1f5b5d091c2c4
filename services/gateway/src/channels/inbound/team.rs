//! Which platform users are our own bots, and which of those are not in a room.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout, timeout_at};

use crate::channels::accounts::{Account, Accounts, Identity};
use crate::channels::adapter::Bot;
use crate::channels::cache::Cache;

/// How long a message waits to learn something about another account.
const WAIT: Duration = Duration::from_secs(5);

/// Our bots on one platform, the receiving one first.
pub struct Team(Vec<(Arc<Account>, Bot)>);

impl Team {
    /// Waits for accounts that have only just started, so that the first mention of one is not missed.
    pub(super) async fn gather(accounts: &Accounts, receiver: &Arc<Account>, bot: &Bot) -> Self {
        let deadline = Instant::now() + WAIT;
        let mut members = vec![(receiver.clone(), bot.clone())];
        for account in accounts.enabled() {
            if account.platform == receiver.platform && account.id != receiver.id {
                let mut identity = account.identity.subscribe();
                timeout_at(deadline, identity.wait_for(|identity| *identity != Identity::NotAskedYet)).await.ok();
                members.extend(account.bot().map(|bot| (account, bot)));
            }
        }
        Self(members)
    }

    /// Each account's id, and its bot.
    pub fn members(&self) -> impl Iterator<Item = (&str, &Bot)> {
        self.0.iter().map(|(account, bot)| (account.id.as_str(), bot))
    }

    /// The account whose bot this user is.
    pub fn account_of(&self, user_id: impl ToString) -> Option<String> {
        let user_id = user_id.to_string();
        self.members().find(|(_, bot)| bot.user_id == user_id).map(|(account, _)| account.to_owned())
    }

    /// The accounts that the platform says are not in a room. One that it can't speak for counts as present.
    pub(super) async fn absent_from(&self, room: &str, known: &Cache<(String, String), bool>) -> Vec<String> {
        let asks = self.0.iter().skip(1).map(|(account, bot)| async move {
            let adapter = account.adapter.as_ref().ok()?;
            let ask = async { Ok(!matches!(timeout(WAIT, adapter.is_in_room(bot, room)).await, Ok(Ok(false)))) };
            let present = known.or_fetch((account.id.clone(), room.to_owned()), ask).await.ok()?;
            (!present).then(|| account.id.clone())
        });
        join_all(asks).await.into_iter().flatten().collect()
    }
}
