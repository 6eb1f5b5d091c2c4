//! Turn records and their journals.

use guildhall_domain::TurnId;
use guildhall_proto::common::{JournalEntry, Turn, TurnEvent, TurnResult, TurnStatus, turn_event::News};
use guildhall_proto::runtime::Checkpoint;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Job, Lane, Queue, RETENTION, Store, StoreError, decode, metrics};

/// Where the news of turns is published.
pub(crate) const CHANNEL: &str = "turn-events";

type Stored = Vec<u8>;

/// A turn and all that has happened in it.
#[derive(Debug, Clone)]
pub struct TurnRecord {
    pub turn: Turn,
    pub journal: Vec<JournalEntry>,
    pub result: Option<TurnResult>,
}

/// The inbox that a turn waits in. Its entries are turn ids.
pub fn session_lane(turn: &Turn) -> Lane {
    Queue::SESSIONS.lane(&turn.agent_id, &turn.session_id())
}

fn turn_key(turn_id: &str) -> String {
    format!("turn:{turn_id}")
}

fn journal_key(turn_id: &str) -> String {
    format!("journal:{turn_id}")
}

impl Commit {
    /// Stores a turn and appends it to its session's inbox. A turn of the same id is a conflict.
    pub fn queue_turn(&mut self, turn: &Turn) -> &mut Self {
        let key = turn_key(&turn.id);
        if turn.lineage.is_some() {
            self.open_work(&crate::work_of(turn));
        }
        self.expect_absent(&key)
            .write(&Cmd::hset(&key, "turn", turn.encode_to_vec()))
            .push(&session_lane(turn), &turn.id)
    }

    /// Stores a turn that code has answered at once, so that it waits in no inbox.
    pub fn answer_turn(&mut self, turn: &Turn, result: &TurnResult) -> &mut Self {
        let key = turn_key(&turn.id);
        self.expect_absent(&key).write(&Cmd::hset(&key, "turn", turn.encode_to_vec())).store_result(0, &turn.id, result)
    }

    /// Adds a step to a journal, which must hold exactly `position` steps so far.
    pub fn journal(&mut self, turn_id: &TurnId, position: usize, entry: &JournalEntry) -> &mut Self {
        let key = journal_key(turn_id);
        self.expect(&Cmd::llen(&key), position).write(&Cmd::rpush(&key, entry.encode_to_vec()))
    }

    /// Stores a turn's result, tells whoever waits for it, and starts its retention. The job is finished separately.
    pub fn end_turn(&mut self, job: &Job, turn_id: &TurnId, result: &TurnResult) -> &mut Self {
        self.store_result(job.lease.fence, turn_id, result)
    }

    fn store_result(&mut self, fence: u64, turn_id: &str, result: &TurnResult) -> &mut Self {
        let key = turn_key(turn_id);
        let news = Some(News::Result(result.clone()));
        let event = TurnEvent { turn_id: turn_id.to_owned(), fence, news };
        let spent = result.usage.unwrap_or_default();
        self.count(&metrics::TURNS, [&metrics::label(result.status().as_str_name())], 1)
            .count(&metrics::TOKENS, ["input"], spent.input_tokens)
            .count(&metrics::TOKENS, ["output"], spent.output_tokens)
            .count(&metrics::SPEND, [], spent.micro_usd)
            .write(&Cmd::hset(&key, "result", result.encode_to_vec()))
            .expire(&key, RETENTION)
            .expire(&journal_key(turn_id), RETENTION)
            .write(&Cmd::publish(CHANNEL, event.encode_to_vec()))
    }

    /// Keeps what a replica that takes the turn over needs beside the journal. `None` removes it.
    pub fn checkpoint(&mut self, turn_id: &TurnId, checkpoint: Option<&Checkpoint>) -> &mut Self {
        self.write(&match checkpoint {
            Some(checkpoint) => Cmd::hset(turn_key(turn_id), "checkpoint", checkpoint.encode_to_vec()),
            None => Cmd::hdel(turn_key(turn_id), "checkpoint"),
        })
    }

    /// Removes a turn and its journal before their retention ends.
    pub fn forget_turn(&mut self, turn_id: &TurnId) -> &mut Self {
        self.write(&Cmd::del(&[turn_key(turn_id), journal_key(turn_id)]))
    }
}

impl Store {
    pub async fn turn(&self, turn_id: &TurnId) -> Result<Option<TurnRecord>, StoreError> {
        let key = turn_key(turn_id);
        let (turn, result, journal): (Option<Stored>, Option<Stored>, Vec<Stored>) = self
            .pipeline(redis::pipe().hget(&key, "turn").hget(&key, "result").lrange(journal_key(turn_id), 0, -1))
            .await?;
        let Some(turn) = turn else { return Ok(None) };
        Ok(Some(TurnRecord {
            turn: decode(&turn)?,
            journal: journal.iter().map(|entry| decode(entry)).collect::<Result<_, _>>()?,
            result: result.as_deref().map(decode).transpose()?,
        }))
    }

    pub async fn turn_result(&self, turn_id: &TurnId) -> Result<Option<TurnResult>, StoreError> {
        self.message(&Cmd::hget(turn_key(turn_id), "result")).await
    }

    pub async fn checkpoint(&self, turn_id: &TurnId) -> Result<Option<Checkpoint>, StoreError> {
        self.message(&Cmd::hget(turn_key(turn_id), "checkpoint")).await
    }

    /// Queues a turn again if it failed. It keeps its journal, so no finished step is repeated.
    pub async fn retry_if_failed(&self, turn_id: &TurnId, inbox_cap: usize) -> Result<(), StoreError> {
        let Some(TurnRecord { turn, result: Some(result), .. }) = self.turn(turn_id).await? else { return Ok(()) };
        if result.status() != TurnStatus::Failed {
            return Ok(());
        }
        let (key, lane, mut commit) = (turn_key(turn_id), session_lane(&turn), Commit::new());
        commit.expect(&Cmd::hget(&key, "result"), result.encode_to_vec()).expect_room(&lane, inbox_cap);
        commit.write(&Cmd::hdel(&key, "result")).write(&Cmd::persist(&key)).write(&Cmd::persist(journal_key(turn_id)));
        commit.push(&lane, &turn.id).run_unless_done(self).await.map(drop)
    }

    /// Tells whoever watches a turn what is happening in it. Nothing is stored.
    pub async fn publish_preview(&self, event: &TurnEvent) -> Result<(), StoreError> {
        self.query(&Cmd::publish(CHANNEL, event.encode_to_vec())).await
    }
}
