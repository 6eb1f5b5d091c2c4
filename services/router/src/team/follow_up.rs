//! What follows from a turn that has ended: room history, hand-offs and returns.

use std::time::Duration;

use guildhall_config::Descriptor;
use guildhall_proto::common::{DeliveryStatus, Outbound, RoomMessage, Turn, TurnResult};
use guildhall_proto::router::{Chain, HandOff, HistoryEntry};
use guildhall_store::router::chains::StoredChain;
use guildhall_store::router::history::History;
use guildhall_store::router::messages::{self, listed_room};
use guildhall_store::{Commit, Job, Queue, Store, StoreError, TurnRecord, Worker, retry_on_conflict};
use guildhall_text::say;
use tokio::time::{sleep, timeout};
use tracing::warn;

use super::calls::ChainRoom;
use super::chain::{ChainUpdate, NextTurn, is_said_in_room};
use super::{first_turn_id, log_refusals, refusals, room_of};
use crate::Rules;
use crate::history::Reader;
use crate::router::Router;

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
        warn!("a turn's hand-offs are dropped after {} failed tries", job.tries() - 1);
        return Commit::new().finish(&job).run(store).await;
    }
    let Some(TurnRecord { turn, result: Some(result), .. }) = store.turn(&job.entry::<String>()?.into()).await? else {
        return Commit::new().finish(&job).run(store).await;
    };
    let ended = Ended { store, rules: &router.rules(), chain_room: chain_room_of(store, &turn).await?, turn, result };
    retry_on_conflict(|| ended.commit(&job)).await
}

async fn chain_room_of(store: &Store, turn: &Turn) -> Result<Option<ChainRoom>, StoreError> {
    let Some(room) = room_of(turn) else { return Ok(None) };
    let record = messages::record(store, &turn.message_id.as_str().into()).await?.unwrap_or_default();
    let event = record.event.filter(|event| listed_room(event) == room);
    Ok(event.zip(record.conversation).map(|(event, conversation)| ChainRoom { event, conversation }))
}

struct Ended<'a> {
    store: &'a Store,
    rules: &'a Rules,
    turn: Turn,
    result: TurnResult,
    chain_room: Option<ChainRoom>,
}

impl Ended<'_> {
    async fn commit(&self, job: &Job) -> Result<(), StoreError> {
        let stored = StoredChain::read(self.store, &first_turn_id(&self.turn)).await?;
        let mut change = ChainUpdate::new(self.rules, &stored.chain);
        change.end(&self.turn, &self.result, self.chain_room.as_ref());
        let ChainUpdate { chain, next, .. } = change;
        if chain.errands != stored.chain.errands {
            timeout(DELIVERY_WAIT, self.delivered()).await.unwrap_or(Ok(()))?;
        }

        let mut commit = Commit::new();
        stored.replace(&mut commit, &chain);
        if let Some(history) = self.history(&self.turn).filter(|_| is_said_in_room(&self.turn, &self.result)) {
            let readers = next.iter().filter(|next| next.quotes.contains(&self.turn.id));
            let entry = HistoryEntry {
                id: self.turn.id.clone(),
                message: Some(RoomMessage {
                    agent_id: self.turn.agent_id.clone(),
                    text: self.result.text.clone(),
                    provenance: self.result.provenance.clone(),
                    ..RoomMessage::default()
                }),

                given_to: readers.map(|next| next.turn.agent_id.clone()).collect(),
                ..HistoryEntry::default()
            };
            history.add(&mut commit, entry, self.rules.history_kept);
        }
        self.tell_of_refusals(&mut commit, &stored.chain, &chain);
        for next in next {
            self.queue(&mut commit, next).await?;
        }
        if self.turn.lineage.is_some() {
            commit.close_work(&guildhall_store::work_of(&self.turn));
        }
        commit.finish(job).run(self.store).await?;
        log_refusals(&stored.chain, &chain, &self.turn.message_id);
        Ok(())
    }

    /// The room has read that a teammate was asked, and would otherwise wait for an answer that never comes.
    fn tell_of_refusals(&self, commit: &mut Commit, before: &Chain, after: &Chain) {
        let language = self.rules.config().language_for(self.turn.sender.as_ref());
        let lines: Vec<String> = refusals(before, after)
            .map(|HandOff { from_agent_id, to_agent_id, step, .. }| {
                let rule = step.as_ref().map_or("", |step| &step.rule);
                say!(language, "hand-off-stopped", from = from_agent_id, to = to_agent_id, rule = rule)
            })
            .collect();
        if !lines.is_empty() && self.turn.reply_address.is_some() {
            let (id, address) = (format!("{}/hand-offs", self.turn.id), self.turn.reply_address.clone());
            commit.queue_outbound(&Outbound {
                id,
                address,
                text: lines.join("\n"),
                is_unexposed: true,
                ..Outbound::default()
            });
        }
    }

    /// Each bot has an outbox of its own, so without this wait an answer could be posted before its question.
    async fn delivered(&self) -> Result<(), StoreError> {
        let id = &self.result.delivery_id;
        while !id.is_empty()
            && self.store.delivery(&id.into()).await?.is_none_or(|sent| sent.status() == DeliveryStatus::Sending)
        {
            sleep(DELIVERY_POLL).await;
        }
        Ok(())
    }

    async fn queue(&self, commit: &mut Commit, NextTurn { mut turn, quotes }: NextTurn) -> Result<(), StoreError> {
        if let (Some(history), Some(address)) = (self.history(&turn), &turn.reply_address) {
            let reader = Reader { agent_id: turn.agent_id.as_str().into(), bot: address.bot(), in_text: &quotes };
            turn.room_history = reader.catch_up(&history.read(self.store).await?, commit, self.rules);
        }
        turn.create_time = Some(guildhall_proto::now());
        commit.queue_turn(&turn);
        Ok(())
    }

    /// The history of the room or thread that a turn posts in.
    fn history(&self, turn: &Turn) -> Option<History> {
        let address = turn.reply_address.as_ref().filter(|_| room_of(turn).is_some())?;
        let conversation = self
            .chain_room
            .as_ref()
            .map_or_else(|| Descriptor::conversation_at(address), |chain_room| chain_room.conversation.id.clone());
        Some(History::of(&address.channel.as_str().into(), &conversation))
    }
}
