//! The chat-completions wire.

use std::convert::Infallible;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Message, ModelRequest, Reply};

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).filter_map(|part| part["text"].as_str()).collect(), str::to_owned)
}

pub fn read(path: &str, headers: HeaderMap, body: Value) -> ModelRequest {
    let message = |message: &Value| {
        let ids = list(&message["tool_calls"]).map(|call| &call["id"]).chain(message.get("tool_call_id"));
        Message {
            role: string(&message["role"]),
            text: string(&message["content"]),
            call_ids: ids.map(string).collect(),
        }
    };
    let (system, messages): (Vec<_>, _) =
        list(&body["messages"]).map(message).partition(|message| matches!(&*message.role, "system" | "developer"));
    ModelRequest {
        path: path.to_owned(),
        headers,
        model: string(&body["model"]),
        system: system.into_iter().map(|message| message.text).collect::<Vec<_>>().join("\n"),
        messages,
        tools: list(&body["tools"]).map(|tool| string(&tool["function"]["name"])).collect(),
        stream: body["stream"] == true,
        body,
    }
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Response {
    if reply.status != 200 {
        let retry_after = reply.retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
        let body = json!({ "error": { "message": reply.text, "type": "api_error" } });
        return (StatusCode::from_u16(reply.status).unwrap(), retry_after, Json(body)).into_response();
    }
    let calls = reply.calls.iter().enumerate().map(|(index, call)| {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        json!({ "index": index, "id": call.id, "type": "function", "function": function })
    });
    let finish = if reply.calls.is_empty() { "stop" } else { "tool_calls" };
    let (input, output) = (reply.input_tokens, reply.output_tokens);
    let usage = json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output });
    let object = |kind: &str, choices: Value, usage: Value| json!({ "id": "chatcmpl-1", "object": kind, "created": 1, "model": request.model, "choices": choices, "usage": usage });
    if !request.stream {
        let mut message = json!({ "role": "assistant", "content": (!reply.text.is_empty()).then_some(&reply.text) });
        if !reply.calls.is_empty() {
            message["tool_calls"] = calls.collect();
        }
        let choices = json!([{ "index": 0, "message": message, "finish_reason": finish }]);
        return Json(object("chat.completion", choices, usage)).into_response();
    }
    let chunk = |delta: Value, finish: Option<&str>| {
        let choices = json!([{ "index": 0, "delta": delta, "finish_reason": finish }]);
        object("chat.completion.chunk", choices, Value::Null).to_string()
    };
    let (first, second) = reply.text.split_at(reply.text.floor_char_boundary(reply.text.len() / 2));
    let opening = chunk(json!({ "role": "assistant", "content": first }), None);
    let mut rest = vec![chunk(json!({ "content": second }), None)];
    rest.extend(calls.map(|call| chunk(json!({ "tool_calls": [call] }), None)));
    rest.push(chunk(json!({}), Some(finish)));
    rest.extend([object("chat.completion.chunk", json!([]), usage).to_string(), "[DONE]".to_owned()]);
    let stall = reply.stall.clone();
    let rest = stream::once(async move {
        if let Some(gate) = stall {
            gate.opened().await;
        }
        stream::iter(rest)
    });
    let events = stream::iter([opening]).chain(rest.flatten());
    Sse::new(events.map(|data| Ok::<_, Infallible>(Event::default().data(data)))).into_response()
}
