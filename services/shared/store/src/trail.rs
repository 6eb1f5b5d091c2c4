//! The trail of a message: what its turns had in view when they handed work on. Only an exposed turn leaves any.

use guildhall_proto::common::{Provenance, Turn};
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

/// The latest that are kept. One is enough to show that there was outside text.
const MAX_ENTRIES: isize = 64;

/// The operator's own turn goes back to no message, so its chain stands for one.
fn trail_key(turn: &Turn) -> String {
    let chain = turn.cause.as_ref().map_or("", |cause| &cause.budget_turn_id);
    let origin = [&turn.message_id, chain, &turn.id].into_iter().find(|id| !id.is_empty());
    format!("trail:{}", origin.unwrap_or_default())
}

impl Commit {
    pub fn leave_trail(&mut self, turn: &Turn, provenance: &Provenance) -> &mut Self {
        let key = trail_key(turn);
        self.write(&Cmd::rpush(&key, provenance.encode_to_vec()))
            .write(&Cmd::ltrim(&key, -MAX_ENTRIES, -1))
            .expire(&key, RETENTION)
    }
}

impl Store {
    /// What the turns before this one have left, oldest first.
    pub async fn trail(&self, turn: &Turn) -> Result<Vec<Provenance>, StoreError> {
        self.messages(&Cmd::lrange(trail_key(turn), 0, -1)).await
    }
}
