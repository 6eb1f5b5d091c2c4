//! Sending notices to wherever the owners can be reached in private.

use std::collections::HashMap;

use guildhall_config::{Config, Descriptor, DmPolicy};
use guildhall_domain::{AccountId, Audience, DeliveryId, PersonId};
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Notice, Outbound, Settlement};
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
        Ok(Notice { settlement: Some(settlement), .. }) => settle(&router, &mut commit, settlement).await?,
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
    let Notice { id, text, buttons, files, is_context, is_unexposed, provenance, .. } = notice;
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
        let copy_id = copy_id(&id, position);
        let reader = address.person().filter(|_| is_context).map(|owner| config.audience_of(&owner).to_string());
        let (text, buttons, files) = (text.clone(), buttons.clone(), files.clone());
        commit.record_notice_copy(&id, &copy_id, &address);
        commit.queue_outbound(&Outbound {
            id: copy_id,
            address: Some(address),
            text,
            buttons,
            files,
            is_unexposed,
            provenance: provenance.clone(),
            unprompted_for: reader.unwrap_or_default(),
            ..Outbound::default()
        });
    }
    Ok(())
}

/// The first has the notice's own id, so that its sender can look the delivery up.
fn copy_id(notice_id: &str, position: usize) -> String {
    if position == 0 { notice_id.to_owned() } else { format!("{notice_id}/{position}") }
}

/// Each copy is changed by the bot that posted it, and behind that post in the outbox.
async fn settle(router: &Router, commit: &mut Commit, settlement: Settlement) -> Result<(), StoreError> {
    let copies = router.store.notice_copies(&settlement.post_id).await?;
    for (position, address) in addresses(router.rules().config(), &HashMap::new()).into_iter().enumerate() {
        let post_id = copy_id(&settlement.post_id, position);
        if let Some(bot) = copies.get(post_id.as_str()) {
            let address =
                Address { channel: bot.platform().to_owned(), account_id: bot.local_id().to_owned(), ..address };
            let settlement = Some(Settlement { post_id, ..settlement.clone() });
            commit.queue_outbound(&Outbound { address: Some(address), settlement, ..Outbound::default() });
        }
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
