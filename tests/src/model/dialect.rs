//! How the providers on the chat-completions wire differ in their reasoning and their usage.

use serde_json::{Value, json};

use super::ledger::Owed;
use super::wire::{data, list, pieces, string, with};
use super::{ModelRequest, Reply, family, gemini, seal};

/// What comes before the first delta, and trips a client that takes every line for one.
pub fn preamble(provider: &str) -> Option<String> {
    match provider {
        "openrouter" => Some(": OPENROUTER PROCESSING\n\n".to_owned()),
        "deepseek" => Some(": keep-alive\n\n".to_owned()),
        "azure" => {
            let results = json!([{ "prompt_index": 0, "content_filter_results": {} }]);
            let chunk = json!({ "id": "", "object": "", "created": 0, "model": "", "choices": [] });
            Some(data(with(chunk, json!({ "prompt_filter_results": results }))))
        }
        _ => None,
    }
}

/// The deltas that carry a reply's reasoning, and what of it should come back.
pub fn reasoning(request: &ModelRequest, reply: &Reply) -> (Vec<Value>, Owed) {
    if request.provider == "openrouter" {
        return details(request, reply);
    }
    let Some(text) = &reply.thinking else { return Default::default() };
    let each = |delta: &dyn Fn(&str) -> Value| pieces(text).map(delta).to_vec();
    let under = |name: &'static str| each(&|piece| json!({ "content": null, name: piece }));
    let owed = Owed::of([text.clone()]);
    match request.provider.as_str() {
        "openai" | "azure" | "anthropic" | "google" => Default::default(),
        // Each asks for it back, in its page on thinking (api-docs.deepseek.com, platform.kimi.ai, docs.z.ai).
        "deepseek" | "moonshot" | "zai" => (under("reasoning_content"), owed),
        // Thinking comes as a list of chunks in the content, and should go back so (docs.mistral.ai, "Reasoning").
        "mistral" => {
            let chunk = |piece: &str| json!({ "type": "thinking", "thinking": [{ "type": "text", "text": piece }] });
            (each(&|piece| json!({ "content": [chunk(piece)] })), owed)
        }
        // MiniMax thinks inside the content unless asked to split it off (vellum-ai/vellum-assistant#34556).
        "minimax" if request.body["reasoning_split"] == true => {
            let detail = |piece: &str| json!({ "type": "reasoning.text", "index": 0, "text": piece });
            (each(&|piece| json!({ "reasoning_content": piece, "reasoning_details": [detail(piece)] })), owed)
        }
        "minimax" => {
            let [first, second] = pieces(text);
            let contents = [format!("<think>\n{first}"), format!("{second}\n</think>\n\n")];
            (contents.map(|content| json!({ "content": content })).to_vec(), owed)
        }
        "groq" | "upstage" | "vllm" | "ollama" | "bedrock" => (under("reasoning"), Owed::default()),
        _ => (under("reasoning_content"), Owed::default()),
    }
}

/// OpenRouter sends each detail in pieces that share an index, and the same words again as `reasoning`.
fn details(request: &ModelRequest, reply: &Reply) -> (Vec<Value>, Owed) {
    let maker = request.model.split('/').next().unwrap_or_default();
    let (format, kind, name) = match maker {
        "anthropic" => ("anthropic-claude-v1", "reasoning.text", "text"),
        "google" => ("google-gemini-v1", "reasoning.text", "text"),
        "openai" => ("openai-responses-v1", "reasoning.summary", "summary"),
        _ => ("unknown", "reasoning.text", "text"),
    };
    let common = json!({ "format": format, "index": 0 });
    let delta = |detail: Value| json!({ "content": "", "reasoning_details": [with(common.clone(), detail)] });
    let words = |piece: &str| with(delta(json!({ "type": kind, name: piece })), json!({ "reasoning": piece }));
    let mut deltas: Vec<Value> = reply.thinking.iter().flat_map(|text| pieces(text)).map(words).collect();
    let encrypted = |id: &str, data: String| (json!({ "type": "reasoning.encrypted", "id": id, "data": data }), data);
    let opaque = match (maker, &reply.thinking, reply.calls.first()) {
        ("google", _, Some(call)) if family::signs_calls(&request.model) => {
            Some(encrypted(&call.id, gemini::signature_of(call)))
        }
        ("openai", Some(text), _) => Some(encrypted("rs_1", seal::sign(text, &[]))),
        ("anthropic", Some(text), _) => {
            Some((json!({ "type": kind, "signature": seal::sign(text, &[]) }), seal::sign(text, &[])))
        }
        _ => None,
    };
    let Some((detail, state)) = opaque else { return (deltas, Owed::of(reply.thinking.clone())) };
    deltas.push(delta(detail));
    (deltas, Owed::of([state]))
}

/// The reasoning that a message brings back, from the places where this provider reads it.
pub fn returned(provider: &str, message: &Value) -> Vec<String> {
    let details = |name: &str| list(&message["reasoning_details"]).map(|detail| string(&detail[name])).collect();
    let own = |name: &str| string(&message[name]);
    match provider {
        "deepseek" | "moonshot" | "zai" => vec![own("reasoning_content")],
        "mistral" => vec![list(&message["content"]).map(|chunk| string(&chunk["thinking"])).collect()],
        "minimax" => vec![own("content"), own("reasoning_content"), details("text")],
        "openrouter" => {
            vec![own("reasoning"), own("reasoning_content"), details("text"), details("signature"), details("data")]
        }
        _ => Vec::new(),
    }
}

pub fn usage(provider: &str, reply: &Reply) -> Value {
    let (input, output, cached) = (reply.input_tokens, reply.output_tokens, reply.cached_tokens);
    let mut usage = json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output });
    // Kimi has its cached tokens at the top (earendil-works/pi#8119).
    if provider == "moonshot" {
        return with(usage, json!({ "cached_tokens": cached }));
    }
    usage["prompt_tokens_details"] = json!({ "cached_tokens": cached });
    if reply.thinking.is_some() && provider != "mistral" {
        usage["completion_tokens_details"] = json!({ "reasoning_tokens": reply.reasoning_tokens() });
    }
    let more = match (provider, reply.usd) {
        ("deepseek", _) => json!({ "prompt_cache_hit_tokens": cached, "prompt_cache_miss_tokens": input - cached }),
        ("" | "openrouter", Some(usd)) => json!({ "cost": usd }),
        // xAI leaves reasoning out of the completion tokens, as litellm's provider code notes.
        ("xai", _) => {
            json!({ "completion_tokens": output - reply.reasoning_tokens(), "cost_in_usd_ticks": reply.ticks() })
        }
        _ => json!({}),
    };
    with(usage, more)
}
