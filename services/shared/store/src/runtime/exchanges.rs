//! How an exchange is stored. Its long steps stand only in its turn's journal, and the two leave Redis together.

use bytes::Bytes;
use guildhall_domain::TurnId;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, ModelReply, PackedValue};
use guildhall_proto::runtime::Exchange;
use prost::Message;
use redis::Cmd;

use crate::packed::{LONG, compress, mark, moved_to, packing};
use crate::turns::{JOURNAL, journal_key, turn_key};
use crate::{Store, StoreError, decode};

const LOST: &str = "This part of the conversation is missing from the store";

/// The exchange as Redis is to hold it, if it has long steps that the journal of this turn can keep for it.
pub(super) fn pack_beside_journal(exchange: &mut Exchange, turn_id: &TurnId) -> Option<Vec<u8>> {
    let is_long = |entry: &JournalEntry| entry.encoded_len() >= LONG;
    if !exchange.steps.iter().any(is_long) {
        return None;
    }
    let outline = exchange.steps.iter().map(|entry| if is_long(entry) { placeholder(entry) } else { entry.clone() });
    let outline = outline.collect();
    let steps = std::mem::replace(&mut exchange.steps, outline);
    let compressed = compress(&exchange.encode_to_vec());
    exchange.steps = steps;
    Some(mark(&PackedValue { compressed: compressed.ok()?, moved: None, journal_turn_id: turn_id.to_string() }))
}

/// An empty entry stands for the journal's. An empty reply stands for it without the provider's state, which a turn
/// drops once the provider has refused it.
fn placeholder(entry: &JournalEntry) -> JournalEntry {
    let has_no_state = matches!(&entry.step, Some(Step::ModelReply(reply)) if reply.state.is_none());
    JournalEntry { step: has_no_state.then(|| Step::ModelReply(ModelReply::default())) }
}

/// The turn whose journal a stored exchange refers to.
pub(crate) fn journal_of(stored: &[u8]) -> Result<Option<TurnId>, StoreError> {
    Ok(packing(stored)?.map(|packed| packed.journal_turn_id).filter(|id| !id.is_empty()).map(TurnId::from))
}

/// Reads the entries of a transcript or an archive, wherever they are.
pub(super) async fn read(store: &Store, stored: Vec<Vec<u8>>) -> Result<Vec<Exchange>, StoreError> {
    let turn_ids: Vec<Option<TurnId>> = stored.iter().map(|stored| journal_of(stored)).collect::<Result<_, _>>()?;
    let mut reads = redis::pipe();
    for turn_id in turn_ids.iter().flatten() {
        reads.lrange(journal_key(turn_id), 0, -1).add_command(Cmd::hget(turn_key(turn_id), JOURNAL));
    }
    let mut journals = store.pipeline::<Vec<redis::Value>>(&reads).await?.into_iter();
    let mut exchanges = Vec::with_capacity(stored.len());
    for (stored, turn_id) in stored.iter().zip(turn_ids) {
        exchanges.push(match (moved_to(stored), turn_id) {
            (Some(slice), _) => match store.objects.values(&slice).await?.split_first() {
                Some((exchange, journal)) => with_steps(decode(exchange)?, journal)?,
                None => Exchange { remark: LOST.to_owned(), ..Exchange::default() },
            },
            (None, Some(_)) => {
                let replies = redis::Value::Array(journals.by_ref().take(2).collect());
                let (list, stub) = redis::from_redis_value(replies).map_err(redis::RedisError::from)?;
                with_steps(decode(stored)?, &store.journal_values(list, stub).await?)?
            }
            (None, None) => decode(stored)?,
        });
    }
    Ok(exchanges)
}

/// Like [`read`], but without the steps, which can be a thousand times as long as what was said.
pub(super) async fn read_words(store: &Store, stored: Vec<Vec<u8>>) -> Result<Vec<Exchange>, StoreError> {
    let mut exchanges = Vec::with_capacity(stored.len());
    for stored in stored {
        let exchange: Exchange = match moved_to(&stored) {
            Some(slice) => decode(store.objects.values(&slice).await?.first().map_or(&[], AsRef::as_ref))?,
            None => decode(&stored)?,
        };
        exchanges.push(Exchange { steps: Vec::new(), reply_state: None, ..exchange });
    }
    Ok(exchanges)
}

fn with_steps(mut exchange: Exchange, journal: &[Bytes]) -> Result<Exchange, StoreError> {
    for (position, entry) in exchange.steps.iter_mut().enumerate() {
        let drops_state = match &entry.step {
            None => false,
            Some(Step::ModelReply(reply)) if *reply == ModelReply::default() => true,
            Some(_) => continue,
        };
        let Some(stored) = journal.get(position) else { return Ok(without_steps(exchange)) };
        *entry = decode(stored)?;
        if let Some(Step::ModelReply(reply)) = entry.step.as_mut().filter(|_| drops_state) {
            reply.state = None;
        }
    }
    Ok(exchange)
}

fn without_steps(mut exchange: Exchange) -> Exchange {
    exchange.inputs.iter_mut().for_each(|input| input.after_steps = 0);
    Exchange { steps: Vec::new(), reply_state: None, remark: format!("{LOST}: this turn's tool calls"), ..exchange }
}
