use std::collections::HashMap;

use guildhall_domain::{BotId, PersonId};
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound, OutboundFile};
use guildhall_proto::gateway::{AccountStatus, PostPart, PostPlan};
use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::testing::TestStore;
use crate::{Commit, Queue, Store, StoreError};

fn lease(store: &Store, account: &str) -> BotLease {
    BotLease::new(store.clone(), BotId::new("chat", account), &"chat:7".into())
}

#[tokio::test]
async fn one_gateway_and_one_account_hold_a_bot_at_a_time() {
    let store = TestStore::start().await;
    let (first, standby, twin) = (lease(&store, "ada"), lease(&store, "ada"), lease(&store, "twin"));
    let status = AccountStatus { holder: "here".into(), ..AccountStatus::default() };
    assert_eq!(first.claim(&status).await.unwrap(), Holder::Us);
    assert_eq!(standby.claim(&status).await.unwrap(), Holder::Peer);
    assert_eq!(twin.claim(&status).await.unwrap(), Holder::Account("ada".into()));
    standby.release().await.unwrap();
    assert_eq!(store.account_status(&"chat:ada".into()).await.unwrap(), Some(status.clone()));
    assert_eq!(store.keys().await, ["channel:lease:chat:7", "channel:status:chat:ada"]);
    first.release().await.unwrap();
    assert_eq!(standby.claim(&status).await.unwrap(), Holder::Us);
}

#[tokio::test]
async fn a_successor_reads_the_backlog_in_order_and_a_former_holder_cannot_add_to_it() {
    let store = TestStore::start().await;
    let (first, successor) = (lease(&store, "ada"), lease(&store, "ada"));
    let entry = |position| BacklogEntry { position, conversation: "a room".into(), payload: "{}".into() };
    first.claim(&AccountStatus::default()).await.unwrap();
    for position in [10, 9, 11] {
        first.add_to_backlog(&entry(position)).await.unwrap();
    }
    first.remove_from_backlog(&entry(11)).await.unwrap();
    first.release().await.unwrap();
    assert!(first.add_to_backlog(&entry(12)).await.is_err());
    assert_eq!(successor.backlog().await.unwrap(), [entry(9), entry(10)]);
    assert_eq!(store.keys().await, ["channel:backlog:chat:7"]);
}

#[tokio::test]
async fn cursors_of_quiet_conversations_are_dropped_and_a_servers_is_kept() {
    let (store, bot_user) = (TestStore::start().await, PersonId::from("chat:7"));
    let cursors = Cursors::new(&store, &bot_user);
    cursors.set_if_absent(CursorScope::Server(1), 5).await.unwrap();
    cursors.set_if_absent(CursorScope::Server(1), 9).await.unwrap();
    cursors.set(CursorScope::Room(2), 20).await.unwrap();
    cursors.set(CursorScope::Direct(3), 6).await.unwrap();
    assert_eq!(
        cursors.load(10).await.unwrap(),
        HashMap::from([(CursorScope::Server(1), 5), (CursorScope::Room(2), 20)])
    );
    let fields: HashMap<String, u64> = store.query(&redis::Cmd::hgetall("channel:cursors:chat:7")).await.unwrap();
    assert_eq!(fields, HashMap::from([("server:1".to_owned(), 5), ("room:2".to_owned(), 20)]));
}

#[tokio::test]
async fn the_latest_hundred_conversations_are_watched() {
    let (store, bot_user) = (TestStore::start().await, PersonId::from("chat:7"));
    let (cursors, at) = (Cursors::new(&store, &bot_user), |second| Timestamp::from_second(second).unwrap());
    for second in 0..100 {
        cursors.watch(&format!("R{second}"), None, at(second)).await.unwrap();
    }
    cursors.watch("C", Some("1.5"), at(200)).await.unwrap();
    cursors.set_listened(at(201)).await.unwrap();
    let watched = cursors.watched().await.unwrap();
    assert_eq!(watched[0], WatchedConversation { room: "C".into(), thread: Some("1.5".into()) });
    assert_eq!((watched.len(), &*watched[99].room, cursors.listened().await.unwrap()), (100, "R2", Some(at(201))));
    assert_eq!(store.keys().await, ["channel:conversations:chat:7", "channel:listened:chat:7"]);
}

