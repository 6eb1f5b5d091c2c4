//! Delivers the outbox: in order within a conversation, and conversations side by side.

mod dead_letters;
mod delivery;
mod plan;
mod previews;
mod receipts;
mod settlements;
mod unprompted;
mod window;

use std::sync::Arc;

use guildhall_proto::common::{Delivery, DeliveryStatus, Outbound};
use guildhall_store::{Commit, Job, Queue, StoreError, Worker};
use tracing::{Instrument, error, info_span};

use self::delivery::Attempt;
pub(super) use self::previews::Previews;
use super::Shared;
use super::account::configured_partitions;
use super::error::PlatformError;

const CONVERSATIONS_AT_ONCE: usize = 256;
/// If this many gateways have begun a post and none has finished it, the post is probably what stops them.
const MAX_TAKEOVERS: u64 = 20;

/// Why a delivery did not reach its end.
#[derive(Debug, thiserror::Error)]
enum Stop {
    /// It goes to the dead-letter list.
    #[error("{0}")]
    Dead(String),
    /// It is left for whoever holds the account next.
    #[error("this gateway no longer serves the account")]
    Leaving,
    /// It waits for the person to write.
    #[error("the person has not written lately, and the platform takes no post until they do")]
    WindowClosed,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<PlatformError> for Stop {
    fn from(error: PlatformError) -> Self {
        if error.code == PlatformError::WINDOW_CLOSED { Self::WindowClosed } else { Self::Dead(error.to_string()) }
    }
}

/// Runs until shutdown.
pub(super) async fn run(shared: &Arc<Shared>) {
    // Posts for an account that has left the config are taken too, and become dead letters.
    let removed = shared.store.orphaned_partitions(Queue::OUTBOX, shared.config.clone(), configured_partitions);
    let (for_partitions, for_jobs) = (shared.clone(), shared.clone());
    let partitions = move || for_partitions.accounts.partitions(|_| true, &removed.borrow());
    let handler = move |job| work(for_jobs.clone(), job);
    let worker = Worker::new(shared.store.clone(), Queue::OUTBOX, CONVERSATIONS_AT_ONCE, partitions, handler);
    tokio::join!(
        worker.run(shared.shutdown.clone()),
        shared.shutdown.run_until_cancelled(previews::follow(shared)),
        shared.shutdown.run_until_cancelled(window::end_long_waits(shared)),
    );
}

async fn work(shared: Arc<Shared>, job: Job) -> Result<(), Stop> {
    match work_once(&shared, &job).await {
        // The person wrote just as the post was put aside for them.
        Err(Stop::Store(StoreError::Conflict { .. })) => work_once(&shared, &job).await,
        done => done,
    }
}

async fn work_once(shared: &Shared, job: &Job) -> Result<(), Stop> {
    let mut ending = Commit::new();
    match job.entry::<Outbound>() {
        Ok(Outbound { receipt: Some(receipt), address: Some(address), .. }) => {
            receipts::apply(shared, &address, &receipt, &mut ending).await?
        }
        Ok(outbound) if outbound.settlement.is_some() || (outbound.ends_preview && outbound.id.is_empty()) => {
            amend(shared, &outbound, &mut ending).await?
        }
        Ok(outbound) => settle(shared, job, &outbound, &mut ending).await?,
        Err(error) => error!("dropped an entry of the outbox: {error}"),
    }
    Ok(ending.finish(job).run(&shared.store).await?)
}

/// Changes or removes an earlier post. That is no delivery, so a failure is only logged.
async fn amend(shared: &Shared, outbound: &Outbound, ending: &mut Commit) -> Result<(), Stop> {
    let Some(account) = outbound.address.as_ref().and_then(|address| shared.accounts.get(&address.bot())) else {
        return Ok(());
    };
    let Ok(adapter) = &account.adapter else { return Ok(()) };
    if let Some(settlement) = &outbound.settlement {
        return Ok(settlements::show(shared, account.platform, &*adapter.sender, settlement, ending).await?);
    }
    if let Some(ended) = previews::end(shared, &outbound.turn_id.as_str().into()).await? {
        ended.remove(&*adapter.sender, ending).await;
    }
    Ok(())
}

async fn settle(shared: &Shared, job: &Job, outbound: &Outbound, ending: &mut Commit) -> Result<(), Stop> {
    let begun = shared.store.delivery(&outbound.delivery_id()).await?;
    let mut delivery = begun.unwrap_or_else(|| Delivery { id: outbound.id.clone(), ..Delivery::default() });
    if delivery.status() == DeliveryStatus::Sent {
        return Ok(());
    }
    let channel = outbound.address.as_ref().map_or("", |address| &address.channel);
    let span = info_span!(
        "send",
        otel.name = format!("send {channel}"),
        otel.kind = "producer",
        messaging.system = channel,
        "messaging.operation.type" = "send",
        guildhall.delivery.id = outbound.id,
    );
    match deliver(shared, job, outbound, &mut delivery, ending).instrument(span).await {
        Ok(()) => {
            window::end_wait(&mut delivery);
            record(ending, &mut delivery, DeliveryStatus::Sent);
        }
        Err(Stop::WindowClosed) => record(ending, &mut delivery, DeliveryStatus::Sending),
        Err(Stop::Dead(reason)) => {
            window::end_wait(&mut delivery);
            note(&mut delivery, &reason);
            give_up(shared, outbound, &mut delivery, ending);
        }
        Err(stop) => return Err(stop),
    }
    Ok(())
}

fn give_up(shared: &Shared, outbound: &Outbound, delivery: &mut Delivery, ending: &mut Commit) {
    record(ending, delivery, DeliveryStatus::Dead);
    dead_letters::add(ending, shared.config.current().config().language_for(None), outbound, delivery);
}

async fn deliver(
    shared: &Shared,
    job: &Job,
    outbound: &Outbound,
    delivery: &mut Delivery,
    ending: &mut Commit,
) -> Result<(), Stop> {
    let address = outbound.address.clone().unwrap_or_default();
    let snapshot = shared.config.current();
    let Some(settings) = snapshot.config().channels.account(&address.channel, &address.account_id) else {
        return Err(Stop::Dead(format!("the config has no {} account `{}`", address.channel, address.account_id)));
    };
    if job.tries() > MAX_TAKEOVERS || job.kills_its_worker() {
        delivery.is_in_doubt = true;
        return Err(Stop::Dead(format!("it was begun {} times and never finished", job.tries() - 1)));
    }
    let account = shared.accounts.get(&address.bot()).ok_or(Stop::Leaving)?;
    let sender = &*account.adapter.as_ref().map_err(|_| Stop::Leaving)?.sender;
    let dated = window::dated(snapshot.config(), outbound, delivery);
    let plan = plan::Plan::new(snapshot.config(), account.platform, settings, dated.as_ref().unwrap_or(outbound)).await;
    let plan = plan.map_err(|error| Stop::Dead(format!("it could not be cut into messages: {error}")))?;
    let mut attempt = Attempt { shared, job, sender, account: &account, outbound, delivery };
    match sender.window() {
        Some(window) => window::send(&mut attempt, window, plan, ending).await,
        None => attempt.send(plan, ending).await,
    }
}

fn record(commit: &mut Commit, delivery: &mut Delivery, status: DeliveryStatus) {
    delivery.set_status(status);
    delivery.update_time = Some(guildhall_proto::now());
    commit.record_delivery(delivery);
}

fn note(delivery: &mut Delivery, news: &str) {
    if !delivery.detail.contains(news) {
        let separator = if delivery.detail.is_empty() { "" } else { "; " };
        delivery.detail.extend([separator, news]);
    }
}
