//! The rules that one request can break by itself.

use serde_json::{Value, json};

use super::{CHAT, FakeModel, after_call, body, chat_tool, gemini_path, send, send_as, user, with};

/// A provider and its model, fields to add to a request that passes, and the status and words of the violation.
type Case<'a> = (&'a str, Value, u16, &'a str);

async fn assert_violations(path: &str, cases: Vec<Case<'_>>) {
    let fake = FakeModel::start();
    for (name, fields, status, words) in cases {
        let (provider, model) = name.split_once('/').unwrap();
        let path = if path.is_empty() { gemini_path(model) } else { path.to_owned() };
        send(&fake, provider, &path, &body(&path, model, json!({}))).await.passes();
        send(&fake, provider, &path, &body(&path, model, fields)).await.violates(status, words);
    }
}

fn tools(count: usize, name: &str, schema: Value) -> Value {
    json!({ "tools": vec![chat_tool(name, schema); count] })
}

fn effort(level: &str) -> Value {
    json!({ "reasoning_effort": level })
}

fn saying(message: Value) -> Value {
    json!({ "messages": [user("hi"), message, user("more")] })
}

#[tokio::test]
async fn a_key_must_be_in_its_place_and_a_wire_must_exist() {
    let fake = FakeModel::start();
    let gemini = gemini_path("gemini-3.8-flash");
    for (provider, path, wrong, right, status) in [
        ("openai", CHAT, ("x-api-key", "k"), ("authorization", "Bearer k"), 401),
        ("anthropic", "/messages", ("api-key", "k"), ("x-api-key", "k"), 401),
        ("azure", "/responses", ("x-api-key", "k"), ("api-key", "k"), 401),
        ("google", &gemini, ("authorization", "Bearer k"), ("x-goog-api-key", "k"), 403),
    ] {
        let (url, body) = (fake.url_of(provider) + path, body(path, "m", json!({})));
        send_as(&fake, url.clone(), wrong, &body).await.violates(status, "no API key");
        send_as(&fake, url, right, &body).await.passes();
        assert_eq!((fake.last_request().key(), fake.last_request().provider.as_str()), ("k", provider));
    }
    send(&fake, "mistral", "/responses", &json!({})).await.violates(404, "Not Found");
    send(&fake, "anthropic", "/embeddings", &json!({})).await.violates(404, "Not Found");
}

#[tokio::test]
async fn openai_on_chat_completions() {
    let (object, none) = (json!({ "type": "object" }), json!({}));
    let cases = vec![
        ("openai/gpt-5.6", json!({ "thinking": {} }), 400, "Unknown parameter: 'thinking'"),
        ("azure/gpt-5.6", json!({ "max_tokens": 9 }), 400, "Use 'max_completion_tokens'"),
        ("openai/gpt-6-luna", tools(1, "a", object.clone()), 400, "Function tools with reasoning_effort"),
        ("openai/gpt-5.4", with(tools(1, "a", object.clone()), effort("low")), 400, "Function tools"),
        ("openai/gpt-4.1", tools(129, "a", object.clone()), 400, "array too long"),
        ("openai/gpt-4.1", tools(1, "a.b", object), 400, "Invalid tool name"),
        ("openai/gpt-4.1", tools(1, "a", json!({ "type": "object", "oneOf": [] })), 400, "at the top level"),
        ("openai/gpt-4.1", after_call(&"a".repeat(41), none), 400, "string too long"),
        ("openai/gpt-4.1", after_call("a", json!({ "reasoning_content": "x" })), 200, "unknown field"),
        ("openai/gpt-4.1", effort("low"), 400, "takes no reasoning effort"),
        ("openai/gpt-5.6", effort("minimal"), 400, "'minimal'"),
        ("openai/gpt-5.6", json!({ "temperature": 0 }), 400, "temperature"),
        ("openai/gpt-4.1", json!({ "web_search_options": {} }), 200, "hosted"),
    ];
    assert_violations(CHAT, cases).await;
}

