use std::time::Duration;

use guildhall_domain::{Audience, BotId, PersonId};
use guildhall_proto::Timestamp;
use guildhall_proto::common::{ConfigVersion, Event, OwnerCommand, Peer, PeerKind, Sender};
use guildhall_proto::router::{
    Assignment, Chain, ConfigRefusal, Decision, HistoryEntry, ListMessagesRequest, MessageRecord, Outcome, Pairing,
};

use super::chains::StoredChain;
use super::history::History;
use super::inbound::InboundRecords;
use super::messages::{MessageState, StoredMessage};
use super::pairings::PendingPairings;
use super::*;
use crate::testing::TestStore;
use crate::{Commit, Queue, Store, StoreError};

const MINUTE: Duration = Duration::from_secs(60);

/// Bot `a`'s copy of a message from sender 42 in room 7.
fn event(number: i64) -> Event {
    Event {
        message_id: format!("chat:{number}"),
        channel: "chat".into(),
        account_id: "a".into(),
        peer: Some(Peer { kind: PeerKind::Channel.into(), id: "7".into() }),
        sender: Some(Sender { id: "42".into(), ..Sender::default() }),
        ..Event::default()
    }
}

fn record(event: &Event, seconds: i64, outcome: Outcome, reason: &str) -> MessageRecord {
    let assignments = vec![Assignment { agent_id: "ada".into(), ..Assignment::default() }];
    MessageRecord {
        event: Some(event.clone()),
        decision: Some(Decision { outcome: outcome.into(), reason: reason.into(), assignments, ..Decision::default() }),
        create_time: Some(Timestamp { seconds, nanos: 0 }),
        ..MessageRecord::default()
    }
}

/// Whether the commit was made, and met no conflict.
async fn commits(store: &Store, write: impl FnOnce(&mut Commit)) -> bool {
    let mut commit = Commit::new();
    write(&mut commit);
    commit.run_unless_done(store).await.unwrap()
}

#[tokio::test]
async fn a_later_copy_replaces_a_rejected_one_once_and_moves_it_between_lists() {
    let (store, event) = (TestStore::start().await, event(1));
    let rejected = record(&event, 1, Outcome::Drop, "room-not-listed");
    let unseen = StoredMessage::default();
    assert!(
        commits(&store, |it| unseen.replace(it, &event.id(), &Audience::Owner, &rejected, MessageState::Rejected))
            .await
    );

    let first = StoredMessage::read(&store, &event.id()).await.unwrap();
    let answered = record(&Event { account_id: "b".into(), ..event.clone() }, 1, Outcome::Answer, "mentioned");
    let settle =
        |commit: &mut Commit| first.replace(commit, &event.id(), &Audience::Owner, &answered, MessageState::Settled);
    assert_eq!([commits(&store, settle).await, commits(&store, settle).await], [true, false]);

    let stored = StoredMessage::read(&store, &event.id()).await.unwrap();
    assert_eq!((stored.state, stored.record), (MessageState::Settled, Some(answered)));
    assert_eq!((&*stored.copies[0].account_id, &*stored.copies[0].reason), ("a", "room-not-listed"));
    let lists = ["agent:ada", "all", "lists", "outcome:OUTCOME_ANSWER", "reason:mentioned", "room:chat:7"];
    let keys = ["message:chat:1".to_owned()].into_iter().chain(lists.map(|list| format!("messages:{list}")));
    assert_eq!(store.keys().await, keys.collect::<Vec<_>>());
}

#[tokio::test]
async fn pages_are_filtered_newest_first_and_a_sweep_drops_what_has_expired() {
    let (store, now) = (TestStore::start().await, guildhall_proto::now().seconds);
    for (number, seconds, reason) in [(1, 1, "bot"), (2, now - 2, "bot"), (3, now - 1, "pairing"), (4, now, "bot")] {
        let (event, unseen) = (event(number), StoredMessage::default());
        let record = record(&event, seconds, Outcome::Drop, reason);
        commits(&store, |it| unseen.replace(it, &event.id(), &Audience::Owner, &record, MessageState::Rejected)).await;
    }
    let page = async |token: &str| {
        let (reason, page_token) = ("bot".into(), token.into());
        let request = ListMessagesRequest { reason, page_token, unanswered: true, ..ListMessagesRequest::default() };
        let page = messages::page(&store, &request, 2).await?;
        let ids: Vec<String> = page.messages.into_iter().map(|message| message.message_id).collect();
        Ok::<_, StoreError>((ids.join(" "), page.next_page_token))
    };
    let (ids, token) = page("").await.unwrap();
    assert_eq!(ids, "chat:4 chat:2");
    assert_eq!(page(&token).await.unwrap(), ("chat:1".into(), String::new()));
    assert!(matches!(page("x").await, Err(StoreError::BadPageToken)));
    messages::sweep(&store).await.unwrap();
    assert_eq!(page("").await.unwrap(), (ids, String::new()));
}

#[tokio::test]
async fn one_read_gives_the_senders_counters_and_pairing() {
    let (store, event) = (TestStore::start().await, event(1));
    let read = async || {
        let it = InboundRecords::read(&store, &event).await.unwrap();
        (it.is_paired, it.recent_messages, it.bot_streak, it.was_warned)
    };
    assert_eq!(read().await, (false, 0, 0, false));
    let count = |commit: &mut Commit| senders::count_message(commit, &event.person(), 0, MINUTE);
    let warn = |commit: &mut Commit| senders::mark_warned(commit, &event.person(), MINUTE);
    assert_eq!([commits(&store, count).await, commits(&store, count).await], [true, false]);
    assert_eq!([commits(&store, warn).await, commits(&store, warn).await], [true, false]);
    commits(&store, |it| senders::extend_bot_streak(it, &event, MINUTE)).await;
    commits(&store, |it| pairings::approve(it, &event.bot(), &event.person(), &Pairing::default())).await;
    assert_eq!(read().await, (true, 1, 1, true));
    assert_eq!(
        store.keys().await,
        ["bot-streak:chat:7", "paired:chat:a", "sender-rate:chat:42", "sender-told:chat:42"]
    );
    commits(&store, |it| senders::end_bot_streak(it, &event)).await;
    commits(&store, |it| pairings::revoke(it, &event.bot(), &event.person())).await;
    assert_eq!(read().await, (false, 1, 0, true));
}

