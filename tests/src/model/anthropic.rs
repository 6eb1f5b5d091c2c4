//! Anthropic's messages wire.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::ledger::Owed;
use super::seal::{self, digest};
use super::wire::{Frames, Wire, event, halves, list, pieces, require, string};
use super::{Message, ModelRequest, Reply, errors, family, rules};

pub fn read(request: &mut ModelRequest) -> Result<(), String> {
    let (body, mut ids) = (&request.body, HashSet::new());
    let prefixes = if request.provider.is_empty() { Vec::new() } else { seal::prefixes(body) };
    request.messages.push(Message::new("system", string(&body["system"]), Vec::new()));
    request.tools = list(&body["tools"]).map(|tool| string(&tool["name"])).collect();
    request.max_tokens = body["max_tokens"].as_u64();
    for (index, message) in list(&body["messages"]).enumerate() {
        let blocks = |kind: &'static str| list(&message["content"]).filter(move |block| block["type"] == kind);
        for call in blocks("tool_use") {
            let id = string(&call["id"]);
            let is_plain = id.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character));
            let is_own = request.provider == "moonshot";
            require((is_plain || is_own) && ids.insert(id), "tool_use ids must be unique, and match ^[a-zA-Z0-9_-]+$")?;
            require(call["input"].is_object(), "tool_use.input must be an object")?;
        }
        require(blocks("text").all(|block| block["text"] != "") && message["content"] != "", "text must not be empty")?;
        let result =
            |block: &Value| Message::new("tool", string(&block["content"]), vec![string(&block["tool_use_id"])]);
        request.messages.extend(blocks("tool_result").map(result));
        if blocks("tool_result").next().is_none() || blocks("text").next().is_some() {
            let call_ids = blocks("tool_use").map(|call| string(&call["id"])).collect();
            let signatures = blocks("thinking").map(|block| string(&block["signature"]));
            let state = signatures.chain(prefixes.get(index).map(|prefix| behind(prefix))).collect();
            let message = Message::new(&string(&message["role"]), string(&message["content"]), call_ids);
            request.messages.push(Message { state, ..message });
        }
    }
    require(request.headers.contains_key("anthropic-version"), "the anthropic-version header is required")?;
    rules::cache_marks(body).map_err(|refusal| refusal.message)?;
    require(request.max_tokens.is_some(), "max_tokens is required")
}

fn behind(prefix: &str) -> String {
    format!("behind {prefix}")
}

/// The text that a thinking block shows, its signature, and what is owed for it.
fn thought<'a>(request: &ModelRequest, text: &'a str) -> (&'a str, String, Owed) {
    let body = &request.body;
    // Recent models leave the words out by default (platform.claude.com, "What's new in Claude Opus 5.5").
    let is_shown = match body["thinking"]["display"].as_str() {
        Some(display) => display == "summarized",
        None => request.provider.is_empty() || family::claude(&request.model) < Some((4, 7)),
    };
    let shown = if is_shown { text } else { "" };
    let prefix = seal::prefixes(body).pop().unwrap();
    let previous = rules::last_valid_thinking(request);
    let signature = seal::sign(shown, &[&digest(&request.model), &prefix, &digest(previous), &digest(text)]);
    let prefix = family::binds_thinking(&request.model).then(|| behind(&prefix));
    (shown, signature.clone(), Owed { state: vec![signature], prefix })
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let start = |index, block| event(json!({ "type": "content_block_start", "index": index, "content_block": block }));
    let delta = |index, delta| event(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
    let stop = |index| event(json!({ "type": "content_block_stop", "index": index }));
    let usage = json!({
        "input_tokens": reply.input_tokens - reply.cached_tokens,
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": reply.cached_tokens,
        "output_tokens": 1,
    });
    let message = json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": request.model,
        "content": [], "stop_reason": null, "stop_sequence": null, "usage": usage,
    });
    let mut opening =
        vec![event(json!({ "type": "message_start", "message": message })), event(json!({ "type": "ping" }))];
    let (mut rest, mut index, mut owed) = (Vec::new(), 0_usize, Owed::default());
    if let Some(text) = &reply.thinking {
        let (shown, signature, debt) = thought(request, text);
        opening.push(start(index, json!({ "type": "thinking", "thinking": "", "signature": "" })));
        opening.extend(pieces(shown).map(|piece| delta(index, json!({ "type": "thinking_delta", "thinking": piece }))));
        opening.extend([delta(index, json!({ "type": "signature_delta", "signature": signature })), stop(index)]);
        (index, owed) = (index + 1, debt);
    }
    if !reply.text.is_empty() {
        let (first, second) = halves(&reply.text);
        let text = |text| delta(index, json!({ "type": "text_delta", "text": text }));
        opening.extend([start(index, json!({ "type": "text", "text": "" })), text(first)]);
        rest.extend([text(second), stop(index)]);
        index += 1;
    }
    if let Some(message) = &reply.failure {
        return Frames::failing(opening, event(errors::body(&request.provider, Wire::Messages, 529, message, None)));
    }
    for (index, call) in (index..).zip(&reply.calls) {
        rest.push(start(index, json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} })));
        let piece = |piece| delta(index, json!({ "type": "input_json_delta", "partial_json": piece }));
        rest.extend(pieces(&call.arguments).map(piece));
        rest.push(stop(index));
    }
    let end = json!({ "stop_reason": reply.finish("end_turn", "tool_use", "max_tokens"), "stop_sequence": null });
    let usage = json!({ "output_tokens": reply.output_tokens });
    rest.push(event(json!({ "type": "message_delta", "delta": end, "usage": usage })));
    rest.push(event(json!({ "type": "message_stop" })));
    Frames { opening, rest, owed }
}
