//! Posting where a bot may write freely only soon after the person has. Later, a post goes in a template, or waits.

use std::time::Duration;

use guildhall_config::Config;
use guildhall_proto::common::{Address, Delivery, Outbound};
use guildhall_proto::gateway::PostPart;
use guildhall_proto::instant;
use guildhall_store::gateway::PrivateChat;
use guildhall_store::{Commit, Store, StoreError};
use guildhall_text::{Language, one_line, say, truncate};
use jiff::{SignedDuration, Timestamp};
use tokio::time::sleep;
use tracing::{info, warn};

use super::delivery::Attempt;
use super::plan::Plan;
use super::{Stop, note};
use crate::channels::Shared;
use crate::channels::adapter::{Body, Post, Window};

const LONGEST_WAIT_DAYS: i64 = 7;
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24 * LONGEST_WAIT_DAYS);
const MAX_WAITING_IN_A_CHAT: usize = 50;
const SWEEP_PAUSE: Duration = Duration::from_secs(600);
const WAITS: &str = "it waits for the person to write, because they have not done so lately";
const WAITED: &str = "it waited for the person to write";

/// The error is [`Stop::WindowClosed`] once `ending` puts the post aside.
pub(super) async fn send(
    attempt: &mut Attempt<'_>,
    window: &Window,
    plan: Plan,
    ending: &mut Commit,
) -> Result<(), Stop> {
    let (shared, outbound) = (attempt.shared, attempt.outbound);
    let address = attempt.sender.open(plan.address.clone()).await?;
    let chat = PrivateChat::new(&attempt.account.id, &address.conversation_id);
    let heard = shared.store.last_heard(&chat).await?;
    if let Some(heard) = heard.filter(|heard| Timestamp::now().duration_since(*heard) < window.length) {
        match attempt.send(plan.clone(), ending).await {
            Err(Stop::WindowClosed) => _ = ending.close_window(&chat, heard),
            done => return done,
        }
    }
    let since = attempt.delivery.wait_time.map_or_else(Timestamp::now, |since| instant(Some(since)));
    if !outbound.reaction.is_empty() {
        return Err(Stop::Dead(Stop::WindowClosed.to_string()));
    } else if Timestamp::now().duration_since(since) >= LONGEST_WAIT {
        return Err(Stop::Dead(format!("they did not write within {LONGEST_WAIT_DAYS} days")));
    } else if shared.store.held_post_count(&chat).await? >= MAX_WAITING_IN_A_CHAT {
        return Err(Stop::Dead(format!("{MAX_WAITING_IN_A_CHAT} posts already wait for the person to write")));
    }
    let is_first_try = attempt.delivery.wait_time.is_none() && attempt.delivery.template_post_id.is_empty();
    if let Some(room) = window.template_room.filter(|_| is_first_try)
        && send_template(attempt, &address, &plan.parts, room, ending).await?
    {
        return Ok(());
    }
    info!(delivery = outbound.id, "a post waits until {} writes", chat.person_id());
    note(attempt.delivery, WAITS);
    attempt.delivery.wait_time = Some(guildhall_proto::stamp(since));
    // Their next message both releases the post and may ask about it.
    attempt.remember(ending, &address);
    ending.hold_post(&chat, outbound, since, heard);
    Err(Stop::WindowClosed)
}

/// Says whether the template took the whole post. If it did not, it has at most told the person that a post waits.
async fn send_template(
    attempt: &mut Attempt<'_>,
    address: &Address,
    parts: &[PostPart],
    room: usize,
    ending: &mut Commit,
) -> Result<bool, Stop> {
    let outbound = attempt.outbound;
    let line = in_one_line(parts, outbound);
    let is_whole = (1..=room).contains(&line.chars().count())
        && outbound.files.is_empty()
        && outbound.buttons.is_empty()
        && attempt.delivery.posted_ids.is_empty();
    let plain = truncate(&line, room);
    let part = PostPart { markup: plain.clone(), plain, table: Vec::new() };
    let post = Post { as_template: true, ..attempt.part(address, 0, Body::Text(&part, &[])) };
    let may_be_posted = attempt.job.is_takeover();
    let posted = match attempt.post(&post, 0, may_be_posted).await {
        Ok(posted) => posted,
        Err(stop @ (Stop::Dead(_) | Stop::WindowClosed)) => {
            warn!(delivery = outbound.id, "a template was not sent: {stop}");
            note(attempt.delivery, &format!("its template was not sent: {stop}"));
            return Ok(false);
        }
        Err(stop) => return Err(stop),
    };
    attempt.delivery.template_post_id.clone_from(&posted.id);
    note(attempt.delivery, if is_whole { "it went in a template" } else { "a template was sent to announce it" });
    if is_whole {
        attempt.record_part(ending, &post, 0, posted.id);
        attempt.record_whole(ending, address);
    }
    Ok(is_whole)
}

/// A template's variable may hold no line break.
fn in_one_line(parts: &[PostPart], outbound: &Outbound) -> String {
    let names = outbound.files.iter().map(|file| file.name.as_str());
    let lines = parts.iter().flat_map(|part| part.plain.lines()).chain(names).map(one_line);
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// A post that has waited, with the time at which it was written. A reminder would otherwise seem to be for now.
pub(super) fn dated(config: &Config, outbound: &Outbound, delivery: &Delivery) -> Option<Outbound> {
    let since = instant(Some(delivery.wait_time?)).to_zoned_datetime(config.timezone());
    let language = config.language.or(Language::of_message(&outbound.text)).unwrap_or_default();
    let line = say!(language, "post-waited", time = since.strftime("%Y-%m-%d %H:%M %Z").to_string());
    Some(Outbound { text: format!("_{line}_\n\n{}", outbound.text), ..outbound.clone() })
}

pub(super) fn end_wait(delivery: &mut Delivery) {
    if delivery.wait_time.take().is_some() {
        delivery.detail = delivery.detail.replace(WAITS, WAITED);
    }
}

/// Puts the posts that have waited too long back in the outbox, where they become dead letters. It never returns.
pub(super) async fn end_long_waits(shared: &Shared) {
    loop {
        if let Err(error) = release_overdue(&shared.store).await {
            warn!("the posts that wait were not looked at: {error}");
        }
        sleep(SWEEP_PAUSE).await;
    }
}

async fn release_overdue(store: &Store) -> Result<(), StoreError> {
    for chat in store.waiting_chats(Timestamp::now() - LONGEST_WAIT).await? {
        store.release_posts(&chat).await?;
    }
    Ok(())
}