#[tokio::test]
async fn pending_pairings_lose_expired_codes_and_refuse_a_stale_write() {
    let (store, bot) = (TestStore::start().await, BotId::from("chat:a"));
    let code = |code: &str, seconds| Pairing {
        code: code.into(),
        expire_time: Some(Timestamp { seconds, nanos: 0 }),
        ..Pairing::default()
    };
    let read = async || PendingPairings::read(&store, &bot).await.unwrap();
    let (mut first, second) = (read().await, read().await);
    first.pairings = vec![code("OLD", 1), code("NEW", i64::MAX)];
    assert!(commits(&store, |it| first.write(it)).await);
    assert!(!commits(&store, |it| second.write(it)).await);
    assert_eq!(read().await.pairings, [code("NEW", i64::MAX)]);
    assert_eq!(store.keys().await, ["pairing:chat:a"]);
}

#[tokio::test]
async fn history_is_capped_and_each_agent_reads_an_entry_once() {
    let (store, ada) = (TestStore::start().await, "ada".into());
    let read = async || History::of(&"chat".into(), "7").read(&store).await.unwrap();
    let add = async |id: &str| {
        let (history, entry) = (
            read().await,
            HistoryEntry { id: id.into(), message: Some(Default::default()), ..HistoryEntry::default() },
        );
        commits(&store, |it| history.add(it, entry.clone(), 2)).await
    };
    let unread = async |agent: &str| read().await.unread(&agent.into()).map(|it| it.id.clone()).collect::<String>();
    assert!(add("1").await && add("2").await);
    let history = read().await;
    commits(&store, |it| history.mark_read(it, &ada)).await;
    add("3").await;
    assert_eq!([unread("ada").await, unread("bo").await], ["3", "321"]);
    for _ in 0..20 {
        add("x").await;
    }
    assert_eq!(unread("bo").await, "x".repeat(18));
    assert_eq!(store.keys().await, ["bookmarks:history:chat:7", "history:chat:7"]);
}

#[tokio::test]
async fn a_chain_is_written_only_over_the_revision_that_was_read() {
    let (store, turn) = (TestStore::start().await, "chat:1/ada".into());
    let (stored, chain) = (StoredChain::read(&store, &turn).await.unwrap(), Chain::default());
    let longer = Chain { turn_ids: vec!["next".into()], ..chain.clone() };
    assert!(commits(&store, |it| stored.replace(it, &longer)).await);
    assert!(!commits(&store, |it| stored.replace(it, &longer)).await);
    assert!(commits(&store, |it| stored.replace(it, &chain)).await, "an unchanged chain is not written");
    assert_eq!(StoredChain::read(&store, &turn).await.unwrap().chain, longer);
    assert_eq!(store.keys().await, ["chain:chat:1/ada"]);
}

#[tokio::test]
async fn notices_owners_bots_and_room_names_read_back() {
    let (store, owner, notice) = (TestStore::start().await, PersonId::from("chat:42"), "n1".into());
    assert!(!notices::was_sent(&store, &notice).await.unwrap());
    let write = |commit: &mut Commit| {
        notices::mark_sent(commit, &notice);
        notices::set_owner_account(commit, &owner, &"a".into());
        room_names::remember(commit, &"telegram:-100".into(), "Our_Room");
    };
    commits(&store, write).await;
    assert!(notices::was_sent(&store, &notice).await.unwrap());
    assert_eq!(notices::owner_accounts(&store).await.unwrap(), [(owner, "a".into())].into());
    assert_eq!(room_names::find(&store, &"telegram".into(), "OUR_room").await.unwrap(), Some("telegram:-100".into()));
    assert_eq!(store.keys().await, ["notice-sent:n1", "owner-accounts", "telegram-username:our_room"]);
}

#[tokio::test]
async fn an_accepted_config_clears_the_refusal() {
    let (store, refusal) = (TestStore::start().await, ConfigRefusal::default());
    config_status::set_refusal(&store, &refusal).await.unwrap();
    assert_eq!(config_status::refusal(&store).await.unwrap(), Some(refusal));
    assert_eq!(store.keys().await, ["config:refusal"]);
    commits(&store, |it| config_status::accept(it, 0, &ConfigVersion { number: 1, ..Default::default() }, "d1")).await;
    assert_eq!(config_status::env_digest(&store).await.unwrap().as_deref(), Some("d1"));
    assert_eq!(store.keys().await, ["config:current", "config:env", "config:stamp", "config:versions"]);
}

#[tokio::test]
async fn commands_and_ended_turns_are_in_their_own_lanes() {
    let store = TestStore::start().await;
    let write = |commit: &mut Commit| {
        queues::add_owner_command(commit, &OwnerCommand { owner: "chat:42".into(), ..OwnerCommand::default() });
        commit.push(&Queue::ROUTER.lane(Queue::ALL, "owner"), &"t1".to_owned());
    };
    commits(&store, write).await;
    assert_eq!(queues::ended_turns(&store, &Audience::Owner, 10).await.unwrap(), ["t1"]);
    assert!(store.keys().await.contains(&"lane:tools:all:chat:42".to_owned()));
}
