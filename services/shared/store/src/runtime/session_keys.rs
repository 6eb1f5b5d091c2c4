//! The keys that a session is stored under.

use guildhall_domain::SessionId;
use redis::Cmd;

use crate::Commit;

/// The index of every session, in the form of [`audience_index`].
pub const INDEX: &str = "sessions:";

/// Session ids, scored by the millisecond at which they expire. So they are in the order of their last turns.
pub fn audience_index(audience: impl std::fmt::Display) -> String {
    format!("{INDEX}{audience}")
}

/// The field of a session's hash that says how many of the archive's first entries are known to have left Redis.
pub const MOVED: &str = "moved";

/// A hash of `info`, `summary` and [`MOVED`], with `compacting` while a compaction is queued.
pub fn session(id: &SessionId) -> String {
    format!("session:{id}")
}

/// The exchanges that the model is shown.
pub fn live(id: &SessionId) -> String {
    format!("transcript:{id}")
}

/// The exchanges that a reset or a compaction has archived.
pub fn archive(id: &SessionId) -> String {
    format!("archive:{id}")
}

/// Deletes a session's keys, and takes it out of both indexes.
pub fn delete(commit: &mut Commit, id: &SessionId, audience: impl std::fmt::Display) {
    commit.delete(&session(id)).delete(&live(id)).delete(&archive(id));
    commit.write(&Cmd::zrem(INDEX, id.as_str())).write(&Cmd::zrem(audience_index(audience), id.as_str()));
}

/// Makes a session, and its entries in both indexes, expire at this millisecond.
pub fn expire_at(commit: &mut Commit, id: &SessionId, audience: &str, expiry: i64) {
    for key in [session(id), live(id), archive(id)] {
        commit.write(&Cmd::pexpire_at(key, expiry));
    }
    for index in [INDEX.to_owned(), audience_index(audience)] {
        commit.write(&Cmd::zadd(&index, id.as_str(), expiry));
        // An index lasts as long as its last session.
        for condition in ["NX", "GT"] {
            commit.write(redis::cmd("PEXPIREAT").arg(&index).arg(expiry).arg(condition));
        }
    }
}
