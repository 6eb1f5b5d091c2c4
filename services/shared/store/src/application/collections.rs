//! The kinds of collection. Nothing in them expires, unless a method says so.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use redis::Cmd;

use super::codec::Codec;
use super::key::Key;
use super::read::Read;
use crate::{Commit, StoreError};

/// One value.
pub struct Record<C>(pub(super) Key<C>);

impl<C: Codec> Record<C> {
    /// The record of this name that belongs to one id.
    pub fn of(&self, id: &str) -> Self {
        Self(self.0.of(id))
    }

    pub fn get(&self) -> Read<Option<C::Value>> {
        Read::new(Cmd::get(self.0.text()), decode_one::<C>)
    }

    pub fn set(&self, commit: &mut Commit, value: &C::Value) {
        commit.write(&Cmd::set(self.0.text(), C::encode(value)));
    }

    pub fn remove(&self, commit: &mut Commit) {
        commit.delete(&self.0.text());
    }

    /// Sets a value that expires after `lifetime`.
    pub fn set_for(&self, commit: &mut Commit, value: &C::Value, lifetime: Duration) {
        commit.write(&Cmd::set_ex(self.0.text(), C::encode(value), lifetime.as_secs()));
    }

    /// Makes the commit fail with [`StoreError::Conflict`] if the record exists.
    pub fn require_absent(&self, commit: &mut Commit) {
        commit.expect_absent(&self.0.text());
    }
}

/// Values by id.
pub struct Map<C>(pub(super) Key<C>);

impl<C: Codec> Map<C> {
    /// The map of this name that belongs to one id.
    pub fn of(&self, id: &str) -> Self {
        Self(self.0.of(id))
    }

    pub fn get(&self, id: &str) -> Read<Option<C::Value>> {
        Read::new(Cmd::hget(self.0.text(), id), decode_one::<C>)
    }

    /// The values in the order of their ids. An id that has none is left out.
    pub fn get_many<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Read<Vec<C::Value>> {
        let ids: Vec<&String> = ids.into_iter().collect();
        if ids.is_empty() {
            return Read::empty();
        }
        let mut command = redis::cmd("HMGET");
        command.arg(self.0.text()).arg(ids);
        Read::new(command, decode_many::<C>)
    }

    pub fn all(&self) -> Read<BTreeMap<String, C::Value>> {
        Read::new(Cmd::hgetall(self.0.text()), |all: BTreeMap<String, Vec<u8>>| {
            all.into_iter().map(|(id, bytes)| Ok((id, C::decode(bytes)?))).collect()
        })
    }

    pub fn insert(&self, commit: &mut Commit, id: &str, value: &C::Value) {
        commit.write(&Cmd::hset(self.0.text(), id, C::encode(value)));
    }

    /// Keeps the value that the id has, if it has one.
    pub fn insert_if_absent(&self, commit: &mut Commit, id: &str, value: &C::Value) {
        commit.write(&Cmd::hset_nx(self.0.text(), id, C::encode(value)));
    }

    pub fn remove(&self, commit: &mut Commit, id: &str) {
        commit.write(&Cmd::hdel(self.0.text(), id));
    }

    pub fn clear(&self, commit: &mut Commit) {
        commit.write(&Cmd::del(self.0.text()));
    }
}

/// Values that are only ever appended. The oldest is at position 0.
pub struct Log<C>(pub(super) Key<C>);

impl<C: Codec> Log<C> {
    pub fn length(&self) -> Read<u64> {
        Read::new(Cmd::llen(self.0.text()), Ok)
    }

    pub fn range(&self, positions: Range<u64>) -> Read<Vec<C::Value>> {
        if positions.is_empty() {
            return Read::empty();
        }
        let mut command = redis::cmd("LRANGE");
        command.arg(self.0.text()).arg(positions.start).arg(positions.end - 1);
        Read::new(command, decode_many::<C>)
    }

    pub fn append(&self, commit: &mut Commit, value: &C::Value) {
        commit.write(&Cmd::rpush(self.0.text(), C::encode(value)));
    }

    /// This is only for taking a person out of a value that was read at this position.
    pub fn replace(&self, commit: &mut Commit, position: u64, value: &C::Value) {
        commit.write(&Cmd::lset(self.0.text(), position as isize, C::encode(value)));
    }
}

/// A whole number, which is 0 until it is set.
pub struct Counter(pub(super) Key);

impl Counter {
    pub fn get(&self) -> Read<u64> {
        Read::new(Cmd::get(self.0.text()), |count: Option<u64>| Ok(count.unwrap_or(0)))
    }

    pub fn set(&self, commit: &mut Commit, count: u64) {
        commit.write(&Cmd::set(self.0.text(), count));
    }

    /// Adds one, or makes the commit fail with [`StoreError::Conflict`] if the counter is no longer at `seen`.
    /// This is how a revision number keeps two writers apart. Don't also `set` such a counter.
    pub fn advance_from(&self, commit: &mut Commit, seen: u64) {
        commit.expect(&Cmd::get(self.0.text()), if seen == 0 { String::new() } else { seen.to_string() });
        self.set(commit, seen + 1);
    }

    /// Whether a commit failed on this counter's condition, and not on another.
    pub fn caused(&self, error: &StoreError) -> bool {
        matches!(error, StoreError::Conflict { key } if *key == self.0.text())
    }
}

/// Ids, each at most once.
pub struct Set(pub(super) Key);

impl Set {
    /// The set of this name that belongs to one id.
    pub fn of(&self, id: &str) -> Self {
        Self(self.0.of(id))
    }

    pub fn all(&self) -> Read<BTreeSet<String>> {
        Read::new(Cmd::smembers(self.0.text()), Ok)
    }

    pub fn union(sets: impl IntoIterator<Item = Self>) -> Read<BTreeSet<String>> {
        let keys: Vec<String> = sets.into_iter().map(|set| set.0.text()).collect();
        if keys.is_empty() { Read::empty() } else { Read::new(Cmd::sunion(keys), Ok) }
    }

    pub fn insert(&self, commit: &mut Commit, id: &str) {
        commit.write(&Cmd::sadd(self.0.text(), id));
    }

    pub fn remove(&self, commit: &mut Commit, id: &str) {
        commit.write(&Cmd::srem(self.0.text(), id));
    }
}

/// Ids in the order of a score, such as a time.
pub struct SortedIndex(pub(super) Key);

impl SortedIndex {
    /// At most `limit` of the ids whose score is `highest` or less, the lowest first.
    pub fn up_to(&self, highest: i64, limit: u16) -> Read<Vec<String>> {
        Read::new(Cmd::zrangebyscore_limit(self.0.text(), "-inf", highest, 0, limit as isize), Ok)
    }

    /// Adds the id, or changes its score.
    pub fn insert(&self, commit: &mut Commit, id: &str, score: i64) {
        commit.write(&Cmd::zadd(self.0.text(), id, score));
    }

    pub fn remove(&self, commit: &mut Commit, id: &str) {
        commit.write(&Cmd::zrem(self.0.text(), id));
    }
}

fn decode_one<C: Codec>(bytes: Option<Vec<u8>>) -> Result<Option<C::Value>, StoreError> {
    bytes.map(C::decode).transpose()
}

fn decode_many<C: Codec>(list: Vec<Option<Vec<u8>>>) -> Result<Vec<C::Value>, StoreError> {
    list.into_iter().flatten().map(C::decode).collect()
}
