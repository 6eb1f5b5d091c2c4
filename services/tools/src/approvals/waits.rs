//! The timer of a call that waits.
//!
//! A yellow call runs by itself only if an owner knew of it and did not object. So its wait begins when a notice has been
//! delivered, and ends only while an answer could be received. Every replica runs this timer, and one commit wins.

use std::time::Duration;

use guildhall_domain::BotId;
use guildhall_proto::common::DeliveryStatus;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{AccountState, ListAccountsRequest};
use guildhall_proto::tools::{Approval, ApprovalState, Tier};
use guildhall_rpc::{Role, store_status};
use guildhall_store::clock::later;
use guildhall_store::tools::approvals;
use guildhall_store::{Commit, StoreError, approval_notice_id};
use guildhall_text::Language;
use tonic::Status;
use tracing::debug;

use super::{decide, notice};
use crate::clock;
use crate::plan::{TierReason, explain};
use crate::toolbox::Toolbox;

const TICK: Duration = Duration::from_millis(250);
/// After an outage, the time that a bot gets to read what was written to it meanwhile.
const CATCH_UP_SECONDS: u32 = 30;
const RECHECK: jiff::SignedDuration = jiff::SignedDuration::from_secs(1);
const GATEWAY_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn keep_time(toolbox: &Toolbox) {
    loop {
        if let Err(error) = tick(toolbox).await {
            debug!("the waiting calls could not be checked, and will be checked again: {error}");
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn tick(toolbox: &Toolbox) -> Result<(), StoreError> {
    let (undelivered, due) = tokio::try_join!(
        approvals::undelivered(&toolbox.store),
        approvals::due(&toolbox.store, jiff::Timestamp::now())
    )?;
    let store = async |commit: Option<Commit>| match commit {
        Some(commit) => commit.run_unless_done(&toolbox.store).await.map(drop),
        None => Ok(()),
    };
    for approval in undelivered {
        store(follow_notice(toolbox, &approval).await?).await?;
    }
    // The gateway is asked once in a tick, and only if a yellow call is due.
    let listeners = match due.iter().any(|approval| approval.tier() == Tier::Yellow) {
        true => tokio::time::timeout(GATEWAY_TIMEOUT, listeners(toolbox)).await.ok().and_then(Result::ok),
        false => None,
    };
    for approval in due {
        store(Some(end_wait(toolbox, approval, listeners.as_deref().unwrap_or_default()).await?)).await?;
    }
    Ok(())
}

/// The bot accounts that have delivered the call's notice, and whether another still may.
async fn deliveries(toolbox: &Toolbox, approval: &Approval) -> Result<(Vec<BotId>, bool), StoreError> {
    let notice_id = approval_notice_id(&approval.id);
    let mut copies = toolbox.store.notice_copies(&notice_id).await?;
    // The first copy has the notice's own id, under which the router also says that it found nobody.
    copies.entry(notice_id.into()).or_insert_with(|| "".into());
    let (mut accounts, mut is_sending) = (Vec::new(), false);
    for (delivery_id, account) in copies {
        match toolbox.store.delivery(&delivery_id).await?.unwrap_or_default().status() {
            DeliveryStatus::Sent => accounts.push(account),
            DeliveryStatus::Dead => {}
            DeliveryStatus::Sending | DeliveryStatus::Unspecified => is_sending = true,
        }
    }
    Ok((accounts, is_sending))
}

/// Starts the wait once an owner has the notice, and makes the call red if none will.
async fn follow_notice(toolbox: &Toolbox, approval: &Approval) -> Result<Option<Commit>, StoreError> {
    let (mut commit, now) = (Commit::new(), clock::now());
    match deliveries(toolbox, approval).await? {
        (accounts, true) if accounts.is_empty() => return Ok(None),
        (accounts, false) if accounts.is_empty() => {
            _ = make_red(toolbox, &mut commit, approval, TierReason::NoticeUndelivered)
        }
        _ => {
            let (told_time, due_time) = (Some(clock::timestamp(now)), Some(clock::after(now, approval.wait_seconds)));
            approvals::amend(&mut commit, approval, &Approval { told_time, due_time, ..approval.clone() });
        }
    }
    Ok(Some(commit))
}

async fn end_wait(toolbox: &Toolbox, mut approval: Approval, listeners: &[Listener]) -> Result<Commit, StoreError> {
    let (mut commit, now) = (Commit::new(), clock::now());
    let expire_seconds = toolbox.settings().config().tools.approvals.expire_seconds;
    let overdue_seconds = (now - clock::millis(approval.due_time)) / 1000;
    if approval.tier() != Tier::Yellow || overdue_seconds > expire_seconds.into() {
        approval.set_state(ApprovalState::Expired);
        decide::settle(&mut commit, &approval);
    } else if approval.told_time.is_none() {
        make_red(toolbox, &mut commit, &approval, TierReason::NoticeUndelivered);
    } else if !toolbox.store.is_unopposed(&approval.id).await? {
        hold(toolbox, &mut commit, &approval, "");
    } else if could_hear(&deliveries(toolbox, &approval).await?.0, listeners, approval.wait_seconds, now) {
        commit.expect_unopposed(&approval.id).expect_not_stopped(&approval.lineage.clone().unwrap_or_default());
        approval.set_state(ApprovalState::Unopposed);
        decide::settle(&mut commit, &approval);
    } else {
        approvals::postpone(&mut commit, &approval, later(jiff::Timestamp::now(), RECHECK));
    }
    Ok(commit)
}

/// A bot account that hears messages, and since when it has.
struct Listener {
    account: BotId,
    since: i64,
}

async fn listeners(toolbox: &Toolbox) -> Result<Vec<Listener>, Status> {
    // What a killed gateway said of its accounts outlives it by a few seconds, so a new gateway counts as an outage.
    let replicas = toolbox.store.replicas().await.map_err(store_status)?;
    let gateways = replicas.iter().filter(|replica| replica.role == Role::Gateway.name());
    let started = gateways.map(|replica| clock::millis(replica.start_time)).max().unwrap_or(0);
    let mut gateway = ChannelsServiceClient::new(toolbox.clients.channel(Role::Gateway));
    let (mut listeners, mut request) = (Vec::new(), ListAccountsRequest::default());
    loop {
        let page = gateway.list_accounts(request.clone()).await?.into_inner();
        let connected = page.accounts.iter().filter(|status| status.state() == AccountState::Connected);
        listeners.extend(connected.map(|status| Listener {
            account: BotId::new(&status.channel, &status.account_id),
            since: clock::millis(status.change_time).max(started),
        }));
        if page.next_page_token.is_empty() {
            return Ok(listeners);
        }
        request.page_token = page.next_page_token;
    }
}

/// Whether an answer through any of these accounts would have arrived by now.
fn could_hear(accounts: &[BotId], listeners: &[Listener], wait_seconds: u32, now: i64) -> bool {
    let latest = now - i64::from(wait_seconds.min(CATCH_UP_SECONDS)) * 1000;
    accounts.iter().all(|account| listeners.iter().any(|it| it.account == *account && it.since <= latest))
}

/// An owner wrote while a yellow call waited. From now on it waits for a decision, and the owners are told so.
pub fn hold(toolbox: &Toolbox, commit: &mut Commit, approval: &Approval, owner: &str) {
    let held = make_red(toolbox, commit, approval, TierReason::OwnerWrote);
    decide::record_in_audit(commit, &held, owner, "held");
    commit.notify_owners(&notice::held(toolbox.owners_language(), &held));
}

fn make_red(toolbox: &Toolbox, commit: &mut Commit, approval: &Approval, why: TierReason) -> Approval {
    let red = as_red(approval.clone(), toolbox.settings().config().tools.approvals.expire_seconds, why);
    approvals::amend(commit, approval, &red);
    red
}

pub fn as_red(yellow: Approval, expire_seconds: u32, why: TierReason) -> Approval {
    Approval {
        tier: Tier::Red.into(),
        reason: format!("{}; {}", yellow.reason, explain(Language::En, &[why])),
        wait_seconds: expire_seconds,
        due_time: Some(clock::after(clock::now(), expire_seconds)),
        ..yellow
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_counts_only_when_each_bot_that_told_an_owner_has_caught_up() {
        let told = ["telegram:ada", "slack:ada"].map(BotId::from);
        let since = |slack| told.iter().zip([0, slack]).map(|(it, since)| Listener { account: it.clone(), since });
        assert!(could_hear(&told, &since(70_000).collect::<Vec<_>>(), 300, 100_000));
        assert!(!could_hear(&told, &since(70_001).collect::<Vec<_>>(), 300, 100_000));
        assert!(!could_hear(&told, &since(0).take(1).collect::<Vec<_>>(), 300, 100_000));
    }
}
