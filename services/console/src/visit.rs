//! What a page is handed: the signed-in person, their clients and the config.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use guildhall_config::Config;
use guildhall_rpc::{Caller, Clients, Doctor};
use guildhall_store::Snapshot;
use tonic::{Response, Status};

use crate::reader::t;

/// How long a page waits for one service, so that a service that hangs does not block the rest of the page.
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Visit {
    pub caller: Caller,
    /// They carry this person's token.
    pub clients: Clients,
    pub snapshot: Arc<Snapshot>,
    pub doctor: Arc<dyn Doctor>,
    pub jaeger: String,
}

impl Visit {
    pub fn config(&self) -> &Config {
        self.snapshot.config()
    }

    pub fn agent_ids(&self) -> Vec<&str> {
        self.config().agents.list.iter().map(|agent| agent.id.as_str()).collect()
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.get().cloned().ok_or(StatusCode::UNAUTHORIZED)
    }
}

/// Waits for a call's answer.
pub async fn ask<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    in_time(call).await?.map(Response::into_inner)
}

pub async fn in_time<T>(work: impl Future<Output = T>) -> Result<T, Status> {
    tokio::time::timeout(CALL_TIMEOUT, work).await.map_err(|_| Status::deadline_exceeded(t!("service-timeout")))
}
