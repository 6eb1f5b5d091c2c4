//! What the fake sends, and what it wants back of it.

use serde_json::{Value, json};

use super::{CHAT, FakeModel, after_call, body, gemini_path, send, send_as, user, with};
use crate::Reply;

fn thoughtful_call() -> Reply {
    Reply::call("read", json!({})).thinking("hmm")
}

#[tokio::test]
async fn reasoning_that_came_with_a_call_must_come_back_to_the_same_model() {
    let chunk = json!([{ "type": "thinking", "thinking": [{ "type": "text", "text": "hmm" }] }]);
    for (provider, returned) in [
        ("zai", json!({ "reasoning_content": "hmm" })),
        ("mistral", json!({ "content": chunk })),
        ("minimax", json!({ "content": "<think>\nhmm\n</think>\n\n" })),
        ("openrouter", json!({ "reasoning_details": [{ "type": "reasoning.text", "text": "hmm" }] })),
    ] {
        let fake = FakeModel::start();
        fake.script([thoughtful_call()]);
        send(&fake, provider, CHAT, &body(CHAT, "m", json!({}))).await.passes();
        // The id is not the one that the fake gave, since a client may make its own.
        let next = |model: &str, fields: Value| body(CHAT, model, after_call("abcdefghi", fields));
        send(&fake, provider, CHAT, &next("m", json!({}))).await.violates(200, "not sent back");
        send(&fake, provider, CHAT, &next("m", returned)).await.passes();
        send(&fake, provider, CHAT, &next("another", json!({}))).await.passes();
    }
}

#[tokio::test]
async fn responses_wants_its_reasoning_item_and_its_phase_back() {
    let fake = FakeModel::start();
    fake.script([thoughtful_call().saying("Let me look.")]);
    let ask = async |fields| send(&fake, "openai", "/responses", &body("/responses", "gpt-6-sol", fields)).await;
    let output = ask(json!({})).await.passes().find("/response/output");
    let call = with(output[2].clone(), json!({ "id": null }));
    let result = json!({ "type": "function_call_output", "call_id": call["call_id"], "output": "done" });
    let plain = json!({ "role": "assistant", "content": "Let me look." });
    ask(json!({ "input": [user("hi"), output[0], output[1], output[2], result] })).await.passes();
    ask(json!({ "input": [user("hi"), output[0], plain, call, result] })).await.violates(200, "not sent back");
    let phased = with(plain, json!({ "phase": "commentary" }));
    ask(json!({ "input": [user("hi"), phased, call, result] })).await.violates(200, "not sent back");
}

#[tokio::test]
async fn claudes_thinking_is_bound_to_its_prefix_and_to_the_block_before_it() {
    let fake = FakeModel::start();
    fake.respond(|_| thoughtful_call());
    let ask = async |messages: &[Value], fields| {
        let fields = with(json!({ "messages": messages }), fields);
        send(&fake, "anthropic", "/messages", &body("/messages", "claude-opus-5-5", fields)).await
    };
    let mut messages = vec![user("hi")];
    for _ in 0..3 {
        let answer = ask(&messages, json!({})).await.passes();
        let (signature, id) = (answer.find("/delta/signature"), answer.find("/content_block/id"));
        let thinking = json!({ "type": "thinking", "thinking": "", "signature": signature });
        let call = json!({ "type": "tool_use", "id": id, "name": "read", "input": {} });
        messages.push(json!({ "role": "assistant", "content": [thinking, call] }));
        messages.push(json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id }] }));
    }
    messages[0]["content"] = json!([{ "type": "text", "text": "hi", "cache_control": { "type": "ephemeral" } }]);
    ask(&messages, json!({})).await.passes();
    let edit = json!({ "system": "new" });
    ask(&messages, edit.clone()).await.violates(400, "bound to a different conversation");
    let binding = json!({ "type": "adaptive", "block_binding": { "prefix_mismatch_behavior": "drop_block" } });
    ask(&messages, with(edit.clone(), json!({ "thinking": binding }))).await.passes();

    let without = |places: &[usize]| {
        let mut messages = messages.clone();
        for place in places {
            messages[*place]["content"].as_array_mut().unwrap().remove(0);
        }
        messages
    };
    ask(&without(&[3]), json!({})).await.violates(400, "messages.5.content.0");
    ask(&without(&[1, 3, 5]), json!({})).await.violates(200, "not sent back");
    ask(&without(&[1, 3, 5]), edit).await.passes();
    ask(&[without(&[1]), vec![user("more")]].concat(), json!({})).await.passes();
}

