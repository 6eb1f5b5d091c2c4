//! The approved values of each guarded file, by the file's absolute path in lower case. They never expire.

use guildhall_proto::tools::GuardedNumbersRecord;
use prost::Message;
use redis::Cmd;

use crate::{Store, StoreError};

const RECORDS: &str = "guarded-numbers";

/// The record is empty if no tool has written the file yet.
pub async fn get(store: &Store, file: &str) -> Result<GuardedNumbersRecord, StoreError> {
    Ok(store.message(&Cmd::hget(RECORDS, file)).await?.unwrap_or_default())
}

pub async fn set(store: &Store, file: &str, record: &GuardedNumbersRecord) -> Result<(), StoreError> {
    store.write(&[Cmd::hset(RECORDS, file, record.encode_to_vec())]).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn each_file_has_its_own_record() {
        let store = TestStore::start().await;
        let record = GuardedNumbersRecord { approved: [("risk".into(), 0.1)].into(), ..Default::default() };
        set(&store, "/a.md", &record).await.unwrap();
        assert_eq!(get(&store, "/a.md").await.unwrap(), record);
        assert_eq!(get(&store, "/b.md").await.unwrap(), GuardedNumbersRecord::default());
        assert_eq!(store.keys().await, ["guarded-numbers"]);
    }
}
