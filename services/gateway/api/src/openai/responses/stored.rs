//! Earlier responses. A response is its turn's record, which holds all that came before it, so nothing else is stored.

use axum::http::StatusCode;
use guildhall_domain::{MessageId, TurnId};
use guildhall_proto::common::{Attachment, PriorMessage, Turn, TurnResult};
use guildhall_rpc::store_status;
use guildhall_store::Store;
use guildhall_store::router::messages::StoredMessage;

use crate::http_error::HttpError;
use crate::message::Earlier;

pub struct Stored {
    pub turn: Turn,
    /// `None` while the turn waits or runs.
    pub result: Option<TurnResult>,
}

impl Stored {
    /// The caller must check whose it is.
    pub async fn find(store: &Store, response_id: &str) -> Result<Option<Self>, HttpError> {
        let Some(id) = MessageId::of_response(response_id) else { return Ok(None) };
        let record = StoredMessage::read(store, &id).await.map_err(store_status)?.record;
        let assignment = record.and_then(|record| record.decision?.assignments.into_iter().next());
        let Some(turn_id) = assignment.map(|it| TurnId::from(it.turn_id)) else { return Ok(None) };
        let (turn, result) =
            tokio::try_join!(store.turn_alone(&turn_id), store.turn_result(&turn_id)).map_err(store_status)?;
        Ok(turn.map(|turn| Self { turn, result }))
    }

    /// A response that was given to this audience, with its answer.
    pub async fn answered(store: &Store, response_id: &str, audience: &str) -> Result<(Turn, TurnResult), HttpError> {
        let found = Self::find(store, response_id).await?.filter(|stored| stored.turn.audience == audience);
        let Self { turn, result } = found.ok_or_else(not_found)?;
        let result = result.and_then(|result| HttpError::check(result).ok());
        Ok((turn, result.ok_or_else(|| HttpError::invalid("that response has no answer; go on from one that has"))?))
    }
}

/// Somebody else's response gets the same words as one that never was.
pub fn not_found() -> HttpError {
    let message =
        "there is no such response. One is kept for 14 days, for the token and the `user` that it was made for";
    HttpError::new(StatusCode::NOT_FOUND, "response_not_found", message)
}

/// The conversation up to and with an earlier response, for the agent who goes on with it.
pub fn history_through(turn: Turn, result: TurnResult, agent_id: &str) -> Result<Vec<Earlier>, HttpError> {
    let Some(api) = turn.api.filter(|api| api.stateless) else {
        return Err(HttpError::invalid("that response is part of a conversation; set `conversation` to go on with it"));
    };
    let asked = PriorMessage {
        role: Earlier::USER.to_owned(),
        text: turn.text,
        attachments: turn.attachments,
        exposed_by: result.provenance.unwrap_or_default().exposed_by,
    };
    let mut history: Vec<Earlier> = api.history.into_iter().chain([asked]).map(Earlier::from).collect();
    // The first message is the request's `instructions`, which hold for one response alone.
    if history.first().is_some_and(Earlier::is_instruction) {
        history.remove(0);
    }
    if turn.agent_id != agent_id {
        for file in history.iter_mut().flat_map(|earlier| &mut earlier.message.attachments) {
            let refusal = "it was given to another agent".to_owned();
            *file = Attachment { name: std::mem::take(&mut file.name), refusal, ..Attachment::default() };
        }
    }
    history.extend((!result.text.is_empty()).then(|| Earlier::new(Earlier::ASSISTANT, result.text)));
    Ok(history)
}
