//! What follows from a turn that has ended: room history, hand-offs and returns.

use std::time::Duration;

use guildhall_proto::common::{Address, DeliveryStatus, RoomMessage, Turn, TurnResult};
use guildhall_proto::router::HistoryEntry;
use guildhall_store::{Commit, Job, Queue, Store, StoreError, TurnRecord, Worker};
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::calls::Venue;
use super::chain::{Change, Next, is_said_in_room};
use super::{StoredChain, first_turn_id};
use crate::Rules;
use crate::decide::EventExt;
use crate::records::history::{History, Reader, kept};
use crate::records::messages;
use crate::router::{MAX_ATTEMPTS, Router};

const CAPACITY: usize = 1000;
const MAX_TRIES: u64 = 10;
const DELIVERY_WAIT: Duration = Duration::from_secs(10);
const DELIVERY_POLL: Duration = Duration::from_millis(20);

pub(crate) fn follow_ups(router: Router) -> Worker {
    let partitions = || vec![Queue::ALL.to_owned()];
    Worker::new(router.store.clone(), Queue::ROUTER, CAPACITY, partitions, move |job| follow_up(router.clone(), job))
}

async fn follow_up(router: Router, job: Job) -> Result<(), StoreError> {
    let store = &router.store;
    if job.tries() > MAX_TRIES || job.kills_its_worker() {
        warn!("what follows from a turn is given up after {} tries", job.tries() - 1);
        return Commit::new().finish(&job).run(store).await;
    }
    let Some(TurnRecord { turn, result: Some(result), .. }) = store.turn(&job.entry::<String>()?).await? else {
        return Commit::new().finish(&job).run(store).await;
    };
    let ended = Ended { store, rules: &router.rules(), venue: venue_of(store, &turn).await?, turn, result };
    let mut attempts = 1;
    loop {
        match ended.commit(&job).await {
            Err(StoreError::Conflict { .. }) if attempts < MAX_ATTEMPTS => attempts += 1,
            other => return other,
        }
    }
}

async fn venue_of(store: &Store, turn: &Turn) -> Result<Option<Venue>, StoreError> {
    let Some(room) = turn.audience.strip_prefix("room:") else { return Ok(None) };
    let record = messages::record(store, &turn.message_id).await?.unwrap_or_default();
    let event = record.event.filter(|event| event.room_name() == room);
    Ok(event.zip(record.conversation).map(|(event, conversation)| Venue { event, conversation }))
}

struct Ended<'a> {
    store: &'a Store,
    rules: &'a Rules,
    turn: Turn,
    result: TurnResult,
    venue: Option<Venue>,
}

impl Ended<'_> {
    async fn commit(&self, job: &Job) -> Result<(), StoreError> {
        let stored = StoredChain::read(self.store, first_turn_id(&self.turn)).await?;
        let mut change = Change::new(self.rules, &stored.chain);
        change.end(&self.turn, &self.result, self.venue.as_ref());
        let Change { chain, next, .. } = change;
        if chain.errands != stored.chain.errands {
            timeout(DELIVERY_WAIT, self.delivered()).await.unwrap_or(Ok(()))?;
        }

        let mut commit = Commit::new();
        stored.replace(&mut commit, &chain);
        if let Some(history) = self.history(&self.turn).filter(|_| is_said_in_room(&self.turn, &self.result)) {
            let readers = next.iter().filter(|next| next.quotes.contains(&self.turn.id));
            let entry = HistoryEntry {
                id: self.turn.id.clone(),
                message: kept(RoomMessage {
                    agent_id: self.turn.agent_id.clone(),
                    text: self.result.text.clone(),
                    provenance: self.result.provenance.clone(),
                    ..RoomMessage::default()
                }),
                account_ids: Vec::new(),
                given_to: readers.map(|next| next.turn.agent_id.clone()).collect(),
            };
            history.add(&mut commit, self.rules, &entry);
        }
        for next in next {
            self.queue(&mut commit, next).await?;
        }
        if self.turn.lineage.is_some() {
            commit.close_work(&guildhall_store::work_of(&self.turn));
        }
        commit.finish(job).run(self.store).await?;
        stored.log_stops(&chain, &self.turn.message_id);
        Ok(())
    }

    /// Each bot has an outbox of its own, so without this wait an answer could be posted before its question.
    async fn delivered(&self) -> Result<(), StoreError> {
        let id = &self.result.delivery_id;
        while !id.is_empty()
            && self.store.delivery(id).await?.is_none_or(|sent| sent.status() == DeliveryStatus::Sending)
        {
            sleep(DELIVERY_POLL).await;
        }
        Ok(())
    }

    async fn queue(&self, commit: &mut Commit, Next { mut turn, quotes }: Next) -> Result<(), StoreError> {
        if let (Some(history), Some(address)) = (self.history(&turn), &turn.reply_address) {
            let reader = Reader { agent_id: &turn.agent_id, account_id: &address.account_id, in_text: &quotes };
            turn.room_history = history.read(self.store).await?.catch_up(commit, self.rules, &reader);
        }
        turn.create_time = Some(guildhall_proto::now());
        commit.queue_turn(&turn);
        Ok(())
    }

    /// That of the room or thread that a turn posts in.
    fn history(&self, turn: &Turn) -> Option<History> {
        let address = turn.reply_address.as_ref().filter(|_| turn.audience.starts_with("room:"))?;
        let conversation =
            self.venue.as_ref().map_or_else(|| conversation_id(address), |venue| venue.conversation.id.clone());
        Some(History::of(&address.channel, &conversation))
    }
}

/// The id that events from this address have as their peer.
fn conversation_id(Address { channel, conversation_id, thread_id, .. }: &Address) -> String {
    match channel.as_str() {
        _ if thread_id.is_empty() => conversation_id.clone(),
        "telegram" => format!("{conversation_id}:topic:{thread_id}"),
        "slack" => format!("{conversation_id}:thread:{thread_id}"),
        _ => thread_id.clone(),
    }
}
