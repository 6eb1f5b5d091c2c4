use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_proto::common::{Envelope, Lease};
use prometheus_client::metrics::counter::Counter;
use prost::Message;
use redis::{Cmd, Script, ToRedisArgs};

use crate::metrics::Count;
use crate::prefix::words;
use crate::{Job, Lane, Store, StoreError, trace};

/// Lua passes no more arguments than about 8,000 to one command.
const MAX_WORDS: usize = 7000;

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("commit.lua")));

/// Writes that happen together or not at all, and only if every condition holds.
///
/// This is how work for later is queued in the same step as its cause, and how a worker that has lost its lease is
/// kept from writing.
#[derive(Default, Clone)]
pub struct Commit {
    conditions: Vec<Vec<u8>>,
    writes: Vec<Vec<u8>>,
    /// The type that each written key must have, if it exists. It is `None` for a key that is first deleted or replaced.
    types: HashMap<Vec<u8>, Option<&'static str>>,
    has_overlong_write: bool,
    counts: Vec<(Counter, u64)>,
}

impl Commit {
    pub fn new() -> Self {
        Self::default()
    }

    /// A commit that fails with [`StoreError::StaleLease`] unless this lease is the current one.
    pub fn under(lease: &Lease) -> Self {
        let mut commit = Self::new();
        commit.expect_lease(lease);
        commit
    }

    fn expect_lease(&mut self, Lease { stream, entry_id, fence, holder }: &Lease) {
        let mut condition = Vec::new();
        add(&mut condition, "lease", (stream, entry_id, fence, holder).to_redis_args());
        // A commit that was begun under this lease checks it already.
        if !self.conditions.starts_with(&condition) {
            self.conditions.append(&mut condition);
        }
    }

    /// Requires a read of one key, such as `GET`, `HGET` or `LLEN`, to give this value; nil reads as `""`.
    /// Otherwise the commit fails with [`StoreError::Conflict`].
    pub(crate) fn expect(&mut self, read: &Cmd, value: impl ToRedisArgs) -> &mut Self {
        let mut arguments = value.to_redis_args();
        arguments.extend(words(read).map(<[u8]>::to_vec));
        add(&mut self.conditions, "expect", arguments);
        self
    }

    pub(crate) fn expect_absent(&mut self, key: &str) -> &mut Self {
        self.expect(&Cmd::exists(key), 0)
    }

    /// Requires the lane to hold fewer entries than this, or fails with [`StoreError::LaneFull`].
    pub fn expect_room(&mut self, lane: &Lane, limit: usize) -> &mut Self {
        self.expect_shorter(&lane.key, limit)
    }

    /// The same for any list.
    pub(crate) fn expect_shorter(&mut self, key: &str, limit: usize) -> &mut Self {
        add(&mut self.conditions, "room", (key, limit).to_redis_args());
        self
    }

    /// Adds a write of one key.
    pub(crate) fn write(&mut self, command: &Cmd) -> &mut Self {
        let words: Vec<Vec<u8>> = words(command).map(<[u8]>::to_vec).collect();
        if let [name, key, ..] = words.as_slice() {
            debug_assert!(name != b"DEL" || words.len() == 2, "only the first key would get the team's prefix");
            match name.as_slice() {
                b"DEL" | b"SET" | b"SETEX" | b"UNLINK" => _ = self.types.entry(key.clone()).or_insert(None),
                name => type_written_by(name).into_iter().for_each(|wanted| self.expect_type(key, wanted)),
            }
        }
        self.has_overlong_write |= words.len() > MAX_WORDS;
        add(&mut self.writes, "write", words);
        self
    }

    fn expect_type(&mut self, key: impl AsRef<[u8]>, wanted: &'static str) {
        self.types.entry(key.as_ref().to_vec()).or_insert(Some(wanted));
    }

    /// Deletes a key. Redis frees a large one in the background.
    pub(crate) fn delete(&mut self, key: &str) -> &mut Self {
        self.write(&Cmd::unlink(key))
    }

    /// Moves entries from the start of one list to the end of another.
    pub(crate) fn shift(&mut self, from: &str, to: &str, count: usize) -> &mut Self {
        [from, to].into_iter().for_each(|key| self.expect_type(key, "list"));
        add(&mut self.writes, "shift", (from, to, count).to_redis_args());
        self
    }

    pub(crate) fn expire(&mut self, key: &str, after: Duration) -> &mut Self {
        self.write(redis::cmd("EXPIRE").arg(key).arg(after.as_secs()))
    }

    /// Keeps a member in a sorted set for as long as a record that expires `after` this, by the same clock.
    pub(crate) fn index_for(&mut self, key: &str, member: &str, after: Duration) -> &mut Self {
        self.expect_type(key, "zset");
        add(&mut self.writes, "index", (key, member, after.as_millis() as u64).to_redis_args());
        self
    }

