//! The audit log. It never expires. Its newest entries are in Redis, and closed stretches of it are objects.
//!
//! An entry's id is `<millisecond>-<sequence>`, and ids only rise. So after a clock has been set back, entries get ids
//! with a later time than their own. The first and last such id of each day are recorded, so that the day can be read.

use std::ops::RangeInclusive;

use guildhall_proto::tools::{AuditEntry, AuditEvent};
use prost::Message;
use redis::Cmd;
use sha2::{Digest, Sha256};

use super::audit_stretches::{EntryId, LOG, Stretch, entries_of};
use super::millis;
use crate::{Commit, Store, StoreError, decode};

/// A copy of the last entry. The chain continues from here, so entries cut from the log's end stay missing.
const HEAD: &str = "audit:head";
/// The millisecond of the last id that differed from its entry's time.
const LAST_ID_TIME: &str = "audit:filed-under";
/// Two hashes of ids, by the number of the day in UTC.
const FIRST_LATE: &str = "audit:first-late";
const LAST_LATE: &str = "audit:last-late";
const DAY: i64 = 24 * 60 * 60 * 1000;

/// An entry's time, in milliseconds since the epoch.
pub fn time_of(entry: &AuditEntry) -> i64 {
    millis(entry.event.as_ref().and_then(|event| event.create_time))
}

/// An entry's time, as it is exported and hashed: RFC 3339, in UTC, to the millisecond.
pub fn written_time(entry: &AuditEntry) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time_of(entry)).unwrap_or_default())
}

/// What an entry's hash should be.
pub fn digest(entry: &AuditEntry) -> String {
    let AuditEvent { kind, actor, agent_id, audience, turn_id, action, outcome, detail, .. } =
        &entry.event.clone().unwrap_or_default();
    let texts =
        [&written_time(entry), kind, actor, agent_id, audience, turn_id, action, outcome, detail, &entry.previous_hash];
    digest_of(entry.sequence, texts)
}

/// The SHA-256 of a compact JSON array of an entry's sequence, and of its other fields up to the previous hash.
pub fn digest_of(sequence: u64, texts: [&String; 10]) -> String {
    let fields: serde_json::Value =
        [sequence.into()].into_iter().chain(texts.map(|text| serde_json::Value::from(text.as_str()))).collect();
    hex::encode(Sha256::digest(fields.to_string()))
}

pub async fn head(store: &Store) -> Result<Option<AuditEntry>, StoreError> {
    store.message(&Cmd::get(HEAD)).await
}

/// Adds entries to the log. Only the holder of the audit queue's lease may use one.
pub struct Appender {
    head: AuditEntry,
    id_time: i64,
}

impl Appender {
    pub async fn resume(store: &Store) -> Result<Self, StoreError> {
        let (head, id_time): (Option<Vec<u8>>, Option<i64>) = store.query(&Cmd::mget(&[HEAD, LAST_ID_TIME])).await?;
        let head: AuditEntry = decode(&head.unwrap_or_default())?;
        Ok(Self { id_time: id_time.unwrap_or(0).max(time_of(&head)), head })
    }

    /// The last entry. It is the default entry while the log is empty.
    pub fn head(&self) -> &AuditEntry {
        &self.head
    }

    pub fn append(&mut self, commit: &mut Commit, entry: AuditEntry) {
        let time = time_of(&entry);
        self.id_time = self.id_time.max(time);
        let id = format!("{}-{}", self.id_time, entry.sequence);
        if self.id_time > time {
            commit.write(&Cmd::set(LAST_ID_TIME, self.id_time));
            commit.write(&Cmd::hset_nx(FIRST_LATE, time / DAY, &id)).write(&Cmd::hset(LAST_LATE, time / DAY, &id));
        }
        commit.write(&Cmd::xadd(LOG, id, &[("entry", entry.encode_to_vec())]));
        self.head = entry;
    }

    /// Stores the new head.
    pub fn finish(self, commit: &mut Commit) {
        commit.write(&Cmd::set(HEAD, self.head.encode_to_vec()));
    }
}

/// A part of the log, and the direction to read it in.
pub struct Range {
    ids: RangeInclusive<EntryId>,
    is_newest_first: bool,
}

impl Range {
    pub fn all() -> Self {
        Self { ids: EntryId::MIN..=EntryId::MAX, is_newest_first: false }
    }

