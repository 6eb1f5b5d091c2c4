//! The clients that people already use: OpenAI's protocols as front ends and libraries speak them, and MCP.

mod content;
mod front_ends;
mod libraries;
mod mcp;
mod origins;
mod responses;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_tests::{ModelRequest, Reply, Stack, Value, http, json};

async fn token(stack: &Stack, name: &str, role: &str) -> String {
    stack.cli(&["token", "create", name, "--role", role]).await.ok().stdout.trim().to_owned()
}

fn post(stack: &Stack, token: &str, path: &str, body: &Value) -> reqwest::RequestBuilder {
    http().post(stack.url(path)).bearer_auth(token).json(body)
}

async fn read(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

/// Messages that are the user's and the assistant's in turn.
fn chat(said: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    roles.zip(said).map(|(role, text)| json!({ "role": role, "content": text })).collect()
}

/// The last line of each message that a model was sent. Code's own lines come before it.
fn heard(request: &ModelRequest) -> Vec<&str> {
    request.texts().into_iter().map(|text| text.lines().last().unwrap_or_default()).collect()
}

/// Answers `x` with `re x`.
fn echo(request: &ModelRequest) -> Reply {
    Reply::text(format!("re {}", heard(request).last().unwrap()))
}

fn data_url(media_type: &str, content: impl AsRef<[u8]>) -> String {
    format!("data:{media_type};base64,{}", STANDARD.encode(content))
}
