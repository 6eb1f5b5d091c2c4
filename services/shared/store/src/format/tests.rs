use redis::aio::ConnectionManagerConfig;

use super::*;
use crate::Store;
use crate::testing::TestStore;

const KEYS: usize = 30_000;

/// A Redis as format 1 left it, with a key that expires among the others.
async fn format_1(test: &TestStore) -> ConnectionManager {
    let (client, patient) =
        (redis::Client::open(test.url.as_str()).unwrap(), ConnectionManagerConfig::new().set_response_timeout(None));
    let mut redis = ConnectionManager::new_with_config(client, patient).await.unwrap();
    let fill = "for n = 1, ARGV[1] do redis.call('HSET', 'turn:' .. n, 'turn', n) end";
    Script::new(fill).arg(KEYS).invoke_async::<()>(&mut redis).await.unwrap();
    redis::pipe().set(FORMAT_KEY, 1).expire("turn:7", 1000).exec_async(&mut redis).await.unwrap();
    redis
}

#[tokio::test]
async fn an_upgrade_that_is_cut_off_anywhere_is_finished_by_the_next_to_connect() {
    for batches in [0, 1, 7] {
        let test = TestStore::start().await;
        let mut redis = format_1(&test).await;
        let (prefix, mut cursor) = (Prefix::new("test").unwrap(), 0);
        begin(&mut redis, &prefix).await.unwrap();
        for _ in 0..batches {
            cursor = rename_batch(&mut redis, &prefix, cursor).await.unwrap();
        }
        assert!(Store::connect(&test.url, "another").await.unwrap().is_blank().await.unwrap());
        futures::future::try_join_all([(); 3].map(|()| Store::connect(&test.url, "test"))).await.unwrap();

        let mut expected: Vec<String> = (1..=KEYS).map(|number| format!("turn:{number}")).collect();
        expected.extend([UNQUEUED, UPGRADE_TIME].map(str::to_owned));
        expected.sort();
        assert!(test.keys().await == expected);
        assert_eq!(Cmd::keys("[^{]*").query_async::<Vec<String>>(&mut redis).await.unwrap(), [FORMAT_KEY]);
        let (value, left): (u32, i64) =
            test.pipeline(redis::pipe().hget("turn:7", "turn").ttl("turn:7")).await.unwrap();
        assert!(value == 7 && left > 0);
    }
}

#[tokio::test]
async fn no_upgrade_begins_while_the_earlier_version_runs() {
    let test = TestStore::start().await;
    let mut redis = format_1(&test).await;
    redis::pipe().set("replica:a", 1).zadd("replicas", "replica:a", 0).exec_async(&mut redis).await.unwrap();
    let mut connecting = Store::connect(&test.url, "test");
    assert!(tokio::time::timeout(2 * POLL, &mut connecting).await.is_err());
    assert_eq!(Cmd::get(FORMAT_KEY).query_async::<u32>(&mut redis).await.unwrap(), 1);
    Cmd::del("replica:a").exec_async(&mut redis).await.unwrap();
    assert!(!connecting.await.unwrap().is_blank().await.unwrap());
}
