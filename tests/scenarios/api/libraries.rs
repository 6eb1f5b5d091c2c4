//! The real client libraries, with their defaults. The script makes the calls, and checks what each one returns.

use guildhall_tests::{ModelRequest, Reply, Stack, json, samples};

use super::{data_url, heard, token};
use crate::spine::clients::python_client;

/// Says what it was shown, so that the script can tell what reached it.
fn describe(request: &ModelRequest) -> Reply {
    match heard(request).last() {
        Some(&"fail") => Reply::error(400),
        Some(&"look it up") => {
            Reply::call("memory_search", json!({ "query": "x" })).saying(&"Let me look. ".repeat(30))
        }
        _ if !request.tool_results().is_empty() => Reply::text("Found."),
        _ if request.system.contains("JSON Schema") => Reply::text("```json\n{\"name\": \"나비\", \"age\": 3}\n```"),
        _ => {
            let style = if request.system.contains("Be brief.") { ", brief" } else { "" };
            Reply::text(format!("{} messages, {} pictures{style}", request.messages.len(), request.pictures().len()))
        }
    }
}

#[tokio::test]
#[ignore = "needs openai, openai-agents and langchain-openai in GUILDHALL_TEST_VENV"]
async fn the_openai_client_its_agents_sdk_and_langchain_work_with_their_defaults() {
    let stack = Stack::with(json!({})).start().await;
    stack.model.respond(describe);
    let (picture, token) = (data_url("image/jpeg", samples::photo(32, 32, 9)), token(&stack, "app", "chat").await);
    let passed = python_client("libraries.py", &stack.url("/v1"), &token, &["ada", &picture]).await;
    assert_eq!(passed, json!(["openai_responses", "openai_chat", "agents_sdk", "langchain"]));
}
