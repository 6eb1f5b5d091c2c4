//! Keeping a post that nobody asked for, such as a schedule's, so that the conversation's agents know of it.

use guildhall_config::{Config, Descriptor};
use guildhall_proto::common::{Address, Outbound, Provenance, RoomMessage};
use guildhall_proto::router::HistoryEntry;
use guildhall_store::Commit;
use guildhall_store::router::history::History;

/// `address` is where the post went.
pub(super) fn remember(commit: &mut Commit, config: &Config, outbound: &Outbound, address: &Address) {
    let unknown = || Provenance { exposed_by: "a post that may hold outside text".to_owned(), ..Provenance::default() };
    let files = outbound.files.iter().map(|file| format!("\n(file: {})", file.name));
    let message = RoomMessage {
        agent_id: outbound.agent_id.clone(),
        text: [outbound.text.clone()].into_iter().chain(files).collect(),
        provenance: outbound.provenance.clone().or_else(|| (!outbound.is_unexposed).then(unknown)),
        is_unprompted: true,
        ..RoomMessage::default()
    };
    // Where a private chat has the person's id, their chats with all of our bots share one history.
    let is_own = Descriptor::of(&address.channel).is_some_and(|it| (it.is_private_chat)(&address.conversation_id));
    let entry = HistoryEntry {
        id: outbound.id.clone(),
        message: Some(message),
        account_ids: is_own.then(|| address.account_id.clone()).into_iter().collect(),
        audience: outbound.unprompted_for.clone(),
        given_to: Vec::new(),
    };
    let history = History::of(&address.channel.as_str().into(), &Descriptor::conversation_at(address));
    history.add(commit, entry, config.longest_history());
}
