//! Where a day's entries are in the log.
//!
//! An entry's id begins with its millisecond, and ids only rise. So once a clock has been set back, entries are filed
//! under a later time than their own, and each day's first and last such id is noted.

use std::ops::RangeInclusive;

use guildhall_store::redis::streams::StreamRangeReply;
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Store, StoreError};

/// The millisecond of the last id, once one has differed from its entry's time.
const FILED_UNDER: &str = "audit:filed-under";
/// Two hashes of ids, by the number of the day in UTC.
const FIRST_LATE: &str = "audit:first-late";
const LAST_LATE: &str = "audit:last-late";
const DAY: i64 = 24 * 60 * 60 * 1000;

type Ids = Vec<Option<String>>;

/// Gives entries their ids, in order.
pub struct Filing(i64);

impl Filing {
    /// `last_time` is that of the last entry.
    pub async fn resume(store: &Store, last_time: i64) -> Result<Self, StoreError> {
        Ok(Self(store.query::<Option<i64>>(&Cmd::get(FILED_UNDER)).await?.unwrap_or(0).max(last_time)))
    }

    pub fn id_of(&mut self, time: i64, sequence: u64, commit: &mut Commit) -> String {
        self.0 = self.0.max(time);
        let id = format!("{}-{sequence}", self.0);
        if self.0 > time {
            commit.write(&Cmd::set(FILED_UNDER, self.0));
            commit.write(&Cmd::hset_nx(FIRST_LATE, time / DAY, &id)).write(&Cmd::hset(LAST_LATE, time / DAY, &id));
        }
        id
    }
}

/// The first and last id between which lie all entries of these milliseconds. Others may lie there too.
pub async fn ids_around(store: &Store, times: &RangeInclusive<i64>) -> Result<(String, String), StoreError> {
    let days: Vec<i64> = (times.start() / DAY..=times.end() / DAY).collect();
    let mut reads = redis::pipe();
    reads.cmd("HMGET").arg(FIRST_LATE).arg(&days).cmd("HMGET").arg(LAST_LATE).arg(&days);
    reads.xrange_count(super::LOG, times.start(), times.end(), 1);
    let (first, last, on_time): (Ids, Ids, StreamRangeReply) = store.pipeline(&reads).await?;
    let parse =
        |id: &String| id.split_once('-').and_then(|(time, number)| Some((time.parse().ok()?, number.parse().ok()?)));
    let own = [(*times.start(), 0), (*times.end(), u64::MAX)];
    let late: Vec<(i64, u64)> = first.iter().chain(&last).flatten().filter_map(parse).collect();
    // A day with late entries alone is not looked for through all that lies between its own time and theirs.
    let ends = late.iter().chain(own.iter().filter(|_| late.is_empty() || !on_time.ids.is_empty()));
    let written = |end: Option<&(i64, u64)>| end.map(|(time, number)| format!("{time}-{number}")).unwrap_or_default();
    Ok((written(ends.clone().min()), written(ends.max())))
}
