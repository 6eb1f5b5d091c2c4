use std::time::Duration;

use guildhall_domain::{AgentId, Audience, PersonId, SessionId, TurnId};
use guildhall_proto::common::{Notice, Turn, Usage};
use guildhall_proto::runtime::{Exchange, HoldRecord, Session};
use jiff::civil::{Date, date};

use super::budgets::{Limit, SpendCounter, Unit};
use super::holds::{HoldOutcome, HoldTerms, StoredHold};
use super::session_moves::{SessionMove, WholeSession};
use super::transcripts::Transcript;
use super::usage::UsageRoom;
use super::*;
use crate::testing::TestStore;
use crate::{Commit, Store};

const DAY: Date = date(2027, 1, 2);
const KEPT: Duration = Duration::from_secs(3600);
const KEY: &str = "agent:ada:main";

fn ada() -> AgentId {
    "ada".into()
}

fn jay() -> PersonId {
    "chat:7".into()
}

fn cost(micro_usd: u64) -> Usage {
    Usage { micro_usd, input_tokens: 3, ..Usage::default() }
}

fn limit(counter: SpendCounter) -> Limit {
    Limit { counter, unit: Unit::MicroUsd, most: 1_000 }
}

/// A hold of 100 for its request, and 1 for each token of its answer.
fn hold(limits: &[&Limit], id: u64, output_tokens: u32) -> StoredHold {
    let record = HoldRecord {
        shares: limits.iter().map(|limit| limit.share(100, 1.0)).collect(),
        account: Some(usage::account(DAY, &ada(), "lab/small", &UsageRoom::Room("chat:1".into()))),
        sent: Some(cost(40)),
    };
    StoredHold::new(Some(&"t1".into()), id, record, output_tokens)
}

