//! Ollama's chat wire. Its calls have no ids, so results answer them in order.

use serde_json::{Value, json};

use super::wire::{Frames, Wire, halves, list, string};
use super::{Message, ModelRequest, Reply};

pub const WIRE: Wire = Wire { read, write, error, content_type: "application/x-ndjson" };

fn read(request: &mut ModelRequest) -> Result<(), String> {
    let message = |message: &Value| {
        let calls = if message["role"] == "tool" { 1 } else { list(&message["tool_calls"]).count() };
        Message::new(&string(&message["role"]), string(&message["content"]), vec![String::new(); calls])
    };
    request.messages = list(&request.body["messages"]).map(message).collect();
    request.tools = list(&request.body["tools"]).map(|tool| string(&tool["function"]["name"])).collect();
    request.max_tokens = request.body["options"]["num_predict"].as_u64();
    Ok(())
}

fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let piece = |message: Value| format!("{}\n", json!({ "model": request.model, "message": message, "done": false }));
    let (first, second) = halves(&reply.text);
    let calls = reply
        .calls
        .iter()
        .map(|call| json!({ "function": { "name": call.name, "arguments": call.parsed_arguments() } }));
    let last = json!({
        "model": request.model,
        "message": { "role": "assistant", "content": "" },
        "done": true,
        "done_reason": reply.finish("stop", "stop", "length"),
        "prompt_eval_count": reply.input_tokens,
        "eval_count": reply.output_tokens,
    });
    Frames {
        opening: vec![piece(json!({ "role": "assistant", "content": first }))],
        rest: vec![
            piece(json!({ "role": "assistant", "content": second, "tool_calls": calls.collect::<Value>() })),
            format!("{last}\n"),
        ],
    }
}

fn error(reply: &Reply) -> Value {
    json!({ "error": reply.text })
}
