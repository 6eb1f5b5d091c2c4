//! Moving what is finished from Redis to the object store, and deleting what is past its retention.
//!
//! None of it is on the way of a turn. Each step is one conditional commit, so any step can be cut off, repeated, or
//! run beside another keeper's.

mod ageing;
mod audit;
mod records;
mod sessions;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use guildhall_domain::{SessionId, TurnId};
use guildhall_proto::common::{ObjectSlice, PendingMove, PendingMoveKind};
use jiff::Timestamp;
use redis::Cmd;

use crate::format::UNQUEUED;
use crate::objects::Objects;
use crate::pending_moves::{PENDING_MOVES, folder_for};
use crate::{Commit, Store, StoreError, decode, dump, turns};

/// How many pending moves are read at a time.
const BATCH: usize = 256;
const MOVES_AT_ONCE: usize = 8;
/// An object is closed once it holds this much.
const OBJECT_BYTES: usize = 4 << 20;

/// How much is to leave Redis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// What has been finished or idle for its time.
    Usual,
    /// All that is finished, and the context of every session. The audit log waits until it has enough for an object.
    Crowded,
    /// The same, with the whole audit log.
    Everything,
}

/// The one part of a team that writes to its object store. Cheap to clone.
#[derive(Clone)]
pub struct Keeper {
    pub(crate) store: Store,
    pub(crate) objects: Objects,
}

/// A pending move, as it was read.
struct Due {
    pending: PendingMove,
    member: Vec<u8>,
    score: String,
}

