//! The fake is only worth its rules, so each is shown to refuse, beside a request that it lets through.

mod refusals;
mod streams;

use serde_json::{Value, json};

use super::FakeModel;
use super::wire::with;

const CHAT: &str = "/chat/completions";

struct Answer {
    status: u16,
    text: String,
    /// What this request added to the violations.
    violation: String,
}

impl Answer {
    fn events(&self) -> Vec<Value> {
        self.text.lines().filter_map(|line| serde_json::from_str(line.trim_start_matches("data: ")).ok()).collect()
    }

    /// The last value at this place in any event.
    fn find(&self, pointer: &str) -> Value {
        self.events().iter().rev().find_map(|event| event.pointer(pointer).cloned()).unwrap_or_default()
    }

    #[track_caller]
    fn passes(self) -> Self {
        assert_eq!((self.status, self.violation.as_str()), (200, ""));
        self
    }

    #[track_caller]
    fn violates(&self, status: u16, words: &str) {
        assert!(self.status == status && self.violation.contains(words), "{words}: {} {}", self.status, self.violation);
    }
}

/// Sends a body, or a GET if it is null.
async fn send_as(model: &FakeModel, url: String, header: (&str, &str), body: &Value) -> Answer {
    let (before, client) = (model.violations().len(), crate::http());
    let request = if body.is_null() { client.get(url) } else { client.post(url).json(body) };
    let request = request.header(header.0, header.1).header("anthropic-version", "2023-06-01");
    let response = request.header("anthropic-beta", "thinking-binding-controls-2026-08-01").send().await.unwrap();
    let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
    Answer { status, text, violation: model.violations()[before..].concat() }
}

async fn send(model: &FakeModel, provider: &str, path: &str, body: &Value) -> Answer {
    let header = if path.contains(':') { ("x-goog-api-key", "k") } else { ("authorization", "Bearer k") };
    send_as(model, model.url_of(provider) + path, header, body).await
}

fn gemini_path(model: &str) -> String {
    format!("/models/{model}:streamGenerateContent?alt=sse")
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

/// The least that the wire at this path takes, with these fields.
fn body(path: &str, model: &str, fields: Value) -> Value {
    let (start, messages) = (json!({ "model": model, "stream": true }), [user("hi")]);
    let least = match path {
        CHAT => with(start, json!({ "messages": messages })),
        "/responses" => with(start, json!({ "input": messages, "store": false })),
        "/messages" => with(start, json!({ "messages": messages, "max_tokens": 4096 })),
        "/api/chat" => with(start, json!({ "messages": messages, "options": { "num_ctx": 8192 } })),
        _ => json!({ "contents": [{ "role": "user", "parts": [{ "text": "hi" }] }] }),
    };
    with(least, fields)
}

fn chat_tool(name: &str, schema: Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "parameters": schema } })
}

/// A chat in which a call has had its result. The fields are the calling message's.
fn after_call(id: &str, fields: Value) -> Value {
    let call = json!({ "id": id, "type": "function", "function": { "name": "read", "arguments": "{}" } });
    let calling = with(json!({ "role": "assistant", "tool_calls": [call] }), fields);
    let result = json!({ "role": "tool", "tool_call_id": id, "content": "done" });
    json!({ "messages": [user("hi"), calling, result], "tools": [chat_tool("read", json!({ "type": "object" }))] })
}
