//! Sending notices to wherever the owners can be reached in private.

use std::collections::HashMap;

use guildhall_config::{Config, DmPolicy};
use guildhall_domain::Audience;
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Event, Notice, Outbound};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Job, Queue, RETENTION, StoreError, Worker};
use tracing::warn;

use crate::decide::Bot;
use crate::router::Router;

/// The bot that each owner last wrote to in private. A Telegram bot can't write to anyone who has not.
const OWNER_ACCOUNTS: &str = "owner-accounts";
const NOBODY: &str = "no owner can be reached: add a Discord, Telegram or Slack id to `owners`";
const NOT_THEIRS: &str = "it is private to one owner, and no bot can reach them. If they have another id in `owners`, \
    join the two in `session.identityLinks`; `guildhall doctor` shows how";
/// What some templates have in `owners` until a person names themselves.
pub(crate) const STAND_IN_OWNER: &str = "api:owner";
const SECONDS_A_DAY: i64 = 24 * 60 * 60;

pub(crate) fn note_owner(commit: &mut Commit, config: &Config, event: &Event) {
    if event.is_direct() && config.is_owner(&event.person()) {
        reach_through(commit, &event.person(), &event.account_id);
    }
}

pub(crate) fn reach_through(commit: &mut Commit, owner: &str, account_id: &str) {
    commit.write(&Cmd::hset(OWNER_ACCOUNTS, owner, account_id));
}

pub(crate) fn worker(router: Router) -> Worker {
    let partitions = || vec![Queue::ALL.to_owned()];
    Worker::new(router.store.clone(), Queue::NOTICES, 1, partitions, move |job| send(router.clone(), job))
}

async fn send(router: Router, job: Job) -> Result<(), StoreError> {
    let mut commit = Commit::new();
    match job.entry::<Notice>() {
        Ok(notice) => address(&router, &mut commit, notice, job.lane.name().parse().ok()).await?,
        Err(error) => warn!("a notice is given up: {error}"),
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
    let sent = format!("notice-sent:{id}");
    if router.store.query(&Cmd::exists(&sent)).await? {
        return Ok(());
    }
    commit.write(&Cmd::set_ex(&sent, 1, RETENTION.as_secs()));
    let (rules, last_used) = (router.rules(), router.store.query(&Cmd::hgetall(OWNER_ACCOUNTS)).await?);
    let (config, mut why) = (rules.config(), NOBODY);
    let mut addresses = addresses(config, &last_used);
    if let Some(private) = source.filter(|source| config.is_for_an_owner(source) && !addresses.is_empty()) {
        addresses.retain(|to| config.audience_of(&format!("{}:{}", to.channel, to.user_id)) == private);
        if addresses.is_empty() {
            why = NOT_THEIRS;
            let id = format!("unreachable-owner:{private}:{}", guildhall_proto::now().seconds / SECONDS_A_DAY);
            let text = format!("A result for `{private}` was not delivered: {NOT_THEIRS}.");
            commit.notify_owners(&Notice { id, text, ..Notice::default() });
        }
    }
    if addresses.is_empty() {
        warn!(notice = id, "a notice was not sent: {why}");
        let (status, update_time) = (DeliveryStatus::Dead.into(), Some(guildhall_proto::now()));
        commit.record_delivery(&Delivery {
            id: id.clone(),
            status,
            detail: why.into(),
            update_time,
            ..Delivery::default()
        });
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

fn addresses(config: &Config, last_used: &HashMap<String, String>) -> Vec<Address> {
    let address = |owner: &String| {
        let (channel, user_id) = owner.split_once(':')?;
        let bot = Bot::all(config, channel).filter(|bot| bot.common().is_enabled()).min_by_key(|bot| {
            (
                last_used.get(owner).is_none_or(|account| account != bot.id()),
                bot.common().dm_policy == DmPolicy::Disabled,
            )
        })?;
        let (channel, account_id, user_id) = (channel.to_owned(), bot.id().to_owned(), user_id.to_owned());
        Some(Address { channel, account_id, user_id, ..Address::default() })
    };
    config.owners.iter().collect::<indexmap::IndexSet<_>>().into_iter().filter_map(address).collect()
}
