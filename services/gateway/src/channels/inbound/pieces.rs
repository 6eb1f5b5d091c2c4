//! Joining what a platform sent in pieces, such as an album, or a long text that it cut.

use guildhall_proto::common::Event;

use crate::channels::adapter::Inbound;

/// The first piece with the content of all, and then each other piece, marked so that it is only recorded.
pub(super) fn join(pieces: Vec<Inbound>) -> Vec<Inbound> {
    let mut pieces = pieces.into_iter();
    let Some(mut whole) = pieces.next() else { return Vec::new() };
    let mut others: Vec<Inbound> = Vec::new();
    for Inbound { event, files, quoted, .. } in pieces {
        if others.iter().chain([&whole]).any(|known| known.event.message_id == event.message_id) {
            continue;
        }
        if !whole.event.text.is_empty() && !event.text.is_empty() {
            whole.event.text.push('\n');
        }
        whole.event.text.push_str(&event.text);
        whole.event.mentions.extend_from_slice(&event.mentions);
        whole.event.unread.extend_from_slice(&event.unread);
        whole.files.extend(files);
        // Each photo of an album that replies names the same message.
        let is_repeat = |post_id: &str| !post_id.is_empty() && whole.quoted.iter().any(|it| it.post_id == post_id);
        if !quoted.iter().any(|it| is_repeat(&it.post_id)) {
            whole.quoted.extend(quoted);
        }
        others
            .push(Inbound { event: Event { piece_of: whole.event.message_id.clone(), ..event }, ..Inbound::default() });
    }
    others.insert(0, whole);
    others
}
