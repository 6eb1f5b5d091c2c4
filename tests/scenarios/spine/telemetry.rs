use std::collections::BTreeSet;

use guildhall_tests::collector::{Collector, Span};
use guildhall_tests::{Reply, Stack, TOKEN, eventually, http, json};

const SECRET: &str = "a-private-remark";

/// One turn that searches memory and scores a text. The stack is stopped, which sends every span.
async fn traced_turn(capture: &str) -> (String, Vec<Span>) {
    let collector = Collector::start();
    let stack = Stack::with(json!({ "agents": { "list": [{ "id": "ada", "tools": { "alsoAllow": ["score"] } }] } }))
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url)
        .env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)
        .start()
        .await;
    let calls = Reply::call("memory_search", json!({ "query": SECRET })).and_call("score", json!({ "text": SECRET }));
    stack.model.script([calls, Reply::text(SECRET)]);
    let answer = stack.say_as("jay", "ada", SECRET).await;
    http().get(stack.url("/readyz")).send().await.unwrap();
    stack.process("up").stop().await;
    (answer.id, collector.spans())
}

#[tokio::test]
async fn one_message_is_one_whole_trace_without_its_text_and_nothing_else_makes_spans() {
    let (message_id, spans) = traced_turn("").await;
    let found = spans.iter().find(|span| span.attributes.get("messaging.message.id") == Some(&message_id)).unwrap();
    let (spans, others): (Vec<_>, Vec<_>) = spans.iter().partition(|span| span.trace_id == found.trace_id);
    // The greeting asks whether a model can answer, and the first config version is audited.
    let others: BTreeSet<_> = others.iter().map(|span| span.name.as_str()).collect();
    assert_eq!(others, BTreeSet::from(["guildhall.runtime.v1.RuntimeService/CheckModels", "process audit"]));
    let orphans = spans.iter().filter(|span| !spans.iter().any(|parent| parent.id == span.parent_id));
    assert_eq!(orphans.map(|span| span.name.as_str()).collect::<Vec<_>>(), ["POST /v1/chat/completions"]);

    let services: BTreeSet<_> = spans.iter().map(|span| span.service.trim_start_matches("guildhall-")).collect();
    assert_eq!(services, BTreeSet::from(["gateway", "memory", "router", "runtime", "scorer", "tools"]));
    for name in ["invoke_agent ada", "chat scripted", "execute_tool memory_search", "execute_tool score"] {
        assert!(spans.iter().any(|span| span.name == name), "no {name} in {spans:#?}");
    }
    assert!(!format!("{spans:?}").contains(SECRET));
}

#[tokio::test]
async fn text_is_in_spans_when_switched_on() {
    assert!(format!("{:?}", traced_turn("true").await.1).contains(SECRET));
}

#[tokio::test]
async fn a_log_line_carries_its_trace_and_is_read_by_logs() {
    let collector = Collector::start();
    let stack = Stack::with(json!({})).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).start().await;
    assert_eq!(stack.say_as("jay", "nobody", SECRET).await.status, 404);
    let line = eventually("the drop to be logged", async || {
        let lines = stack.cli(&["logs", "--role", "router", "--json"]).await.json_lines();
        lines.into_iter().find(|line| line["text"].as_str().unwrap().contains("unknown-agent"))
    })
    .await;
    eventually("its trace", async || collector.spans().iter().any(|span| line["traceId"] == span.trace_id)).await;
    assert!(!stack.logs().contains(SECRET));
}

#[tokio::test]
async fn metrics_count_turns_and_show_waiting_work_to_a_token_holder() {
    let stack = Stack::with(json!({})).split().start().await;
    let scrape = |role| http().get(format!("http://{}/metrics", stack.address(role)));
    let metrics = async |role| scrape(role).bearer_auth(TOKEN).send().await.unwrap().text().await.unwrap();
    assert_eq!(scrape("runtime").send().await.unwrap().status(), 401);
    stack.say("ada", "hi").await;
    let answered = "guildhall_turns_total{status=\"answered\"} 1\n";
    eventually("the turn to be counted", async || metrics("runtime").await.contains(answered)).await;
    assert!(metrics("router").await.contains("RouterService/Route\",code=\"Ok\"} 1\n"));

    assert!(stack.cli(&["status", "--usage", "model"]).await.ok().stdout.contains("fake/scripted"));

    stack.kill("runtime");
    let body = json!({ "model": "ada", "messages": [{ "role": "user", "content": "hi" }] });
    let _waiting = tokio::spawn(stack.completion(&body).send());
    let depth = "guildhall_queue_depth{queue=\"sessions\",partition=\"ada\"} 1\n";
    eventually("the waiting turn to show", async || metrics("gateway").await.contains(depth)).await;
    let status = stack.cli(&["status", "--json"]).await;
    let queues = status.json()["queues"].as_array().unwrap().clone();
    assert!(status.code == 1 && queues.iter().any(|queue| queue["partition"] == "ada" && queue["depth"] == 1));
}
