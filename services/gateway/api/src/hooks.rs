//! `POST /hooks/<name>`. The request's signature stands in for a token, and the workflow service checks it.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use guildhall_proto::workflow::ReceiveWebhookRequest;
use guildhall_rpc::{Clients, Context, store_status};
use guildhall_store::refusals::Cause;
use guildhall_store::{ConfigFeed, Store};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tonic::{Code, Status};

use crate::http_error::HttpError;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_WAIT: Duration = Duration::from_secs(10);
/// Bodies are read before they can be verified, so this bounds the memory that strangers can take.
const REQUESTS_AT_ONCE: usize = 256;

#[derive(Clone)]
pub struct Hooks {
    clients: Clients,
    store: Store,
    feed: ConfigFeed,
    slots: Arc<Semaphore>,
}

impl Hooks {
    pub fn new(context: &Context, feed: ConfigFeed) -> Self {
        let slots = Arc::new(Semaphore::new(REQUESTS_AT_ONCE));
        Self { clients: context.clients.clone(), store: context.store.clone(), feed, slots }
    }

    async fn refuse_oversized(&self, name: &str) -> HttpError {
        const DETAIL: &str = "a webhook's body has at most 1 MiB, and must arrive in 10 seconds";
        // A stranger chooses the name, so only one that the config has is recorded.
        let is_known = self.feed.current().config().webhooks.contains_key(name);
        let address = if is_known { format!("/hooks/{name}") } else { "/hooks".to_owned() };
        match self.store.record_refusal(&address, Cause::Oversized, DETAIL, "").await {
            Ok(id) => HttpError::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", format!("{DETAIL} (message {id})")),
            Err(error) => store_status(error).into(),
        }
    }
}

pub async fn receive(
    State(hooks): State<Hooks>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), HttpError> {
    let busy = |_| Status::unavailable("too many requests are being read; send this one again");
    let _slot = hooks.slots.try_acquire().map_err(busy)?;
    let Ok(Ok(body)) = tokio::time::timeout(BODY_WAIT, to_bytes(body, MAX_BODY_BYTES)).await else {
        return Err(hooks.refuse_oversized(&name).await);
    };
    let headers = headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let request = ReceiveWebhookRequest { name, headers: headers.collect(), body: body.into() };
    let started = hooks.clients.workflow().receive_webhook(request).await.map_err(|status| match status.code() {
        Code::NotFound => HttpError::new(StatusCode::NOT_FOUND, "not_found", status.message()),
        Code::Unauthenticated => HttpError::new(StatusCode::UNAUTHORIZED, "bad_signature", status.message()),
        Code::FailedPrecondition => HttpError::new(StatusCode::CONFLICT, "not_ready", status.message()),
        _ => status.into(),
    })?;
    let started = started.into_inner();
    let mut answer = json!({ "runs": started.run_ids, "duplicate": started.duplicate });
    if !started.message_id.is_empty() {
        answer["id"] = started.message_id.into();
    }
    Ok((StatusCode::ACCEPTED, Json(answer)))
}
