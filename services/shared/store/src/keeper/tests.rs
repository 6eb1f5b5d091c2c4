use std::time::Duration;

use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, ModelReply, ToolResult, Turn, TurnResult, TurnStatus};
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_proto::tools::{AuditEntry, AuditEvent};
use jiff::SignedDuration;

use super::*;
use crate::runtime::transcripts::Transcript;
use crate::testing::TestStore;
use crate::tools::audit::{Appender, Range};

const DAY: Duration = Duration::from_hours(24);

fn noise() -> String {
    (0..100).map(|_| uuid::Uuid::new_v4().to_string()).collect()
}

fn turn(id: &str) -> Turn {
    let (agent_id, session_key, audience) = ("ada".to_owned(), "agent:ada:main".to_owned(), "owner".to_owned());
    Turn { id: id.to_owned(), agent_id, session_key, audience, text: noise(), ..Turn::default() }
}

/// Stores a turn with a long call and a long result, as the runtime would. A failed one is left out of the transcript.
async fn work(store: &Store, id: &str, status: TurnStatus) -> Exchange {
    let turn = turn(id);
    let call = Step::ModelReply(ModelReply { text: noise(), ..ModelReply::default() });
    let result = Step::ToolResult(ToolResult { content: noise(), ..ToolResult::default() });
    let steps = [call, result].map(|step| JournalEntry { step: Some(step) }).to_vec();
    let exchange = Exchange { turn_ids: vec![turn.id.clone()], steps, reply: noise(), ..Exchange::default() };
    let (mut commit, result) =
        (Commit::new(), TurnResult { status: status.into(), text: noise(), ..TurnResult::default() });
    commit.answer_turn(&turn, &result).journal(&turn.turn_id(), 0, &exchange.steps);
    if status == TurnStatus::Failed {
        commit.release_journal(&turn);
    } else {
        let (session_key, audience) = (turn.session_key.clone(), turn.audience.clone());
        let info = Session { session_key, audience, update_time: Some(guildhall_proto::now()), ..Session::default() };
        assert!(load(store).await.append(&mut commit, exchange.clone(), Some(&turn.turn_id()), &info, 90 * DAY));
    }
    commit.run(store).await.unwrap();
    exchange
}

async fn load(store: &Store) -> Transcript {
    Transcript::load(store, turn("").session_id()).await.unwrap()
}

async fn reset(store: &Store) {
    let mut commit = Commit::new();
    load(store).await.reset(&mut commit, 90 * DAY);
    commit.run(store).await.unwrap();
}

async fn whole(store: &Store) -> Vec<Exchange> {
    let transcript = load(store).await;
    [transcript.archived(store, 0..1000).await.unwrap(), transcript.exchanges].concat()
}

async fn held_bytes(keeper: &Keeper) -> u64 {
    keeper.redis_shares().await.unwrap().iter().map(|share| share.bytes).sum()
}

async fn object_names(keeper: &Keeper) -> Vec<String> {
    keeper.objects.list(None).map_ok(|object| object.name).try_collect().await.unwrap()
}

fn in_days(days: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_hours(24 * days)
}

#[tokio::test]
async fn an_archive_leaves_at_once_and_the_rest_in_its_time_and_all_reads_as_before() {
    let test = TestStore::start().await;
    let (keeper, mut exchanges) = (test.keeper(), Vec::new());
    let store = &keeper.store;
    for id in ["a", "b", "c", "d"] {
        exchanges.push(work(store, id, TurnStatus::Answered).await);
        if id == "b" {
            reset(store).await;
        }
    }
    let (before, record) = (held_bytes(&keeper).await, store.turn(&"c".into()).await.unwrap().unwrap());
    let journals = async || test.keys().await.into_iter().filter(|key| key.starts_with("journal:")).collect::<Vec<_>>();
    keeper.move_out(Urgency::Usual, Timestamp::now()).await.unwrap();
    assert_eq!(journals().await, ["journal:c", "journal:d"]);
    assert_eq!(whole(store).await, exchanges);

    keeper.move_out(Urgency::Usual, in_days(1)).await.unwrap();
    assert!(held_bytes(&keeper).await < before / 10 && !test.keys().await.contains(&PENDING_MOVES.to_owned()));
    assert_eq!(whole(store).await, exchanges);
    let moved = store.turn(&"c".into()).await.unwrap().unwrap();
    assert_eq!((moved.turn, moved.journal, moved.result), (record.turn, record.journal, record.result));

    let objects = object_names(&keeper).await.len();
    reset(store).await;
    keeper.move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    assert_eq!((object_names(&keeper).await.len(), whole(store).await), (objects, exchanges));
}

#[tokio::test]
async fn keepers_that_race_with_each_other_and_with_turns_lose_nothing() {
    let test = TestStore::start().await;
    let keeper = test.keeper();
    let turns = async {
        let mut exchanges = Vec::new();
        for number in 0..60 {
            exchanges.push(work(&keeper.store, &number.to_string(), TurnStatus::Answered).await);
            if number % 7 == 0 {
                reset(&keeper.store).await;
            }
            assert_eq!(whole(&keeper.store).await, exchanges);
        }
        exchanges
    };
    let keep = async || loop {
        keeper.move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    };
    // The keepers are dropped wherever they are, as by a kill.
    let exchanges =
        tokio::select! { exchanges = turns => exchanges, _ = async { tokio::join!(keep(), keep()) } => unreachable!() };
    keeper.move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    assert_eq!(whole(&keeper.store).await, exchanges);
    assert!(test.keys().await.iter().all(|key| !key.starts_with("journal:")));
}

