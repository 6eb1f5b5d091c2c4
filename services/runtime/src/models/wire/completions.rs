//! Requests for OpenAI's chat completions, as each provider that offers them takes them.

use guildhall_config::Effort;
use guildhall_config::catalogue::{Dialect, gpt_version};
use serde_json::{Value, json};

use super::gemini::UNSIGNED;
use super::{Request, arguments_text, data_url, function_tool, list, put_list, state_of};
use crate::prompt::messages::{Assistant, Message};
use crate::prompt::system::join;

/// The fields of a state that are not fields of the message: Mistral's thinking chunks, and each call's extra fields.
pub const THINKING_CHUNKS: &str = "thinking";
pub const CALL_EXTRAS: &str = "calls";

pub fn body(request: &Request) -> Value {
    let (model, dialect) = (request.model, request.model.dialect);
    let mut body = json!({ "model": model.id, "stream": true });
    body["messages"] = messages(request).into();
    put_list(&mut body, "tools", request.tools.iter().map(function_tool));
    let is_new_gpt = dialect == Dialect::Plain && gpt_version(&model.id) >= Some((5, 0));
    let has_new_name =
        is_new_gpt || matches!(dialect, Dialect::OpenAi | Dialect::Azure | Dialect::Groq | Dialect::Moonshot);
    body[if has_new_name { "max_completion_tokens" } else { "max_tokens" }] = request.max_tokens.into();
    // Mistral always sends its count, and refuses this field.
    if dialect != Dialect::Mistral {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if matches!(dialect, Dialect::OpenAi | Dialect::Azure | Dialect::Mistral | Dialect::Moonshot) {
        body["prompt_cache_key"] = request.cache_key().into();
    }
    if let Some(effort) = request.effort {
        set_effort(&mut body, request, effort);
    }
    body
}

fn set_effort(body: &mut Value, request: &Request, effort: Effort) {
    let is_on = effort != Effort::Off;
    let has_levels = request.model.listing.as_ref().is_none_or(|listing| listing.efforts.len() > 2);
    match request.model.dialect {
        Dialect::OpenRouter => body["reasoning"] = json!({ "effort": effort.word() }),
        Dialect::Qwen => body["enable_thinking"] = is_on.into(),
        Dialect::MiniMax => {}
        Dialect::DeepSeek | Dialect::Moonshot | Dialect::Zai if !is_on || !has_levels => {
            body["thinking"] = json!({ "type": if is_on { "enabled" } else { "disabled" } });
        }
        _ => body["reasoning_effort"] = effort.word().into(),
    }
}

fn messages(request: &Request) -> Vec<Value> {
    // Claude caches only up to a mark. Every other model that caches does so unasked.
    let marks = request.model.is_claude();
    let part = |text: String| json!({ "type": "text", "text": text });
    let mut messages = Vec::new();
    let (steady, passing) = (join(&request.system.steady), join(&request.system.passing));
    if marks && !steady.is_empty() {
        let mut parts: Vec<Value> = [steady, passing].into_iter().filter(|text| !text.is_empty()).map(part).collect();
        parts[0]["cache_control"] = json!({ "type": "ephemeral" });
        messages.push(message("system", parts.into()));
    } else if !steady.is_empty() {
        messages.push(message("system", join(request.system.parts()).into()));
    }
    for (position, said) in request.messages.iter().enumerate() {
        match said {
            Message::User(text) => {
                // Mistral refuses a user's message straight after a tool's.
                if request.model.dialect == Dialect::Mistral
                    && messages.last().is_some_and(|last| last["role"] == "tool")
                {
                    messages.push(message("assistant", "I have the results.".into()));
                }
                let images = request.images_at(position);
                let images =
                    images.map(|image| json!({ "type": "image_url", "image_url": { "url": data_url(image) } }));
                let content = match images.len() {
                    0 => text.as_str().into(),
                    _ => std::iter::once(part(text.clone())).chain(images).collect(),
                };
                messages.push(message("user", content));
            }
            Message::Assistant(reply) => {
                messages.push(assistant(request, reply));
                let results = reply.calls.iter();
                messages.extend(
                    results.map(|call| json!({ "role": "tool", "tool_call_id": call.id, "content": call.result })),
                );
            }
        }
    }
    if let Some(last) = messages.last_mut().filter(|_| marks) {
        if let Value::String(text) = &mut last["content"] {
            last["content"] = json!([part(std::mem::take(text))]);
        }
        last["content"][0]["cache_control"] = json!({ "type": "ephemeral" });
    }
    messages
}

fn message(role: &str, content: Value) -> Value {
    let mut message = json!({ "role": role });
    message["content"] = content;
    message
}

fn assistant(request: &Request, reply: &Assistant) -> Value {
    let mut message = json!({ "role": "assistant", "content": reply.text });
    let calls = reply.calls.iter().map(|call| {
        json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments_text(call) } })
    });
    put_list(&mut message, "tool_calls", calls);
    let Value::Object(state) = state_of(reply) else {
        stand_in_for_reasoning(&mut message, request, reply);
        return message;
    };
    for (field, value) in state {
        match field.as_str() {
            THINKING_CHUNKS => {
                let text = (!reply.text.is_empty()).then(|| json!({ "type": "text", "text": reply.text }));
                message["content"] = list(&value).iter().cloned().chain(text).collect();
            }
            CALL_EXTRAS => {
                for (index, extra) in
                    list(&value).iter().enumerate().take(reply.calls.len()).filter(|(_, it)| !it.is_null())
                {
                    message["tool_calls"][index]["extra_content"] = extra.clone();
                }
            }
            _ => message[field] = value,
        }
    }
    message
}

/// Some models refuse a reply that comes with no reasoning, even one that another model wrote.
fn stand_in_for_reasoning(message: &mut Value, request: &Request, reply: &Assistant) {
    let is_gemini = request.model.id.contains("gemini");
    match (request.model.dialect, reply.calls.first()) {
        (Dialect::DeepSeek | Dialect::Moonshot, _) if request.effort != Some(Effort::Off) => {
            message["reasoning_content"] = " ".into();
        }
        (Dialect::OpenRouter, Some(call)) if is_gemini => {
            let detail = json!({ "type": "reasoning.encrypted", "data": UNSIGNED, "id": call.id, "format": "google-gemini-v1", "index": 0 });
            message["reasoning_details"] = json!([detail]);
        }
        (Dialect::Google, Some(_)) => {
            message["tool_calls"][0]["extra_content"] = json!({ "google": { "thought_signature": UNSIGNED } });
        }
        _ => {}
    }
}
