//! Receiving by webhook. Any gateway takes a request and queues its messages, and any gateway routes them.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::routing::get;
use guildhall_domain::BotId;
use guildhall_store::gateway::{WEBHOOKS, webhook_payload};
use guildhall_store::{Commit, Job, StoreError, Worker};
use tokio::sync::Semaphore;
use tracing::{error, warn};

use super::Shared;
use super::account::configured_partitions;
use super::adapter::{Adapter, Arrival, Transport, WebhookContent};
use super::inbound::AccountIntake;

const MAX_BODY_BYTES: usize = 1 << 20;
/// Bodies are read before they can be verified, so this bounds the memory that strangers can take.
const REQUESTS_AT_ONCE: usize = 256;
const CONVERSATIONS_AT_ONCE: usize = 1024;

type Refusal = (StatusCode, &'static str);

pub(super) fn routes(shared: Arc<Shared>) -> Router {
    let state = (shared, Arc::new(Semaphore::new(REQUESTS_AT_ONCE)));
    Router::new().route("/platforms/{platform}/{account}", get(accept).post(accept)).with_state(state)
}

/// Answers 200 only once every message of the request is stored. A platform sends it again after any other answer.
async fn accept(
    State((shared, slots)): State<(Arc<Shared>, Arc<Semaphore>)>,
    Path((platform, account)): Path<(String, String)>,
    request: Request,
) -> Result<String, Refusal> {
    let id = BotId::new(&platform, &account);
    let Some(Ok(Adapter { transport: Transport::Webhook(webhook), .. })) =
        shared.accounts.get(&id).map(|account| account.adapter.clone())
    else {
        return Err((StatusCode::NOT_FOUND, "no enabled account takes a webhook at this address"));
    };
    let busy = (StatusCode::SERVICE_UNAVAILABLE, "the request was not stored; send it again");
    let _slot = slots.try_acquire().map_err(|_| busy)?;
    let (head, body) = request.into_parts();
    let unread = (StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 1 MiB, or came too slowly");
    let body = to_bytes(body, MAX_BODY_BYTES).await.map_err(|_| unread)?;
    let forged = (StatusCode::UNAUTHORIZED, "the request does not prove that the platform sent it");
    let WebhookContent { arrivals, response } = webhook.verify(&Request::from_parts(head, &*body)).ok_or(forged)?;

    let mut commit = Commit::new();
    for Arrival { conversation, payload } in arrivals {
        commit.queue_webhook_payload(&id, &conversation, payload);
    }
    commit.run(&shared.store).await.map_err(|error| {
        warn!(account = id.as_str(), "a webhook request was not stored: {error}");
        busy
    })?;
    Ok(response)
}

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
    match webhook_payload(&job) {
        Err(error) => error!("a message that came by webhook is skipped: {error}"),
        Ok((id, _)) if job.kills_its_worker() => {
            error!(account = id.as_str(), "a message that stops gateways is skipped")
        }
        Ok((id, payload)) => match intake(&shared, &id) {
            Some(intake) => drop(intake.read(&payload).await),
            // The account is restarting. The job is handed out again when its lease lapses.
            None if shared.config.current().config().channels.account(id.platform(), id.local_id()).is_some() => {
                return Ok(());
            }
            None => warn!(account = id.as_str(), "a message is skipped, because its account has left the config"),
        },
    }
    Commit::new().finish(&job).run(&shared.store).await
}

fn intake(shared: &Arc<Shared>, id: &BotId) -> Option<AccountIntake> {
    let account = shared.accounts.get(id)?;
    let (receiver, bot) = (account.adapter.as_ref().ok()?.receiver.clone(), account.bot()?);
    Some(AccountIntake { shared: shared.clone(), account, receiver, bot })
}
