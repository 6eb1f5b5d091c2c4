//! Moving whole sessions from one audience to another, and the record of which config they were last sorted by.

use guildhall_domain::SessionId;
use guildhall_proto::runtime::{Exchange, Session};
use prost::Message;
use redis::Cmd;

use super::session_keys as keys;
use super::session_removal::{PAGE, References};
use super::transcripts::Transcript;
use crate::packed::pack_message;
use crate::{Commit, Queue, Store, StoreError};

/// A digest of the owners and links that the sessions were last sorted by, or [`SORTING`].
const SORTED_BY: &str = "sessions-follow-owners";
const SORTING: &str = "looking";

/// A session with its archive.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct WholeSession {
    pub info: Session,
    pub summary: String,
    pub archive: Vec<Exchange>,
    pub live: Vec<Exchange>,
    /// The millisecond at which it expires.
    pub expiry: i64,
}

impl WholeSession {
    pub async fn load(store: &Store, id: SessionId) -> Result<Option<Self>, StoreError> {
        Self::load_with(store, id, |_| {}).await
    }

    /// Applies `reduce` to each archived exchange as it is read, so that years of them can fit in memory.
    pub async fn load_with(
        store: &Store,
        id: SessionId,
        reduce: fn(&mut Exchange),
    ) -> Result<Option<Self>, StoreError> {
        let mut transcript = Transcript::load(store, id).await?;
        let Some(info) = transcript.info.take() else { return Ok(None) };
        let mut archive = Vec::new();
        for start in (0..transcript.archived_count(store).await?).step_by(PAGE) {
            let mut page = transcript.archived(store, start..start + PAGE).await?;
            page.iter_mut().for_each(reduce);
            archive.append(&mut page);
        }
        let expiry: i64 = store.query(&Cmd::pexpire_time(keys::session(&transcript.id))).await?;
        let (summary, live) = (transcript.summary, transcript.exchanges);
        Ok((expiry > 0).then_some(Self { info, summary, archive, live, expiry }))
    }

    pub fn id(&self) -> SessionId {
        SessionId::new(&self.info.session_key, &self.info.audience)
    }

    /// The archived exchanges, and then the live ones.
    pub fn exchanges(&self) -> impl Iterator<Item = &Exchange> {
        self.archive.iter().chain(&self.live)
    }
}

/// One commit that removes sessions and writes others.
#[derive(Default)]
pub struct SessionMove {
    commit: Commit,
    /// What it writes to Redis.
    bytes: u64,
}

impl SessionMove {
    /// Removes a session. It must be as it was read, and have no turn queued or running.
    pub async fn remove(&mut self, store: &Store, session: &WholeSession) -> Result<(), StoreError> {
        let id = session.id();
        References::of(store, &id).await?.release(&mut self.commit);
        self.expect_idle(session)
            .expect(&Cmd::llen(keys::live(&id)), session.live.len())
            .expect(&Cmd::llen(keys::archive(&id)), session.archive.len())
            .expect(&Cmd::exists(keys::session(&id)), 1);
        keys::delete(&mut self.commit, &id, &session.info.audience);
        Ok(())
    }

    /// Writes a session that must not exist yet.
    pub fn create(&mut self, session: &WholeSession) {
        self.expect_idle(session).expect_absent(&keys::session(&session.id()));
        self.write(session);
    }

    /// Writes a session in the place of one that this move has removed.
    pub fn write(&mut self, session: &WholeSession) {
        let (id, commit) = (session.id(), &mut self.commit);
        commit.write(&Cmd::hset(keys::session(&id), "info", session.info.encode_to_vec()));
        if !session.summary.is_empty() {
            commit.write(&Cmd::hset(keys::session(&id), "summary", &session.summary));
        }
        for (key, exchanges) in [(keys::archive(&id), &session.archive), (keys::live(&id), &session.live)] {
            for exchange in exchanges {
                // A backdrop tells of the session that the exchange has left, whose summary may be another person's.
                let stored = pack_message(&Exchange { backdrop: None, ..exchange.clone() });
                self.bytes += stored.len() as u64;
                commit.write(&Cmd::rpush(&key, stored));
            }
        }
        commit.move_archive(&id).move_context_once_idle(&id);
        keys::expire_at(commit, &id, &session.info.audience, session.expiry);
    }

    /// False if a session has changed or is in use, or if Redis has no room for it. Nothing is written then.
    pub async fn run(self, store: &Store) -> Result<bool, StoreError> {
        let (used, limit) = store.memory().await?;
        if limit > 0 && used + self.bytes > limit {
            tracing::warn!(
                "a session of {} MiB waits to move to its person: raise Redis's maxmemory",
                self.bytes >> 20
            );
            return Ok(false);
        }
        match self.commit.run_unless_done(store).await {
            Err(StoreError::LaneFull { .. }) => Ok(false),
            made => made,
        }
    }

    fn expect_idle(&mut self, session: &WholeSession) -> &mut Commit {
        self.commit.expect_room(&Queue::SESSIONS.lane(&session.info.agent_id, &session.id()), 1)
    }
}

pub async fn is_sorted_by(store: &Store, digest: &str) -> Result<bool, StoreError> {
    Ok(store.query::<Option<String>>(&Cmd::get(SORTED_BY)).await?.as_deref() == Some(digest))
}

pub async fn begin_sorting(store: &Store) -> Result<(), StoreError> {
    store.write(&[Cmd::set(SORTED_BY, SORTING)]).await
}

/// Records that the sessions are sorted. False if [`request_sorting`] was called after the sorting began.
pub async fn finish_sorting(store: &Store, digest: &str) -> Result<bool, StoreError> {
    let mut commit = Commit::new();
    commit.expect(&Cmd::get(SORTED_BY), SORTING).write(&Cmd::set(SORTED_BY, digest));
    commit.run_unless_done(store).await
}

/// Asks for the sessions to be sorted again.
pub fn request_sorting(commit: &mut Commit) {
    commit.write(&Cmd::del(SORTED_BY));
}
