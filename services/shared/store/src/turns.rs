//! Turn records and their journals.

use bytes::Bytes;
use guildhall_domain::{Audience, SessionId, TurnId};
use guildhall_proto::common::{JournalEntry, Turn, TurnEvent, TurnResult, TurnStatus, turn_event::News};
use guildhall_proto::runtime::Checkpoint;
use prost::Message;
use redis::Cmd;

use crate::packed::{moved_to, pack_message};
use crate::pending_moves::folder_for;
use crate::{Commit, Job, Lane, Queue, RETENTION, Store, StoreError, decode, metrics};

/// Where the news of turns is published.
pub(crate) const CHANNEL: &str = "turn-events";
/// The fields of a turn's hash.
pub(crate) const TURN: &str = "turn";
pub(crate) const RESULT: &str = "result";
/// A stub, once the journal has left Redis.
pub(crate) const JOURNAL: &str = "journal";
const CHECKPOINT: &str = "checkpoint";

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
    let session = match turn.side_lane() {
        Some(side) => SessionId::new(&format!("{}:{side}", turn.session_key), &turn.audience),
        None => turn.session_id(),
    };
    Queue::SESSIONS.lane(&turn.agent_id, &session)
}

pub(crate) fn turn_key(turn_id: &str) -> String {
    format!("turn:{turn_id}")
}

pub(crate) fn journal_key(turn_id: &str) -> String {
    format!("journal:{turn_id}")
}

/// A turn whose audience can't be read is never run, and is filed with the owner's.
fn audience_of(turn: &Turn) -> Audience {
    turn.audience().unwrap_or(Audience::Owner)
}

impl Commit {
    /// Stores a turn and appends it to its session's inbox. A turn of the same id is a conflict.
    pub fn queue_turn(&mut self, turn: &Turn) -> &mut Self {
        if turn.lineage.is_some() {
            self.open_work(&crate::work_of(turn));
        }
        self.show_turn_in_chat(turn);
        self.expect_absent(&turn_key(&turn.id)).store_turn(turn).push(&session_lane(turn), &turn.id)
    }

    /// Stores a turn that code has answered at once, so that it waits in no inbox.
    pub fn answer_turn(&mut self, turn: &Turn, result: &TurnResult) -> &mut Self {
        self.show_turn_in_chat(turn);
        self.expect_absent(&turn_key(&turn.id)).store_turn(turn).store_result(0, turn, result)
    }

    fn store_turn(&mut self, turn: &Turn) -> &mut Self {
        let folder = || folder_for(&audience_of(turn), turn.person());
        self.set_movable(folder, &turn_key(&turn.id), TURN, turn.encode_to_vec())
    }

    /// Adds steps to a journal, which must hold exactly `position` steps so far.
    pub fn journal(&mut self, turn_id: &TurnId, position: usize, entries: &[JournalEntry]) -> &mut Self {
        let key = journal_key(turn_id);
        let entries: Vec<Stored> = entries.iter().map(pack_message).collect();
        self.expect(&Cmd::llen(&key), position).write(&Cmd::rpush(&key, entries))
    }

    /// Stores a turn's result, tells whoever waits for it, and starts its retention. The job is finished separately.
    pub fn end_turn(&mut self, job: &Job, turn: &Turn, result: &TurnResult) -> &mut Self {
        self.store_result(job.lease.fence, turn, result)
    }

    /// Starts the retention of an ended turn's journal. A journal that a transcript refers to must not be released.
    pub fn release_journal(&mut self, turn: &Turn) -> &mut Self {
        self.expire(&journal_key(&turn.id), RETENTION).move_journal(&audience_of(turn), &turn.turn_id())
    }

    fn store_result(&mut self, fence: u64, turn: &Turn, result: &TurnResult) -> &mut Self {
        let key = turn_key(&turn.id);
        let event = TurnEvent { turn_id: turn.id.clone(), fence, news: Some(News::Result(result.clone())) };
        let spent = result.usage.unwrap_or_default();
        self.count(&metrics::TURNS, [&metrics::label(result.status().as_str_name())], 1)
            .count(&metrics::TOKENS, ["input"], spent.input_tokens)
            .count(&metrics::TOKENS, ["output"], spent.output_tokens)
            .count(&metrics::SPEND, [], spent.micro_usd)
            .set_movable(|| audience_of(turn).folder(), &key, RESULT, result.encode_to_vec())
            .expire(&key, RETENTION)
            .write(&Cmd::publish(CHANNEL, event.encode_to_vec()))
    }

    /// Keeps what a replica that takes the turn over needs beside the journal. `None` removes it.
    pub fn checkpoint(&mut self, turn_id: &TurnId, checkpoint: Option<&Checkpoint>) -> &mut Self {
        self.write(&match checkpoint {
            Some(checkpoint) => Cmd::hset(turn_key(turn_id), CHECKPOINT, pack_message(checkpoint)),
            None => Cmd::hdel(turn_key(turn_id), CHECKPOINT),
        })
    }

