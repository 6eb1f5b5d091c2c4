//! Questions about an event.

use guildhall_config::{Config, Descriptor};
use guildhall_proto::common::{Address, Event};

/// What some templates have in `owners` until a person names themselves.
pub(crate) const PLACEHOLDER_OWNER: &str = "api:owner";

pub(crate) fn is_from_owner(config: &Config, event: &Event) -> bool {
    event.api.as_ref().is_some_and(|api| api.operator) || config.is_owner(&event.person())
}

/// The same address, for another bot to post at. It replies to no message that this bot knows by another id.
pub(crate) fn through_account(address: &Address, account_id: &str) -> Address {
    let mut moved = Address { account_id: account_id.to_owned(), ..address.clone() };
    let has_own_ids = |platform: &Descriptor| !(platform.bots_share_message_ids)(&address.conversation_id);
    if address.account_id != account_id && Descriptor::of(&address.channel).is_some_and(has_own_ids) {
        moved.reply_to_id.clear();
    }
    moved
}
