//! Google's generate-content wire. Its calls have no ids, so a result answers the call of its name.

use serde_json::{Value, json};

use super::wire::{EVENT_STREAM, Frames, Wire, data, error_object, halves, list, require, string};
use super::{Message, ModelRequest, Reply};

pub const WIRE: Wire = Wire { read, write, error: error_object, content_type: EVENT_STREAM };

fn read(request: &mut ModelRequest) -> Result<(), String> {
    let body = &request.body;
    request.model =
        request.path.rsplit('/').next().and_then(|last| last.split(':').next()).unwrap_or_default().to_owned();
    request.stream = true;
    request.messages.push(Message::new("system", string(&body["systemInstruction"]["parts"]), Vec::new()));
    request.tools = list(&body["tools"][0]["functionDeclarations"]).map(|tool| string(&tool["name"])).collect();
    request.max_tokens = body["generationConfig"]["maxOutputTokens"].as_u64();
    for content in list(&body["contents"]) {
        let parts = |kind: &'static str| list(&content["parts"]).filter_map(move |part| part.get(kind));
        require(list(&content["parts"]).next().is_some(), "contents.parts must not be empty")?;
        let result = |it: &Value| Message::new("tool", string(&it["response"]["content"]), vec![string(&it["name"])]);
        request.messages.extend(parts("functionResponse").map(result));
        if parts("functionResponse").next().is_none() {
            let role = if content["role"] == "model" { "assistant" } else { "user" };
            let names = parts("functionCall").map(|call| string(&call["name"])).collect();
            request.messages.push(Message::new(role, string(&content["parts"]), names));
        }
    }
    Ok(())
}

fn write(_: &ModelRequest, reply: &Reply) -> Frames {
    let (first, second) = halves(&reply.text);
    let mut parts = vec![json!({ "text": second })];
    for (index, call) in reply.calls.iter().enumerate() {
        parts.push(json!({ "functionCall": { "name": call.name, "args": call.parsed_arguments() } }));
        if index == 0 {
            parts[1]["thoughtSignature"] = format!("signature-of-{}", call.id).into();
        }
    }
    let usage = json!({
        "promptTokenCount": reply.input_tokens,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": reply.output_tokens,
        "totalTokenCount": reply.input_tokens + reply.output_tokens,
    });
    let last = json!({ "content": { "role": "model", "parts": parts }, "finishReason": reply.finish("STOP", "STOP", "MAX_TOKENS") });
    Frames {
        opening: vec![data(
            json!({ "candidates": [{ "content": { "role": "model", "parts": [{ "text": first }] } }] }),
        )],
        rest: vec![data(json!({ "candidates": [last], "usageMetadata": usage }))],
    }
}
