//! What a page is handed: the signed-in person's clients, and what they asked for.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use guildhall_config::Config;
use guildhall_rpc::{Caller, Clients};
use guildhall_store::Snapshot;
use serde::Deserialize;
use tonic::{Response, Status};
use url::form_urlencoded;

use crate::reader::t;

/// How long a page waits for one service, so that one that hangs holds up no other.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Visit {
    pub caller: Caller,
    /// They carry this person's token.
    pub clients: Clients,
    pub snapshot: Arc<Snapshot>,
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

/// A query's or a form's fields. One that is missing is empty, as in the requests that they fill.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn get(&self, name: &str) -> String {
        self.exact(name).trim().to_owned()
    }

    /// With its white space, for a text whose lines are counted.
    pub fn exact(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// The query with one field changed.
    pub fn with(&self, name: &str, value: &str) -> String {
        let others = self.0.iter().filter(|(key, kept)| *key != name && !kept.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(others).append_pair(name, value).finish())
    }
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()))
    }
}

/// Waits for a call's answer.
pub async fn ask<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    match tokio::time::timeout(PATIENCE, call).await {
        Ok(answer) => answer.map(Response::into_inner),
        Err(_) => {
            Err(Status::deadline_exceeded(t("The service did not answer in time. Reload to see how things stand.")))
        }
    }
}
