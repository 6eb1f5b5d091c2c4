//! Transcripts in Redis. Each is stored under its session key and its audience together.

mod following;
mod index;
pub mod reset;
mod speakers;

use std::time::Duration;

use guildhall_config::Config;
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_store::redis::{self, Cmd, Direction};
use guildhall_store::{Commit, Store, StoreError, decode};
use prost::Message;

pub use self::following::{follow_again, follow_owners, is_misplaced};
pub use self::index::note_unkept_turn;
use crate::prompt::messages::exchange_bytes;

const DEFAULT_TRANSCRIPT_DAYS: u32 = 90;
/// Past this, as when compaction keeps failing, the oldest exchanges go to the archive with no summary.
const MAX_LIVE_EXCHANGES: usize = 1_000;
const MAX_ARCHIVED_EXCHANGES: isize = 10_000;

/// A hash of `info`, `summary`, and `compacting` while a compaction waits.
fn session_key(id: &str) -> String {
    format!("session:{id}")
}

/// The exchanges that the model is shown.
fn live_key(id: &str) -> String {
    format!("transcript:{id}")
}

/// Those that a reset or a compaction has put aside.
fn archive_key(id: &str) -> String {
    format!("archive:{id}")
}

pub fn retention(config: &Config) -> Duration {
    let days = config.agents.defaults.transcript_days.unwrap_or(DEFAULT_TRANSCRIPT_DAYS);
    Duration::from_secs(u64::from(days) * 24 * 60 * 60)
}

/// A session as it was read. Its methods change it and add the same change to a commit.
#[derive(Default)]
pub struct Transcript {
    pub id: String,
    /// `None` before its first turn.
    pub info: Option<Session>,
    pub summary: String,
    pub exchanges: Vec<Exchange>,
    pub is_compacting: bool,
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.exchanges.is_empty() && self.summary.is_empty()
    }

    pub fn bytes(&self) -> usize {
        self.summary.len() + self.exchanges.iter().map(exchange_bytes).sum::<usize>()
    }

    pub fn append(&mut self, commit: &mut Commit, exchange: Exchange, info: &Session, kept: Duration) {
        commit.write(&Cmd::rpush(live_key(&self.id), exchange.encode_to_vec()));
        commit.write(&Cmd::hset(session_key(&self.id), "info", info.encode_to_vec()));
        self.exchanges.push(exchange);
        self.archive(commit, self.exchanges.len().saturating_sub(MAX_LIVE_EXCHANGES), kept);
        commit.expire(&session_key(&self.id), kept).expire(&live_key(&self.id), kept);
        index::touch(commit, &self.id, &info.audience, kept);
    }

    /// Takes out the last exchange if it is this turn's, which failed and is being tried again from its journal.
    pub fn take_back(&mut self, commit: &mut Commit, turn_id: &str) -> bool {
        let is_last = self.exchanges.last().is_some_and(|last| last.turn_ids == [turn_id]);
        if is_last {
            commit
                .expect(&Cmd::llen(live_key(&self.id)), self.exchanges.len())
                .write(&Cmd::rpop(live_key(&self.id), None));
            self.exchanges.pop();
        }
        is_last
    }

    /// Starts the conversation afresh.
    pub fn reset(&mut self, commit: &mut Commit, kept: Duration) {
        self.archive(commit, self.exchanges.len(), kept);
        self.summary.clear();
        commit.write(&Cmd::hdel(session_key(&self.id), "summary")).end_pause(&self.id);
    }

    /// Puts a summary in place of the oldest exchanges, unless the session has been reset or forgotten meanwhile.
    pub fn compact(&mut self, commit: &mut Commit, count: usize, summary: String, kept: Duration) {
        commit.expect(&Cmd::llen(live_key(&self.id)), self.exchanges.len());
        commit.write(&Cmd::hset(session_key(&self.id), "summary", &summary));
        self.archive(commit, count, kept);
        self.summary = summary;
    }

    pub fn set_compacting(&self, commit: &mut Commit, is_compacting: bool) {
        let key = session_key(&self.id);
        commit.write(&if is_compacting { Cmd::hset(key, "compacting", 1) } else { Cmd::hdel(key, "compacting") });
    }

    fn archive(&mut self, commit: &mut Commit, count: usize, kept: Duration) {
        let (live, archive) = (live_key(&self.id), archive_key(&self.id));
        for _ in self.exchanges.drain(..count) {
            commit.write(&Cmd::lmove(&live, &archive, Direction::Left, Direction::Right));
        }
        if count > 0 {
            commit.write(&Cmd::ltrim(&archive, -MAX_ARCHIVED_EXCHANGES, -1));
        }
        commit.expire(&archive, kept);
    }
}

pub struct Sessions {
    store: Store,
}

impl Sessions {
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    pub async fn load(&self, id: String) -> Result<Transcript, StoreError> {
        type Fields = (Option<Vec<u8>>, Option<String>, Option<u8>);
        let mut reads = redis::pipe();
        reads.cmd("HMGET").arg(session_key(&id)).arg(&["info", "summary", "compacting"]).lrange(live_key(&id), 0, -1);
        let ((info, summary, compacting), exchanges): (Fields, Vec<Vec<u8>>) = self.store.pipeline(&reads).await?;
        Ok(Transcript {
            id,
            info: info.as_deref().map(decode).transpose()?,
            summary: summary.unwrap_or_default(),
            exchanges: exchanges.iter().map(|exchange| decode(exchange)).collect::<Result<_, _>>()?,
            is_compacting: compacting.is_some(),
        })
    }

    pub async fn archived_count(&self, id: &str) -> Result<usize, StoreError> {
        self.store.query(&Cmd::llen(archive_key(id))).await
    }

    /// Part of an archive, by position from its oldest exchange.
    pub async fn archived(&self, id: &str, range: std::ops::Range<usize>) -> Result<Vec<Exchange>, StoreError> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        self.store.messages(&Cmd::lrange(archive_key(id), range.start as isize, range.end as isize - 1)).await
    }
}
