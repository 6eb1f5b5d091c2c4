//! Receiving by webhook. Any gateway takes a request and queues its messages, and any gateway routes them.

mod requests;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::BotId;
use guildhall_store::gateway::{PrivateChat, WEBHOOKS, webhook_payload};
use guildhall_store::{Commit, Job, StoreError, Worker};
use tokio::time::{Instant, sleep};
use tracing::{error, warn};

pub(super) use self::requests::routes;
use super::Shared;
use super::account::configured_partitions;
use super::inbound::AccountIntake;

const CONVERSATIONS_AT_ONCE: usize = 1024;
/// How long the next piece of an album is waited for. Each piece comes in a request of its own.
const PIECE_WAIT: Duration = Duration::from_millis(1500);
const PIECE_POLL: Duration = Duration::from_millis(100);
/// Further pieces make a message of their own.
const MAX_PIECES: usize = 20;

/// Routes the queued messages until shutdown. It does nothing until an account uses a webhook.
pub(super) async fn run(shared: &Arc<Shared>) {
    let mut accounts = shared.accounts.0.subscribe();
    let needed = async { accounts.wait_for(|all| all.iter().any(|account| account.uses_webhook())).await.is_ok() };
    if shared.shutdown.run_until_cancelled(needed).await != Some(true) {
        return;
    }
    let removed = shared.store.orphaned_partitions(WEBHOOKS, shared.config.clone(), configured_partitions);
    let (for_partitions, for_jobs) = (shared.clone(), shared.clone());
    let partitions = move || for_partitions.accounts.partitions(|account| account.uses_webhook(), &removed.borrow());
    let handler = move |job| work(for_jobs.clone(), job);
    let worker = Worker::new(shared.store.clone(), WEBHOOKS, CONVERSATIONS_AT_ONCE, partitions, handler);
    worker.run(shared.shutdown.clone()).await;
}

async fn work(shared: Arc<Shared>, job: Job) -> Result<(), StoreError> {
    let mut entries = 1;
    match webhook_payload(&job) {
        Err(error) => error!("a message that came by webhook is skipped: {error}"),
        Ok((id, _)) if job.kills_its_worker() => {
            error!(account = id.as_str(), "a message that stops gateways is skipped")
        }
        Ok((id, payload)) => match intake(&shared, &id) {
            Some(intake) => entries = read(&intake, &job, payload).await?,
            // The account is restarting. The job is handed out again when its lease lapses.
            None if shared.config.current().config().channels.account(id.platform(), id.local_id()).is_some() => {
                return Ok(());
            }
            None => warn!(account = id.as_str(), "a message is skipped, because its account has left the config"),
        },
    }
    Commit::new().finish_entries(&job, entries).run(&shared.store).await
}

/// Reads a job's message with its further pieces, and says how many entries those were.
async fn read(intake: &AccountIntake, job: &Job, first: String) -> Result<usize, StoreError> {
    let (store, receiver) = (&intake.shared.store, &intake.receiver);
    // The posts that have waited for this person go before the answer to them.
    store.release_posts(&PrivateChat::new(&intake.account.id, job.lane.name())).await?;

    let mut last: Arc<str> = first.into();
    let (mut pieces, mut deadline) = (vec![last.clone()], Instant::now() + PIECE_WAIT);
    while receiver.awaits_more(&last) && pieces.len() < MAX_PIECES {
        match store.webhook_payload_at(&job.lane, pieces.len()).await? {
            Some(next) if receiver.continues(&last, &next) => {
                (last, deadline) = (next.into(), Instant::now() + PIECE_WAIT);
                pieces.push(last.clone());
            }
            None if Instant::now() < deadline => sleep(PIECE_POLL).await,
            _ => break,
        }
    }
    match pieces.as_slice() {
        [whole] => drop(intake.read(whole).await),
        pieces => intake.read_together(pieces).await,
    }
    Ok(pieces.len())
}

fn intake(shared: &Arc<Shared>, id: &BotId) -> Option<AccountIntake> {
    let account = shared.accounts.get(id)?;
    let (receiver, bot) = (account.adapter.as_ref().ok()?.receiver.clone(), account.bot()?);
    Some(AccountIntake { shared: shared.clone(), account, receiver, bot })
}
