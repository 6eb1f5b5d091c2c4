//! `POST /v1/responses` and `GET /v1/responses/{id}`.

mod events;
mod object;
mod request;
mod stored;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use guildhall_domain::PersonId;
use guildhall_rpc::Caller;
use serde_json::Value;

use self::events::Events;
use self::object::Head;
use self::stored::Stored;
use super::{OpenAi, event_stream, front_ends};
use crate::http_error::HttpError;
use crate::speaker::user_in;

pub async fn create(
    State(api): State<Arc<OpenAi>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, HttpError> {
    let (call, mut waiting) = api.intake.read(body, request::parse).await?;
    let speaker = api.speaker(&caller, &headers, call.user())?;
    let audience = speaker.audience(api.feed.current().config()).to_string();
    let (mut message, echo) = call.into_message(&api.store, &audience).await?;
    front_ends::mark_side_request(&headers, &mut message);

    let (model, streams) = (message.agent_id.clone(), message.stream);
    let answer = api.submit("POST /v1/responses", &headers, message, &speaker).await?;
    waiting.release_body();
    let head = Head::new(&answer.message_id, model, guildhall_proto::now().seconds, echo);
    if !streams {
        let result = answer.whole().await.map_err(HttpError::from).and_then(HttpError::check);
        return Ok(Json(head.answered(&result.map_err(|error| error.about(&head.id()))?)).into_response());
    }
    let mut events = Events::new(head);
    let opening = stream::iter(events.opening());
    Ok(event_stream(opening.chain(answer.pieces().flat_map(move |piece| stream::iter(events.of(piece)))), waiting))
}

pub async fn get(
    State(api): State<Arc<OpenAi>>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>, HttpError> {
    let speaker = api.speaker(&caller, &headers, "")?;
    let audience = speaker.audience(api.feed.current().config()).to_string();
    // This call has no `user`, so a token may read the responses of everybody whom it may speak for.
    let speaks_for = |stored: &Stored| {
        let is_hosted = |person: PersonId| person.host() != person && person.host() == speaker.person();
        let is_host = stored.turn.person().is_some_and(is_hosted);
        user_in(&headers).is_none() && (speaker.is_operator || is_host)
    };
    let found = Stored::find(&api.store, &id).await?.filter(|it| it.turn.audience == audience || speaks_for(it));
    let Stored { turn, result } = found.ok_or_else(stored::not_found)?;
    let created = turn.create_time.unwrap_or_default().seconds;
    let head = Head::new(&turn.message_id, turn.agent_id, created, Value::Null);
    Ok(Json(match result.map(HttpError::check) {
        None => head.in_progress(),
        Some(Ok(result)) => head.answered(&result),
        Some(Err(error)) => head.failed(&error, Vec::new()),
    }))
}
