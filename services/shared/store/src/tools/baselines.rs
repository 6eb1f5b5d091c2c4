//! The state of an agent's files before some work began. A baseline is kept until it is removed, or for two weeks.

use guildhall_proto::tools::Baseline;
use redis::Cmd;

use crate::{RETENTION, Store, StoreError};

fn key(id: &str) -> String {
    format!("baseline:{id}")
}

pub async fn exists(store: &Store, id: &str) -> Result<bool, StoreError> {
    store.query(&Cmd::exists(key(id))).await
}

/// A baseline that already has this id stays as it is.
pub async fn insert(store: &Store, id: &str, baseline: &Baseline) -> Result<(), StoreError> {
    let mut set = redis::cmd("SET");
    set.arg(key(id)).arg(crate::packed::pack_message(baseline)).arg("NX").arg("EX").arg(RETENTION.as_secs());
    store.write(&[set]).await
}

pub async fn find(store: &Store, id: &str) -> Result<Option<Baseline>, StoreError> {
    store.message(&Cmd::get(key(id))).await
}

pub async fn remove(store: &Store, id: &str) -> Result<(), StoreError> {
    store.query(&Cmd::del(key(id))).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn the_first_baseline_of_an_id_stays() {
        let store = TestStore::start().await;
        let first = Baseline { request: Some(Default::default()), ..Baseline::default() };
        insert(&store, "t1", &first).await.unwrap();
        insert(&store, "t1", &Baseline::default()).await.unwrap();
        assert_eq!(find(&store, "t1").await.unwrap(), Some(first));
        assert_eq!(store.keys().await, ["baseline:t1"]);
        remove(&store, "t1").await.unwrap();
        assert!(!exists(&store, "t1").await.unwrap());
    }
}
