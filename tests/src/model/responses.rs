//! OpenAI's responses wire.

use serde_json::{Value, json};

use super::wire::{EVENT_STREAM, Frames, Wire, error_object, event, halves, list, string};
use super::{Message, ModelRequest, Reply};

pub const WIRE: Wire = Wire { read, write, error: error_object, content_type: EVENT_STREAM };

fn read(request: &mut ModelRequest) -> Result<(), String> {
    for item in list(&request.body["input"]) {
        let call_ids = item.get("call_id").map(string).into_iter().collect();
        match (item["type"].as_str(), request.messages.last_mut()) {
            (Some("function_call"), Some(last)) if last.role == "assistant" => {
                last.call_ids.push(string(&item["call_id"]))
            }
            (Some("function_call"), _) => request.messages.push(Message::new("assistant", String::new(), call_ids)),
            (Some("function_call_output"), _) => {
                request.messages.push(Message::new("tool", string(&item["output"]), call_ids))
            }
            _ => request.messages.push(Message::new(&string(&item["role"]), string(&item["content"]), call_ids)),
        }
    }
    request.tools = list(&request.body["tools"]).map(|tool| string(&tool["name"])).collect();
    request.max_tokens = request.body["max_output_tokens"].as_u64();
    Ok(())
}

fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let text = |delta| {
        event(json!({ "type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": delta }))
    };
    let (first, second) = halves(&reply.text);
    let (mut rest, mut output) = (vec![text(second)], Vec::<Value>::new());
    for call in &reply.calls {
        let item =
            json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments });
        rest.push(event(
            json!({ "type": "response.output_item.done", "output_index": output.len() + 1, "item": item }),
        ));
        output.push(item);
    }
    let usage = json!({
        "input_tokens": reply.input_tokens,
        "input_tokens_details": { "cached_tokens": reply.cached_tokens },
        "output_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
    });
    let status = reply.finish("completed", "completed", "incomplete");
    let details = reply.is_cut.then(|| json!({ "reason": "max_output_tokens" }));
    let response = json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": request.model,
        "status": status, "incomplete_details": details, "output": output, "usage": usage,
    });
    rest.push(event(json!({ "type": format!("response.{status}"), "response": response })));
    Frames {
        opening: vec![event(json!({ "type": "response.created", "response": { "id": "resp_1" } })), text(first)],
        rest,
    }
}
