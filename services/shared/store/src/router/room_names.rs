//! The ids of public rooms by name, because a link to a message in one gives only the name.

use guildhall_domain::{Platform, RoomId};
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

fn key(platform: &str, name: &str) -> String {
    format!("{platform}-username:{}", name.to_lowercase())
}

pub fn remember(commit: &mut Commit, room: &RoomId, name: &str) {
    commit.write(&Cmd::set_ex(key(room.platform(), name), room.local_id(), RETENTION.as_secs()));
}

pub async fn find(store: &Store, platform: &Platform, name: &str) -> Result<Option<RoomId>, StoreError> {
    let id: Option<String> = store.query(&Cmd::get(key(platform, name))).await?;
    Ok(id.map(|id| RoomId::new(platform, &id)))
}
