//! Refusals, and the body in which each provider sends an error.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Reply;
use super::wire::Wire;

pub type Verdict = Result<(), Refusal>;

/// What is wrong with a request.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    code: Option<&'static str>,
    body: Option<Value>,
}

impl Refusal {
    pub fn new(message: impl Into<String>) -> Self {
        Self { status: 400, message: message.into(), code: None, body: None }
    }

    /// A fault that the provider answers as usual, though it does harm. It is a violation all the same.
    pub fn silent(message: impl Into<String>) -> Self {
        Self::new(message).status(200)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn is_silent(&self) -> bool {
        self.status == 200
    }

    /// OpenRouter says only that the provider failed, and puts the cause in `metadata.raw` (massgen/MassGen#624).
    pub fn relayed(self, upstream: &str) -> Self {
        let metadata = json!({ "raw": self.message, "provider_name": upstream });
        self.body(json!({ "error": { "message": "Provider returned error", "code": 400, "metadata": metadata } }))
    }

    pub fn violation(&self, provider: &str) -> String {
        if provider.is_empty() { self.message.clone() } else { format!("{provider}: {}", self.message) }
    }

    pub fn reply(self, provider: &str, wire: Wire) -> Reply {
        let usual = || body(provider, wire, self.status, &self.message, self.code);
        Reply::error_body(self.status, self.body.clone().unwrap_or_else(usual))
    }
}

pub fn refuse_unless(holds: bool, message: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(Refusal::new(message)) }
}

pub fn note_unless(holds: bool, message: impl Into<String>) -> Verdict {
    if holds { Ok(()) } else { Err(Refusal::silent(message)) }
}

pub fn respond(provider: &str, wire: Wire, reply: &Reply) -> Response {
    let retry_after = reply.retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
    let body = reply.body.clone().unwrap_or_else(|| body(provider, wire, reply.status, &reply.text, None));
    (StatusCode::from_u16(reply.status).unwrap(), retry_after, Json(body)).into_response()
}

pub fn body(provider: &str, wire: Wire, status: u16, message: &str, code: Option<&str>) -> Value {
    let kind = match status {
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    let code_or_status = code.map_or_else(|| status.to_string(), str::to_owned);
    match (provider, wire) {
        (_, Wire::Ollama) => json!({ "error": message }),
        (_, Wire::Messages) => {
            json!({ "type": "error", "error": { "type": anthropic_kind(status), "message": message } })
        }
        ("", _) => json!({ "error": { "message": message, "type": "api_error", "code": status } }),
        ("google", _) => json!({ "error": { "code": status, "message": message, "status": google_status(status) } }),
        ("openrouter", _) => json!({ "error": { "code": status, "message": message } }),
        ("mistral", _) => json!({ "object": "error", "message": message, "type": kind, "param": null, "code": code }),
        ("xai", _) if status == 400 => json!({ "code": "invalid-argument", "error": message }),
        ("xai", _) => json!({ "code": code_or_status, "error": message }),
        ("zai", _) => json!({ "error": { "code": code_or_status, "message": message } }),
        ("groq" | "moonshot", _) => json!({ "error": { "message": message, "type": kind } }),
        ("vllm" | "llamacpp", _) => json!({ "error": { "code": status, "message": message, "type": kind } }),
        ("lmstudio", _) => json!({ "error": message }),
        ("deepseek", _) => json!({ "error": { "message": message, "type": kind, "param": null, "code": kind } }),
        _ => json!({ "error": { "message": message, "type": kind, "param": null, "code": code } }),
    }
}

fn anthropic_kind(status: u16) -> &'static str {
    match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    }
}

fn google_status(status: u16) -> &'static str {
    match status {
        401 => "UNAUTHENTICATED",
        403 => "PERMISSION_DENIED",
        404 => "NOT_FOUND",
        429 => "RESOURCE_EXHAUSTED",
        503 => "UNAVAILABLE",
        500.. => "INTERNAL",
        _ => "INVALID_ARGUMENT",
    }
}
