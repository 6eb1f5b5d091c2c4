//! The hand-offs that followed from one turn.

use guildhall_domain::TurnId;
use guildhall_proto::router::Chain;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, decode};

const REVISION: &str = "revision";
const CHAIN: &str = "chain";

/// A chain as it was read. Several turns may change it at once, so each write names the revision that it read.
#[derive(Debug)]
pub struct StoredChain {
    key: String,
    revision: String,
    pub chain: Chain,
}

impl StoredChain {
    /// A turn that has handed nothing off has an empty chain.
    pub async fn read(store: &Store, first_turn: &TurnId) -> Result<Self, StoreError> {
        let key = format!("chain:{first_turn}");
        let (revision, bytes): (Option<String>, Option<Vec<u8>>) =
            store.query(redis::cmd("HMGET").arg(&key).arg(REVISION).arg(CHAIN)).await?;
        Ok(Self { key, revision: revision.unwrap_or_default(), chain: decode(&bytes.unwrap_or_default())? })
    }

    /// Writes the chain if it differs. It is a conflict if another writer has changed it since it was read.
    pub fn replace(&self, commit: &mut Commit, chain: &Chain) {
        if *chain != self.chain {
            commit.expect(&Cmd::hget(&self.key, REVISION), &self.revision);
            commit.write(&Cmd::hset(&self.key, CHAIN, chain.encode_to_vec()));
            commit.write(&Cmd::hincr(&self.key, REVISION, 1)).expire(&self.key, RETENTION);
        }
    }
}
