//! The list of what is to leave Redis once it is finished. [`crate::keeper`] works through it.

use guildhall_domain::{Audience, PersonId, SessionId, TurnId};
use guildhall_proto::common::{PendingMove, PendingMoveKind};
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use crate::Commit;
use crate::packed::{is_worth_moving, pack};

/// Encoded `PendingMove`s, scored by the millisecond at which each is due.
pub(crate) const PENDING_MOVES: &str = "storage:moves";
/// How long a session has had no turn when its context is moved, and the least that a record stays.
const STAY_MILLISECONDS: i64 = 60 * 60 * 1000;

/// The folder for a person's own words. In a room that is the person's too, so that forgetting them reaches it.
pub(crate) fn folder_for(audience: &Audience, author: Option<PersonId>) -> String {
    author.filter(|_| audience.is_room()).map_or_else(|| audience.folder(), |author| Audience::Person(author).folder())
}

impl Commit {
    /// Sets a hash's field. A long value is compressed, and leaves Redis after the hash has been given an expiry.
    pub(crate) fn set_movable(
        &mut self,
        folder: impl FnOnce() -> String,
        key: &str,
        field: &str,
        value: Vec<u8>,
    ) -> &mut Self {
        let stored = pack(value);
        if is_worth_moving(&stored) {
            self.move_field(folder(), key, field);
        }
        self.write(&Cmd::hset(key, field, stored))
    }

    pub(crate) fn move_field(&mut self, folder: String, key: &str, field: &str) -> &mut Self {
        self.queue_move(pending(PendingMoveKind::Field, folder, key, field), with_its_hour())
    }

    pub(crate) fn move_journal(&mut self, audience: &Audience, turn_id: &TurnId) -> &mut Self {
        self.queue_move(pending(PendingMoveKind::Journal, audience.folder(), turn_id, ""), with_its_hour())
    }

    /// Each call puts the move off again.
    pub(crate) fn move_context_once_idle(&mut self, id: &SessionId) -> &mut Self {
        self.queue_move(pending(PendingMoveKind::Context, String::new(), id, ""), now() + STAY_MILLISECONDS)
    }

    pub(crate) fn move_archive(&mut self, id: &SessionId) -> &mut Self {
        self.queue_move(pending(PendingMoveKind::Archive, String::new(), id, ""), now())
    }

    pub(crate) fn discard_object(&mut self, name: &str) -> &mut Self {
        self.queue_move(pending(PendingMoveKind::Discard, String::new(), name, ""), now())
    }

    fn queue_move(&mut self, pending: PendingMove, due: i64) -> &mut Self {
        self.write(&Cmd::zadd(PENDING_MOVES, pending.encode_to_vec(), due))
    }
}

fn pending(kind: PendingMoveKind, folder: String, name: &str, field: &str) -> PendingMove {
    PendingMove { kind: kind.into(), folder, name: name.to_owned(), field: field.to_owned() }
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// The records of one hour are due together, so that they share objects.
fn with_its_hour() -> i64 {
    (now() / STAY_MILLISECONDS + 2) * STAY_MILLISECONDS
}
