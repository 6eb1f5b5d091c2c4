//! Moving a session's exchanges, each with the journal that it refers to.

use guildhall_domain::SessionId;
use guildhall_proto::common::ObjectSlice;
use jiff::Timestamp;
use redis::Cmd;

use super::{Draft, Keeper};
use crate::StoreError;
use crate::objects::Kind;
use crate::packed::{moved_to, stub};
use crate::runtime::session_removal::PAGE;
use crate::runtime::{exchanges, session_keys as keys};
use crate::turns::{JOURNAL, journal_key, turn_key};

/// Keeps one commit short, when the exchanges are.
const MAX_ENTRIES: usize = 16 * PAGE;

impl Keeper {
    /// False if the session changed meanwhile.
    pub(super) async fn move_context(&self, id: &SessionId, now: Timestamp) -> Result<bool, StoreError> {
        let mut start = 0;
        while let Some((draft, end)) = self.draft_from(id, &keys::live(id), start, now).await? {
            if !self.finish(draft).await? {
                return Ok(false);
            }
            start = end;
        }
        Ok(true)
    }

    /// False if the session changed meanwhile.
    pub(super) async fn move_archive(&self, id: &SessionId, now: Timestamp) -> Result<bool, StoreError> {
        let (session, archive) = (keys::session(id), keys::archive(id));
        let read_moved = Cmd::hget(&session, keys::MOVED);
        let mut moved: Option<usize> = self.store.query(&read_moved).await?;
        while let Some((mut draft, end)) = self.draft_from(id, &archive, moved.unwrap_or(0), now).await? {
            draft.commit.expect(&read_moved, moved.map(|count| count.to_string()).unwrap_or_default());
            draft.commit.expect(&Cmd::exists(&session), 1).write(&Cmd::hset(&session, keys::MOVED, end));
            if !self.finish(draft).await? {
                return Ok(!self.store.query::<bool>(&Cmd::exists(&session)).await?);
            }
            moved = Some(end);
        }
        Ok(true)
    }

    /// One object's worth of a list's entries from `start` on, and the position after them. `None` at the list's end.
    async fn draft_from(
        &self,
        id: &SessionId,
        list: &str,
        start: usize,
        now: Timestamp,
    ) -> Result<Option<(Draft, usize)>, StoreError> {
        let Some((_, audience)) = id.parts() else { return Ok(None) };
        let (mut draft, mut position) = (Draft::new(Kind::Transcripts.new_name(&audience.folder(), now)), start);
        while !draft.is_full() && position - start < MAX_ENTRIES {
            let read = Cmd::lrange(list, position as isize, (position + PAGE) as isize - 1);
            let page: Vec<Vec<u8>> = self.store.query(&read).await?;
            if page.is_empty() {
                break;
            }
            for stored in page {
                if draft.is_full() {
                    break;
                }
                if moved_to(&stored).is_none() {
                    self.add_exchange(&mut draft, list, position as isize, stored).await?;
                }
                position += 1;
            }
        }
        Ok((position > start).then_some((draft, position)))
    }

    async fn add_exchange(
        &self,
        draft: &mut Draft,
        list: &str,
        position: isize,
        stored: Vec<u8>,
    ) -> Result<(), StoreError> {
        draft.commit.expect(&Cmd::lindex(list, position), &stored);
        let Some(turn_id) = exchanges::journal_of(&stored)? else {
            let slice = draft.add(vec![stored]);
            draft.commit.write(&Cmd::lset(list, position, stub(slice)));
            return Ok(());
        };
        let (journal_key, turn_key, mut reads) = (journal_key(&turn_id), turn_key(&turn_id), redis::pipe());
        reads.lrange(&journal_key, 0, -1).exists(&turn_key);
        let (journal, has_turn): (Vec<Vec<u8>>, bool) = self.store.pipeline(&reads).await?;
        let slice = draft.add([stored].into_iter().chain(journal).collect());
        if has_turn {
            let journal = ObjectSlice { first: slice.first + 1, count: slice.count - 1, ..slice.clone() };
            // Without the condition, a turn that had just expired would come back with no expiry.
            draft.commit.expect(&Cmd::exists(&turn_key), 1).write(&Cmd::hset(&turn_key, JOURNAL, stub(journal)));
        }
        draft.commit.delete(&journal_key).write(&Cmd::lset(list, position, stub(slice)));
        Ok(())
    }
}
