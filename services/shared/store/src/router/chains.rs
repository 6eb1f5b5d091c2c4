//! The hand-offs that followed from one turn.

use guildhall_domain::TurnId;
use guildhall_proto::router::Chain;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, decode, paging};

const REVISION: &str = "revision";
const CHAIN: &str = "chain";
/// The first turns of the chains that have hand-offs, by the time of the latest.
const LIST: &str = "hand-offs";

/// A chain as it was read. Several turns may change it at once, so each write names the revision that it read.
#[derive(Debug)]
pub struct StoredChain {
    first_turn: TurnId,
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
        let (revision, chain) = (revision.unwrap_or_default(), decode(&bytes.unwrap_or_default())?);
        Ok(Self { first_turn: first_turn.clone(), key, revision, chain })
    }

    /// Writes the chain if it differs. It is a conflict if another writer has changed it since it was read.
    pub fn replace(&self, commit: &mut Commit, chain: &Chain) {
        if *chain != self.chain {
            commit.expect(&Cmd::hget(&self.key, REVISION), &self.revision);
            commit.write(&Cmd::hset(&self.key, CHAIN, chain.encode_to_vec()));
            commit.write(&Cmd::hincr(&self.key, REVISION, 1)).expire(&self.key, RETENTION);
        }
        if chain.hand_offs.len() > self.chain.hand_offs.len() {
            let now = jiff::Timestamp::now().as_millisecond();
            commit.write(&Cmd::zadd(LIST, self.first_turn.as_str(), now));
            commit.trim(LIST, now, RETENTION).expire(LIST, RETENTION);
        }
    }
}

/// The first turns of chains, from the one that last handed work on, and the next page's token.
pub async fn page(store: &Store, size: usize, token: &str) -> Result<(Vec<TurnId>, String), StoreError> {
    let (ids, next) = paging::newest_first(store, LIST, size, token).await?;
    Ok((ids.iter().map(|id| String::from_utf8_lossy(id).into_owned().into()).collect(), next))
}

pub(crate) fn unlist(commit: &mut Commit, first_turn: &str) {
    commit.write(&Cmd::zrem(LIST, first_turn));
}
