//! Transcripts. Each is stored under its session key and its audience together.

use std::ops::Range;
use std::time::Duration;

use guildhall_domain::{SessionId, TurnId};
use guildhall_proto::runtime::{Exchange, Preferences, Session};
use prost::Message;
use redis::Cmd;

use super::{exchanges, session_keys as keys};
use crate::packed::{moved_to, pack_message};
use crate::{Commit, Store, StoreError, decode};

/// Past this, as when compaction keeps failing, the oldest exchanges go to the archive with no summary.
const MAX_LIVE_EXCHANGES: usize = 1_000;
/// A context that takes less than this in Redis would save next to nothing by leaving.
const LEAST_MOVED_BYTES: usize = 2048;

/// A session as it was read. A method that changes it adds the same change to a commit.
pub struct Transcript {
    pub id: SessionId,
    /// `None` before its first turn.
    pub info: Option<Session>,
    pub summary: String,
    pub exchanges: Vec<Exchange>,
    pub is_compacting: bool,
    pub preferences: Preferences,
    /// What its exchanges take in Redis, apart from stubs.
    unmoved_bytes: usize,
}

impl Transcript {
    pub async fn load(store: &Store, id: SessionId) -> Result<Self, StoreError> {
        type Fields = (Option<Vec<u8>>, Option<String>, Option<u8>, Option<Vec<u8>>);
        let mut reads = redis::pipe();
        reads.cmd("HMGET").arg(keys::session(&id)).arg(&["info", "summary", "compacting", "preferences"]);
        reads.lrange(keys::live(&id), 0, -1);
        let ((info, summary, compacting, preferences), stored): (Fields, Vec<Vec<u8>>) = store.pipeline(&reads).await?;
        Ok(Self {
            id,
            info: info.as_deref().map(decode).transpose()?,
            summary: summary.unwrap_or_default(),
            unmoved_bytes: stored.iter().filter(|stored| moved_to(stored).is_none()).map(Vec::len).sum(),
            exchanges: exchanges::read(store, stored).await?,
            is_compacting: compacting.is_some(),
            preferences: decode(&preferences.unwrap_or_default())?,
        })
    }

    /// A history that a caller brought. It belongs to no stored session.
    pub fn unstored(exchanges: Vec<Exchange>) -> Self {
        Self {
            id: "".into(),
            info: None,
            summary: String::new(),
            exchanges,
            is_compacting: false,
            preferences: Preferences::default(),
            unmoved_bytes: 0,
        }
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
        let read = Cmd::lrange(keys::archive(&self.id), range.start as isize, range.end as isize - 1);
        exchanges::read(store, store.query(&read).await?).await
    }

    /// Adds an exchange. The whole session is then kept for `kept` from now.
    ///
    /// `journal` names a turn whose journal has the exchange's steps and will not change again. Returns whether the
    /// transcript now refers to that journal. If it does not, the journal is the caller's to release.
    pub fn append(
        &mut self,
        commit: &mut Commit,
        mut exchange: Exchange,
        journal: Option<&TurnId>,
        info: &Session,
        kept: Duration,
    ) -> bool {
        let beside_journal = journal.and_then(|turn_id| exchanges::pack_beside_journal(&mut exchange, turn_id));
        let holds_journal = beside_journal.is_some();
        let stored = beside_journal.unwrap_or_else(|| pack_message(&exchange));
        self.unmoved_bytes += stored.len();
        if holds_journal || self.unmoved_bytes >= LEAST_MOVED_BYTES {
            commit.move_context_once_idle(&self.id);
        }
        commit.write(&Cmd::rpush(keys::live(&self.id), stored));
        commit.write(&Cmd::hset(keys::session(&self.id), "info", info.encode_to_vec()));
        self.exchanges.push(exchange);
        self.archive(commit, self.exchanges.len().saturating_sub(MAX_LIVE_EXCHANGES), kept);
        commit.expire(&keys::session(&self.id), kept).expire(&keys::live(&self.id), kept);
        commit.index_for(keys::INDEX, &self.id, kept).index_for(&keys::audience_index(&info.audience), &self.id, kept);
        holds_journal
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

    /// They outlast a reset, and are kept for as long as the session is.
    pub fn set_preferences(&mut self, commit: &mut Commit, preferences: Preferences, kept: Duration) {
        let key = keys::session(&self.id);
        commit.write(&Cmd::hset(&key, "preferences", preferences.encode_to_vec())).expire(&key, kept);
        self.preferences = preferences;
    }

    pub fn set_compacting(&self, commit: &mut Commit, is_compacting: bool) {
        let key = keys::session(&self.id);
        commit.write(&if is_compacting { Cmd::hset(key, "compacting", 1) } else { Cmd::hdel(key, "compacting") });
    }

    fn archive(&mut self, commit: &mut Commit, count: usize, kept: Duration) {
        let archive = keys::archive(&self.id);
        if count > 0 {
            self.exchanges.drain(..count);
            commit.shift(&keys::live(&self.id), &archive, count).move_archive(&self.id);
        }
        commit.expire(&archive, kept);
    }
}
