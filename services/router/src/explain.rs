//! A stored message's decision, and all that followed from it.

use futures::future::try_join_all;
use guildhall_domain::{MessageId, TurnId};
use guildhall_proto::router::{ExplainResponse, TurnReport};
use guildhall_store::router::chains::StoredChain;
use guildhall_store::router::messages::{self, StoredMessage};
use guildhall_store::{Store, StoreError};

pub(crate) async fn stored(store: &Store, message_id: &MessageId) -> Result<Option<ExplainResponse>, StoreError> {
    let StoredMessage { record, mut copies, .. } = StoredMessage::read(store, message_id).await?;
    let Some(record) = record else { return Ok(None) };
    let message = messages::summary(&record);
    copies.retain(|copy| copy.account_id != message.account_id);

    let assignments = record.decision.iter().flat_map(|decision| &decision.assignments);
    let (mut turn_ids, mut hand_offs) = (Vec::new(), Vec::new());
    for first in assignments.map(|assignment| TurnId::from(&assignment.turn_id)).filter(|id| !id.is_empty()) {
        let chain = StoredChain::read(store, &first).await?.chain;
        turn_ids.extend([first].into_iter().chain(chain.turn_ids.into_iter().map(TurnId::from)));
        hand_offs.extend(chain.hand_offs);
    }
    let turns = try_join_all(turn_ids.iter().map(|id| report(store, id))).await?;
    Ok(Some(ExplainResponse {
        decision: record.decision,
        create_time: record.create_time,
        trace_id: record.trace_id,
        turns: turns.into_iter().flatten().collect(),
        message: Some(message),
        copies,
        hand_offs,
    }))
}

async fn report(store: &Store, turn_id: &TurnId) -> Result<Option<TurnReport>, StoreError> {
    let Some(record) = store.turn(turn_id).await? else { return Ok(None) };
    let delivery = match record.result.as_ref().filter(|result| !result.delivery_id.is_empty()) {
        Some(result) => store.delivery(&result.delivery_id.as_str().into()).await?,
        None if !record.turn.report_to.is_empty() => store.delivery(&record.turn.reported_reply_id()).await?,
        None => None,
    };
    Ok(Some(TurnReport {
        turn_id: record.turn.id,
        agent_id: record.turn.agent_id,
        journal: record.journal,
        result: record.result,
        delivery,
        cause: record.turn.cause,
    }))
}
