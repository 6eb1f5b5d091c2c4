//! Sending notices to wherever the owners can be reached in private.

use std::collections::HashMap;

use guildhall_config::{Config, Descriptor, DmPolicy};
use guildhall_domain::{AccountId, Audience, DeliveryId, PersonId};
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Notice, Outbound};
use guildhall_store::router::notices;
use guildhall_store::{Commit, Job, Queue, StoreError, Worker};
use guildhall_text::say;
use indexmap::IndexSet;
use tracing::warn;

use crate::router::Router;

const PRIVATE_AND_UNREACHABLE: &str = "it is private to one owner, and no bot can reach them. If they have another id in \
    `owners`, join the two in `session.identityLinks`; `guildhall doctor` shows how";
const SECONDS_A_DAY: i64 = 24 * 60 * 60;

pub(crate) fn worker(router: Router) -> Worker {
    let partitions = || vec![Queue::ALL.to_owned()];
    Worker::new(router.store.clone(), Queue::NOTICES, 1, partitions, move |job| send(router.clone(), job))
}

async fn send(router: Router, job: Job) -> Result<(), StoreError> {
    let mut commit = Commit::new();
    match job.entry::<Notice>() {
        Ok(notice) => address(&router, &mut commit, notice, job.lane.name().parse().ok()).await?,
        Err(error) => warn!("a notice can't be read, so it is dropped: {error}"),
    }
    commit.finish(&job).run(&router.store).await
}

/// `source` is the audience whose files the notice was written from.
async fn address(
    router: &Router,
    commit: &mut Commit,
    notice: Notice,
    source: Option<Audience>,
) -> Result<(), StoreError> {
    let Notice { id, text, buttons, files } = notice;
    let id = if id.is_empty() { format!("notice:{}", uuid::Uuid::now_v7()) } else { id };
    let notice_id = DeliveryId::from(&id);
    if notices::was_sent(&router.store, &notice_id).await? {
        return Ok(());
    }
    notices::mark_sent(commit, &notice_id);
    let (rules, last_used) = (router.rules(), notices::owner_accounts(&router.store).await?);
    let config = rules.config();
    let mut why = format!("no owner can be reached: add a {} id to `owners`", Descriptor::titles(|_| true));
    let mut addresses = addresses(config, &last_used);
    if let Some(private) = source.filter(|source| config.is_for_an_owner(source) && !addresses.is_empty()) {
        addresses.retain(|to| to.person().is_some_and(|owner| config.audience_of(&owner) == private));
        if addresses.is_empty() {
            why = PRIVATE_AND_UNREACHABLE.to_owned();
            let id = format!("unreachable-owner:{private}:{}", guildhall_proto::now().seconds / SECONDS_A_DAY);
            let text = say!(config.language_for(None), "result-not-delivered", audience = private.to_string());
            commit.notify_owners(&Notice { id, text, ..Notice::default() });
        }
    }
    if addresses.is_empty() {
        warn!(notice = id, "a notice was not sent: {why}");
        let (status, update_time) = (DeliveryStatus::Dead.into(), Some(guildhall_proto::now()));
        commit.record_delivery(&Delivery { id: id.clone(), status, detail: why, update_time, ..Delivery::default() });
    }
    for (position, address) in addresses.into_iter().enumerate() {
        // The first has the notice's own id, so that its sender can look the delivery up.
        let copy_id = if position == 0 { id.clone() } else { format!("{id}/{position}") };
        let (text, buttons, files) = (text.clone(), buttons.clone(), files.clone());
        commit.record_notice_copy(&id, &copy_id, &address);
        commit.queue_outbound(&Outbound {
            id: copy_id,
            address: Some(address),
            text,
            buttons,
            files,
            ..Outbound::default()
        });
    }
    Ok(())
}

/// Each owner's address. The bot that they last wrote to is preferred, and then one that takes private messages.
fn addresses(config: &Config, last_used: &HashMap<PersonId, AccountId>) -> Vec<Address> {
    let address = |owner: PersonId| {
        let bots = config.channels.accounts_on(owner.platform()).filter(|bot| bot.is_enabled());
        let bot = bots
            .min_by_key(|bot| (last_used.get(&owner) != Some(&bot.id), bot.common.dm_policy == DmPolicy::Disabled))?;
        let (channel, user_id) = (owner.platform().to_owned(), owner.local_id().to_owned());
        Some(Address { channel, account_id: bot.id.to_string(), user_id, ..Address::default() })
    };
    config.owners.iter().map(PersonId::from).collect::<IndexSet<_>>().into_iter().filter_map(address).collect()
}
