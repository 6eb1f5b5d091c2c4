//! Shows that an answer is coming: a reaction, and the typing sign. Neither is worth a retry.

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::{BotId, TurnId};
use guildhall_proto::common::{Address, Event};
use guildhall_proto::router::Decision;
use guildhall_store::Store;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::channels::Shared;
use crate::channels::adapter::MessageSender;

const LONGEST_TYPING: Duration = Duration::from_secs(300);

pub(super) fn start(shared: &Shared, event: &Event, decision: &Decision) {
    let snapshot = shared.config.current();
    for assignment in decision.answering() {
        let Some(account) = shared.accounts.get(&BotId::new(&event.channel, &assignment.account_id)) else { continue };
        let (Ok(adapter), Some(address)) = (&account.adapter, event.reply_address.clone()) else { continue };
        let settings = snapshot.config().channels.account(&event.channel, &assignment.account_id);
        let emoji = settings.and_then(|settings| settings.common.ack_reaction.clone());
        let emoji = emoji.filter(|emoji| !emoji.is_empty() && !address.reply_to_id.is_empty());
        let (store, sender, turn_id) =
            (shared.store.clone(), adapter.sender.clone(), TurnId::from(&assignment.turn_id));
        tokio::spawn(timeout(LONGEST_TYPING, async move {
            if let Some(emoji) = emoji
                && let Err(error) = sender.react(&address, &emoji).await
            {
                warn!(account = account.id.as_str(), "ackReaction was not added: {error}");
            }
            type_until_answered(store, sender, address, turn_id).await;
        }));
    }
}

async fn type_until_answered(store: Store, sender: Arc<dyn MessageSender>, address: Address, turn_id: TurnId) {
    while let Ok(None) = store.turn_result(&turn_id).await {
        let Ok(Some(again)) = sender.show_typing(&address).await else { return };
        sleep(again).await;
    }
}
