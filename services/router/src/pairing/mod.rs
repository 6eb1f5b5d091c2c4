//! Pairing: a stranger who writes in private gets a code, and is heard once the operator approves it.

mod service;

use std::time::{Duration, SystemTime};

use guildhall_proto::common::Event;
use guildhall_proto::router::{Pairing, WaitingPairings};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Store, StoreError, decode};
use prost::Message;

pub(crate) use self::service::Pairings;

/// Without 0, O, 1 and I, which are misread.
const ALPHABET: &[u8] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
const CODE_LENGTH: usize = 8;
const CODE_LIFE: Duration = Duration::from_secs(60 * 60);
const MAX_WAITING: usize = 3;

/// A hash of sender ids to their approvals. It is a record, with no retention.
fn approved_key(channel: &str, account_id: &str) -> String {
    format!("paired:{channel}:{account_id}")
}

pub(crate) fn is_paired(event: &Event) -> Cmd {
    Cmd::hexists(approved_key(&event.channel, &event.account_id), event.sender_id())
}

/// The codes that wait on one account, as read.
struct Waiting {
    key: String,
    as_read: Vec<u8>,
    pairings: Vec<Pairing>,
}

impl Waiting {
    async fn read(store: &Store, channel: &str, account_id: &str) -> Result<Self, StoreError> {
        let key = format!("pairing:{channel}:{account_id}");
        let as_read = store.query::<Option<Vec<u8>>>(&Cmd::get(&key)).await?.unwrap_or_default();
        let WaitingPairings { mut pairings } = decode(&as_read)?;
        let now = guildhall_proto::now().seconds;
        pairings.retain(|pairing| pairing.expire_time.is_some_and(|time| time.seconds > now));
        Ok(Self { key, as_read, pairings })
    }

    /// A conflict if they have changed since they were read.
    fn write(self, commit: &mut Commit) {
        let value = WaitingPairings { pairings: self.pairings }.encode_to_vec();
        commit.expect(&Cmd::get(&self.key), self.as_read).write(&Cmd::set_ex(&self.key, value, CODE_LIFE.as_secs()));
    }
}

/// Files a request and gives the words that tell its code, unless the sender has one or too many wait.
pub(crate) async fn offer(store: &Store, commit: &mut Commit, event: &Event) -> Result<Option<String>, StoreError> {
    let mut waiting = Waiting::read(store, &event.channel, &event.account_id).await?;
    let is_theirs = |pairing: &Pairing| pairing.sender.as_ref().is_some_and(|sender| sender.id == event.sender_id());
    if event.is_from_bot() || waiting.pairings.len() >= MAX_WAITING || waiting.pairings.iter().any(is_theirs) {
        return Ok(None);
    }
    let code: String = (0..CODE_LENGTH).map(|_| char::from(ALPHABET[rand::random_range(0..ALPHABET.len())])).collect();
    waiting.pairings.push(Pairing {
        channel: event.channel.clone(),
        account_id: event.account_id.clone(),
        sender: event.sender.clone(),
        code: code.clone(),
        create_time: Some(guildhall_proto::now()),
        expire_time: Some((SystemTime::now() + CODE_LIFE).into()),
        address: event.reply_address.clone(),
    });
    waiting.write(commit);
    Ok(Some(format!(
        "I don't know you yet, so your message was not read. You are `{}`.\n\n\
         Within the hour, whoever runs me can let you in with:\n\n`guildhall pairing approve {code}`",
        event.person()
    )))
}
