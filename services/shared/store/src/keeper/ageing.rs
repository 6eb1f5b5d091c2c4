//! Deleting transcripts and objects that are past their retention.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use futures::TryStreamExt;
use guildhall_domain::SessionId;
use guildhall_proto::instant;
use guildhall_proto::runtime::Session;
use jiff::Timestamp;
use redis::Cmd;

use super::Keeper;
use crate::dump::TIME_AWAY;
use crate::format::UPGRADE_TIME;
use crate::objects::{Kind, Listed, ObjectName};
use crate::packed::moved_to;
use crate::runtime::session_removal::{PAGE, References};
use crate::runtime::{session_index, session_keys as keys};
use crate::{Commit, StoreError, decode};

/// The retention, in seconds, that the sessions' expiries were last set by.
const APPLIED_RETENTION: &str = "storage:transcript-seconds";
/// How long an object outlives the records that it holds, since the clocks of Redis and the services may differ.
const GRACE: Duration = Duration::from_hours(24);

impl Keeper {
    /// Applies the retention of transcripts, deletes the objects that are past theirs, and returns the size of those.
    ///
    /// An object goes only when it is old enough, even if nothing refers to it. So a Redis that has lost its data takes
    /// no object with it before its time.
    pub async fn delete_old(&self, transcripts: Duration, now: Timestamp) -> Result<u64, StoreError> {
        self.apply_retention(transcripts).await?;
        let away = Duration::from_secs(self.store.query::<Option<u64>>(&Cmd::get(TIME_AWAY)).await?.unwrap_or(0));
        let (written_before, expired_before) =
            (self.time_before(transcripts + away, now).await?, self.time_before(GRACE + away, now).await?);
        self.delete_older(written_before, expired_before).await
    }

    /// The time that is `age` ago by Redis's clock as well as by `now`. So a service whose clock has jumped ahead
    /// deletes nothing early.
    pub async fn time_before(&self, age: Duration, now: Timestamp) -> Result<Timestamp, StoreError> {
        let (seconds, _): (i64, i64) = self.store.query(&redis::cmd("TIME")).await?;
        Ok(Timestamp::from_second(now.as_second().min(seconds) - age.as_secs() as i64).unwrap_or(Timestamp::MIN))
    }

    /// The bounds are for when a transcript's object was written, and for when a record expired.
    async fn delete_older(&self, written_before: Timestamp, expired_before: Timestamp) -> Result<u64, StoreError> {
        let is_old = |name: &str| {
            ObjectName::parse(name).is_some_and(|name| match name.kind {
                Kind::Transcripts => name.time < written_before,
                Kind::Records => name.time < expired_before,
                Kind::Audit => false,
            })
        };
        let listed = self.objects.list(None).try_filter(|object| std::future::ready(is_old(&object.name)));
        let mut old: Vec<Listed> = listed.try_collect().await?;
        let names = old.iter().filter_map(|object| ObjectName::parse(&object.name));
        let folders: HashSet<String> =
            names.filter(|name| name.kind == Kind::Transcripts).map(|name| name.folder.to_owned()).collect();
        if !folders.is_empty() {
            let mut in_use = BTreeSet::new();
            for id in session_index::matching(&self.store, "*").await? {
                if id.parts().is_some_and(|(_, audience)| folders.contains(&audience.folder())) {
                    self.trim_archive(&id, &is_old).await?;
                    in_use.append(&mut References::of(&self.store, &id).await?.objects);
                }
            }
            old.retain(|object| !in_use.contains(&object.name));
        }
        let bytes = old.iter().map(|object| object.bytes).sum();
        let is_deleted = self.delete_unless_backing_up(old.into_iter().map(|object| object.name).collect()).await?;
        Ok(if is_deleted { bytes } else { 0 })
    }

    /// When the team's data came from format 1, if it did.
    pub async fn upgrade_time(&self) -> Result<Option<Timestamp>, StoreError> {
        let millisecond: Option<i64> = self.store.query(&Cmd::get(UPGRADE_TIME)).await?;
        Ok(millisecond.and_then(|millisecond| Timestamp::from_millisecond(millisecond).ok()))
    }

    /// Removes the first entries of an archive, for as long as their objects are old.
    async fn trim_archive(&self, id: &SessionId, is_old: &(impl Fn(&str) -> bool + Sync)) -> Result<(), StoreError> {
        let (session, archive) = (keys::session(id), keys::archive(id));
        loop {
            let mut reads = redis::pipe();
            reads.hget(&session, keys::MOVED).lrange(&archive, 0, PAGE as isize - 1);
            let (moved, page): (Option<usize>, Vec<Vec<u8>>) = self.store.pipeline(&reads).await?;
            let old = page.iter().take_while(|stored| moved_to(stored).is_some_and(|slice| is_old(&slice.object)));
            let (Some(moved), count @ 1..) = (moved, old.count().min(moved.unwrap_or(0))) else { return Ok(()) };
            let mut commit = Commit::new();
            commit.expect(&Cmd::hget(&session, keys::MOVED), moved).expect(&Cmd::lindex(&archive, 0), &page[0]);
            commit.write(&Cmd::ltrim(&archive, count as isize, -1)).write(&Cmd::hset(
                &session,
                keys::MOVED,
                moved - count,
            ));
            if !commit.run_unless_done(&self.store).await? {
                return Ok(());
            }
        }
    }

    /// A session's expiry is set at each turn, so a change of the retention must be carried to the idle ones.
    async fn apply_retention(&self, kept: Duration) -> Result<(), StoreError> {
        if self.store.query::<Option<u64>>(&Cmd::get(APPLIED_RETENTION)).await? == Some(kept.as_secs()) {
            return Ok(());
        }
        let ids: Vec<SessionId> = session_index::matching(&self.store, "*").await?.into_iter().collect();
        for batch in ids.chunks(PAGE) {
            futures::future::try_join_all(batch.iter().map(|id| self.set_expiry(id, kept)).collect::<Vec<_>>()).await?;
        }
        self.store.write(&[Cmd::set(APPLIED_RETENTION, kept.as_secs())]).await
    }

    async fn set_expiry(&self, id: &SessionId, kept: Duration) -> Result<(), StoreError> {
        let read = Cmd::hget(keys::session(id), "info");
        let Some(stored) = self.store.query::<Option<Vec<u8>>>(&read).await? else { return Ok(()) };
        let (info, mut commit) = (decode::<Session>(&stored)?, Commit::new());
        let expiry = instant(info.update_time).as_millisecond() + kept.as_millis() as i64;
        // A conflict means that a turn has just set the expiry.
        commit.expect(&read, stored);
        keys::expire_at(&mut commit, id, &info.audience, expiry);
        if expiry <= Timestamp::now().as_millisecond() {
            References::of(&self.store, id).await?.release(&mut commit);
            keys::delete(&mut commit, id, &info.audience);
        }
        commit.run_unless_done(&self.store).await.map(drop)
    }
}
