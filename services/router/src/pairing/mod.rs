//! Pairing: a stranger who writes in private gets a code, and is heard once the operator approves it.

mod service;

use std::time::SystemTime;

use guildhall_proto::common::Event;
use guildhall_proto::router::Pairing;
use guildhall_store::router::pairings::{CODE_LIFETIME, PendingPairings};
use guildhall_store::{Commit, Store, StoreError};

pub(crate) use self::service::Pairings;

/// Without 0, O, 1 and I, which are misread.
const ALPHABET: &[u8] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
const CODE_LENGTH: usize = 8;
const MAX_WAITING: usize = 3;

/// Stores a request and gives its code. There is none if the sender is a bot or already has one, or if too many wait.
pub(crate) async fn new_code(store: &Store, commit: &mut Commit, event: &Event) -> Result<Option<String>, StoreError> {
    let mut waiting = PendingPairings::read(store, &event.bot()).await?;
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
        expire_time: Some((SystemTime::now() + CODE_LIFETIME).into()),
        address: event.reply_address.clone(),
    });
    waiting.write(commit);
    Ok(Some(code))
}