impl Keeper {
    pub fn new(store: Store, objects: Objects) -> Self {
        Self { store, objects }
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// Moves what is due. One move that fails holds up no other, and the first failure is returned at the end.
    pub async fn move_out(&self, urgency: Urgency, now: Timestamp) -> Result<(), StoreError> {
        let latest = if urgency == Urgency::Usual { now.as_millisecond() } else { i64::MAX };
        if self.store.query(&Cmd::exists(UNQUEUED)).await? {
            self.queue_format_1().await?;
        }
        let mut left: usize = self.store.query(&Cmd::zcount(PENDING_MOVES, "-inf", latest)).await?;
        // What is added meanwhile waits for the next round, so this ends however busy the team is.
        let (mut kept, mut failure) = (0, None);
        while left > 0 {
            let read =
                Cmd::zrangebyscore_limit_withscores(PENDING_MOVES, "-inf", latest, kept, left.min(BATCH) as isize);
            let batch: Vec<(Vec<u8>, String)> = self.store.query(&read).await?;
            let (count, before) = (batch.len(), failure.is_some());
            let done = self.move_batch(batch, now, &mut failure).await?;
            // A store that is away fails them all alike.
            if count == 0 || (before && done == 0) {
                break;
            }
            (kept, left) = (kept + (count - done) as isize, left - count);
        }
        self.close_audit_stretches(urgency, now).await?;
        failure.map_or(Ok(()), Err)
    }

    /// Returns how many it took off the list.
    async fn move_batch(
        &self,
        batch: Vec<(Vec<u8>, String)>,
        now: Timestamp,
        failure: &mut Option<StoreError>,
    ) -> Result<usize, StoreError> {
        // An audience's records share objects. A session's two lists are moved one after the other.
        let mut groups: BTreeMap<(String, String), Vec<Due>> = BTreeMap::new();
        for (member, score) in batch {
            let pending: PendingMove = decode(&member)?;
            let session = if pending.folder.is_empty() { pending.name.clone() } else { String::new() };
            groups.entry((pending.folder.clone(), session)).or_default().push(Due { pending, member, score });
        }
        let moves: Vec<_> = groups.into_values().map(|group| self.move_group(group, now)).collect();
        let mut done = Vec::new();
        for outcome in stream::iter(moves).buffer_unordered(MOVES_AT_ONCE).collect::<Vec<_>>().await {
            outcome.map(|moved| done.extend(moved)).unwrap_or_else(|error| _ = failure.get_or_insert(error));
        }
        let removals: Vec<_> = done.iter().map(|due| self.take_off_the_list(due)).collect();
        stream::iter(removals).buffer_unordered(BATCH).try_collect::<()>().await?;
        Ok(done.len())
    }

    /// Returns those that need nothing more.
    async fn move_group(&self, group: Vec<Due>, now: Timestamp) -> Result<Vec<Due>, StoreError> {
        if group.iter().all(|due| !due.pending.folder.is_empty()) {
            return self.move_records(group, now).await;
        }
        let mut done = Vec::new();
        for due in group {
            let id = SessionId::from(&due.pending.name);
            let is_done = match due.pending.kind() {
                PendingMoveKind::Context => self.move_context(&id, now).await?,
                PendingMoveKind::Archive => self.move_archive(&id, now).await?,
                PendingMoveKind::Discard => self.delete_unless_backing_up(vec![due.pending.name.clone()]).await?,
                _ => true,
            };
            done.extend(is_done.then_some(due));
        }
        Ok(done)
    }

    /// A move that was queued again meanwhile stays.
    async fn take_off_the_list(&self, Due { member, score, .. }: &Due) -> Result<(), StoreError> {
        let mut commit = Commit::new();
        commit.expect(&Cmd::zscore(PENDING_MOVES, member), score).write(&Cmd::zrem(PENDING_MOVES, member));
        commit.run_unless_done(&self.store).await.map(drop)
    }

    /// A backup copies the objects after the keys that refer to them, so none may go while one is taken.
    async fn delete_unless_backing_up(&self, names: Vec<String>) -> Result<bool, StoreError> {
        if dump::is_running(&self.store).await? {
            return Ok(false);
        }
        self.objects.delete(names).await.map(|()| true)
    }

    /// Stores the object, and then the stubs. False if Redis has changed since it was read; nothing is left behind then.
    async fn finish(&self, draft: Draft) -> Result<bool, StoreError> {
        if draft.values.is_empty() {
            return draft.commit.run_unless_done(&self.store).await;
        }
        self.objects.put_values(&draft.name, draft.values).await?;
        // After any other failure the commit may have been made, so the object stays until it is past its retention.
        let is_made = draft.commit.run_unless_done(&self.store).await?;
        if !is_made {
            self.objects.delete(vec![draft.name]).await?;
        }
        Ok(is_made)
    }

    /// Format 1 kept everything in Redis, and so has no list of what is to leave.
    async fn queue_format_1(&self) -> Result<(), StoreError> {
        let store = &self.store;
        let mut sessions = store.scan("session:*");
        while let Some(keys) = sessions.next_batch().await? {
            let mut commit = Commit::new();
            for id in keys.iter().filter_map(|key| key.strip_prefix("session:")).map(SessionId::from) {
                commit.move_archive(&id).move_context_once_idle(&id);
            }
            commit.run(store).await?;
        }
        let mut journals = store.scan("journal:*");
        while let Some(keys) = journals.next_batch().await? {
            let ids = keys.iter().filter_map(|key| key.strip_prefix("journal:")).map(TurnId::from);
            let reads: Vec<_> = ids.map(|id| async move { store.turn_alone(&id).await }).collect();
            let mut commit = Commit::new();
            for turn in futures::future::try_join_all(reads).await?.into_iter().flatten() {
                let (Ok(audience), key) = (turn.audience(), turns::turn_key(&turn.id)) else { continue };
                commit.move_journal(&audience, &turn.turn_id()).move_field(audience.folder(), &key, turns::RESULT);
                commit.move_field(folder_for(&audience, turn.person()), &key, turns::TURN);
            }
            commit.run(store).await?;
        }
        store.query(&Cmd::del(UNQUEUED)).await
    }
}

/// An object that is being put together, and the commit that puts stubs in the place of its values.
struct Draft {
    name: String,
    values: Vec<Vec<u8>>,
    bytes: usize,
    commit: Commit,
}

impl Draft {
    fn new(name: String) -> Self {
        Self { name, values: Vec::new(), bytes: 0, commit: Commit::new() }
    }

    fn add(&mut self, values: Vec<Vec<u8>>) -> ObjectSlice {
        let slice =
            ObjectSlice { object: self.name.clone(), first: self.values.len() as u32, count: values.len() as u32 };
        self.bytes += values.iter().map(Vec::len).sum::<usize>();
        self.values.extend(values);
        slice
    }

    fn is_full(&self) -> bool {
        self.bytes >= OBJECT_BYTES
    }
}
