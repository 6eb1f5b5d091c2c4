//! How many times in a row each schedule has found nothing to do.

use guildhall_domain::AgentId;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

/// A hash of counts, by schedule.
fn key(agent: &AgentId) -> String {
    format!("idle:{agent}")
}

pub async fn count(store: &Store, agent: &AgentId, schedule: &str) -> Result<u32, StoreError> {
    Ok(store.query::<Option<u32>>(&Cmd::hget(key(agent), schedule)).await?.unwrap_or(0))
}

pub fn add(commit: &mut Commit, agent: &AgentId, schedule: &str) {
    commit.write(&Cmd::hincr(key(agent), schedule, 1)).expire(&key(agent), RETENTION);
}

pub fn reset(commit: &mut Commit, agent: &AgentId, schedule: &str) {
    commit.write(&Cmd::hdel(key(agent), schedule));
}

/// Resets the counts of all the agent's schedules.
pub fn reset_all(commit: &mut Commit, agent: &AgentId) {
    commit.write(&Cmd::del(key(agent)));
}
