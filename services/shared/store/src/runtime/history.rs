//! A session's archive and context as one list, for search. A reset or a compaction moves no exchange in that list.

use std::ops::Range;

use guildhall_domain::{AgentId, Audience, SessionId};
use guildhall_proto::runtime::{Exchange, Session};
use redis::Cmd;

use super::session_removal::PAGE;
use super::{exchanges, session_keys as keys};
use crate::{Store, StoreError, decode};

/// Of an audience's sessions, so many of the latest are searched.
const MAX_SESSIONS: isize = 20_000;

/// A session, as it stood when it was listed.
#[derive(Debug, Clone)]
pub struct History {
    pub id: SessionId,
    pub info: Session,
    /// How many exchanges it has.
    pub length: usize,
}

impl History {
    /// One agent's sessions with an audience.
    pub async fn of_audience(store: &Store, agent: &AgentId, audience: &Audience) -> Result<Vec<Self>, StoreError> {
        let ids: Vec<String> = store.query(&Cmd::zrange(keys::audience_index(audience), -MAX_SESSIONS, -1)).await?;
        let mut all = Self::of(store, ids.into_iter().map(SessionId::from).collect()).await?;
        all.retain(|history| *agent == history.info.agent_id);
        Ok(all)
    }

    /// Those of these sessions that exist.
    pub async fn of(store: &Store, ids: Vec<SessionId>) -> Result<Vec<Self>, StoreError> {
        let mut reads = redis::pipe();
        for id in &ids {
            reads.hget(keys::session(id), "info").llen(keys::archive(id)).llen(keys::live(id));
        }
        let found: Vec<(Option<Vec<u8>>, usize, usize)> = store.pipeline(&reads).await?;
        let history = |(id, (info, archived, live)): (SessionId, (Option<Vec<u8>>, usize, usize))| {
            Some(decode(&info?).map(|info| Self { id, info, length: archived + live }))
        };
        ids.into_iter().zip(found).filter_map(history).collect()
    }

    /// The exchanges at these positions, without their steps. One whose object is lost is empty.
    pub async fn read(&self, store: &Store, range: Range<usize>) -> Result<Vec<Exchange>, StoreError> {
        let (archive, live) = (keys::archive(&self.id), keys::live(&self.id));
        let mut found = Vec::with_capacity(range.len());
        for start in range.clone().step_by(PAGE) {
            let (first, last) = (start as isize, range.end.min(start + PAGE) as isize - 1);
            let (mut stored, archived): (Vec<Vec<u8>>, isize) =
                store.pipeline(redis::pipe().lrange(&archive, first, last).llen(&archive)).await?;
            if last >= archived {
                let mut reads = redis::pipe();
                reads.lrange(&live, (first - archived).max(0), last - archived).llen(&archive);
                let (more, archived_now): (Vec<Vec<u8>>, isize) = store.pipeline(&reads).await?;
                if archived_now != archived {
                    return Err(StoreError::Conflict { key: archive });
                }
                stored.extend(more);
            }
            if stored.len() as isize != last + 1 - first {
                return Err(StoreError::Conflict { key: archive });
            }
            found.extend(exchanges::read_words(store, stored).await?);
        }
        Ok(found)
    }
}
