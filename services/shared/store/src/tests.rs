//! The records that several services share, against a real Redis.

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{ApiToken, ConfigVersion, JournalEntry, Lineage, Turn};
use redis::Cmd;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::testing::TestStore;
use crate::{Commit, Job, Queue, Store, StoreError, Worker, lineage_after, paging, retry_on_conflict};

fn turn(id: &str) -> Turn {
    let (agent_id, session_key, audience) = ("ada".to_owned(), "agent:ada:main".to_owned(), "owner".to_owned());
    Turn { id: id.to_owned(), agent_id, session_key, audience, ..Turn::default() }
}

/// The jobs that a worker is given, for the test itself to finish.
fn jobs(store: &Store, queue: Queue) -> mpsc::UnboundedReceiver<Job> {
    let (sender, jobs) = mpsc::unbounded_channel();
    let hand_on = move |job| std::future::ready(sender.send(job));
    let worker = Worker::new(store.clone(), queue, 8, || vec![Queue::ALL.to_owned()], hand_on);
    tokio::spawn(worker.run(CancellationToken::new()));
    jobs
}

#[tokio::test]
async fn a_commit_whose_condition_fails_writes_nothing() {
    let store = TestStore::start().await;
    Commit::new().queue_turn(&turn("a")).run(&store).await.unwrap();
    let stored = ["lane:sessions:ada:14:agent:ada:main|owner", "queues", "ready:sessions:ada", "turn:a"];
    assert_eq!(store.keys().await, stored);

    let repeat = Commit::new().queue_turn(&turn("b")).queue_turn(&turn("a")).run(&store).await;
    assert!(matches!(repeat, Err(StoreError::Conflict { key }) if key == "turn:a"));
    let inbox = crate::session_lane(&turn("b"));
    let overflow = Commit::new().expect_room(&inbox, 1).queue_turn(&turn("b")).run(&store).await;
    assert!(matches!(overflow, Err(StoreError::LaneFull { .. })));
    assert_eq!(store.keys().await, stored);
}

#[tokio::test]
async fn a_lane_gives_out_its_entries_in_order_and_holds_up_no_other_lane() {
    let (store, queue) = (TestStore::start().await, Queue::NOTICES);
    let mut commit = Commit::new();
    for (lane, entry) in [("a", "a1"), ("a", "a2"), ("b", "b1")] {
        commit.push(&queue.lane(Queue::ALL, lane), &entry.to_owned());
    }
    commit.run(&store).await.unwrap();
    let mut jobs = jobs(&store, queue);
    let (first, second) = (jobs.recv().await.unwrap(), jobs.recv().await.unwrap());
    assert_eq!([&first, &second].map(|job| job.entry::<String>().unwrap()), ["a1", "b1"]);

    Commit::new().finish(&first).run(&store).await.unwrap();
    assert_eq!(jobs.recv().await.unwrap().entry::<String>().unwrap(), "a2");
    assert!(matches!(Commit::new().finish(&first).run(&store).await, Err(StoreError::StaleLease)));
}

#[tokio::test]
async fn a_worker_whose_lease_has_passed_to_another_can_write_nothing() {
    let (store, queue) = (TestStore::start().await, Queue::NOTICES);
    Commit::new().push(&queue.lane(Queue::ALL, "a"), &"entry".to_owned()).run(&store).await.unwrap();
    let mut jobs = jobs(&store, queue);
    let (lapsed, current) = (jobs.recv().await.unwrap(), jobs.recv().await.unwrap());
    assert_eq!((lapsed.is_takeover(), current.is_takeover()), (false, true));
    let write = async |job: &Job| Commit::under(&job.lease).queue_turn(&turn("a")).run(&store).await;
    assert!(matches!(write(&lapsed).await, Err(StoreError::StaleLease)));
    write(&current).await.unwrap();
}

#[tokio::test]
async fn a_lease_of_the_same_token_and_another_holder_is_stale() {
    let (store, queue) = (TestStore::start().await, Queue::NOTICES);
    Commit::new().push(&queue.lane(Queue::ALL, "a"), &"entry".to_owned()).run(&store).await.unwrap();
    let mut lease = jobs(&store, queue).recv().await.unwrap().lease;
    Commit::under(&lease).run(&store).await.unwrap();
    lease.holder = "a worker from before a failover".to_owned();
    assert!(matches!(Commit::under(&lease).run(&store).await, Err(StoreError::StaleLease)));
}

#[tokio::test]
async fn a_commit_that_could_not_finish_writes_nothing() {
    let store = TestStore::start().await;
    store.query::<()>(&Cmd::set("ready:sessions:ada", "no stream")).await.unwrap();
    assert!(matches!(Commit::new().queue_turn(&turn("a")).run(&store).await, Err(StoreError::WrongType { .. })));
    let overlong = Commit::new().write(&Cmd::set("first", 1)).write(&Cmd::sadd("set", vec![0; 9000])).run(&store).await;
    assert!(matches!(overlong, Err(StoreError::OverlongWrite)));
    assert_eq!(store.keys().await, ["ready:sessions:ada"]);
}

