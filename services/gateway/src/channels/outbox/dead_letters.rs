//! Gives up a post, and tells the owners.

use guildhall_proto::common::{Delivery, Notice, Outbound};
use guildhall_store::Commit;
use guildhall_text::{Language, say};
use tracing::error;

pub(super) fn add(commit: &mut Commit, language: Language, outbound: &Outbound, delivery: &Delivery) {
    let address = outbound.address.clone().unwrap_or_default();
    let recipient = address.room().map(String::from).or(address.person().map(String::from)).unwrap_or(address.channel);
    error!(delivery = delivery.id, "a post to {recipient} is on the dead-letter list: {}", delivery.detail);
    let now = jiff::Timestamp::now();
    commit.add_dead_letter(outbound, delivery, now);
    // A notice has no agent, so a notice that fails does not cause another.
    if !outbound.agent_id.is_empty() && outbound.reaction.is_empty() {
        commit.notify_owners(&Notice {
            id: format!("dead-letter:{recipient}:{}", now.as_second() / 3600),
            text: say!(
                language,
                "dead-letter",
                agent = outbound.agent_id,
                recipient = recipient,
                cause = delivery.detail
            ),
            is_context: true,
            ..Notice::default()
        });
    }
}
