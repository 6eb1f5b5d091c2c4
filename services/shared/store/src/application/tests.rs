use std::time::Duration;

use guildhall_proto::common::Button;
use prost::Message;
use redis::Cmd;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::testing::TestStore;
use crate::{Commit, Store, StoreError};

const SHOP: Namespace = Namespace::new("shop");
const NOTE: Record<Text> = SHOP.record("note");
const BUTTONS: Map<Proto<Button>> = SHOP.map("buttons");
const IMAGES: Map<Bytes> = SHOP.map("images");
const SALES: Log<Text> = SHOP.log("sales");
const REVISION: Counter = SHOP.counter("revision");
const TAGGED: Set = SHOP.set("tag");
const DUE: SortedIndex = SHOP.sorted_index("due");

fn button(label: &str) -> Button {
    Button { label: label.into(), ..Button::default() }
}

async fn write(store: &Store, add: impl FnOnce(&mut Commit)) -> Result<(), StoreError> {
    let mut commit = Commit::new();
    add(&mut commit);
    commit.run(store).await
}

#[tokio::test]
async fn keys_are_under_the_applications_name_and_values_are_stored_bare() {
    let store = TestStore::start().await;
    let all = |commit: &mut Commit| {
        NOTE.of("a").of("1").set(commit, &"글".into());
        BUTTONS.insert(commit, "a", &button("A"));
        IMAGES.of("a").insert(commit, "x.png", &vec![0, 255]);
        SALES.append(commit, &"first".into());
        REVISION.advance_from(commit, 0);
        TAGGED.of("new").insert(commit, "a");
        DUE.insert(commit, "a", 5);
    };
    write(&store, all).await.unwrap();
    let names = ["buttons", "due", "images:a", "note:a:1", "revision", "sales", "tag:new"];
    assert_eq!(store.keys().await, names.map(|name| format!("shop:{name}")));
    for (read, bytes) in [
        (Cmd::get("shop:note:a:1"), "글".as_bytes().to_vec()),
        (Cmd::hget("shop:buttons", "a"), button("A").encode_to_vec()),
        (Cmd::hget("shop:images:a", "x.png"), vec![0, 255]),
        (Cmd::get("shop:revision"), b"1".to_vec()),
    ] {
        assert_eq!(store.query::<Vec<u8>>(&read).await.unwrap(), bytes);
    }
    let both = IMAGES.of("a").all().and(NOTE.of("a").of("1").get()).run(&store).await.unwrap();
    assert_eq!(both, ([("x.png".into(), vec![0, 255])].into(), Some("글".into())));
}

#[tokio::test]
async fn what_was_never_written_reads_as_empty() {
    let store = TestStore::start().await;
    let read = NOTE.get().and(BUTTONS.get_many([])).and(REVISION.get()).and(BUTTONS.all()).and(SALES.range(0..0));
    assert_eq!(read.and(Set::union([])).and(SALES.length()).run(&store).await.unwrap(), Default::default());
    assert_eq!(BUTTONS.get_many([]).run(&store).await.unwrap(), []);
}

#[tokio::test]
async fn each_collection_reads_back_in_its_own_order() {
    let store = TestStore::start().await;
    let fill = |commit: &mut Commit| {
        for (id, score) in [("a", 3), ("b", 1), ("c", 2), ("d", 2)] {
            BUTTONS.insert(commit, id, &button(id));
            SALES.append(commit, &id.into());
            TAGGED.of(&score.to_string()).insert(commit, id);
            DUE.insert(commit, id, score);
        }
        BUTTONS.insert_if_absent(commit, "a", &button("other"));
        BUTTONS.remove(commit, "b");
        TAGGED.of("2").remove(commit, "d");
        DUE.remove(commit, "d");
    };
    write(&store, fill).await.unwrap();
    let ids = ["c", "b", "a"].map(String::from);
    assert_eq!(BUTTONS.get_many(&ids).run(&store).await.unwrap(), [button("c"), button("a")]);
    assert_eq!(SALES.range(1..3).run(&store).await.unwrap(), ["b", "c"]);
    let tagged = Set::union([TAGGED.of("2"), TAGGED.of("3")]).run(&store).await.unwrap();
    assert_eq!(Vec::from_iter(tagged), ["a", "c"]);
    assert_eq!(DUE.up_to(2, 9).run(&store).await.unwrap(), ["b", "c"]);
    assert_eq!(DUE.up_to(3, 1).run(&store).await.unwrap(), ["b"]);
    write(&store, |commit| BUTTONS.clear(commit)).await.unwrap();
    assert_eq!(BUTTONS.get("a").run(&store).await.unwrap(), None);
}

#[tokio::test]
async fn a_failed_condition_writes_nothing_and_says_which_it_was() {
    let store = TestStore::start().await;
    let attempt = |seen| {
        write(&store, move |commit| {
            REVISION.advance_from(commit, seen);
            NOTE.require_absent(commit);
            NOTE.set_for(commit, &seen.to_string(), Duration::from_secs(60));
        })
    };
    attempt(0).await.unwrap();
    assert!(REVISION.caused(&attempt(0).await.unwrap_err()));
    let repeat = attempt(1).await.unwrap_err();
    assert!(matches!(repeat, StoreError::Conflict { .. }) && !REVISION.caused(&repeat));
    assert_eq!(REVISION.get().and(NOTE.get()).run(&store).await.unwrap(), (1, Some("0".into())));
    assert!((1..=60).contains(&store.query::<i64>(&Cmd::ttl("shop:note")).await.unwrap()));
}

#[tokio::test]
async fn a_worker_gets_the_entries_of_its_queue() {
    let (store, inbox, stop) = (TestStore::start().await, SHOP.inbox::<Button>(), CancellationToken::new());
    write(&store, |commit| inbox.push(commit, "inbox", &button("A"))).await.unwrap();
    assert_eq!(store.keys().await, ["lane:shop:all:inbox", "queues", "ready:shop:all"]);
    let (handlers_store, done) = (Store::clone(&store), stop.clone());
    let worker = inbox.worker(&store, 1, move |job, entry| {
        let (store, done) = (handlers_store.clone(), done.clone());
        async move {
            let mut commit = Commit::new();
            NOTE.set(&mut commit, &entry.label);
            commit.finish(&job).run(&store).await.map(|()| done.cancel())
        }
    });
    tokio::time::timeout(Duration::from_secs(30), worker.run(stop)).await.unwrap();
    assert_eq!(NOTE.get().run(&store).await.unwrap(), Some("A".into()));
}
