//! The chat-completions wire. What differs between its providers is in `dialect`.

use serde_json::{Value, json};

use super::wire::{Frames, Wire, data, halves, list, require, string, with};
use super::{Message, ModelRequest, Reply, dialect, errors, family, gemini};

pub fn read(request: &mut ModelRequest) -> Result<(), String> {
    let body = &request.body;
    let message = |message: &Value| {
        let ids = list(&message["tool_calls"]).map(|call| &call["id"]).chain(message.get("tool_call_id"));
        Message {
            role: string(&message["role"]),
            text: string(&message["content"]),
            call_ids: ids.map(string).collect(),
            state: dialect::returned(&request.provider, message),
        }
    };
    request.messages = list(&body["messages"]).map(message).collect();
    request.tools = list(&body["tools"]).map(|tool| string(&tool["function"]["name"])).collect();
    request.max_tokens = body["max_tokens"].as_u64().or(body["max_completion_tokens"].as_u64());
    require(body["tools"] != json!([]), "tools must not be empty")
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let provider = request.provider.as_str();
    let object = |choices: Value| {
        let (kind, model) = ("chat.completion.chunk", &request.model);
        json!({ "id": "chatcmpl-1", "object": kind, "created": 1, "model": model, "choices": choices })
    };
    let choice =
        |delta: Value, end: Option<&str>| object(json!([{ "index": 0, "delta": delta, "finish_reason": end }]));
    let chunk = |delta: Value| data(choice(delta, None));
    let (first, second) = halves(&reply.text);
    let (mut deltas, owed) = dialect::reasoning(request, reply);
    // Mistral's first words still come in a list when they follow its thinking (docs.mistral.ai, "Reasoning").
    let is_listed = provider == "mistral" && reply.thinking.is_some() && !first.is_empty();
    deltas
        .push(json!({ "content": if is_listed { json!([{ "type": "text", "text": first }]) } else { first.into() } }));
    deltas[0]["role"] = "assistant".into();
    let opening = dialect::preamble(provider).into_iter().chain(deltas.into_iter().map(chunk)).collect();
    if let Some(message) = &reply.failure {
        let error = match provider {
            // The error rides on a chunk that also ends the choice (the OpenRouter SDK's `ChatStreamChunk`).
            "openrouter" => with(
                choice(json!({ "content": "" }), Some("error")),
                json!({ "error": { "code": 502, "message": message } }),
            ),
            _ => errors::body("openai", Wire::Chat, 500, message, None),
        };
        return Frames::failing(opening, data(error));
    }
    let mut rest = vec![chunk(json!({ "content": second }))];
    for (index, call) in reply.calls.iter().enumerate() {
        let is_whole = matches!(provider, "mistral" | "groq" | "xai" | "zai" | "google");
        let (start, end) = if is_whole { (call.arguments.as_str(), "") } else { halves(&call.arguments) };
        let function = json!({ "name": call.name, "arguments": start });
        let mut head = json!({ "index": index, "id": call.id, "type": "function", "function": function });
        if provider == "google" && index == 0 && family::signs_calls(&request.model) {
            head["extra_content"] = json!({ "google": { "thought_signature": gemini::signature_of(call) } });
        }
        let tail = (!is_whole).then(|| json!({ "index": index, "function": { "arguments": end } }));
        rest.extend([head].into_iter().chain(tail).map(|piece| chunk(json!({ "tool_calls": [piece] }))));
    }
    let mut last = choice(json!({}), Some(reply.finish("stop", "tool_calls", "length")));
    let usage = dialect::usage(provider, reply);
    let is_asked = request.body["stream_options"]["include_usage"] == true;
    // Most providers send usage only when asked, in a chunk with no choices. The others put it on the last choice
    // (api-docs.deepseek.com, "Chat Completions API"; the chunk types of the Mistral and Groq SDKs).
    let comes_apart = match provider {
        "" | "openrouter" => true,
        "deepseek" | "mistral" | "zai" => {
            last["usage"] = usage.clone();
            false
        }
        "moonshot" => {
            last["choices"][0]["usage"] = usage.clone();
            is_asked
        }
        "groq" => {
            last["x_groq"] = json!({ "id": "req_1", "usage": usage });
            is_asked
        }
        _ => is_asked,
    };
    rest.push(data(last));
    rest.extend(comes_apart.then(|| data(with(object(json!([])), json!({ "usage": usage })))));
    rest.push(data("[DONE]"));
    Frames { opening, rest, owed }
}
