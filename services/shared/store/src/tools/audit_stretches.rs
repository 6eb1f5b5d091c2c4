//! The closed stretches of the audit log. Each is an object whose values are ids and entries, in turn.

use std::fmt;
use std::ops::RangeInclusive;

use bytes::Bytes;
use redis::Cmd;
use redis::streams::StreamRangeReply;

use crate::{Commit, Store, StoreError};

/// The stream of the entries that are in no stretch yet.
pub(crate) const LOG: &str = "audit:log";
/// [`Stretch`]es, all at score zero. They are written so that they sort by their last id.
const STRETCHES: &str = "audit:stretches";

/// An entry's id: a millisecond, and the entry's sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EntryId(u128);

impl EntryId {
    pub const MIN: Self = Self(0);
    pub const MAX: Self = Self(u128::MAX);

    pub fn new(millisecond: i64, sequence: u64) -> Self {
        Self(u128::from(millisecond.max(0) as u64) << 64 | u128::from(sequence))
    }

    pub fn parse(id: &str) -> Option<Self> {
        id.split_once('-').and_then(|(time, sequence)| Some(Self::new(time.parse().ok()?, sequence.parse().ok()?)))
    }

    pub fn millisecond(self) -> u64 {
        (self.0 >> 64) as u64
    }

    pub fn before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }

    pub fn after(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millisecond(), self.0 as u64)
    }
}

/// Up to `count` of the entries that are still in Redis.
pub(crate) async fn entries_of(
    store: &Store,
    ids: &RangeInclusive<EntryId>,
    is_newest_first: bool,
    count: usize,
) -> Result<Vec<(EntryId, Vec<u8>)>, StoreError> {
    let (first, last) = (ids.start().to_string(), ids.end().to_string());
    let read = match is_newest_first {
        true => Cmd::xrevrange_count(LOG, last, first, count),
        false => Cmd::xrange_count(LOG, first, last, count),
    };
    let entries = store.query::<StreamRangeReply>(&read).await?.ids;
    // No message is this one byte, so an entry that has lost its field reads as damaged.
    let stored = |entry: &redis::streams::StreamId| entry.get("entry").unwrap_or_else(|| vec![u8::MAX]);
    Ok(entries.iter().filter_map(|entry| Some((EntryId::parse(&entry.id)?, stored(entry)))).collect())
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Stretch {
    pub first: EntryId,
    pub last: EntryId,
    pub object: String,
}

impl Stretch {
    fn member(&self) -> String {
        format!("{:032x} {:032x} {}", self.last.0, self.first.0, self.object)
    }

    fn parse(member: &str) -> Option<Self> {
        let [last, first, object] = member.split(' ').collect::<Vec<_>>()[..] else { return None };
        let id = |digits| u128::from_str_radix(digits, 16).ok().map(EntryId);
        Some(Self { first: id(first)?, last: id(last)?, object: object.to_owned() })
    }

    /// Oldest first.
    pub async fn all(store: &Store) -> Result<Vec<Self>, StoreError> {
        let members: Vec<String> = store.query(&Cmd::zrange(STRETCHES, 0, -1)).await?;
        Ok(members.iter().filter_map(|member| Self::parse(member)).collect())
    }

    /// The oldest stretch that overlaps these ids, or the newest.
    pub async fn nearest(
        store: &Store,
        ids: &RangeInclusive<EntryId>,
        is_newest: bool,
    ) -> Result<Option<Self>, StoreError> {
        let bound = format!("{:032x}", if is_newest { ids.end().0 } else { ids.start().0 });
        let mut reads = redis::pipe();
        reads.zrangebylex_limit(STRETCHES, format!("[{bound}"), "+", 0, 1);
        reads.zrevrangebylex_limit(STRETCHES, format!("({bound}"), "-", 0, 1);
        let (ends_later, ends_earlier): (Vec<String>, Vec<String>) = store.pipeline(&reads).await?;
        let mut around = ends_later.iter().chain(&ends_earlier).filter_map(|member| Self::parse(member));
        Ok(around.find(|stretch| stretch.first <= *ids.end() && stretch.last >= *ids.start()))
    }

    /// Oldest first. A stretch whose object is gone has one entry, which is damaged.
    pub async fn entries(&self, store: &Store) -> Result<Vec<(EntryId, Option<Bytes>)>, StoreError> {
        let values = store.objects.all(&self.object).await?;
        let entry = |[id, entry]: &[Bytes; 2]| Some((EntryId::parse(str::from_utf8(id).ok()?)?, Some(entry.clone())));
        Ok(if values.is_empty() {
            vec![(self.first, None)]
        } else {
            values.as_chunks().0.iter().filter_map(entry).collect()
        })
    }

    /// Takes its entries out of Redis. It is a conflict if another stretch has been closed since `closed` were counted.
    pub fn close(&self, commit: &mut Commit, closed: usize) {
        commit.expect(&Cmd::zcard(STRETCHES), closed).write(&Cmd::zadd(STRETCHES, self.member(), 0));
        commit.write(redis::cmd("XTRIM").arg((LOG, "MINID", self.last.after().to_string())));
    }

    pub async fn count(store: &Store) -> Result<usize, StoreError> {
        store.query(&Cmd::zcard(STRETCHES)).await
    }

    /// Puts another object in the place of this stretch's. It is a conflict if that has been done already.
    pub fn replace(&self, commit: &mut Commit, object: &str) {
        commit.expect(&Cmd::zscore(STRETCHES, self.member()), 0).write(&Cmd::zrem(STRETCHES, self.member()));
        commit.write(&Cmd::zadd(STRETCHES, Self { object: object.to_owned(), ..*self }.member(), 0));
    }
}
