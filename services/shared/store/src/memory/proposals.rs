//! The skills that agents have proposed, by id. A proposal stays until the memory service removes it.

use guildhall_proto::memory::Proposal;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

const PROPOSALS: &str = "skills:proposals";

/// In no order.
pub async fn all(store: &Store) -> Result<Vec<Proposal>, StoreError> {
    store.messages(&Cmd::hvals(PROPOSALS)).await
}

/// People type ids, so letter case and spaces do not matter.
pub async fn find(store: &Store, id: &str) -> Result<Option<Proposal>, StoreError> {
    store.message(&Cmd::hget(PROPOSALS, id.trim().to_ascii_lowercase())).await
}

pub fn save(commit: &mut Commit, proposal: &Proposal) {
    commit.write(&Cmd::hset(PROPOSALS, &proposal.id, proposal.encode_to_vec()));
}

/// Returns how many of them there were.
pub async fn remove(store: &Store, ids: &[String]) -> Result<u32, StoreError> {
    if ids.is_empty() { Ok(0) } else { store.query(&Cmd::hdel(PROPOSALS, ids)).await }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_proposal_is_found_by_its_typed_id_until_it_is_removed() {
        let store = TestStore::start().await;
        let (proposal, mut commit) = (Proposal { id: "ab12".into(), ..Proposal::default() }, Commit::new());
        save(&mut commit, &proposal);
        commit.run(&store).await.unwrap();
        assert_eq!(find(&store, " AB12").await.unwrap(), Some(proposal));
        assert_eq!(store.keys().await, ["skills:proposals"]);
        assert_eq!(remove(&store, &["ab12".into(), "none".into()]).await.unwrap(), 1);
        assert_eq!(all(&store).await.unwrap(), []);
    }
}
