//! Ollama's chat wire. Its calls need not have ids, so results answer them in order.

use serde_json::{Value, json};

use super::ledger::Owed;
use super::wire::{Frames, halves, list, pieces, string, with};
use super::{Message, ModelRequest, Reply};

pub fn read(request: &mut ModelRequest) -> Result<(), String> {
    let message = |message: &Value| {
        let calls = if message["role"] == "tool" { 1 } else { list(&message["tool_calls"]).count() };
        let state = message.get("thinking").map(string).into_iter().collect();
        let ids = vec![String::new(); calls];
        Message { state, ..Message::new(&string(&message["role"]), string(&message["content"]), ids) }
    };
    request.messages = list(&request.body["messages"]).map(message).collect();
    request.tools = list(&request.body["tools"]).map(|tool| string(&tool["function"]["name"])).collect();
    request.max_tokens = request.body["options"]["num_predict"].as_u64();
    request.stream = request.body["stream"] != false;
    Ok(())
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let line = |message: Value, more: Value| {
        let message = with(json!({ "role": "assistant", "content": "" }), message);
        let line = json!({ "model": request.model, "created_at": "2026-01-01T00:00:00Z", "message": message });
        format!("{}\n", with(line, more))
    };
    let piece = |message: Value| line(message, json!({ "done": false }));
    let (first, second) = halves(&reply.text);
    let thoughts = reply.thinking.iter().flat_map(|text| pieces(text)).map(|text| json!({ "thinking": text }));
    let opening = thoughts.chain([json!({ "content": first })]).map(piece).collect();
    if let Some(message) = &reply.failure {
        return Frames::failing(opening, format!("{}\n", json!({ "error": message })));
    }
    let calls = reply.calls.iter().enumerate().map(|(index, call)| {
        json!({ "function": { "index": index, "name": call.name, "arguments": call.parsed_arguments() } })
    });
    let end = json!({
        "done": true,
        "done_reason": reply.finish("stop", "stop", "length"),
        "prompt_eval_count": reply.input_tokens,
        "eval_count": reply.output_tokens,
    });
    let rest = vec![piece(json!({ "content": second, "tool_calls": calls.collect::<Value>() })), line(json!({}), end)];
    // The thinking must go back with the call and its result (docs.ollama.com, "Streaming").
    Frames { opening, rest, owed: Owed::of(reply.thinking.clone()) }
}
