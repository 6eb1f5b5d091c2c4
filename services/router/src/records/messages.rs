//! A message's record: the decision, and what each account's copy got.

use std::collections::BTreeMap;

use guildhall_proto::common::Event;
use guildhall_proto::router::{MessageCopy, MessageRecord, MessageSummary};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, StoreError, decode};
use prost::Message;

use super::lists;
use crate::answering;
use crate::decide::EventExt;

const RECORD: &str = "record";
const STANDING: &str = "standing";
const COPY: &str = "copy:";

/// How firm a stored decision is. A later copy replaces it only with a firmer one, so a copy that was turned away
/// never blocks its twin, and a message is acted on once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    #[default]
    Unseen,
    TurnedAway,
    Remembered,
    Settled,
}

impl Standing {
    fn as_str(self) -> &'static str {
        match self {
            Self::Unseen => "",
            Self::TurnedAway => "turned-away",
            Self::Remembered => "remembered",
            Self::Settled => "settled",
        }
    }
}

/// What is stored under a message's id.
#[derive(Default)]
pub(crate) struct Stored {
    pub standing: Standing,
    pub record: Option<MessageRecord>,
    pub copies: Vec<MessageCopy>,
}

pub(crate) type Fields = BTreeMap<String, Vec<u8>>;

impl Stored {
    pub fn read(message_id: &str) -> Cmd {
        Cmd::hgetall(key(message_id))
    }

    pub fn from_fields(fields: &Fields) -> Result<Self, StoreError> {
        let is_stored =
            |standing: &Standing| fields.get(STANDING).is_some_and(|word| word == standing.as_str().as_bytes());
        let copies = fields.iter().filter(|(name, _)| name.starts_with(COPY));
        Ok(Self {
            standing: [Standing::TurnedAway, Standing::Remembered, Standing::Settled]
                .into_iter()
                .find(is_stored)
                .unwrap_or_default(),
            record: fields.get(RECORD).map(|bytes| decode(bytes)).transpose()?,
            copies: copies.map(|(_, bytes)| decode(bytes)).collect::<Result<_, _>>()?,
        })
    }

    /// Stores a firmer decision. It is a conflict if another copy has done so since this was read.
    pub fn replace(&self, commit: &mut Commit, message_id: &str, record: &MessageRecord, standing: Standing) {
        let key = key(message_id);
        commit.expect(&Cmd::hget(&key, STANDING), self.standing.as_str());
        commit.write(redis::cmd("HSET").arg(&key).arg((RECORD, record.encode_to_vec(), STANDING, standing.as_str())));
        commit.expire(&key, RETENTION);
        if let Some(earlier) = &self.record {
            let earlier = summary(earlier);
            lists::remove(commit, &earlier);
            let MessageSummary { account_id, outcome, reason, .. } = earlier;
            add_copy(commit, message_id, &MessageCopy { account_id, outcome, reason });
        }
        lists::add(commit, &summary(record));
    }
}

fn key(message_id: &str) -> String {
    format!("message:{message_id}")
}

pub(crate) fn add_copy(commit: &mut Commit, message_id: &str, copy: &MessageCopy) {
    let key = key(message_id);
    commit.write(&Cmd::hset_nx(&key, format!("{COPY}{}", copy.account_id), copy.encode_to_vec()));
    commit.expire(&key, RETENTION);
}

pub(crate) async fn record(store: &Store, message_id: &str) -> Result<Option<MessageRecord>, StoreError> {
    store.message(&Cmd::hget(key(message_id), RECORD)).await
}

/// Those that have lapsed are left out.
pub(super) async fn summaries(store: &Store, message_ids: &[&str]) -> Result<Vec<MessageSummary>, StoreError> {
    if message_ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut reads = redis::pipe();
    for id in message_ids {
        reads.hget(key(id), RECORD);
    }
    let records: Vec<Option<Vec<u8>>> = store.pipeline(&reads).await?;
    records.iter().flatten().map(|bytes| Ok(summary(&decode(bytes)?))).collect()
}

pub(crate) fn summary(record: &MessageRecord) -> MessageSummary {
    let (Some(event), Some(decision)) = (&record.event, &record.decision) else { return MessageSummary::default() };
    MessageSummary {
        message_id: event.message_id.clone(),
        create_time: record.create_time,
        room: event.room_name(),
        account_id: event.account_id.clone(),
        sender: event.sender.clone(),
        excerpt: event.text.clone(),
        outcome: decision.outcome,
        reason: decision.reason.clone(),
        agent_ids: answering(decision).map(str::to_owned).collect(),
        fix: decision.fix.clone(),
    }
}

fn username_key(username: &str) -> String {
    format!("telegram-username:{}", username.to_lowercase())
}

/// Remembers a public group's name, so that its links can be read.
pub(crate) fn note_username(commit: &mut Commit, event: &Event) {
    if !event.room_username.is_empty() {
        commit.write(&Cmd::set_ex(username_key(&event.room_username), event.room_id(), RETENTION.as_secs()));
    }
}

pub(crate) async fn telegram_chat(store: &Store, username: &str) -> Result<Option<String>, StoreError> {
    store.query(&Cmd::get(username_key(username))).await
}