#[tokio::test]
async fn every_wire_can_stop_with_any_word_or_fail_in_its_stream() {
    let (fake, gemini) = (FakeModel::start(), gemini_path("m"));
    for (provider, path, stop, error) in [
        ("openai", CHAT, "/choices/0/finish_reason", "/error/message"),
        ("openrouter", CHAT, "/choices/0/finish_reason", "/error/message"),
        ("openai", "/responses", "/response/incomplete_details/reason", "/response/error/message"),
        ("anthropic", "/messages", "/delta/stop_reason", "/error/message"),
        ("google", &gemini, "/candidates/0/finishReason", "/error/message"),
        ("ollama", "/api/chat", "/done_reason", "/error"),
    ] {
        let body = body(path, "m", json!({}));
        fake.script([Reply::text("").stopping("odd"), Reply::text("FIRSTOTHER").failing_in_stream("busy")]);
        assert_eq!(send(&fake, provider, path, &body).await.passes().find(stop), "odd", "{path}");
        let failed = send(&fake, provider, path, &body).await.passes();
        assert!(failed.find(error) == "busy" && failed.text.contains("FIRST") && !failed.text.contains("OTHER"));
    }
    fake.script([Reply::error_body(403, json!({ "why": 1 }))]);
    let answer = send(&fake, "groq", CHAT, &body(CHAT, "m", json!({}))).await;
    assert_eq!((answer.status, answer.text.as_str()), (403, r#"{"why":1}"#));
}

#[tokio::test]
async fn usage_comes_where_each_provider_puts_it() {
    let fake = FakeModel::start();
    fake.respond(|_| Reply::text("hi").thinking("hmm").usage(10, 8).cached(3).costing(0.5));
    let asked = json!({ "stream_options": { "include_usage": true } });
    for (provider, fields, place, value) in [
        ("openai", json!({}), "/usage", Value::Null),
        ("openai", asked.clone(), "/usage/prompt_tokens_details/cached_tokens", json!(3)),
        ("openrouter", json!({}), "/usage/cost", json!(0.5)),
        ("xai", asked.clone(), "/usage/cost_in_usd_ticks", json!(5_000_000_000_u64)),
        ("xai", asked, "/usage/completion_tokens", json!(4)),
        ("deepseek", json!({}), "/usage/prompt_cache_hit_tokens", json!(3)),
        ("moonshot", json!({}), "/choices/0/usage/cached_tokens", json!(3)),
        ("groq", json!({}), "/x_groq/usage/total_tokens", json!(18)),
    ] {
        assert_eq!(send(&fake, provider, CHAT, &body(CHAT, "m", fields)).await.find(place), value, "{provider}");
    }
}

#[tokio::test]
async fn listings_and_embeddings_need_a_key_and_are_not_requests() {
    let fake = FakeModel::start();
    let get = async |provider, path| send(&fake, provider, path, &Value::Null).await;
    assert_eq!(get("openai", "/models").await.find("/data"), json!([]));
    assert_eq!(get("groq", "/models/a/b").await.find("/id"), "a/b");
    fake.serve_only(&["m"]);
    assert_eq!(get("anthropic", "/models").await.find("/data/0/id"), "m");
    assert_eq!(get("anthropic", "/models/other").await.status, 404);
    assert_eq!(get("ollama", "/api/tags").await.find("/models/0/name"), "m:latest");
    get("google", "/models").await.violates(403, "no API key");
    let google = send_as(&fake, fake.url_of("google") + "/models", ("x-goog-api-key", "k"), &Value::Null).await;
    assert_eq!(google.find("/models/0/name"), "models/m");

    let batch = |count| json!({ "requests": vec![json!({ "content": { "parts": [{ "text": "a" }] } }); count] });
    let path = "/models/e:batchEmbedContents";
    assert!(send(&fake, "google", path, &batch(1)).await.find("/embeddings/0/values").is_array());
    send(&fake, "google", path, &batch(101)).await.violates(400, "at most 100");
    send(&fake, "openai", "/embeddings", &json!({ "input": [""] })).await.violates(400, "Invalid 'input'");
    assert!(send(&fake, "ollama", "/api/embed", &json!({ "input": "b" })).await.find("/embeddings/0").is_array());
    assert_eq!((fake.embedded(), fake.requests().len()), (vec!["a".to_owned(), "b".to_owned()], 0));
}
