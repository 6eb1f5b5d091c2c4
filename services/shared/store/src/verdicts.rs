//! Verdicts that wait for an API caller. Nothing can be posted to one, so each goes with the agent's next answer.

use guildhall_domain::{Audience, Platform};
use guildhall_proto::common::Turn;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError};

const MAX_KEPT: isize = 1000;

/// Entries are `<agent> <verdict>`, by the millisecond at which they were kept.
fn key(audience: impl std::fmt::Display) -> String {
    format!("untold-verdicts:{audience}")
}

fn entry(agent_id: &str, verdict: &str) -> String {
    format!("{agent_id} {verdict}")
}

impl Commit {
    /// Keeps a verdict that a turn had nowhere to post, if an API call began the turn's chain.
    pub fn keep_untold_verdict(&mut self, turn: &Turn, verdict: &str) -> &mut Self {
        if turn.channel != Platform::API {
            return self;
        }
        let (key, now) = (key(&turn.audience), guildhall_proto::now().seconds * 1000);
        self.trim(&key, now, RETENTION)
            .write(&Cmd::zadd(&key, entry(&turn.agent_id, verdict), now))
            .write(&Cmd::zremrangebyrank(&key, 0, -MAX_KEPT - 1))
            .expire(&key, RETENTION)
    }

    pub fn drop_untold_verdict(&mut self, agent_id: &str, audience: &Audience, verdict: &str) -> &mut Self {
        self.write(&Cmd::zrem(key(audience), entry(agent_id, verdict)))
    }
}

impl Store {
    /// Each agent's id with a verdict that this audience has not had from it, oldest first.
    pub async fn untold_verdicts(&self, audience: &Audience) -> Result<Vec<(String, String)>, StoreError> {
        let entries: Vec<String> = self.query(&Cmd::zrange(key(audience), 0, -1)).await?;
        let pairs = entries.iter().filter_map(|entry| entry.split_once(' '));
        Ok(pairs.map(|(agent_id, verdict)| (agent_id.to_owned(), verdict.to_owned())).collect())
    }
}
