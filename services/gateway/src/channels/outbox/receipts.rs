//! What a platform says of a post after it has accepted it: that it was sent, delivered or read, or that it failed.

use std::time::Duration;

use guildhall_domain::DeliveryId;
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound, PostReceipt, PostState};
use guildhall_store::gateway::PrivateChat;
use guildhall_store::{Commit, Job, Store, StoreError};
use tokio::time::sleep;

use super::{give_up, note, record};
use crate::channels::Shared;
use crate::channels::adapter::{Found, Posted, Tracker};

/// How often the receipt of a post whose answer was lost is looked for, and among how many entries of the outbox.
const LOOKS: usize = 10;
const LOOK_PAUSE: Duration = Duration::from_millis(500);
const MAX_ENTRIES_READ: isize = 50;

/// What a receipt has changed in a delivery.
#[derive(Debug, PartialEq, Eq)]
enum Change {
    Nothing,
    Noted,
    /// A part did not arrive.
    Failed,
    /// The same, but it will arrive once the person has written.
    Postponed,
}

pub(super) async fn apply(
    shared: &Shared,
    address: &Address,
    receipt: &PostReceipt,
    ending: &mut Commit,
) -> Result<(), StoreError> {
    let (id, chat) =
        (DeliveryId::from(&receipt.delivery_id), PrivateChat::new(&address.bot(), &address.conversation_id));
    let Some(mut delivery) = shared.store.delivery(&id).await? else { return Ok(()) };
    let change = take(&mut delivery, receipt);
    if change == Change::Nothing {
        return Ok(());
    }
    if receipt.is_window_closed {
        ending.close_window(&chat, guildhall_proto::instant(receipt.time));
    }
    if delivery.receipt() >= PostState::Delivered && delivery.status() == DeliveryStatus::Sent {
        ending.remove_post_copy(&id, &chat.person_id());
    }
    // A delivery that is on its way again will send each part that has failed by then.
    let needs_post = change != Change::Noted && delivery.status() != DeliveryStatus::Sending;
    let post = if needs_post { shared.store.post_copy(&id, &chat.person_id()).await? } else { None };
    match post {
        Some(post) if change == Change::Postponed && delivery.status() == DeliveryStatus::Sent => {
            record(ending, &mut delivery, DeliveryStatus::Sending);
            ending.queue_outbound(&post);
        }
        Some(post) => give_up(shared, &post, &mut delivery, ending),
        None => _ = ending.amend_delivery(&delivery),
    }
    Ok(())
}

fn take(delivery: &mut Delivery, receipt: &PostReceipt) -> Change {
    let (state, is_template) = (receipt.state(), receipt.post_id == delivery.template_post_id);
    let position = delivery.posted_ids.iter().position(|id| *id == receipt.post_id);
    let position = position.filter(|position| state > state_of(delivery, *position));
    let Some(position) = position else {
        // Such a template only said that the post waits.
        if is_template && state == PostState::Failed && !delivery.posted_ids.contains(&receipt.post_id) {
            note(delivery, &format!("its template did not arrive: {}", receipt.cause));
            return Change::Noted;
        }
        return Change::Nothing;
    };
    let before = delivery.receipt;
    delivery.part_states.resize(delivery.posted_ids.len(), PostState::Unspecified.into());
    delivery.part_states[position] = state.into();
    sum_up(delivery);
    if delivery.receipt != before {
        delivery.receipt_time = receipt.time;
    }
    if state != PostState::Failed {
        return Change::Noted;
    }
    if !receipt.is_window_closed {
        let what = if is_template { "its template".to_owned() } else { format!("part {}", position + 1) };
        note(delivery, &format!("{what} did not arrive: {}", receipt.cause));
    }
    // Nothing reached the person, so the delivery begins anew.
    if delivery.part_states().all(|state| state == PostState::Failed) {
        (delivery.posted_ids, delivery.part_states) = Default::default();
    }
    if !receipt.is_window_closed && !is_template {
        return Change::Failed;
    }
    delivery.set_receipt(PostState::Unspecified);
    Change::Postponed
}

pub(super) fn state_of(delivery: &Delivery, position: usize) -> PostState {
    delivery.part_states().nth(position).unwrap_or_default()
}

/// Forgets what was said of a part, now that it has been sent anew.
pub(super) fn forget(delivery: &mut Delivery, position: usize) {
    if let Some(state) = delivery.part_states.get_mut(position) {
        *state = PostState::Unspecified.into();
    }
    sum_up(delivery);
    delivery.receipt_time = None;
}

fn sum_up(delivery: &mut Delivery) {
    let states = (0..delivery.posted_ids.len()).map(|position| state_of(delivery, position));
    let least = states.min_by_key(|state| (*state != PostState::Failed, *state));
    delivery.set_receipt(least.unwrap_or_default());
}

/// Looks for the receipt of a part whose answer was lost. It would wait in the outbox, behind the delivery itself.
pub(super) async fn find(store: &Store, job: &Job, delivery: &Delivery, part: &Tracker) -> Result<Found, StoreError> {
    let is_it = |receipt: &PostReceipt| {
        let is_known = delivery.posted_ids.contains(&receipt.post_id) || delivery.template_post_id == receipt.post_id;
        (&receipt.delivery_id, receipt.position) == (&part.delivery_id, part.position) && !is_known
    };
    for _ in 0..LOOKS {
        let behind: Vec<Outbound> = store.lane_entries(&job.lane, 1, MAX_ENTRIES_READ).await?;
        if let Some(receipt) = behind.into_iter().filter_map(|entry| entry.receipt).find(is_it) {
            return Ok(Found::Posted(Posted::message(receipt.post_id)));
        }
        sleep(LOOK_PAUSE).await;
    }
    Ok(Found::CannotTell)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn receipt(post_id: &str, state: PostState) -> PostReceipt {
        PostReceipt { post_id: post_id.into(), state: state.into(), cause: "blocked".into(), ..PostReceipt::default() }
    }

    #[test]
    fn receipts_count_in_any_order_and_a_post_is_as_far_as_its_slowest_part() {
        let mut delivery = Delivery { posted_ids: vec!["a".into(), "b".into()], ..Delivery::default() };
        for (id, state, change, whole) in [
            ("a", PostState::Read, Change::Noted, PostState::Unspecified),
            ("a", PostState::Sent, Change::Nothing, PostState::Unspecified),
            ("stranger", PostState::Failed, Change::Nothing, PostState::Unspecified),
            ("b", PostState::Sent, Change::Noted, PostState::Sent),
            ("a", PostState::Failed, Change::Nothing, PostState::Sent),
            ("b", PostState::Failed, Change::Failed, PostState::Failed),
            ("b", PostState::Failed, Change::Nothing, PostState::Failed),
        ] {
            assert_eq!(
                (take(&mut delivery, &receipt(id, state)), delivery.receipt()),
                (change, whole),
                "{id} {state:?}"
            );
        }
        assert_eq!(delivery.detail, "part 2 did not arrive: blocked");
    }
}
