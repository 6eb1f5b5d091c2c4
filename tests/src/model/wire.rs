//! What the providers' wire formats have in common.

use std::io;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::Value;

use super::ledger::Owed;
use super::{ModelRequest, Reply, anthropic, gemini, ollama, openai, responses};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

/// A streamed reply, up to the first half of its text and from there on.
pub struct Frames {
    pub opening: Vec<String>,
    pub rest: Vec<String>,
    pub owed: Owed,
}

impl Frames {
    pub fn failing(opening: Vec<String>, error: String) -> Self {
        Self { opening, rest: vec![error], owed: Owed::default() }
    }
}

impl Wire {
    /// Fills in the request from its path and body. An error is what any server of this wire would refuse it for.
    pub fn read(self, request: &mut ModelRequest) -> Result<(), String> {
        match self {
            Self::Chat => openai::read(request),
            Self::Responses => responses::read(request),
            Self::Messages => anthropic::read(request),
            Self::Gemini => gemini::read(request),
            Self::Ollama => ollama::read(request),
        }
    }

    pub fn write(self, request: &ModelRequest, reply: &Reply) -> Frames {
        match self {
            Self::Chat => openai::write(request, reply),
            Self::Responses => responses::write(request, reply),
            Self::Messages => anthropic::write(request, reply),
            Self::Gemini => gemini::write(request, reply),
            Self::Ollama => ollama::write(request, reply),
        }
    }

    pub fn stream(self, Frames { opening, rest, .. }: Frames, reply: &Reply) -> Response {
        let (stall, rest) = (reply.stall.clone(), if reply.breaks_off { Vec::new() } else { rest });
        let rest = stream::once(async move {
            if let Some(gate) = stall {
                gate.opened().await;
            }
            stream::iter(rest)
        });
        let frames = stream::iter(opening).chain(rest.flatten()).map(Ok::<_, io::Error>);
        let content_type = if self == Self::Ollama { "application/x-ndjson" } else { "text/event-stream" };
        ([(CONTENT_TYPE, content_type)], Body::from_stream(frames)).into_response()
    }
}

pub fn data(value: impl std::fmt::Display) -> String {
    format!("data: {value}\n\n")
}

/// An event that is named after its `type`.
pub fn event(value: Value) -> String {
    format!("event: {}\n{}", string(&value["type"]), data(&value))
}

pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

/// A string, or the texts of a list of parts.
pub fn string(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

/// The first object, with the fields of the second.
pub fn with(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}

pub fn halves(text: &str) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(text.len() / 2))
}

pub fn pieces(text: &str) -> [&str; 2] {
    halves(text).into()
}

pub fn require(holds: bool, complaint: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint.to_owned()) }
}