    /// Removes what is older than `age` from a set that is scored by millisecond. An entry must be that old by
    /// Redis's clock as well as by `now`, so a service whose clock jumps ahead empties no list.
    pub(crate) fn trim(&mut self, key: &str, now: i64, age: Duration) -> &mut Self {
        self.trim_to(("ZREMRANGEBYSCORE", key, "-inf", "%.0f"), now, age)
    }

    /// Like [`Self::trim`], for scores in microseconds. `now` is in milliseconds all the same.
    pub(crate) fn trim_microseconds(&mut self, key: &str, now: i64, age: Duration) -> &mut Self {
        self.trim_to(("ZREMRANGEBYSCORE", key, "-inf", "%.0f000"), now, age)
    }

    /// Like [`Self::trim`], for members that begin with their millisecond, written with so many digits.
    pub(crate) fn trim_by_name(&mut self, key: &str, digits: usize, now: i64, age: Duration) -> &mut Self {
        self.trim_to(("ZREMRANGEBYLEX", key, "-", &format!("(%0{digits}.0f")), now, age)
    }

    fn trim_to(&mut self, range: (&str, &str, &str, &str), now: i64, age: Duration) -> &mut Self {
        self.expect_type(range.1, "zset");
        add(&mut self.writes, "trim", (range, now, age.as_millis() as u64).to_redis_args());
        self
    }

    /// Appends to a lane. Whoever works on the entry continues the present trace.
    pub fn push(&mut self, lane: &Lane, entry: &impl Message) -> &mut Self {
        self.push_encoded(lane, entry.encode_to_vec())
    }

    pub(crate) fn push_encoded(&mut self, lane: &Lane, payload: Vec<u8>) -> &mut Self {
        let envelope = Envelope { traceparent: trace::traceparent(), payload };
        self.expect_type(&lane.key, "list");
        self.expect_type(&lane.stream, "stream");
        add(&mut self.writes, "push", (&lane.stream, &lane.key, envelope.encode_to_vec()).to_redis_args());
        self
    }

    /// Removes the job's entry and ends its lease. The lane's next entry goes to the back of the queue, so a busy
    /// lane can't starve the others.
    pub fn finish(&mut self, job: &Job) -> &mut Self {
        self.finish_entries(job, 1)
    }

    /// Like [`Self::finish`], for a job that also dealt with the entries behind its own: `count` in all.
    pub fn finish_entries(&mut self, job: &Job, count: usize) -> &mut Self {
        let Lease { stream, entry_id, .. } = &job.lease;
        self.expect_lease(&job.lease);
        add(&mut self.writes, "finish", (stream, entry_id, &job.lane.key, count).to_redis_args());
        self
    }

    /// Adds to a metric, if the commit is made.
    pub fn count<const N: usize>(&mut self, count: &Count<N>, labels: [&str; N], amount: u64) -> &mut Self {
        self.counts.push((count.with(labels), amount));
        self
    }

    /// Runs a commit whose conflict means that someone else has done the same work. It says whether this one was made.
    pub async fn run_unless_done(&self, store: &Store) -> Result<bool, StoreError> {
        match self.run(store).await {
            Err(StoreError::Conflict { .. }) => Ok(false),
            made => made.map(|()| true),
        }
    }

    /// It is boxed so that it is compiled once, and not in every service.
    pub fn run<'a>(&'a self, store: &'a Store) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(self.invoke(store))
    }

    async fn invoke(&self, store: &Store) -> Result<(), StoreError> {
        if self.has_overlong_write {
            return Err(StoreError::OverlongWrite);
        }
        let mut script = store.script(&SCRIPT);
        for (key, wanted) in self.types.iter().filter_map(|(key, wanted)| Some((key, (*wanted)?))) {
            script.arg(("type", 2, key, wanted));
        }
        for word in self.conditions.iter().chain(&self.writes) {
            script.arg(word);
        }
        let refusal: Vec<String> = store.invoke(&script).await?;
        match refusal.as_slice() {
            [kind, _] if kind == "stale" => Err(StoreError::StaleLease),
            [kind, lane] if kind == "full" => Err(StoreError::LaneFull { lane: lane.clone() }),
            [kind, key] if kind == "damaged" => Err(StoreError::WrongType { key: key.clone() }),
            [_, key] => Err(StoreError::Conflict { key: key.clone() }),
            _ => {
                for (counter, amount) in &self.counts {
                    counter.inc_by(*amount);
                }
                Ok(())
            }
        }
    }
}

fn add(steps: &mut Vec<Vec<u8>>, name: &str, arguments: Vec<Vec<u8>>) {
    steps.extend((name, arguments.len()).to_redis_args());
    steps.extend(arguments);
}

/// `None` for a command that takes a key of any type.
fn type_written_by(command: &[u8]) -> Option<&'static str> {
    match command {
        b"INCRBY" => Some("string"),
        b"SADD" | b"SREM" => Some("set"),
        [b'H', ..] => Some("hash"),
        [b'L', ..] | b"RPOP" | b"RPUSH" => Some("list"),
        [b'X', ..] => Some("stream"),
        [b'Z', ..] => Some("zset"),
        _ => None,
    }
}
