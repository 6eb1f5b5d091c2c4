//! The audit log. It never expires.
//!
//! An entry's id is `<millisecond>-<sequence>`, and ids only rise. So after a clock has been set back, entries get ids
//! with a later time than their own. The first and last such id of each day are recorded, so that the day can be read.

use std::ops::RangeInclusive;

use guildhall_proto::tools::AuditEntry;
use prost::Message;
use redis::Cmd;
use redis::streams::StreamRangeReply;

use super::millis;
use crate::{Commit, Store, StoreError, decode};

const LOG: &str = "audit:log";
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
    first: String,
    last: String,
    is_newest_first: bool,
}

impl Range {
    pub fn all() -> Self {
        Self { first: "-".to_owned(), last: "+".to_owned(), is_newest_first: false }
    }

    /// A range that holds every entry of these milliseconds. It may hold other entries too.
    pub async fn around(store: &Store, times: &RangeInclusive<i64>) -> Result<Self, StoreError> {
        type Ids = Vec<Option<String>>;
        let days: Vec<i64> = (times.start() / DAY..=times.end() / DAY).collect();
        let mut reads = redis::pipe();
        reads.cmd("HMGET").arg(FIRST_LATE).arg(&days).cmd("HMGET").arg(LAST_LATE).arg(&days);
        reads.xrange_count(LOG, times.start(), times.end(), 1);
        let (first, last, on_time): (Ids, Ids, StreamRangeReply) = store.pipeline(&reads).await?;
        let own = [(*times.start(), 0), (*times.end(), u64::MAX)];
        let late: Vec<(i64, u64)> = first.iter().chain(&last).flatten().filter_map(|id| parse_id(id)).collect();
        // If a day has only late entries, the range leaves out all that lies between the day and those entries.
        let ends = late.iter().chain(own.iter().filter(|_| late.is_empty() || !on_time.ids.is_empty()));
        let id = |end: Option<&(i64, u64)>| end.map(|(time, number)| format!("{time}-{number}")).unwrap_or_default();
        Ok(Self { first: id(ends.clone().min()), last: id(ends.max()), is_newest_first: false })
    }

    pub fn newest_first(self, is_newest_first: bool) -> Self {
        Self { is_newest_first, ..self }
    }

    /// What is left to read after the entry with this id. An empty id changes nothing.
    pub fn after(self, id: &str) -> Result<Self, StoreError> {
        match parse_id(id) {
            None if id.is_empty() => Ok(self),
            None => Err(StoreError::BadPageToken),
            Some(_) if self.is_newest_first => Ok(Self { last: format!("({id}"), ..self }),
            Some(_) => Ok(Self { first: format!("({id}"), ..self }),
        }
    }

    /// The ids of up to `count` entries, each with its entry unless that is damaged.
    pub async fn read(&self, store: &Store, count: usize) -> Result<Vec<(String, Option<AuditEntry>)>, StoreError> {
        let read = match self.is_newest_first {
            true => Cmd::xrevrange_count(LOG, &self.last, &self.first, count),
            false => Cmd::xrange_count(LOG, &self.first, &self.last, count),
        };
        let reply: StreamRangeReply = store.query(&read).await?;
        let entry = |bytes: Option<Vec<u8>>| decode(&bytes?).ok();
        Ok(reply.ids.into_iter().map(|stored| (stored.id.clone(), entry(stored.get("entry")))).collect())
    }
}

fn parse_id(id: &str) -> Option<(i64, u64)> {
    id.split_once('-').and_then(|(time, number)| Some((time.parse().ok()?, number.parse().ok()?)))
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
