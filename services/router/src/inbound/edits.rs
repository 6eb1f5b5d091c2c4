//! An edit that changes no decision. It is kept as context, so that the agent has the new text at its next turn.

use guildhall_config::Descriptor;
use guildhall_proto::common::{Event, RoomMessage};
use guildhall_proto::router::HistoryEntry;
use guildhall_store::router::history::History;
use guildhall_store::router::messages::StoredMessage;
use guildhall_store::{Commit, Store, StoreError};
use sha2::{Digest, Sha256};

use crate::Rules;
use crate::decide::{Plan, audience, step};

const RULE: &str = "edit";

/// The history that an event belongs to. A private chat is known by its address, as the posts to it are.
pub(super) fn history_of(event: &Event) -> History {
    let private = event.reply_address.as_ref().filter(|_| event.is_direct()).map(Descriptor::conversation_at);
    History::of(&event.channel.as_str().into(), private.as_deref().unwrap_or(event.peer_id()))
}

pub(super) async fn keep(
    store: &Store,
    rules: &Rules,
    event: &Event,
    plan: &Plan,
    stored: &StoredMessage,
) -> Result<(), StoreError> {
    let (history, mut commit) = (history_of(event).read(store).await?, Commit::new());
    let files = event
        .attachments
        .iter()
        .map(|file| format!("[attached: {}]", if file.path.is_empty() { &file.name } else { &file.path }));
    let text = files.chain([event.text.clone()]).collect::<Vec<_>>().join("\n");
    // Each bot in a room brings its own copy of the edit.
    let prefix = format!("{}#", event.message_id);
    let digest = format!("{prefix}{}", hex::encode(&Sha256::digest(&text)[..6]));
    let is_repeat = history.latest_id(&prefix).is_some_and(|latest| latest.starts_with(&digest));
    let Some(mut record) = stored.record.clone().filter(|_| !is_repeat) else { return Ok(()) };
    let id = format!("{digest}-{}", jiff::Timestamp::now().as_microsecond());
    let entry = HistoryEntry {
        id,
        message: Some(RoomMessage { sender: event.sender.clone(), text, is_edit: true, ..RoomMessage::default() }),
        account_ids: if event.is_direct() {
            vec![event.account_id.clone()]
        } else {
            plan.heard_by.iter().map(ToString::to_string).collect()
        },
        ..HistoryEntry::default()
    };
    history.add(&mut commit, entry, rules.history_kept);
    let steps = &mut record.decision.get_or_insert_default().steps;
    if steps.first().is_none_or(|first| first.rule != RULE) {
        let detail = "it was edited later, and its new text is context for the next turn".to_owned();
        steps.insert(0, step(rules.document(), RULE, true, String::new(), detail));
        stored.replace(&mut commit, &event.id(), &audience(rules.config(), event), &record, stored.state);
    }
    commit.run(store).await
}
