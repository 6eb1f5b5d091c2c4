//! What the providers' wire formats have in common.

use std::io;

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{ModelRequest, Reply, anthropic, gemini, ollama, openai, responses};

/// One provider's format.
pub struct Wire {
    /// Fills in the request from its path and body. An error is what the provider would refuse it for.
    pub read: fn(&mut ModelRequest) -> Result<(), String>,
    pub write: fn(&ModelRequest, &Reply) -> Frames,
    pub error: fn(&Reply) -> Value,
    pub content_type: &'static str,
}

/// A streamed reply, up to the first half of its text and from there on.
pub struct Frames {
    pub opening: Vec<String>,
    pub rest: Vec<String>,
}

impl Wire {
    pub fn of(path: &str) -> Option<Self> {
        match path {
            "/v1/chat/completions" => Some(openai::WIRE),
            "/v1/responses" => Some(responses::WIRE),
            "/v1/messages" => Some(anthropic::WIRE),
            "/api/chat" => Some(ollama::WIRE),
            _ => (path.starts_with("/v1beta/models/") && path.ends_with(":streamGenerateContent"))
                .then_some(gemini::WIRE),
        }
    }

    pub fn respond(&self, request: &ModelRequest, reply: &Reply) -> Response {
        if reply.status != 200 {
            let retry_after = reply.retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
            return (StatusCode::from_u16(reply.status).unwrap(), retry_after, Json((self.error)(reply)))
                .into_response();
        }
        let Frames { opening, rest } = (self.write)(request, reply);
        let (stall, rest) = (reply.stall.clone(), if reply.breaks_off { Vec::new() } else { rest });
        let rest = stream::once(async move {
            if let Some(gate) = stall {
                gate.opened().await;
            }
            stream::iter(rest)
        });
        let frames = stream::iter(opening).chain(rest.flatten()).map(Ok::<_, io::Error>);
        ([(CONTENT_TYPE, self.content_type)], Body::from_stream(frames)).into_response()
    }
}

pub const EVENT_STREAM: &str = "text/event-stream";

pub fn data(value: impl std::fmt::Display) -> String {
    format!("data: {value}\n\n")
}

/// An event that is named after its `type`.
pub fn event(value: Value) -> String {
    format!("event: {}\n{}", string(&value["type"]), data(&value))
}

pub fn error_object(reply: &Reply) -> Value {
    json!({ "error": { "message": reply.text, "type": "api_error", "code": reply.status } })
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the texts of a list of parts.
pub fn string(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

pub fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

pub fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}
