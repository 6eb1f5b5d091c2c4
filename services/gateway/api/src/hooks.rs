//! `POST /hooks/<name>`. The request's signature stands in for a token, and the workflow service checks it.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use guildhall_proto::workflow::ReceiveWebhookRequest;
use guildhall_rpc::{Clients, Context, store_status};
use guildhall_store::refusals::Cause;
use guildhall_store::{ConfigFeed, Store};
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::http_error::HttpError;
use crate::unverified::{Unread, UnverifiedBodies};

const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Hooks {
    clients: Clients,
    store: Store,
    feed: ConfigFeed,
    bodies: Arc<UnverifiedBodies>,
}

impl Hooks {
    pub fn new(context: &Context, feed: ConfigFeed) -> Self {
        Self { clients: context.clients.clone(), store: context.store.clone(), feed, bodies: Arc::default() }
    }

    async fn refuse(&self, name: &str, unread: Unread) -> HttpError {
        let (status, code, cause, detail) = match unread {
            Unread::Busy => return Status::unavailable("too many requests are being read; send this one again").into(),
            Unread::Late => (StatusCode::REQUEST_TIMEOUT, "timeout", Cause::Unreadable, "the body did not come whole"),
            Unread::Oversized => {
                (StatusCode::PAYLOAD_TOO_LARGE, "too_large", Cause::Oversized, "a webhook's body has at most 1 MiB")
            }
        };
        // A stranger chooses the name, so only one that the config has is recorded.
        let is_known = self.feed.current().config().webhooks.contains_key(name);
        let address = if is_known { format!("/hooks/{name}") } else { "/hooks".to_owned() };
        match self.store.record_refusal(&address, cause, detail, "").await {
            Ok(id) => HttpError::new(status, code, format!("{detail} (message {id})")),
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
    let (body, _room) = match hooks.bodies.read(body, MAX_BODY_BYTES).await {
        Ok(read) => read,
        Err(unread) => return Err(hooks.refuse(&name, unread).await),
    };
    let headers = headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let request = ReceiveWebhookRequest { name, headers: headers.collect(), body };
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
