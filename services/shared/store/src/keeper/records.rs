//! Moving the long parts of records that expire: turns, their journals, messages, calls and artifacts.

use guildhall_proto::common::{PendingMove, PendingMoveKind};
use jiff::Timestamp;
use redis::Cmd;

use super::{Draft, Due, Keeper};
use crate::StoreError;
use crate::objects::Kind;
use crate::packed::{LONG, is_worth_moving, stub};
use crate::turns::{JOURNAL, RESULT, journal_key, turn_key};

/// What Redis gives as the expiry of a key that has none.
const NO_EXPIRY: i64 = -1;

impl Keeper {
    /// Moves one audience's records, and returns those that need nothing more. One with no expiry is still in use.
    pub(super) async fn move_records(&self, group: Vec<Due>, now: Timestamp) -> Result<Vec<Due>, StoreError> {
        let mut reads = redis::pipe();
        for Due { pending, .. } in &group {
            let is_journal = pending.kind() == PendingMoveKind::Journal;
            reads.pttl(if is_journal { journal_key(&pending.name) } else { pending.name.clone() });
        }
        let lifetimes: Vec<i64> = self.store.pipeline(&reads).await?;
        let longest = lifetimes.iter().copied().max().unwrap_or(0);
        let expiry = Timestamp::from_millisecond(now.as_millisecond() + longest).unwrap_or(Timestamp::MAX);

        let mut finished = group.into_iter().zip(lifetimes).filter(|(_, left)| *left != NO_EXPIRY).peekable();
        let mut done = Vec::new();
        while let Some((first, _)) = finished.peek() {
            let (mut draft, mut added) =
                (Draft::new(Kind::Records.new_name(&first.pending.folder, expiry)), Vec::new());
            while let Some((due, _)) = finished.next_if(|_| !draft.is_full()) {
                match due.pending.kind() {
                    PendingMoveKind::Journal => self.add_journal(&mut draft, &due.pending.name).await?,
                    _ => self.add_field(&mut draft, &due.pending).await?,
                }
                added.push(due);
            }
            if self.finish(draft).await? {
                done.append(&mut added);
            }
        }
        Ok(done)
    }

    async fn add_field(
        &self,
        draft: &mut Draft,
        PendingMove { name: key, field, .. }: &PendingMove,
    ) -> Result<(), StoreError> {
        let read = Cmd::hget(key, field);
        if let Some(stored) = self.store.query::<Option<Vec<u8>>>(&read).await?.filter(|it| is_worth_moving(it)) {
            draft.commit.expect(&read, &stored);
            let slice = draft.add(vec![stored]);
            draft.commit.write(&Cmd::hset(key, field, stub(slice)));
        }
        Ok(())
    }

    async fn add_journal(&self, draft: &mut Draft, turn_id: &str) -> Result<(), StoreError> {
        let (journal_key, turn_key, mut reads) = (journal_key(turn_id), turn_key(turn_id), redis::pipe());
        reads.hget(&turn_key, RESULT).lrange(&journal_key, 0, -1);
        let (result, journal): (Option<Vec<u8>>, Vec<Vec<u8>>) = self.store.pipeline(&reads).await?;
        let is_long =
            journal.iter().any(|it| is_worth_moving(it)) || journal.iter().map(Vec::len).sum::<usize>() >= LONG;
        if let Some(result) = result.filter(|_| is_long) {
            // A failed turn that is tried again loses its result, and goes on with this journal.
            draft.commit.expect(&Cmd::hget(&turn_key, RESULT), result);
            let slice = draft.add(journal);
            draft.commit.write(&Cmd::hset(&turn_key, JOURNAL, stub(slice))).delete(&journal_key);
        }
        Ok(())
    }
}