#[tokio::test]
async fn dead_letters_are_paged_without_their_files_and_leave_the_list_once() {
    let store = TestStore::start().await;
    let address = Address { channel: "chat".into(), account_id: "ada".into(), ..Address::default() };
    for (id, age) in [("old", 2), ("new", 1)] {
        let files = vec![OutboundFile { content: vec![1], ..OutboundFile::default() }];
        let outbound = Outbound { id: id.into(), address: Some(address.clone()), files, ..Outbound::default() };
        let delivery = Delivery { id: id.into(), detail: "refused".into(), ..Delivery::default() };
        let failed = Timestamp::now() - SignedDuration::from_secs(age);
        Commit::new().add_dead_letter(&outbound, &delivery, failed).run(&store).await.unwrap();
    }
    assert_eq!(store.keys().await, ["channel:dead", "channel:dead:new", "channel:dead:old"]);
    let (first, token) = store.dead_letters(1, "").await.unwrap();
    let (second, end) = store.dead_letters(1, &token).await.unwrap();
    let [first, second] = [first, second].map(|page| page[0].outbound.clone().unwrap());
    assert_eq!((&*first.id, first.files[0].content.len(), &*second.id, &*end), ("new", 0, "old", ""));

    assert!(store.retry_dead_letter(&"old".into()).await.unwrap());
    assert!(!store.discard_dead_letter(&"old".into()).await.unwrap());
    assert!(store.discard_dead_letter(&"new".into()).await.unwrap());
    let delivery = store.delivery(&"old".into()).await.unwrap().unwrap();
    assert_eq!((delivery.status(), &*delivery.detail), (DeliveryStatus::Sending, ""));
    assert_eq!(store.queue_depth(Queue::OUTBOX, "chat:ada").await.unwrap(), 1);
}

#[tokio::test]
async fn a_post_leaves_its_plan_its_thread_and_its_author() {
    let (store, account) = (TestStore::start().await, BotId::from("chat:ada"));
    let plan = PostPlan { parts: vec![PostPart::default()], ..PostPlan::default() };
    let author = super::PostAuthor { agent: "bob".into(), is_unexposed: true };
    let mut commit = Commit::new();
    commit.record_post_plan(&"d".into(), &plan).record_post_in_thread(&account, "t");
    commit.record_post_author(&account, "c", "p", &author).run(&store).await.unwrap();
    assert_eq!(store.post_plan(&"d".into()).await.unwrap(), Some(plan));
    assert!(store.has_posted_in_thread(&account, "t").await.unwrap());
    assert_eq!(store.post_author(&account, "c", "p").await.unwrap(), Some(author));
    assert_eq!(store.keys().await, ["channel:author:chat:ada:c:p", "channel:plan:d", "channel:thread:chat:ada:t"]);
}

#[tokio::test]
async fn a_conversation_that_is_full_of_webhook_payloads_leaves_room_for_others() {
    let (store, account) = (TestStore::start().await, BotId::from("chat:ada"));
    let queue = async |conversation| {
        Commit::new().queue_webhook_payload(&account, conversation, String::new()).run(&store).await
    };
    for _ in 0..1000 {
        queue("busy").await.unwrap();
    }
    assert!(matches!(queue("busy").await, Err(StoreError::LaneFull { .. })));
    queue("quiet").await.unwrap();
    let lanes = ["lane:webhooks:chat:ada:busy", "lane:webhooks:chat:ada:quiet", "queues", "ready:webhooks:chat:ada"];
    assert_eq!(store.keys().await, lanes);
}