fn terms<'a>(limits: &'a [&'a Limit]) -> HoldTerms<'a> {
    let lifetime = KEPT;
    HoldTerms {
        limits,
        shortest_answer: 200,
        last_step_tokens: 0,
        may_wait: false,
        headroom: 1,
        rate_limit: None,
        lifetime,
    }
}

async fn spent(store: &Store) -> Vec<(u64, u64)> {
    usage::by_day(store, &[DAY]).await.unwrap()[0].iter().map(|entry| (entry.calls, entry.usage.micro_usd)).collect()
}

#[tokio::test]
async fn a_hold_takes_from_every_counter_and_is_settled_once() {
    let store = TestStore::start().await;
    let counters = [
        SpendCounter::of_turn(&"t1".into()),
        SpendCounter::of_agent(DAY, &ada()),
        SpendCounter::of_sender(DAY, &ada(), &jay()),
        SpendCounter::of_team(DAY),
    ];
    let limits = counters.map(limit);
    let limits = limits.each_ref();
    let mut hold = hold(&limits, 1, 500);
    let paced = HoldTerms { rate_limit: Some(("lab", 5)), ..terms(&limits) };
    assert_eq!(hold.reserve(&store, &paced).await.unwrap(), HoldOutcome::Held);
    let counters =
        ["spend:2027-01-02:agent:ada", "spend:2027-01-02:sender:ada:chat:7", "spend:2027-01-02:team", "spend:turn:t1"];
    assert_eq!(store.keys().await, [&["holds", "holds:t1", "pace:lab"], &counters[..]].concat());

    let mut commit = Commit::new();
    hold.settle(&mut commit, Some(&cost(70)));
    assert!(commit.run_unless_done(&store).await.unwrap());
    assert!(!commit.run_unless_done(&store).await.unwrap());
    assert_eq!(store.keys().await, [&["pace:lab"], &counters[..], &["usage:2027-01-02"]].concat());
    let entry = usage::by_day(&store, &[DAY]).await.unwrap().remove(0).remove(0);
    assert_eq!((entry.agent, entry.room.as_str(), entry.calls, entry.usage), (ada(), "room:chat:1", 1, cost(70)));
}

#[tokio::test]
async fn near_a_limit_a_call_is_shortened_then_waits_or_is_refused() {
    let store = TestStore::start().await;
    let limits = [&limit(SpendCounter::of_team(DAY))];
    let sparing = HoldTerms { last_step_tokens: 600, ..terms(&limits) };
    assert_eq!(hold(&limits, 1, 600).reserve(&store, &sparing).await.unwrap(), HoldOutcome::Low(0));

    let mut first = hold(&limits, 2, 5_000);
    assert_eq!(first.reserve(&store, &terms(&limits)).await.unwrap(), HoldOutcome::Held);
    assert_eq!(first.output_tokens(), 900);
    assert!(first.covers(&hold(&limits, 0, 900)) && !first.covers(&hold(&limits, 0, 901)));

    let mut second = hold(&limits, 3, 300);
    let waiting = HoldTerms { may_wait: true, ..terms(&limits) };
    assert_eq!(second.reserve(&store, &waiting).await.unwrap(), HoldOutcome::Busy);
    assert_eq!(second.reserve(&store, &terms(&limits)).await.unwrap(), HoldOutcome::Over(0));
}

#[tokio::test]
async fn a_provider_gets_no_more_than_its_requests_a_minute() {
    let store = TestStore::start().await;
    let paced = HoldTerms { rate_limit: Some(("lab", 1)), ..terms(&[]) };
    assert_eq!(hold(&[], 1, 300).reserve(&store, &paced).await.unwrap(), HoldOutcome::Held);
    assert!(matches!(hold(&[], 2, 300).reserve(&store, &paced).await.unwrap(), HoldOutcome::RateLimited(_)));
}

#[tokio::test]
async fn an_abandoned_hold_is_charged_for_its_request() {
    let store = TestStore::start().await;
    let limits = [&limit(SpendCounter::of_team(DAY))];
    for (id, lifetime) in [(1, Duration::ZERO), (2, KEPT)] {
        hold(&limits, id, 200).reserve(&store, &HoldTerms { lifetime, ..terms(&limits) }).await.unwrap();
    }
    holds::settle_overdue(&store).await.unwrap();
    assert_eq!(spent(&store).await, [(1, 40)]);
    holds::settle_abandoned_by(&store, &"t1".into()).await.unwrap();
    assert_eq!(spent(&store).await, [(2, 80)]);
    assert_eq!(store.keys().await, ["spend:2027-01-02:team", "usage:2027-01-02"]);
}

/// A session with one exchange for each turn id.
async fn session(store: &Store, audience: &Audience, turn_ids: &[&str]) -> Transcript {
    let mut transcript = Transcript::load(store, SessionId::new(KEY, audience)).await.unwrap();
    let (session_key, audience, agent_id) = (KEY.to_owned(), audience.to_string(), ada().into());
    let (info, mut commit) = (Session { session_key, audience, agent_id, ..Session::default() }, Commit::new());
    for id in turn_ids {
        transcript.append(
            &mut commit,
            Exchange { turn_ids: vec![id.to_string()], ..Exchange::default() },
            None,
            &info,
            KEPT,
        );
    }
    commit.run(store).await.unwrap();
    Transcript::load(store, transcript.id).await.unwrap()
}

#[tokio::test]
async fn a_compaction_archives_the_oldest_exchanges_unless_the_session_was_reset() {
    let store = TestStore::start().await;
    let mut transcript = session(&store, &Audience::Owner, &["a", "b", "c"]).await;
    let mut commit = Commit::new();
    assert!(!transcript.remove_last_of(&mut commit, &"b".into()));
    transcript.compact(&mut commit, 2, "So far.".to_owned(), KEPT);
    commit.run(&store).await.unwrap();
    let keys = ["archive:", "session:", "transcript:"].map(|kind| format!("{kind}14:agent:ada:main|owner"));
    assert_eq!(store.keys().await, [&keys[0], &keys[1], "sessions:", "sessions:owner", "storage:moves", &keys[2]]);

    let mut read = Transcript::load(&store, transcript.id.clone()).await.unwrap();
    assert_eq!((read.summary.as_str(), read.exchanges.len()), ("So far.", 1));
    assert_eq!(read.archived(&store, 1..2).await.unwrap()[0].turn_ids, ["b"]);
    let (mut reset, mut late) = (Commit::new(), Commit::new());
    read.reset(&mut reset, KEPT);
    reset.run(&store).await.unwrap();
    transcript.compact(&mut late, 1, "Late.".to_owned(), KEPT);
    assert!(!late.run_unless_done(&store).await.unwrap());
    assert!(Transcript::load(&store, transcript.id).await.unwrap().is_empty());
}

#[tokio::test]
async fn forgetting_a_person_leaves_the_other_sessions() {
    let (store, private) = (TestStore::start().await, Audience::Person(jay()));
    session(&store, &Audience::Owner, &["a"]).await;
    let others = store.keys().await;
    session(&store, &private, &["b", "c"]).await;
    let mut commit = Commit::new();
    session_index::add_unkept_turn(&mut commit, &private, &ada(), &TurnId::from("d"));
    commit.run(&store).await.unwrap();
    assert!(store.keys().await.contains(&"unkept-turns:person:chat:7".to_owned()));
    assert_eq!(session_index::audiences_of(&store, &KEY.into()).await.unwrap(), [Audience::Owner, private]);
    assert_eq!(session_index::list(&store, Some(&ada()), None, 0, 1).await.unwrap().1, Some(1));
    assert_eq!(session_index::list(&store, Some(&"bo".into()), None, 0, 1).await.unwrap(), (Vec::new(), None));

    let mut commit = Commit::new();
    let removed = session_index::forget(&store, &mut commit, &jay(), None).await.unwrap();
    commit.run(&store).await.unwrap();
    assert_eq!((removed.sessions, removed.exchanges, store.keys().await), (1, 2, others));
}

#[tokio::test]
async fn a_session_moves_only_while_it_has_no_turn() {
    let (store, private) = (TestStore::start().await, Audience::Person(jay()));
    let move_to = async |from: SessionId, to: &Audience| {
        let mut session = WholeSession::load(&store, from).await.unwrap().unwrap();
        let mut change = SessionMove::default();
        change.remove(&store, &session).await.unwrap();
        session.info.audience = to.to_string();
        change.create(&session);
        change.run(&store).await.unwrap()
    };
    assert!(move_to(session(&store, &Audience::Owner, &["a"]).await.id, &private).await);
    let moved = SessionId::new(KEY, &private);
    assert_eq!(session_index::of_audience(&store, &private).await.unwrap(), std::slice::from_ref(&moved));
    assert!(session_index::of_audience(&store, &Audience::Owner).await.unwrap().is_empty());

    let (agent_id, audience) = (ada().into(), private.to_string());
    let turn = Turn { id: "b".into(), session_key: KEY.into(), agent_id, audience, ..Turn::default() };
    Commit::new().queue_turn(&turn).run(&store).await.unwrap();
    assert!(!move_to(moved, &Audience::Owner).await);
}

#[tokio::test]
async fn a_request_for_sorting_voids_the_sorting_that_is_under_way() {
    let (store, mut commit) = (TestStore::start().await, Commit::new());
    session_moves::begin_sorting(&store).await.unwrap();
    session_moves::request_sorting(&mut commit);
    commit.run(&store).await.unwrap();
    assert!(!session_moves::finish_sorting(&store, "digest").await.unwrap());
    session_moves::begin_sorting(&store).await.unwrap();
    assert!(session_moves::finish_sorting(&store, "digest").await.unwrap());
    assert!(session_moves::is_sorted_by(&store, "digest").await.unwrap());
    assert_eq!(store.keys().await, ["sessions-follow-owners"]);
}

#[tokio::test]
async fn idle_runs_are_counted_by_schedule() {
    let (store, mut commit) = (TestStore::start().await, Commit::new());
    for schedule in ["news", "news", "mail"] {
        idle_runs::add(&mut commit, &ada(), schedule);
    }
    idle_runs::reset(&mut commit, &ada(), "mail");
    commit.run(&store).await.unwrap();
    let count = async |schedule| idle_runs::count(&store, &ada(), schedule).await.unwrap();
    assert_eq!((count("news").await, count("mail").await), (2, 0));
    assert_eq!(store.keys().await, ["idle:ada"]);
    let mut commit = Commit::new();
    idle_runs::reset_all(&mut commit, &ada());
    commit.run(&store).await.unwrap();
    assert_eq!(count("news").await, 0);
}

#[tokio::test]
async fn the_first_canary_and_the_first_notice_win() {
    let store = TestStore::start().await;
    let notice = Notice { id: "leak:t1".to_owned(), ..Notice::default() };
    for (proposal, is_first) in [("one", true), ("two", false)] {
        assert_eq!(canary::get_or_set(&store, proposal).await.unwrap(), "one");
        assert_eq!(notices::send_once(&store, &notice).await.unwrap(), is_first);
    }
    let keys = store.keys().await;
    assert!(["canary", "told:leak:t1"].iter().all(|key| keys.contains(&key.to_string())), "{keys:?}");
}
