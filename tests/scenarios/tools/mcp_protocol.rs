//! Both of MCP's life cycles, tools that change, and the kinds of result.

use futures::future::join_all;
use guildhall_proto::common::ToolStatus::{Ok, Refused, Unknown};
use guildhall_tests::{Reply, Stack, Value, eventually, json};

use super::mcp::{HttpServer, python_server};
use super::pictures::{saved_path, started, with_studio};
use super::{Expect, call, full, told};

fn with_server(server: Value) -> Value {
    full(json!({"mcp": {"s": server}, "tiers": {"s__*": "green"}}))
}

async fn follows_changes(life_cycle: &str, version: &str, is_over_http: bool) {
    let http = match is_over_http {
        true => Some(HttpServer::start("changing_server.py", &[life_cycle], &[]).await),
        false => None,
    };
    let server = http
        .as_ref()
        .map_or_else(|| python_server("changing_server.py", &[life_cycle]), |it| json!({"url": it.url("/mcp")}));
    let stack = started(Stack::with(with_server(server))).await;
    let offers = |tools: &[String], name: &str| tools.contains(&format!("s__{name}"));

    let calls = [("s__rename", json!({"old": "first", "new": "second"})), ("s__second", json!({}))];
    let results = told(&stack, None, &calls).await;
    assert!(results[1].contains(&format!("speaks {version}")), "{results:?}");
    let offered =
        stack.model.requests().into_iter().map(|it| (offers(&it.tools, "first"), offers(&it.tools, "second")));
    assert_eq!(offered.collect::<Vec<_>>(), [(true, false), (false, true), (false, true)]);

    call(&stack, "s__rename_quietly", json!({"old": "second", "new": "third"})).await.is(Ok, "renamed");
    let is_offered = async || {
        stack.model.script([Reply::text("hi")]);
        stack.say("ada", "hi").await;
        offers(&stack.model.last_request().tools, "third")
    };
    eventually("the announced tool to be offered", is_offered).await;
    call(&stack, "s__second", json!({})).await.is(Refused, "there is no tool");
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_server_with_the_handshake_changes_the_tools_of_the_models_next_request() {
    join_all([false, true].map(|is_over_http| follows_changes("handshake", "2025-11-25", is_over_http))).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_server_of_2026_07_28_alone_changes_the_tools_of_the_models_next_request() {
    join_all([false, true].map(|is_over_http| follows_changes("modern", "2026-07-28", is_over_http))).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn a_server_of_2026_07_28_that_misses_the_first_question_is_asked_again() {
    let stack = Stack::with(with_server(python_server("changing_server.py", &["slow"]))).start().await;
    // This waits for as long as a turn would, which is not enough for two starts.
    call(&stack, "s__first", json!({})).await;
    eventually("the second start", async || call(&stack, "s__first", json!({})).await.content.contains("2026")).await;
}

#[tokio::test]
#[ignore = "needs the MCP SDK from PyPI in GUILDHALL_TEST_VENV"]
async fn links_embedded_resources_and_structured_data_reach_the_model() {
    let stack = started(Stack::with(with_studio("green"))).await;
    let calls = [
        ("studio__report", json!({})),
        ("studio__read_resource", json!({"uri": "studio://notes/eggs"})),
        ("studio__weather", json!({})),
    ];
    let results = told(&stack, None, &calls).await;
    for part in [
        "Link: studio://notes/eggs (Eggs, What eggs cost)",
        "Resource studio://summary\nAll is well.",
        "Structured result:\n{\"total\":9000}\n<<<END",
        "studio__read_resource opens such a link",
    ] {
        assert!(results[0].contains(part), "{part}: {}", results[0]);
    }
    assert!(results[1].contains("The note on eggs says 731."), "{}", results[1]);
    assert_eq!(results[2].matches("degrees").count(), 1, "{}", results[2]);
    let sheet = saved_path(&results[0]);
    assert!(sheet.ends_with("/may.csv"), "{sheet}");
    call(&stack, "read", json!({ "path": sheet })).await.is(Ok, "달걀,9000");

    call(&stack, "studio__flood", json!({})).await.is(Unknown, "over the limit of 16 MiB");
    call(&stack, "studio__weather", json!({})).await.is(Ok, "degrees");
}
