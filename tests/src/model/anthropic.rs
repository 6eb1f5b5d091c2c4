//! Anthropic's messages wire.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::wire::{EVENT_STREAM, Frames, Wire, event, halves, list, require, string};
use super::{Message, ModelRequest, Reply};

pub const WIRE: Wire = Wire { read, write, error, content_type: EVENT_STREAM };
const MAX_CACHE_MARKS: usize = 4;

fn read(request: &mut ModelRequest) -> Result<(), String> {
    let (body, mut ids) = (&request.body, HashSet::new());
    request.messages.push(Message::new("system", string(&body["system"]), Vec::new()));
    request.tools = list(&body["tools"]).map(|tool| string(&tool["name"])).collect();
    request.max_tokens = body["max_tokens"].as_u64();
    for message in list(&body["messages"]) {
        let blocks = |kind: &'static str| list(&message["content"]).filter(move |block| block["type"] == kind);
        for call in blocks("tool_use") {
            let id = string(&call["id"]);
            let is_plain = id.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character));
            require(is_plain && ids.insert(id), "tool_use ids must be unique, and match ^[a-zA-Z0-9_-]+$")?;
            require(call["input"].is_object(), "tool_use.input must be an object")?;
        }
        require(blocks("text").all(|block| block["text"] != "") && message["content"] != "", "text must not be empty")?;
        let result =
            |block: &Value| Message::new("tool", string(&block["content"]), vec![string(&block["tool_use_id"])]);
        request.messages.extend(blocks("tool_result").map(result));
        if blocks("tool_result").next().is_none() {
            let call_ids = blocks("tool_use").map(|call| string(&call["id"])).collect();
            request.messages.push(Message::new(&string(&message["role"]), string(&message["content"]), call_ids));
        }
    }
    require(request.headers.contains_key("anthropic-version"), "the anthropic-version header is required")?;
    require(body.to_string().matches("\"cache_control\"").count() <= MAX_CACHE_MARKS, "too many cache_control blocks")?;
    require(request.max_tokens.is_some(), "max_tokens is required")
}

fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let start = |index, block| event(json!({ "type": "content_block_start", "index": index, "content_block": block }));
    let delta = |index, delta| event(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
    let stop = |index| event(json!({ "type": "content_block_stop", "index": index }));
    let text = |text| delta(0, json!({ "type": "text_delta", "text": text }));
    let usage = json!({
        "input_tokens": reply.input_tokens - reply.cached_tokens,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 1,
    });
    let message = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": request.model, "content": [], "usage": usage });
    let (first, second) = halves(&reply.text);
    let opening = vec![
        event(json!({ "type": "message_start", "message": message })),
        start(0, json!({ "type": "text", "text": "" })),
        event(json!({ "type": "ping" })),
        text(first),
    ];
    let mut rest = vec![text(second), stop(0)];
    for (index, call) in (1..).zip(&reply.calls) {
        rest.push(start(index, json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} })));
        let pieces = <[&str; 2]>::from(halves(&call.arguments));
        rest.extend(pieces.map(|piece| delta(index, json!({ "type": "input_json_delta", "partial_json": piece }))));
        rest.push(stop(index));
    }
    let end = json!({ "stop_reason": reply.finish("end_turn", "tool_use", "max_tokens") });
    rest.push(event(
        json!({ "type": "message_delta", "delta": end, "usage": { "output_tokens": reply.output_tokens } }),
    ));
    rest.push(event(json!({ "type": "message_stop" })));
    Frames { opening, rest }
}

fn error(reply: &Reply) -> Value {
    json!({ "type": "error", "error": { "type": "api_error", "message": reply.text } })
}
