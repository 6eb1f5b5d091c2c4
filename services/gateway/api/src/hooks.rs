//! `POST /hooks/<name>`. The request's signature stands in for a token, and the workflow service checks it.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use guildhall_proto::workflow::ReceiveWebhookRequest;
use guildhall_rpc::Clients;
use serde_json::{Value, json};
use tonic::Code;

use crate::http_error::HttpError;

const MAX_BODY_BYTES: usize = 1 << 20;

pub async fn receive(
    State(clients): State<Clients>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), HttpError> {
    let too_large =
        |_| HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", "a webhook's body has at most 1 MiB");
    let body = axum::body::to_bytes(body, MAX_BODY_BYTES).await.map_err(too_large)?.into();
    let headers = headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let request = ReceiveWebhookRequest { name, headers: headers.collect(), body };
    let started = clients.workflow().receive_webhook(request).await.map_err(|status| match status.code() {
        Code::NotFound => HttpError::new(StatusCode::NOT_FOUND, "not_found", status.message()),
        Code::Unauthenticated => HttpError::new(StatusCode::UNAUTHORIZED, "bad_signature", status.message()),
        Code::FailedPrecondition => HttpError::new(StatusCode::CONFLICT, "not_ready", status.message()),
        _ => status.into(),
    })?;
    let started = started.into_inner();
    Ok((StatusCode::ACCEPTED, Json(json!({ "runs": started.run_ids, "duplicate": started.duplicate }))))
}
