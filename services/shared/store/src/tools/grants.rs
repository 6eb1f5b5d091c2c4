//! Standing approvals. One for a pattern is kept until it is revoked, and one for a task for two weeks.

use guildhall_proto::tools::Grant;
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use super::millis;
use crate::{Commit, RETENTION, Store, StoreError};

const GRANTS: &str = "approvals:standing";

/// Every stored grant, oldest first.
#[derive(Debug, PartialEq)]
pub struct Grants {
    pub active: Vec<Grant>,
    pub expired: Vec<Grant>,
}

pub async fn all(store: &Store) -> Result<Grants, StoreError> {
    let mut grants: Vec<Grant> = store.messages(&Cmd::hvals(GRANTS)).await?;
    grants.sort_by_key(|grant| millis(grant.create_time));
    let oldest = Timestamp::now().as_millisecond() - RETENTION.as_millis() as i64;
    let (active, expired) = grants.into_iter().partition(|it| it.task_id.is_empty() || millis(it.create_time) > oldest);
    Ok(Grants { active, expired })
}

pub async fn find(store: &Store, id: &str) -> Result<Option<Grant>, StoreError> {
    store.message(&Cmd::hget(GRANTS, id)).await
}

pub fn add(commit: &mut Commit, grant: &Grant) {
    commit.write(&Cmd::hset(GRANTS, &grant.id, grant.encode_to_vec()));
}

pub fn remove(commit: &mut Commit, grant: &Grant) {
    commit.write(&Cmd::hdel(GRANTS, &grant.id));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn only_a_grant_for_a_task_expires() {
        let store = TestStore::start().await;
        let lasting = Grant { id: "A".into(), ..Grant::default() };
        let for_task = Grant { id: "B".into(), task_id: "t".into(), ..Grant::default() };
        let mut commit = Commit::new();
        add(&mut commit, &lasting);
        add(&mut commit, &for_task);
        commit.run(&store).await.unwrap();
        assert_eq!(all(&store).await.unwrap(), Grants { active: vec![lasting.clone()], expired: vec![for_task] });
        remove(&mut commit, &lasting);
        commit.run(&store).await.unwrap();
        assert_eq!(find(&store, "A").await.unwrap(), None);
        assert_eq!(store.keys().await, ["approvals:standing"]);
    }
}