#[tokio::test]
async fn the_other_providers_on_chat_completions() {
    let mut interrupted = after_call("abcdefghi", json!({}));
    interrupted["messages"].as_array_mut().unwrap().push(user("wait"));
    let mark = json!({ "type": "text", "text": "a", "cache_control": { "type": "ephemeral" } });
    let forged = json!([{ "type": "reasoning.text", "format": "anthropic-claude-v1", "text": "a", "signature": "b" }]);
    let reasoning = |text: &str| json!({ "reasoning_content": text });
    let cases = vec![
        ("mistral/m", json!({ "max_completion_tokens": 9 }), 422, "Extra inputs"),
        ("mistral/m", json!({ "stream_options": {} }), 422, "Extra inputs"),
        ("mistral/m", after_call("abcdefghi", reasoning("x")), 422, "Extra inputs"),
        ("mistral/m", after_call("call_1", json!({})), 400, "length of 9"),
        ("mistral/m", interrupted, 400, "after role 'tool'"),
        ("mistral/m", json!({ "messages": [{ "role": "assistant", "content": "a" }] }), 400, "Expected last role"),
        ("mistral/mistral-small-latest", effort("low"), 400, "'low'"),
        ("mistral/ministral-8b-latest", effort("none"), 400, "not enabled"),
        ("groq/m", after_call("a", reasoning("x")), 400, "'reasoning_content' is unsupported"),
        ("groq/m", json!({ "prompt_cache_key": "a" }), 400, "is unsupported"),
        ("groq/openai/gpt-oss-20b", effort("none"), 400, "'none'"),
        ("deepseek/deepseek-flash", after_call("a", json!({})), 400, "must be passed back"),
        ("deepseek/deepseek-v4-pro", after_call("a", reasoning("")), 400, "must be passed back"),
        ("deepseek/deepseek-flash", saying(json!({ "role": "developer", "content": "a" })), 400, "unknown variant"),
        ("deepseek/deepseek-flash", json!({ "max_completion_tokens": 9 }), 200, "is ignored"),
        ("moonshot/kimi-k3", after_call("a", json!({})), 400, "reasoning_content is missing"),
        ("moonshot/kimi-k3", saying(json!({ "role": "assistant", "content": "" })), 400, "must not be empty"),
        ("moonshot/kimi-k3", json!({ "temperature": 0.2 }), 400, "temperature"),
        ("moonshot/kimi-k3", effort("medium"), 200, "does not take"),
        ("zai/glm-5.3", json!({ "thinking": { "type": "disabled" } }), 400, "always engages"),
        ("xai/grok-4.20-0309-reasoning", effort("low"), 400, "reasoningEffort"),
        ("xai/grok-4.7", effort("none"), 400, "'none'"),
        ("google/gemini-3.8-flash", after_call("a", json!({})), 400, "missing a thought_signature"),
        ("openrouter/m", json!({ "reasoning": { "effort": "off" } }), 400, "'off'"),
        ("openrouter/google/gemini-3.8-flash", after_call("a", json!({})), 400, "reasoning details"),
        ("openrouter/anthropic/claude-opus-5.5", tools(1, "a", json!({ "anyOf": [] })), 400, "top level"),
        (
            "openrouter/anthropic/claude-opus-5.5",
            after_call("a", json!({ "content": vec![mark; 5] })),
            400,
            "maximum of 4",
        ),
        (
            "openrouter/anthropic/claude-opus-5.5",
            after_call("a", json!({ "reasoning_details": forged })),
            400,
            "signature",
        ),
    ];
    assert_violations(CHAT, cases).await;
}

#[tokio::test]
async fn responses() {
    let input = |item: Value| json!({ "input": [user("hi"), item, user("more")] });
    let reasoning = |fields: Value| input(with(json!({ "type": "reasoning", "id": "rs_1", "summary": [] }), fields));
    let function = json!({ "type": "function", "name": "a", "parameters": { "type": "object" } });
    let tool = |fields: Value| json!({ "tools": [with(function.clone(), fields)] });
    let gpt = "openai/gpt-6-astra";
    let cases = vec![
        (gpt, json!({ "max_tokens": 9 }), 400, "Unknown parameter"),
        (gpt, json!({ "stream_options": { "include_usage": true } }), 400, "Unknown parameter"),
        (gpt, json!({ "reasoning": { "effort": "none" } }), 400, "'none'"),
        (gpt, tool(json!({})), 200, "no explicit strict"),
        (gpt, tool(json!({ "strict": true })), 400, "additionalProperties"),
        (gpt, json!({ "tools": [{ "type": "web_search" }] }), 200, "hosted"),
        (gpt, reasoning(json!({})), 404, "not persisted"),
        (gpt, reasoning(json!({ "encrypted_content": "x" })), 400, "could not be verified"),
        (gpt, reasoning(json!({ "summary": null })), 400, "Missing required"),
        (gpt, input(json!({ "role": "assistant", "id": "msg_rs_1", "content": "a" })), 400, "its required 'reasoning'"),
        (gpt, input(json!({ "role": "assistant", "content": [{ "type": "input_text" }] })), 400, "'input_text'"),
        ("upstage/solar-pro4", json!({ "store": true }), 400, "stateless"),
    ];
    assert_violations("/responses", cases).await;
}

