//! Agents working for each other: hand-offs in a room, `sessions_send`, and the return of their results.

mod calls;
mod chain;
mod follow_up;
mod forms;
mod gate;
mod relay;
#[cfg(test)]
mod tests;

use guildhall_proto::common::Turn;
use guildhall_proto::router::Chain;
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, RETENTION, Store, StoreError, decode};
use prost::Message;
use tracing::info;

pub(crate) use self::{follow_up::follow_ups, relay::relay};

/// The id of the turn that a chain began with.
fn first_turn_id(turn: &Turn) -> &str {
    turn.cause.as_ref().map(|cause| cause.budget_turn_id.as_str()).filter(|id| !id.is_empty()).unwrap_or(&turn.id)
}

pub(crate) async fn read_chain(store: &Store, first_turn_id: &str) -> Result<Chain, StoreError> {
    Ok(StoredChain::read(store, first_turn_id).await?.chain)
}

/// A chain as it was read. Running turns and ended ones change it side by side, so each write names its revision.
struct StoredChain {
    key: String,
    revision: String,
    chain: Chain,
}

impl StoredChain {
    async fn read(store: &Store, first_turn_id: &str) -> Result<Self, StoreError> {
        let key = format!("chain:{first_turn_id}");
        let mut read = guildhall_store::redis::cmd("HMGET");
        let (revision, bytes): (Option<String>, Option<Vec<u8>>) =
            store.query(read.arg(&key).arg("revision").arg("chain")).await?;
        Ok(Self { key, revision: revision.unwrap_or_default(), chain: decode(&bytes.unwrap_or_default())? })
    }

    fn replace(&self, commit: &mut Commit, chain: &Chain) {
        if *chain != self.chain {
            commit.expect(&Cmd::hget(&self.key, "revision"), &self.revision);
            commit.write(&Cmd::hset(&self.key, "chain", chain.encode_to_vec()));
            commit.write(&Cmd::hincr(&self.key, "revision", 1)).expire(&self.key, RETENTION);
        }
    }

    /// Logs the stops that a committed chain has gained.
    fn log_stops(&self, chain: &Chain, message_id: &str) {
        for stop in chain.hand_offs.iter().skip(self.chain.hand_offs.len()).filter(|stop| stop.turn_id.is_empty()) {
            let (from, to, step) = (&*stop.from_agent_id, &*stop.to_agent_id, stop.step.clone().unwrap_or_default());
            let (rule, config_path) = (&*step.rule, &*step.config_path);
            info!(message_id, from, to, rule, config_path, "stopped a hand-off: {}. Fix: {}", step.detail, stop.fix);
        }
    }
}
