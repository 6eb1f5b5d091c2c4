//! `GET /v1/models` and `GET /v1/models/{id}`. Each agent is a model.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use guildhall_config::Agent;
use serde_json::{Value, json};
use tonic::Status;

use super::OpenAi;
use crate::http_error::HttpError;

pub async fn list(State(api): State<Arc<OpenAi>>) -> Json<Value> {
    let models: Value = api.feed.current().config().agents.list.iter().map(model).collect();
    Json(json!({ "object": "list", "data": models }))
}

pub async fn get(State(api): State<Arc<OpenAi>>, Path(id): Path<String>) -> Result<Json<Value>, HttpError> {
    let found = api.feed.current().config().agent(&id).map(model);
    Ok(Json(found.ok_or_else(|| Status::not_found("there is no such agent; GET /v1/models lists them"))?))
}

/// OpenAI's own have no `name`. Front ends show it in their menus.
fn model(agent: &Agent) -> Value {
    json!({ "id": agent.id, "object": "model", "created": 0, "owned_by": "guildhall", "name": agent.display_name() })
}
