//! Transcription and speech, as OpenAI documents them. A recording here is `OggS` and then its words.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::errors::{Refusal, refuse_unless};
use crate::platforms::server::multipart;

const FORMATS: [&str; 9] = ["flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm"];

/// A recording in which the fake hears these words.
pub fn recording(words: &str) -> Vec<u8> {
    format!("OggS{words}").into_bytes()
}

/// `None` for any other path.
pub(super) fn answer(path: &str, headers: &HeaderMap, body: &[u8]) -> Option<Result<Response, Refusal>> {
    match path.rsplit_once("/v1/audio/")?.1 {
        "transcriptions" => {
            Some(transcribe(headers.get("content-type")?.to_str().ok()?.split_once("boundary=")?.1, body))
        }
        "speech" => Some(speak(&serde_json::from_slice(body).ok()?)),
        _ => None,
    }
}

fn transcribe(boundary: &str, body: &[u8]) -> Result<Response, Refusal> {
    let (fields, files) = multipart(body, boundary);
    refuse_unless(fields["model"].is_string() && fields["file"].is_string(), "model and file are required")?;
    let (name, content) = &files[0];
    refuse_unless(FORMATS.iter().any(|format| name.ends_with(&format!(".{format}"))), "Invalid file format.")?;
    Ok(Json(json!({ "text": String::from_utf8_lossy(&content[4..]) })).into_response())
}

fn speak(body: &Value) -> Result<Response, Refusal> {
    refuse_unless(
        ["model", "input", "voice"].iter().all(|name| body[name].is_string()),
        "model, input and voice are required",
    )?;
    Ok(format!("ID3\x04{}", body["input"].as_str().unwrap()).into_response())
}