    /// A range that holds every entry of these milliseconds. It may hold other entries too.
    pub async fn around(store: &Store, times: &RangeInclusive<i64>) -> Result<Self, StoreError> {
        type Ids = Vec<Option<String>>;
        let days: Vec<i64> = (times.start() / DAY..=times.end() / DAY).collect();
        let mut reads = redis::pipe();
        reads.cmd("HMGET").arg(FIRST_LATE).arg(&days).cmd("HMGET").arg(LAST_LATE).arg(&days);
        let (first, last): (Ids, Ids) = store.pipeline(&reads).await?;
        let late: Vec<EntryId> = first.iter().chain(&last).flatten().filter_map(|id| EntryId::parse(id)).collect();
        let own = [EntryId::new(*times.start(), 0), EntryId::new(*times.end(), u64::MAX)];
        let on_time = Self { ids: own[0]..=own[1], is_newest_first: false };
        // If a day has only late entries, the range leaves out all that lies between the day and those entries.
        let has_own = late.is_empty() || !on_time.read(store, 1).await?.is_empty();
        let ends = late.iter().chain(own.iter().filter(|_| has_own)).copied();
        Ok(ends
            .clone()
            .min()
            .zip(ends.max())
            .map_or(on_time, |(first, last)| Self { ids: first..=last, ..Self::all() }))
    }

    pub fn newest_first(self, is_newest_first: bool) -> Self {
        Self { is_newest_first, ..self }
    }

    /// What is left to read after the entry with this id. An empty id changes nothing.
    pub fn after(self, id: &str) -> Result<Self, StoreError> {
        match EntryId::parse(id) {
            None if id.is_empty() => Ok(self),
            None => Err(StoreError::BadPageToken),
            Some(id) => Ok(self.past(id)),
        }
    }

    fn past(&self, id: EntryId) -> Self {
        let ids = if self.is_newest_first { *self.ids.start()..=id.before() } else { id.after()..=*self.ids.end() };
        Self { ids, ..*self }
    }

    /// The ids of up to `count` entries, each with its entry unless that is damaged.
    pub async fn read(&self, store: &Store, count: usize) -> Result<Vec<(String, Option<AuditEntry>)>, StoreError> {
        let (mut found, mut rest) = (Vec::new(), Self { ids: self.ids.clone(), ..*self });
        while found.len() < count && !rest.ids.is_empty() {
            let (entries, end) = rest.read_from_one_place(store, count - found.len()).await?;
            found.extend(entries.into_iter().map(|(id, entry)| (id.to_string(), entry)));
            let Some(end) = end else { break };
            rest = rest.past(end);
        }
        Ok(found)
    }

    /// The next entries, and the id to go on from. They are all from Redis, or all from one stretch.
    async fn read_from_one_place(
        &self,
        store: &Store,
        count: usize,
    ) -> Result<(Vec<(EntryId, Option<AuditEntry>)>, Option<EntryId>), StoreError> {
        // Redis is read first, so that a stretch which is closed meanwhile is found in one place or the other.
        let open = entries_of(store, &self.ids, self.is_newest_first, count).await?;
        let stretch = match self.is_newest_first && !open.is_empty() {
            true => None,
            false => Stretch::nearest(store, &self.ids, self.is_newest_first).await?,
        };
        let Some(stretch) = stretch else {
            let end = open.last().map(|(id, _)| *id);
            return Ok((open.into_iter().map(|(id, stored)| (id, decode(&stored).ok())).collect(), end));
        };
        let mut stored = stretch.entries(store).await?;
        stored.retain(|(id, _)| self.ids.contains(id));
        let mut end = stretch.last;
        if self.is_newest_first {
            stored.reverse();
            end = stretch.first;
        }
        let entries = stored.into_iter().take(count).map(|(id, stored)| (id, stored.and_then(|it| decode(&it).ok())));
        Ok((entries.collect(), Some(end)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_day_is_found_after_the_clock_was_set_back() {
        let store = TestStore::start().await;
        for (sequence, day) in [(1, 9), (2, 5), (3, 9)] {
            let create_time = Some(guildhall_proto::Timestamp { seconds: day * DAY / 1000, nanos: 0 });
            let event = Some(guildhall_proto::tools::AuditEvent { create_time, ..Default::default() });
            let (mut log, mut commit) = (Appender::resume(&store).await.unwrap(), Commit::new());
            assert_eq!(log.head().sequence, sequence - 1);
            log.append(&mut commit, AuditEntry { sequence, event, ..AuditEntry::default() });
            log.finish(&mut commit);
            commit.run(&store).await.unwrap();
        }
        let sequences = async |range: Range| -> Vec<u64> {
            range.read(&store, 10).await.unwrap().into_iter().map(|(_, entry)| entry.unwrap().sequence).collect()
        };
        assert_eq!(sequences(Range::around(&store, &(5 * DAY..=6 * DAY - 1)).await.unwrap()).await, [2]);
        assert_eq!(sequences(Range::all().newest_first(true).after(&format!("{}-3", 9 * DAY)).unwrap()).await, [2, 1]);
        assert!(matches!(Range::all().after("x"), Err(StoreError::BadPageToken)));
        let keys = ["audit:filed-under", "audit:first-late", "audit:head", "audit:last-late", "audit:log"];
        assert_eq!(store.keys().await, keys);
    }
}
