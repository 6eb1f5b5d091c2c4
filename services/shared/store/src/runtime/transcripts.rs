//! Transcripts. Each is stored under its session key and its audience together.

use std::ops::Range;
use std::time::Duration;

use guildhall_domain::{SessionId, TurnId};
use guildhall_proto::runtime::{Exchange, Session};
use prost::Message;
use redis::{Cmd, Direction};

use super::session_keys as keys;
use crate::{Commit, Store, StoreError, decode};

/// Past this, as when compaction keeps failing, the oldest exchanges go to the archive with no summary.
const MAX_LIVE_EXCHANGES: usize = 1_000;
const MAX_ARCHIVED_EXCHANGES: isize = 10_000;

/// A session as it was read. A method that changes it adds the same change to a commit.
pub struct Transcript {
    pub id: SessionId,
    /// `None` before its first turn.
    pub info: Option<Session>,
    pub summary: String,
    pub exchanges: Vec<Exchange>,
    pub is_compacting: bool,
}

impl Transcript {
    pub async fn load(store: &Store, id: SessionId) -> Result<Self, StoreError> {
        type Fields = (Option<Vec<u8>>, Option<String>, Option<u8>);
        let mut reads = redis::pipe();
        reads.cmd("HMGET").arg(keys::session(&id)).arg(&["info", "summary", "compacting"]);
        reads.lrange(keys::live(&id), 0, -1);
        let ((info, summary, compacting), exchanges): (Fields, Vec<Vec<u8>>) = store.pipeline(&reads).await?;
        Ok(Self {
            id,
            info: info.as_deref().map(decode).transpose()?,
            summary: summary.unwrap_or_default(),
            exchanges: exchanges.iter().map(|exchange| decode(exchange)).collect::<Result<_, _>>()?,
            is_compacting: compacting.is_some(),
        })
    }

    /// A history that a caller brought. It belongs to no stored session.
    pub fn unstored(exchanges: Vec<Exchange>) -> Self {
        Self { id: "".into(), info: None, summary: String::new(), exchanges, is_compacting: false }
    }

    pub fn is_empty(&self) -> bool {
        self.exchanges.is_empty() && self.summary.is_empty()
    }

    pub async fn archived_count(&self, store: &Store) -> Result<usize, StoreError> {
        store.query(&Cmd::llen(keys::archive(&self.id))).await
    }

    /// Part of the archive, by position from its oldest exchange.
    pub async fn archived(&self, store: &Store, range: Range<usize>) -> Result<Vec<Exchange>, StoreError> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        store.messages(&Cmd::lrange(keys::archive(&self.id), range.start as isize, range.end as isize - 1)).await
    }

    pub(super) async fn whole_archive(&self, store: &Store) -> Result<Vec<Exchange>, StoreError> {
        store.messages(&Cmd::lrange(keys::archive(&self.id), 0, -1)).await
    }

    /// Adds an exchange. The whole session is then kept for `kept` from now.
    pub fn append(&mut self, commit: &mut Commit, exchange: Exchange, info: &Session, kept: Duration) {
        commit.write(&Cmd::rpush(keys::live(&self.id), exchange.encode_to_vec()));
        commit.write(&Cmd::hset(keys::session(&self.id), "info", info.encode_to_vec()));
        self.exchanges.push(exchange);
        self.archive(commit, self.exchanges.len().saturating_sub(MAX_LIVE_EXCHANGES), kept);
        commit.expire(&keys::session(&self.id), kept).expire(&keys::live(&self.id), kept);
        commit.index_for(keys::INDEX, &self.id, kept).index_for(&keys::audience_index(&info.audience), &self.id, kept);
    }

    /// Removes the last exchange if it is this turn's, and says whether it was. A failed turn that is retried needs this.
    pub fn remove_last_of(&mut self, commit: &mut Commit, turn: &TurnId) -> bool {
        let is_last = self.exchanges.last().is_some_and(|last| last.turn_ids == [turn.as_str()]);
        if is_last {
            let live = keys::live(&self.id);
            commit.expect(&Cmd::llen(&live), self.exchanges.len()).write(&Cmd::rpop(&live, None));
            self.exchanges.pop();
        }
        is_last
    }

    /// Archives the conversation, so that the next turn begins a new one.
    pub fn reset(&mut self, commit: &mut Commit, kept: Duration) {
        self.archive(commit, self.exchanges.len(), kept);
        self.summary.clear();
        commit.write(&Cmd::hdel(keys::session(&self.id), "summary")).end_pause(&self.id);
    }

    /// Replaces the oldest exchanges with a summary. It is a conflict if the session has been reset or forgotten.
    pub fn compact(&mut self, commit: &mut Commit, count: usize, summary: String, kept: Duration) {
        commit.expect(&Cmd::llen(keys::live(&self.id)), self.exchanges.len());
        commit.write(&Cmd::hset(keys::session(&self.id), "summary", &summary));
        self.archive(commit, count, kept);
        self.summary = summary;
    }

    pub fn set_compacting(&self, commit: &mut Commit, is_compacting: bool) {
        let key = keys::session(&self.id);
        commit.write(&if is_compacting { Cmd::hset(key, "compacting", 1) } else { Cmd::hdel(key, "compacting") });
    }

    fn archive(&mut self, commit: &mut Commit, count: usize, kept: Duration) {
        let (live, archive) = (keys::live(&self.id), keys::archive(&self.id));
        for _ in self.exchanges.drain(..count) {
            commit.write(&Cmd::lmove(&live, &archive, Direction::Left, Direction::Right));
        }
        if count > 0 {
            commit.write(&Cmd::ltrim(&archive, -MAX_ARCHIVED_EXCHANGES, -1));
        }
        commit.expire(&archive, kept);
    }
}
