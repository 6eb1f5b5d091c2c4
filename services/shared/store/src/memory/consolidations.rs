//! The audiences that have new notes to fold into MEMORY.md, each with the time at which it is next looked at.

use guildhall_domain::{AgentId, Audience};
use jiff::Timestamp;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

/// `<agent> <audience>`, scored by the millisecond.
const QUEUE: &str = "memory:consolidations";

/// An entry of the queue, as it was read.
pub struct Consolidation {
    pub agent: AgentId,
    pub audience: String,
    due: i64,
}

/// An audience that is queued already keeps its time.
pub async fn queue(store: &Store, agent: &str, audience: &Audience, due: Timestamp) -> Result<(), StoreError> {
    let mut add = redis::cmd("ZADD");
    add.arg((QUEUE, "NX", due.as_millisecond(), format!("{agent} {audience}")));
    store.write(&[add]).await
}

pub async fn next_due(store: &Store, now: Timestamp) -> Result<Option<Consolidation>, StoreError> {
    let read = Cmd::zrangebyscore_limit_withscores(QUEUE, "-inf", now.as_millisecond(), 0, 1);
    let due: Vec<(String, f64)> = store.query(&read).await?;
    Ok(due.first().map(|(member, due)| {
        let (agent, audience) = member.split_once(' ').unwrap_or((member, ""));
        Consolidation { agent: agent.into(), audience: audience.to_owned(), due: *due as i64 }
    }))
}

impl Consolidation {
    /// Gives it a new time. False if another replica has done so first, and so has taken it.
    pub async fn put_off(&mut self, store: &Store, until: Timestamp) -> Result<bool, StoreError> {
        let is_moved = self.if_unchanged(store, Cmd::zadd(QUEUE, self.member(), until.as_millisecond())).await?;
        self.due = until.as_millisecond();
        Ok(is_moved)
    }

    pub async fn finish(&self, store: &Store) -> Result<(), StoreError> {
        self.if_unchanged(store, Cmd::zrem(QUEUE, self.member())).await.map(drop)
    }

    async fn if_unchanged(&self, store: &Store, write: Cmd) -> Result<bool, StoreError> {
        Commit::new().expect(&Cmd::zscore(QUEUE, self.member()), self.due).write(&write).run_unless_done(store).await
    }

    fn member(&self) -> String {
        format!("{} {}", self.agent, self.audience)
    }
}

/// Takes an audience off the queue, for every agent.
pub async fn remove(store: &Store, audience: &Audience) -> Result<(), StoreError> {
    let (ending, members) = (format!(" {audience}"), store.query::<Vec<String>>(&Cmd::zrange(QUEUE, 0, -1)).await?);
    let theirs = members.iter().filter(|member| member.ends_with(&ending));
    store.write(&theirs.map(|member| Cmd::zrem(QUEUE, member)).collect::<Vec<_>>()).await
}
