//! Agents working for each other: hand-offs in a room, `sessions_send`, and the return of their results.

mod calls;
mod chain;
mod follow_up;
mod forms;
mod gate;
mod relay;
mod report;
#[cfg(test)]
mod tests;

use guildhall_domain::{Audience, RoomId, TurnId};
use guildhall_proto::common::Turn;
use guildhall_proto::router::{Chain, HandOff};
use tracing::info;

pub(crate) use self::{follow_up::follow_ups, relay::relay, report::list_hand_offs};

/// The id of the turn that a chain began with.
fn first_turn_id(turn: &Turn) -> TurnId {
    turn.cause.as_ref().map(|cause| &cause.budget_turn_id).filter(|id| !id.is_empty()).unwrap_or(&turn.id).into()
}

/// The room that a turn works in. A private turn has none.
fn room_of(turn: &Turn) -> Option<RoomId> {
    match turn.audience() {
        Ok(Audience::Room(room)) => Some(room),
        _ => None,
    }
}

/// The hand-offs that were refused between two states of a chain.
fn refusals<'a>(before: &Chain, after: &'a Chain) -> impl Iterator<Item = &'a HandOff> {
    after.hand_offs.iter().skip(before.hand_offs.len()).filter(|it| it.turn_id.is_empty())
}

fn log_refusals(before: &Chain, after: &Chain, message_id: &str) {
    for refused in refusals(before, after) {
        let (from, to, step) =
            (&*refused.from_agent_id, &*refused.to_agent_id, refused.step.clone().unwrap_or_default());
        let (rule, config_path) = (&*step.rule, &*step.config_path);
        info!(message_id, from, to, rule, config_path, "stopped a hand-off: {}. Fix: {}", step.detail, refused.fix);
    }
}
