//! The endpoints that list a provider's models.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::wire::Wire;
use super::{Reply, errors};

const MADE_AT: &str = "2026-01-01T00:00:00Z";

pub fn respond(provider: &str, wire: Wire, path: &str, served: Option<&[String]>) -> Response {
    let describe = |id: &str| describe(provider, wire, id);
    if let Some((_, id)) = path.split_once("/models/") {
        let id = id.replace("%2F", "/").replace("%3A", ":");
        if served.is_some_and(|ids| !ids.contains(&id)) {
            let body = errors::body(provider, wire, 404, &format!("model: {id}"), Some("model_not_found"));
            return errors::respond(provider, wire, &Reply::error_body(404, body));
        }
        return Json(describe(&id)).into_response();
    }
    let ids = served.unwrap_or_default();
    let models: Vec<Value> = ids.iter().map(|id| describe(id)).collect();
    let list = match wire {
        Wire::Messages => json!({ "data": models, "has_more": false, "first_id": ids.first(), "last_id": ids.last() }),
        Wire::Gemini | Wire::Ollama => json!({ "models": models }),
        Wire::Chat | Wire::Responses => json!({ "object": "list", "data": models }),
    };
    Json(list).into_response()
}

fn describe(provider: &str, wire: Wire, id: &str) -> Value {
    match wire {
        Wire::Messages => {
            json!({ "type": "model", "id": id, "display_name": id, "created_at": MADE_AT, "lifecycle": "active" })
        }
        Wire::Gemini => json!({ "name": format!("models/{id}"), "supportedGenerationMethods": ["generateContent"] }),
        Wire::Ollama => {
            // Ollama lists a model with its tag, though it may be asked for without one.
            let name = if id.contains(':') { id.to_owned() } else { format!("{id}:latest") };
            json!({ "name": name, "model": name, "modified_at": MADE_AT, "size": 1, "digest": "0", "details": {} })
        }
        Wire::Chat | Wire::Responses => json!({ "id": id, "object": "model", "created": 1, "owned_by": provider }),
    }
}