#[tokio::test]
async fn claude() {
    let thinking = |kind: &str| json!({ "thinking": { "type": kind } });
    let tool = |name: &str, schema: Value| json!({ "tools": [{ "name": name, "input_schema": schema }] });
    let blocks = |blocks: Value| saying(json!({ "role": "assistant", "content": blocks }));
    let (opus, haiku) = ("anthropic/claude-opus-5-5", "bedrock/anthropic.claude-haiku-4-5");
    let cases = vec![
        (opus, json!({ "reasoning_effort": "low" }), 400, "Extra inputs"),
        (opus, saying(json!({ "role": "assistant", "content": "a", "name": "b" })), 400, "messages.1.name"),
        (opus, json!({ "messages": [{ "role": "system", "content": "a" }, user("hi")] }), 400, "Unexpected role"),
        (opus, json!({ "messages": [user("hi"), { "role": "assistant", "content": "a" }] }), 400, "prefill"),
        (opus, blocks(json!([])), 400, "non-empty"),
        (opus, blocks(json!([{ "type": "thinking", "thinking": "a", "signature": "b" }])), 400, "Invalid `signature`"),
        (opus, thinking("enabled"), 400, "thinking.type.enabled"),
        (opus, thinking("disabled"), 400, "thinking.type.disabled"),
        (opus, thinking("between_tools"), 400, "thinking.type.between_tools"),
        (opus, json!({ "temperature": 0 }), 400, "temperature"),
        (opus, json!({ "tool_choice": { "type": "any" } }), 400, "forced"),
        (opus, tool("a.b", json!({ "type": "object" })), 400, "name"),
        (opus, tool("a", json!({ "type": "object", "allOf": [] })), 400, "top level"),
        (opus, json!({ "tools": [{ "type": "web_search_20250305", "name": "web_search" }] }), 200, "hosted"),
        (haiku, thinking("adaptive"), 400, "thinking.type.adaptive"),
        (haiku, json!({ "thinking": { "type": "enabled", "budget_tokens": 4096 } }), 400, "budget_tokens"),
        (haiku, json!({ "output_config": { "effort": "low" } }), 400, "'low'"),
        (haiku, json!({ "max_tokens": 100_000 }), 400, "maximum allowed"),
    ];
    assert_violations("/messages", cases).await;
}

#[tokio::test]
async fn gemini() {
    let tool = |fields: Value| json!({ "tools": [{ "functionDeclarations": [with(json!({ "name": "a" }), fields)] }] });
    let thinking = |config: Value| json!({ "generationConfig": { "thinkingConfig": config } });
    let said = |role: &str, parts: Value| json!({ "role": role, "parts": parts });
    let (hi, call) = (said("user", json!([{ "text": "hi" }])), json!({ "functionCall": { "name": "a", "id": "1" } }));
    let result = |id: &str| said("user", json!([{ "functionResponse": { "name": "a", "id": id, "response": {} } }]));
    let step = |signature: Value, id: &str| {
        let part = with(call.clone(), json!({ "thoughtSignature": signature }));
        json!({ "contents": [hi, said("model", json!([part])), result(id)] })
    };
    let (flash, dummy) = ("google/gemini-3.8-flash", json!("skip_thought_signature_validator"));
    let cases = vec![
        (flash, json!({ "max_tokens": 9 }), 400, "Unknown name \"max_tokens\""),
        (flash, tool(json!({ "parameters": { "items": { "const": 1 } } })), 400, "Unknown name \"const\""),
        (flash, tool(json!({ "parameters": { "type": ["string", "null"] } })), 400, "not repeating"),
        (flash, tool(json!({ "parameters": {}, "parametersJsonSchema": {} })), 400, "mutually exclusive"),
        (flash, tool(json!({ "name": "1a" })), 400, "Invalid function name"),
        (flash, json!({ "tools": [{ "googleSearch": {} }] }), 200, "hosted"),
        (flash, thinking(json!({ "thinkingLevel": "MINIMAL" })), 400, "Thinking level"),
        (flash, thinking(json!({ "thinkingLevel": "low", "thinkingBudget": 1 })), 400, "Only one"),
        ("google/gemini-flash-latest", step(Value::Null, "1"), 400, "missing a thought_signature"),
        (flash, step(json!("forged"), "1"), 400, "not valid"),
        (flash, step(dummy.clone(), "2"), 400, "does not match"),
        (flash, json!({ "contents": [said("model", json!([call])), result("1")] }), 400, "immediately after"),
        (
            flash,
            json!({ "contents": [hi, said("model", json!([call, call])), result("1"), result("1")] }),
            400,
            "number",
        ),
        (flash, json!({ "contents": [hi, said("model", json!([{ "text": "a" }]))] }), 400, "ending with a model"),
    ];
    assert_violations("", cases).await;
    let fields = with(step(dummy, "1"), tool(json!({ "parametersJsonSchema": { "additionalProperties": false } })));
    send(&FakeModel::start(), "google", &gemini_path("gemini-3.8-flash"), &fields).await.passes();
}

#[tokio::test]
async fn ollama() {
    let cases = vec![
        ("ollama/qwen3", json!({ "options": {} }), 200, "num_ctx"),
        ("ollama/qwen3", after_call("a", json!({})), 400, "arguments"),
    ];
    assert_violations("/api/chat", cases).await;
}