#[tokio::test]
async fn two_teams_on_one_redis_see_nothing_of_each_other() {
    let one = TestStore::start().await;
    let other = Store::connect(&one.url, "other").await.unwrap();
    Commit::new().queue_turn(&turn("a")).run(&one).await.unwrap();
    assert!(other.is_blank().await.unwrap() && other.turn(&"a".into()).await.unwrap().is_none());
    Commit::new().queue_turn(&turn("a")).run(&other).await.unwrap();
    other.load(&mut &[][..], crate::FORMAT).await.unwrap();
    assert!(one.turn(&"a".into()).await.unwrap().is_some());
}

#[tokio::test]
async fn a_journal_takes_each_step_once() {
    let (store, turn) = (TestStore::start().await, turn("a"));
    Commit::new().queue_turn(&turn).run(&store).await.unwrap();
    let add = async |position| {
        Commit::new().journal(&turn.turn_id(), position, &[JournalEntry::default()]).run_unless_done(&store).await
    };
    assert_eq!(
        [add(0).await, add(0).await, add(2).await, add(1).await].map(Result::unwrap),
        [true, false, false, true]
    );
    assert_eq!(store.turn(&turn.turn_id()).await.unwrap().unwrap().journal.len(), 2);
}

#[tokio::test]
async fn stopping_a_turn_stops_what_follows_from_it_and_the_first_reason_stands() {
    let (store, first) = (TestStore::start().await, turn("a"));
    let later = lineage_after(&Turn { lineage: Some(lineage_after(&first)), ..turn("b") });
    let id = first.turn_id();
    Commit::new().stop_turn(&id, "First.").stop_turn(&id, "Second.").run(&store).await.unwrap();
    assert_eq!(store.why_stopped(&later).await.unwrap().as_deref(), Some("First."));
    let may_act = async |lineage: &Lineage| Commit::new().expect_not_stopped(lineage).run_unless_done(&store).await;
    assert!(!may_act(&later).await.unwrap());
    assert!(may_act(&lineage_after(&turn("c"))).await.unwrap());
}

#[tokio::test]
async fn writers_that_race_all_get_their_turn() {
    let store = Arc::new(TestStore::start().await);
    let add_version = async |store: Arc<TestStore>| {
        retry_on_conflict(|| async {
            let version = ConfigVersion { number: store.config_number().await? + 1, ..ConfigVersion::default() };
            Commit::new().add_config_version(version.number - 1, &version).run(&store).await
        })
        .await
    };
    futures::future::try_join_all((0..20).map(|_| add_version(store.clone()))).await.unwrap();
    assert_eq!(store.config_number().await.unwrap(), 20);
}

#[tokio::test]
async fn a_tokens_name_is_free_again_once_it_is_revoked() {
    let (store, token) = (TestStore::start().await, ApiToken { name: "ci".to_owned(), ..ApiToken::default() });
    store.add_api_token("one", &token).await.unwrap();
    assert!(store.add_api_token("two", &token).await.is_err());
    assert!(store.revoke_api_token("ci").await.unwrap());
    store.add_api_token("two", &token).await.unwrap();
    assert_eq!((store.api_token("one").await.unwrap(), store.api_token("two").await.unwrap()), (None, Some(token)));
}

#[tokio::test]
async fn a_page_is_not_shifted_by_newer_entries_or_by_equal_times() {
    let store = TestStore::start().await;
    let add = async |entries: &[(i64, &str)]| store.query::<()>(&Cmd::zadd_multiple("list", entries)).await.unwrap();
    add(&[(1, "a"), (2, "b"), (2, "c"), (2, "d")]).await;
    let (first, token) = paging::newest_first(&store, "list", 2, "").await.unwrap();
    add(&[(3, "e")]).await;
    let (second, end) = paging::newest_first(&store, "list", 2, &token).await.unwrap();
    assert_eq!(([first, second].concat().concat(), end), (b"dcba".to_vec(), String::new()));
    assert!(matches!(paging::newest_first(&store, "list", 2, "x").await, Err(StoreError::BadPageToken)));
}

#[tokio::test]
async fn a_clock_that_runs_ahead_empties_no_list() {
    let (store, now) = (TestStore::start().await, jiff::Timestamp::now().as_millisecond());
    let day = Duration::from_secs(24 * 60 * 60);
    let mut commit = Commit::new();
    commit.write(&Cmd::zadd_multiple("list", &[(0, "old"), (now, "new")])).trim("list", now * 2, day);
    commit.run(&store).await.unwrap();
    assert_eq!(store.query::<Vec<String>>(&Cmd::zrange("list", 0, -1)).await.unwrap(), ["new"]);
}