#[tokio::test]
async fn a_failed_turn_that_has_left_comes_back_whole_when_it_is_tried_again() {
    let test = TestStore::start().await;
    let (keeper, id) = (test.keeper(), TurnId::from("a"));
    let exchange = work(&keeper.store, "a", TurnStatus::Failed).await;
    keeper.move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    assert_eq!(test.keys().await, ["turn:a"]);
    keeper.store.retry_if_failed(&id, 10).await.unwrap();
    keeper.move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    // This store reads no object.
    let record = test.turn(&id).await.unwrap().unwrap();
    assert_eq!((record.journal, record.result), (exchange.steps, None));
}

#[tokio::test]
async fn an_old_archive_goes_and_a_context_of_the_same_age_stays() {
    let test = TestStore::start().await;
    let keeper = test.keeper();
    work(&keeper.store, "archived", TurnStatus::Answered).await;
    reset(&keeper.store).await;
    let kept = work(&keeper.store, "in the context", TurnStatus::Answered).await;
    keeper.move_out(Urgency::Everything, in_days(-40)).await.unwrap();
    let transcripts = async || object_names(&keeper).await.iter().filter(|name| name.contains("transcripts")).count();

    keeper.delete_old(90 * DAY, in_days(1000)).await.unwrap();
    assert_eq!((whole(&keeper.store).await.len(), transcripts().await), (2, 2));
    keeper.delete_old(30 * DAY, Timestamp::now()).await.unwrap();
    assert_eq!((whole(&keeper.store).await, object_names(&keeper).await.len()), (vec![kept], 1));
    let left: u64 = test.query(&Cmd::ttl(format!("session:{}", turn("").session_id()))).await.unwrap();
    assert_eq!(left.div_ceil(DAY.as_secs()), 30);
}

#[tokio::test]
async fn a_session_whose_object_is_lost_says_so_and_goes_on() {
    let test = TestStore::start().await;
    work(&test.keeper().store, "a", TurnStatus::Answered).await;
    test.keeper().move_out(Urgency::Everything, Timestamp::now()).await.unwrap();
    test.keeper().objects.delete_folder("owner").await.unwrap();
    let store = test.keeper().store;
    let next = work(&store, "b", TurnStatus::Answered).await;
    let exchanges = whole(&store).await;
    assert!(exchanges[0].remark.contains("missing") && exchanges[1] == next);
}

#[tokio::test]
async fn the_audit_log_reads_alike_in_both_directions_wherever_its_stretches_end() {
    let test = TestStore::start().await;
    let keeper = test.keeper();
    let store = &keeper.store;
    for sequence in 1..=20 {
        let event = Some(AuditEvent { create_time: Some(guildhall_proto::now()), ..AuditEvent::default() });
        let (mut log, mut commit) = (Appender::resume(store).await.unwrap(), Commit::new());
        log.append(&mut commit, AuditEntry { sequence, event, ..AuditEntry::default() });
        log.finish(&mut commit);
        commit.run(store).await.unwrap();
        if [1, 7, 8, 15].contains(&sequence) {
            keeper.move_out(Urgency::Usual, in_days(2)).await.unwrap();
        }
    }
    assert_eq!(object_names(&keeper).await.len(), 4);
    for (is_newest_first, size) in [(false, 1), (false, 6), (true, 1), (true, 6), (true, 50)] {
        let (mut read, mut token) = (Vec::new(), String::new());
        while read.len() < 20 {
            let page =
                Range::all().newest_first(is_newest_first).after(&token).unwrap().read(store, size).await.unwrap();
            assert_eq!(page.len(), size.min(20 - read.len()));
            token = page[page.len() - 1].0.clone();
            read.extend(page.into_iter().map(|(_, entry)| entry.unwrap().sequence));
        }
        assert!(read.into_iter().eq((1..=20).map(|at| if is_newest_first { 21 - at } else { at })));
    }
}

#[tokio::test]
async fn the_records_of_an_old_backup_keep_their_objects() {
    let test = TestStore::start().await;
    let keeper = test.keeper();
    work(&keeper.store, "a", TurnStatus::Failed).await;
    keeper.move_out(Urgency::Everything, in_days(-20)).await.unwrap();
    test.write::<()>(&[Cmd::set("storage:backup-time", in_days(-20).as_second())]).await.unwrap();
    let mut dump = Vec::new();
    test.dump(&mut dump).await.unwrap();
    test.load(&mut &dump[..], crate::FORMAT).await.unwrap();
    assert_eq!(keeper.delete_old(90 * DAY, Timestamp::now()).await.unwrap(), 0);
    assert_eq!(keeper.store.turn(&"a".into()).await.unwrap().unwrap().journal.len(), 2);
}
