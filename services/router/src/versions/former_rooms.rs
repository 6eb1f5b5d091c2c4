//! What a new config version remembers of the room entries that have left the config.

use guildhall_config::Document;
use guildhall_proto::common::{ConfigVersion, FormerRoom};

/// Work in a room that is no longer remembered holds no tools.
const ROOMS_KEPT: usize = 500;

pub(super) fn after(previous: &ConfigVersion, next: &Document) -> Vec<FormerRoom> {
    let before = Document::parse(&previous.text, next.env()).map(|it| it.config).unwrap_or_default();
    let present = next.config.room_paths();
    let gone = before.room_paths().into_iter().filter(|path| !present.contains(path)).map(|config_path| {
        let tools = before.room(&config_path).tools.map(|(_, tools)| tools.clone()).unwrap_or_default();
        let narrowed = tools.allow.is_some();
        FormerRoom { config_path, narrowed, allow: tools.allow.unwrap_or_default(), deny: tools.deny }
    });
    let earlier = previous.former_rooms.iter().filter(|room| !present.contains(&room.config_path));
    gone.chain(earlier.cloned()).take(ROOMS_KEPT).collect()
}
