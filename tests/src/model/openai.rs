//! The chat-completions wire, and embeddings beside it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::wire::{EVENT_STREAM, Frames, Wire, data, error_object, halves, list, require, string};
use super::{Message, ModelRequest, Reply};

pub const WIRE: Wire = Wire { read, write, error: error_object, content_type: EVENT_STREAM };
const DIMENSIONS: usize = 64;

fn read(request: &mut ModelRequest) -> Result<(), String> {
    let body = &request.body;
    let message = |message: &Value| {
        let ids = list(&message["tool_calls"]).map(|call| &call["id"]).chain(message.get("tool_call_id"));
        Message {
            role: string(&message["role"]),
            text: string(&message["content"]),
            call_ids: ids.map(string).collect(),
        }
    };
    request.messages = list(&body["messages"]).map(message).collect();
    request.tools = list(&body["tools"]).map(|tool| string(&tool["function"]["name"])).collect();
    request.max_tokens = body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64());
    require(body["tools"] != json!([]), "tools must not be empty")
}

fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let object = |choices: Value, usage: Value| {
        let (kind, model) = ("chat.completion.chunk", &request.model);
        data(
            json!({ "id": "chatcmpl-1", "object": kind, "created": 1, "model": model, "choices": choices, "usage": usage }),
        )
    };
    let chunk = |delta: Value, finish: Option<&str>| {
        object(json!([{ "index": 0, "delta": delta, "finish_reason": finish }]), Value::Null)
    };
    let (first, second) = halves(&reply.text);
    let mut rest = vec![chunk(json!({ "content": second }), None)];
    for (index, call) in reply.calls.iter().enumerate() {
        let (start, end) = halves(&call.arguments);
        let function = json!({ "name": call.name, "arguments": start });
        let pieces = [
            json!({ "index": index, "id": call.id, "type": "function", "function": function }),
            json!({ "index": index, "function": { "arguments": end } }),
        ];
        rest.extend(pieces.map(|piece| chunk(json!({ "tool_calls": [piece] }), None)));
    }
    let usage = json!({
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": { "cached_tokens": reply.cached_tokens },
    });
    rest.extend([
        chunk(json!({}), Some(reply.finish("stop", "tool_calls", "length"))),
        object(json!([]), usage),
        data("[DONE]"),
    ]);
    Frames { opening: vec![chunk(json!({ "role": "assistant", "content": first }), None)], rest }
}

pub fn texts_to_embed(body: &Value) -> Vec<String> {
    body["input"].as_str().map_or_else(|| list(&body["input"]).map(string).collect(), |text| vec![text.to_owned()])
}

/// Each word adds to one dimension, so texts that share words are near each other. A word is a token.
pub fn embeddings(model: &Value, texts: &[String]) -> Value {
    let embedding = |(index, text): (usize, &String)| {
        let mut vector = vec![0_f32; DIMENSIONS];
        for word in
            text.to_lowercase().split(|character: char| !character.is_alphanumeric()).filter(|it| !it.is_empty())
        {
            let mut hasher = DefaultHasher::new();
            word.hash(&mut hasher);
            vector[hasher.finish() as usize % DIMENSIONS] += 1.0;
        }
        json!({ "object": "embedding", "index": index, "embedding": vector })
    };
    let tokens: usize = texts.iter().map(|text| text.split_whitespace().count()).sum();
    let data: Vec<Value> = texts.iter().enumerate().map(embedding).collect();
    json!({ "object": "list", "model": model, "data": data, "usage": { "prompt_tokens": tokens, "total_tokens": tokens } })
}
