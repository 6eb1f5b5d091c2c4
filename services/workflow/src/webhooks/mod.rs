//! Signed requests to `/hooks/<name>`. One gives an agent a turn, or starts a workflow's runs.

mod payload;
mod settings;
mod signature;
mod turns;

use std::collections::HashMap;

use guildhall_proto::workflow::{ReceiveWebhookRequest, ReceiveWebhookResponse};
use guildhall_store::refusals::Cause;
use secrecy::ExposeSecret;
use tonic::{Code, Status};
use tracing::warn;

pub use self::payload::Payload;
pub use self::settings::faults;
pub use self::turns::turn_ended;
use crate::engine::{Engine, Error, Result};
use crate::workflows;

/// A request in hand.
pub struct Request<'a> {
    pub engine: &'a Engine,
    pub name: &'a str,
    headers: &'a HashMap<String, String>,
}

pub async fn receive(engine: &Engine, request: &ReceiveWebhookRequest) -> Result<ReceiveWebhookResponse> {
    let ReceiveWebhookRequest { name, headers, body } = request;
    let request = Request { engine, name, headers };
    let snapshot = engine.snapshot();
    let webhook = snapshot.config().webhooks.get(request.name);
    let secret = match webhook {
        Some(webhook) => Some(webhook.secret.clone()),
        None => workflows::webhook::secret(&request).await?,
    };
    let Some(secret) = secret else {
        // A stranger chooses the name, so it is not recorded.
        let detail = "neither `webhooks` nor a workflow with a `webhook` has that name";
        return Err(Request { name: "", ..request }.refuse(Cause::UnknownAddress, detail).await);
    };
    let secret = match snapshot.env.resolve(&secret) {
        Ok(secret) => secret,
        Err(error) => {
            warn!("a request to {} is refused: {error}", request.address());
            return Err(request.refuse(Cause::NotReady, "this webhook's secret is not set").await);
        }
    };
    let key = match signature::verify(secret.expose_secret(), headers, body, engine.clock.now()) {
        Ok(key) => key,
        Err((cause, detail)) => return Err(request.refuse(cause, detail).await),
    };
    let payload = Payload::read(request.header("x-github-event"), body);
    match webhook {
        _ if payload.is_ping => Ok(ReceiveWebhookResponse::default()),
        Some(webhook) => turns::start(&request, &snapshot, webhook, key, payload).await,
        None => workflows::webhook::start_runs(&request, key, payload).await,
    }
}

impl Request<'_> {
    fn address(&self) -> String {
        format!("/hooks/{}", self.name).trim_end_matches('/').to_owned()
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn delivery_id(&self) -> Option<&str> {
        self.header("webhook-id").or(self.header("x-github-delivery"))
    }

    async fn record(&self, cause: Cause, detail: &str) -> Result<String> {
        let delivery_id = self.delivery_id().unwrap_or_default();
        Ok(self.engine.store.record_refusal(&self.address(), cause, detail, delivery_id).await?)
    }

    /// Records a refusal, and gives the error for the sender.
    pub async fn refuse(&self, cause: Cause, detail: &str) -> Error {
        let code = match cause {
            Cause::Unsigned | Cause::Stale | Cause::Replayed => Code::Unauthenticated,
            Cause::Oversized | Cause::Unreadable => Code::InvalidArgument,
            Cause::UnknownAddress => Code::NotFound,
            Cause::NotReady => Code::FailedPrecondition,
            Cause::RateLimit => Code::ResourceExhausted,
        };
        match self.record(cause, detail).await {
            Ok(id) => Status::new(code, format!("{detail} (message {id})")).into(),
            Err(error) => error,
        }
    }

    /// The answer to a copy of a delivery that was taken. It is no error, or the sender would go on retrying.
    pub async fn repeat(&self) -> Result<ReceiveWebhookResponse> {
        let message_id = self.record(Cause::Replayed, "a delivery with this id or this body was taken before").await?;
        Ok(ReceiveWebhookResponse { duplicate: true, message_id, run_ids: Vec::new() })
    }
}