    /// Removes a turn and its journal before their retention ends.
    pub fn forget_turn(&mut self, turn_id: &TurnId) -> &mut Self {
        self.delete(&turn_key(turn_id)).delete(&journal_key(turn_id))
    }
}

/// A running turn, with one step of its journal.
pub struct TurnStep {
    pub turn: Turn,
    pub step: Option<JournalEntry>,
    pub has_ended: bool,
}

impl Store {
    pub async fn turn(&self, turn_id: &TurnId) -> Result<Option<TurnRecord>, StoreError> {
        let mut reads = redis::pipe();
        // The journal is read first, because its stub is written as it leaves.
        reads.lrange(journal_key(turn_id), 0, -1).cmd("HMGET").arg((turn_key(turn_id), TURN, RESULT, JOURNAL));
        type Fields = (Option<Stored>, Option<Stored>, Option<Stored>);
        let (journal, (turn, result, stub)): (Vec<Stored>, Fields) = self.pipeline(&reads).await?;
        let Some(turn) = self.unpack_message(turn).await? else { return Ok(None) };
        let (has_ended, journal) = (result.is_some(), self.journal_values(journal, stub).await?);
        let journal = journal.iter().map(|entry| decode(entry)).collect::<Result<_, _>>()?;
        let result = self.unpack_message(result).await?;
        // A turn whose result is lost must not be taken for one that still runs.
        Ok((has_ended == result.is_some()).then_some(TurnRecord { turn, journal, result }))
    }

    /// A journal's entries as Redis holds them, or held them.
    pub(crate) async fn journal_values(
        &self,
        list: Vec<Stored>,
        stub: Option<Stored>,
    ) -> Result<Vec<Bytes>, StoreError> {
        match stub.as_deref().and_then(moved_to).filter(|_| list.is_empty()) {
            Some(slice) => self.objects.values(&slice).await,
            None => Ok(list.into_iter().map(Bytes::from).collect()),
        }
    }

    /// A turn without its journal and its result.
    pub async fn turn_alone(&self, turn_id: &TurnId) -> Result<Option<Turn>, StoreError> {
        self.message(&Cmd::hget(turn_key(turn_id), TURN)).await
    }

    pub async fn turn_step(&self, turn_id: &TurnId, position: u32) -> Result<Option<TurnStep>, StoreError> {
        let (key, mut reads) = (turn_key(turn_id), redis::pipe());
        reads.hget(&key, TURN).hexists(&key, RESULT).lindex(journal_key(turn_id), position as isize);
        let (turn, has_ended, step): (Option<Stored>, bool, Option<Stored>) = self.pipeline(&reads).await?;
        let step = step.as_deref().map(decode).transpose()?;
        Ok(self.unpack_message(turn).await?.map(|turn| TurnStep { turn, step, has_ended }))
    }

    pub async fn turn_result(&self, turn_id: &TurnId) -> Result<Option<TurnResult>, StoreError> {
        self.message(&Cmd::hget(turn_key(turn_id), RESULT)).await
    }

    pub async fn checkpoint(&self, turn_id: &TurnId) -> Result<Option<Checkpoint>, StoreError> {
        self.message(&Cmd::hget(turn_key(turn_id), CHECKPOINT)).await
    }

    /// Queues a turn again if it failed. It keeps its journal, so no finished step is repeated.
    pub async fn retry_if_failed(&self, turn_id: &TurnId, inbox_cap: usize) -> Result<(), StoreError> {
        let (key, journal_key) = (turn_key(turn_id), journal_key(turn_id));
        let stored_result: Option<Stored> = self.query(&Cmd::hget(&key, RESULT)).await?;
        let result: Option<TurnResult> = self.unpack_message(stored_result.clone()).await?;
        if result.is_none_or(|result| result.status() != TurnStatus::Failed) {
            return Ok(());
        }
        let Some(TurnRecord { turn, journal, .. }) = self.turn(turn_id).await? else { return Ok(()) };
        let (lane, mut commit) = (session_lane(&turn), Commit::new());
        commit.expect(&Cmd::hget(&key, RESULT), stored_result).expect_room(&lane, inbox_cap);
        // A running turn is whole in Redis, so whatever has left comes back.
        commit.write(&Cmd::hdel(&key, &[RESULT, JOURNAL])).write(&Cmd::persist(&key)).store_turn(&turn);
        commit.delete(&journal_key);
        for entry in &journal {
            commit.write(&Cmd::rpush(&journal_key, pack_message(entry)));
        }
        commit.push(&lane, &turn.id).run_unless_done(self).await.map(drop)
    }

    /// Tells whoever watches a turn what is happening in it. Nothing is stored.
    pub async fn publish_preview(&self, event: &TurnEvent) -> Result<(), StoreError> {
        self.query(&Cmd::publish(CHANNEL, event.encode_to_vec())).await
    }
}
