//! Delivers the outbox: in order within a conversation, and conversations side by side.

mod courier;
pub mod dead_letters;
mod plan;

use std::sync::Arc;

use guildhall_proto::common::{Delivery, DeliveryStatus, Outbound};
use guildhall_store::{Commit, Job, Queue, StoreError, Worker};
use tracing::{Instrument, error, info_span};

use self::courier::Courier;
use super::Hub;
use super::accounts::Settings;
use super::fault::Fault;

const CONVERSATIONS_AT_ONCE: usize = 256;
/// A post that this many gateways have begun, and none has finished, is what stops them.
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
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Dead(fault.to_string())
    }
}

pub(super) fn worker(hub: &Arc<Hub>) -> Worker {
    let (for_partitions, for_jobs) = (hub.clone(), hub.clone());
    let partitions = move || for_partitions.accounts.partitions();
    Worker::new(hub.store.clone(), Queue::OUTBOX, CONVERSATIONS_AT_ONCE, partitions, move |job| {
        work(for_jobs.clone(), job)
    })
}

async fn work(hub: Arc<Hub>, job: Job) -> Result<(), Stop> {
    let mut ending = Commit::new();
    match job.entry::<Outbound>() {
        Ok(outbound) => settle(&hub, &job, &outbound, &mut ending).await?,
        Err(error) => error!("dropped an entry of the outbox: {error}"),
    }
    Ok(ending.finish(&job).run(&hub.store).await?)
}

async fn settle(hub: &Hub, job: &Job, outbound: &Outbound, ending: &mut Commit) -> Result<(), Stop> {
    let begun = hub.store.delivery(&outbound.id).await?;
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
    match deliver(hub, job, outbound, &mut delivery, ending).instrument(span).await {
        Ok(()) => record(ending, &mut delivery, DeliveryStatus::Sent),
        Err(Stop::Dead(reason)) => {
            note(&mut delivery, &reason);
            record(ending, &mut delivery, DeliveryStatus::Dead);
            dead_letters::add(ending, outbound, &delivery);
        }
        Err(stop) => return Err(stop),
    }
    Ok(())
}

async fn deliver(
    hub: &Hub,
    job: &Job,
    outbound: &Outbound,
    delivery: &mut Delivery,
    ending: &mut Commit,
) -> Result<(), Stop> {
    let address = outbound.address.clone().unwrap_or_default();
    let snapshot = hub.config.current();
    let Some(settings) = Settings::find(snapshot.config(), &address.channel, &address.account_id) else {
        return Err(Stop::Dead(format!("the config has no {} account `{}`", address.channel, address.account_id)));
    };
    if job.tries() > MAX_TAKEOVERS || job.kills_its_worker() {
        delivery.is_in_doubt = true;
        return Err(Stop::Dead(format!("it was begun {} times and never finished", job.tries() - 1)));
    }
    let account = hub.accounts.get(&address.channel, &address.account_id);
    let adapter = account.and_then(|account| account.adapter.clone().ok()).ok_or(Stop::Leaving)?;
    let plan = plan::Plan::new(snapshot.config(), &settings, outbound).await;
    let plan = plan.map_err(|error| Stop::Dead(format!("it could not be cut into messages: {error}")))?;
    Courier { hub, job, adapter: &*adapter, account_name: settings.name(), outbound, delivery }.send(plan, ending).await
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
