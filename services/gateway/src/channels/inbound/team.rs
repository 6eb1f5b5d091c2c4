//! Which platform users are our own bots, and which of those are not in a room.

use std::convert::Infallible;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout, timeout_at};

use crate::channels::Shared;
use crate::channels::account::{Account, Identity};
use crate::channels::adapter::{Bot, Team};
use crate::channels::cache::get_or_fetch;

/// How long a message waits to learn something about another account.
const WAIT: Duration = Duration::from_secs(5);

/// Waits for accounts that have only just started, so that the first mention of one is not missed.
pub(super) async fn gather(shared: &Shared, receiver: &Account, bot: &Bot) -> Team {
    let deadline = Instant::now() + WAIT;
    let mut members = vec![(receiver.id.local_id().into(), bot.clone())];
    for account in shared.accounts.enabled() {
        if account.id.platform() == receiver.id.platform() && account.id != receiver.id {
            let mut identity = account.identity.subscribe();
            timeout_at(deadline, identity.wait_for(|identity| *identity != Identity::NotAskedYet)).await.ok();
            members.extend(account.bot().map(|bot| (account.id.local_id().into(), bot)));
        }
    }
    Team(members)
}

/// The other accounts that the platform says are not in a room. If it does not answer, the account counts as present.
pub(super) async fn absent_from(shared: &Shared, receiver: &Account, room: &str) -> Vec<String> {
    let others = shared.accounts.enabled().into_iter();
    let others = others.filter(|account| account.id.platform() == receiver.id.platform() && account.id != receiver.id);
    let lookups = others.map(|account| async move {
        let (sender, bot) = (&account.adapter.as_ref().ok()?.sender, account.bot()?);
        let ask = async { Ok::<_, Infallible>(!matches!(timeout(WAIT, sender.is_in_room(room)).await, Ok(Ok(false)))) };
        let Ok(is_present) = get_or_fetch(&shared.membership, (bot.user, room.to_owned()), ask).await;
        (!is_present).then(|| account.id.local_id().to_owned())
    });
    join_all(lookups).await.into_iter().flatten().collect()
}
