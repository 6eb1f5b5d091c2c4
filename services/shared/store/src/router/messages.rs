//! A message's record: the decision, and what each account's copy got.

use std::collections::BTreeMap;

use guildhall_domain::{Audience, MessageId, RoomId};
use guildhall_proto::common::Event;
use guildhall_proto::router::{ListMessagesRequest, ListMessagesResponse, MessageCopy, MessageRecord, MessageSummary};
use prost::Message;
use redis::Cmd;

use super::lists;
pub use super::lists::sweep;
use crate::pending_moves::folder_for;
use crate::{Commit, RETENTION, Store, StoreError, decode};

pub(crate) const RECORD: &str = "record";
const STATE: &str = "standing";
const COPY: &str = "copy:";

/// How far a message has got. Each bot receives its own copy, and a copy replaces the stored decision only if it gets
/// further. So a copy that one bot rejects never blocks another bot's, and a message is acted on once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MessageState {
    #[default]
    Unseen,
    Rejected,
    /// It is in the room's history, and nobody answers it.
    Remembered,
    /// It was acted on, or refused for good.
    Settled,
}

impl MessageState {
    fn as_str(self) -> &'static str {
        match self {
            Self::Unseen => "",
            Self::Rejected => "turned-away",
            Self::Remembered => "remembered",
            Self::Settled => "settled",
        }
    }
}

/// What is stored under a message's id.
#[derive(Debug, Default)]
pub struct StoredMessage {
    pub state: MessageState,
    pub record: Option<MessageRecord>,
    pub copies: Vec<MessageCopy>,
}

pub(super) type Fields = BTreeMap<String, Vec<u8>>;

impl StoredMessage {
    pub async fn read(store: &Store, id: &MessageId) -> Result<Self, StoreError> {
        Self::from_fields(store, store.query(&Self::read_command(id)).await?).await
    }

    pub(super) fn read_command(id: &MessageId) -> Cmd {
        Cmd::hgetall(key(id))
    }

    pub(super) async fn from_fields(store: &Store, mut fields: Fields) -> Result<Self, StoreError> {
        let record = store.unpack_message(fields.remove(RECORD)).await?;
        let is_stored = |state: &MessageState| fields.get(STATE).is_some_and(|word| word == state.as_str().as_bytes());
        let states = [MessageState::Rejected, MessageState::Remembered, MessageState::Settled];
        let copies = fields.iter().filter(|(name, _)| name.starts_with(COPY));
        Ok(Self {
            state: states.into_iter().find(is_stored).unwrap_or_default(),
            record,
            copies: copies.map(|(_, bytes)| decode(bytes)).collect::<Result<_, _>>()?,
        })
    }

    /// Stores a decision in place of this one. It is a conflict if another copy has done so since this was read.
    pub fn replace(
        &self,
        commit: &mut Commit,
        id: &MessageId,
        audience: &Audience,
        record: &MessageRecord,
        state: MessageState,
    ) {
        let key = key(id);
        commit.expect(&Cmd::hget(&key, STATE), self.state.as_str());
        let folder = || folder_for(audience, record.event.as_ref().map(Event::person));
        commit.set_movable(folder, &key, RECORD, record.encode_to_vec());
        commit.write(&Cmd::hset(&key, STATE, state.as_str())).expire(&key, RETENTION);
        if let Some(earlier) = &self.record {
            let earlier = summary(earlier);
            lists::remove(commit, &earlier);
            let MessageSummary { account_id, outcome, reason, .. } = earlier;
            add_copy(commit, id, &MessageCopy { account_id, outcome, reason });
        }
        lists::add(commit, &summary(record));
    }
}

fn key(id: &MessageId) -> String {
    format!("message:{id}")
}

/// Records what one account's copy got, unless that is already recorded.
pub fn add_copy(commit: &mut Commit, id: &MessageId, copy: &MessageCopy) {
    let key = key(id);
    commit.write(&Cmd::hset_nx(&key, format!("{COPY}{}", copy.account_id), copy.encode_to_vec()));
    commit.expire(&key, RETENTION);
}

pub async fn record(store: &Store, id: &MessageId) -> Result<Option<MessageRecord>, StoreError> {
    store.message(&Cmd::hget(key(id), RECORD)).await
}

/// Up to `size` messages that match the request's filters, newest first. Expired ones are left out.
pub async fn page(
    store: &Store,
    request: &ListMessagesRequest,
    size: usize,
) -> Result<ListMessagesResponse, StoreError> {
    let (ids, next_page_token) = lists::page(store, request, size).await?;
    let mut reads = redis::pipe();
    for id in &ids {
        reads.hget(key(id), RECORD);
    }
    let mut messages = Vec::new();
    for stored in store.pipeline::<Vec<Option<Vec<u8>>>>(&reads).await? {
        messages.extend(store.unpack_message(stored).await?.as_ref().map(summary));
    }
    Ok(ListMessagesResponse { messages, next_page_token })
}

/// Removes a message's record, and takes it off the lists.
pub(crate) fn remove(commit: &mut Commit, record: &MessageRecord) {
    let summary = summary(record);
    lists::remove(commit, &summary);
    commit.delete(&key(&summary.message_id.into()));
}

/// The room that a message is listed under. All of a platform's private messages are under `<platform>:direct`.
pub fn listed_room(event: &Event) -> RoomId {
    RoomId::new(&event.channel, if event.is_direct() { "direct" } else { event.room_id() })
}

pub fn summary(record: &MessageRecord) -> MessageSummary {
    let (Some(event), Some(decision)) = (&record.event, &record.decision) else { return MessageSummary::default() };
    let answering = decision.answering().iter();
    MessageSummary {
        message_id: event.message_id.clone(),
        create_time: record.create_time,
        room: listed_room(event).into(),
        account_id: event.account_id.clone(),
        sender: event.sender.clone(),
        excerpt: event.text.clone(),
        outcome: decision.outcome,
        reason: decision.reason.clone(),
        agent_ids: answering.map(|assignment| assignment.agent_id.clone()).collect(),
        fix: decision.fix.clone(),
        server_id: event.guild_id.clone(),
    }
}
