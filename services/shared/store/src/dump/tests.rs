use super::*;
use crate::testing::TestStore;
use crate::{Commit, FORMAT};

#[tokio::test(flavor = "multi_thread")]
async fn a_dump_of_a_busy_store_is_of_one_instant() {
    const KEYS: usize = 5000;
    let store = TestStore::start().await;
    store.write::<()>(&(0..KEYS).map(|number| Cmd::set(format!("k:{number}"), 1)).collect::<Vec<_>>()).await.unwrap();
    // Each step renames one key and counts itself, so a torn copy has a key too many, too few, or the wrong one.
    let writer = store.clone();
    let _writing = AbortOnDropHandle::new(tokio::spawn(async move {
        for step in 0.. {
            let mut commit = Commit::new();
            commit.delete(&format!("k:{step}")).write(&Cmd::set(format!("k:{}", step + KEYS), 1));
            commit.write(&Cmd::incr("steps", 1)).run(&writer).await.unwrap();
        }
    }));
    while store.query::<Option<usize>>(&Cmd::get("steps")).await.unwrap().is_none() {}
    let mut dump = Vec::new();
    assert_eq!(store.dump(&mut dump).await.unwrap(), KEYS as u64 + 1);

    let copy = TestStore::start().await;
    check_dump(&mut &dump[..]).unwrap();
    copy.load(&mut &dump[..], FORMAT).await.unwrap();
    assert!(matches!(copy.refuse_if_half_restored().await, Err(StoreError::HalfRestored)));
    copy.finish_load().await.unwrap();
    let steps: usize = copy.query(&Cmd::get("steps")).await.unwrap();
    let mut expected: Vec<String> = (steps..steps + KEYS).map(|number| format!("k:{number}")).collect();
    expected.push("steps".to_owned());
    expected.sort();
    assert!(copy.keys().await == expected);
}

#[tokio::test]
async fn a_value_past_the_limits_of_redis_is_restored_and_a_damaged_one_is_found() {
    let store = TestStore::start().await;
    let noise: Vec<Vec<u8>> =
        (0..3).map(|_| (0..50_000).flat_map(|_| uuid::Uuid::new_v4().into_bytes()).collect()).collect();
    store.query::<()>(&Cmd::rpush("archive:a", &noise)).await.unwrap();
    let mut dump = Vec::new();
    store.dump(&mut dump).await.unwrap();
    store
        .query::<()>(redis::cmd("CONFIG").arg(("SET", "proto-max-bulk-len", "1mb", "maxmemory", "1mb")))
        .await
        .unwrap();

    store.prepare_load(check_dump(&mut &dump[..]).unwrap()).await.unwrap();
    store.load(&mut &dump[..], FORMAT).await.unwrap();
    assert!(store.query::<Vec<Vec<u8>>>(&Cmd::lrange("archive:a", 0, -1)).await.unwrap() == noise);
    assert!(check_dump(&mut &dump[..dump.len() - 1]).is_err());
    dump[1000] ^= 1;
    assert!(check_dump(&mut &dump[..]).is_err());
}
