//! Shows that an answer is coming: a reaction, and the typing sign. Neither is worth a retry.

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Address, Event};
use guildhall_proto::router::{Decision, Outcome};
use guildhall_store::Store;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::channels::Hub;
use crate::channels::accounts::Settings;
use crate::channels::adapter::Adapter;

const LONGEST_TYPING: Duration = Duration::from_secs(300);

pub(super) fn start(hub: &Hub, event: &Event, decision: &Decision) {
    let snapshot = hub.config.current();
    for assignment in decision.assignments.iter().filter(|_| decision.outcome() == Outcome::Answer) {
        let Some(account) = hub.accounts.get(&event.channel, &assignment.account_id) else { continue };
        let (Ok(adapter), Some(address)) = (account.adapter.clone(), event.reply_address.clone()) else { continue };
        let settings = Settings::find(snapshot.config(), &event.channel, &account.id);
        let emoji = settings.and_then(|settings| settings.common.ack_reaction.clone());
        let emoji = emoji.filter(|emoji| !emoji.is_empty() && !address.reply_to_id.is_empty());
        let (store, turn_id) = (hub.store.clone(), assignment.turn_id.clone());
        tokio::spawn(timeout(LONGEST_TYPING, async move {
            if let Some(emoji) = emoji
                && let Err(fault) = adapter.react(&address, &emoji).await
            {
                warn!(account = account.name(), "ackReaction was not added: {fault}");
            }
            type_until_answered(store, adapter, address, turn_id).await;
        }));
    }
}

async fn type_until_answered(store: Store, adapter: Arc<dyn Adapter>, address: Address, turn_id: String) {
    while let Ok(None) = store.turn_result(&turn_id).await {
        let Ok(Some(again)) = adapter.show_typing(&address).await else { return };
        sleep(again).await;
    }
}
